#!/bin/bash
# Reloading a running daemon.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

counting_job() {
    printf '[job count]\nplugin = counter\nafter = 1h\nevery = 1h\n'
}

# gated_job VERSION EXECUTOR: its runs last until the file "open" exists.
gated_job() {
    printf '[job gate]\nexecutor = %s\n' "$2"
    printf 'command = echo %s; until [ -e %s ]; do sleep 0.02; done\n' "$1" "$PWD/open"
}

an_unchanged_job_keeps_its_phase_data_and_one_shots() {
    { counting_job && printf '[job old]\ncommand = true\n'; } | configure
    serve --json
    ask 0 run-now count --wait
    ask 0 submit count --key later --after 2h
    ask 0 status count --json
    mv out before

    { printf '[job new]\ncommand = true\n' && counting_job; } | configure
    ask 0 reload
    expect_equal "$(<out)" 'reloaded 2 jobs'
    ask 0 status count --json
    expect_equal "$(<out)" "$(<before)"
    expect_json out '.[0] | .one_shots == 1 and .data.count == "1"'
    answer_holds 'map(.job) | sort == ["count", "new"]' status
    ask 0 run-now count
    wait_for_text daemon.out count=2
}

a_new_version_waits_for_the_old_even_on_another_executor() {
    gated_job first non-overlapping-pool | configure
    serve --json
    ask 0 run-now gate
    wait_for_text daemon.out first

    gated_job second thread-pool | configure
    ask 0 reload
    ask 0 run-now gate
    wait_until answer_holds '.[0] | .running == 1 and .waiting == 1' status gate
    touch open
    wait_for_record '.executor == "thread-pool"'
    expect_json daemon.out 'map(.text // .outcome) == ["first", "ok", "second", "ok"]'
    expect_json daemon.out '.[1].ended <= .[3].started'
}

a_bad_file_changes_nothing_and_the_client_hears_every_error() {
    counting_job | configure
    serve
    {
        printf '[job fine]\ncommand = true\n'
        printf '[job bad-%d]\ncommand = true\nevry = 1s\n' {1..40}
    } | configure
    ask 2 reload
    expect_equal "$(grep -c 'tickbox.ini:[0-9]*: .*evry' err)" 40
    expect_contains err 'the old configuration keeps running'
    answer_holds 'map(.job) == ["count"]' status
    ask 0 run-now count --wait

    ask 1 health
    expect_contains out 'reload was refused'
    counting_job | configure
    ask 0 reload
    ask 0 health
}

a_failed_init_changes_nothing_either() {
    counting_job | configure
    serve
    configure <<<$'[job fine]\ncommand = true\n[job bad]\nplugin = probe\ninit = fail'
    ask 1 reload
    expect_contains err 'no licence'
    answer_holds 'map(.job) == ["count"]' status
}

sighup_reloads_and_logs_why_it_could_not() {
    counting_job | configure
    serve
    echo 'nonsense = 1' >>tickbox.ini
    kill -HUP "$(pid_of daemon)"
    wait_for_text daemon.err 'the old configuration keeps running'
    expect_contains daemon.err nonsense

    configure <<<$'[job new]\nplugin = print\nmessage = arrived\nevery = 1h'
    kill -HUP "$(pid_of daemon)"
    wait_for_text daemon.out arrived
}

run_scenarios \
    an_unchanged_job_keeps_its_phase_data_and_one_shots \
    a_new_version_waits_for_the_old_even_on_another_executor \
    a_bad_file_changes_nothing_and_the_client_hears_every_error \
    a_failed_init_changes_nothing_either \
    sighup_reloads_and_logs_why_it_could_not
