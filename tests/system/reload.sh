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
    expect_equal "$(<out)" $'added job new\nremoved job old\nreloaded 2 jobs'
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

changes_are_named_without_their_values() {
    printf '[job a]\ncommand = true\ntimeout = 1h\n' | configure
    serve
    printf '[defaults]\nretries = 1\n[job a]\ncommand = true\nenv.TOKEN = hunter2\n' | configure
    ask 0 reload
    expect_equal "$(<out)" $'added defaults\nchanged job a: env.TOKEN, timeout\nreloaded 1 job'
    sed -i s/hunter2/hunter3/ tickbox.ini
    ask 0 reload --json
    expect_json out '.[0] == {event: "change", change: "changed", section: "job", name: "a",
                              keys: ["env.TOKEN"]}'
    wait_for_text daemon.err 'changed job a: env.TOKEN, timeout'
    expect_lacks daemon.err hunter
}

an_edit_that_is_not_loaded_is_noticed() {
    mkdir jobs.d
    counting_job | configure_with 'include = jobs.d/*.ini'
    serve
    echo '; only a comment' >>tickbox.ini
    ask 0 status
    expect_lacks out edited

    printf '[job new]\ncommand = true\n' >jobs.d/new.ini
    ask 0 status
    expect_contains out 'edited but not loaded'
    ask 0 status --json
    expect_contains err 'edited but not loaded'
    ask 1 why new
    expect_contains out 'edited but not loaded'
    ask 0 reload
    ask 0 why new
    expect_lacks out edited
}

# hours_from_now N: the fields of a daily cron line, far enough from now for nothing to fire.
hours_from_now() {
    date -u -d "$1 hours" '+0 %-H * * *'
}

a_dry_run_plays_both_files_with_the_recorded_run_times() {
    configure_with 'timezone = UTC' 'executor = single-thread' <<INI
[job backup]
command = sleep 0.3
cron = $(hours_from_now 3)
priority = 1
[job report]
plugin = print
cron = $(hours_from_now 6)
misfire = skip
grace = 100ms
expect_success_every = 2d
[job calm]
plugin = print
cron = $(hours_from_now 9)
INI
    serve
    ask 0 run-now backup --wait
    ask 0 reload --dry-run
    expect_equal "$(<out)" 'the file is as it was loaded'

    # Only the backup's recorded 0.3 s make the report miss its grace.
    sed -i "0,/^cron.*/s//$(grep ^cron tickbox.ini | sed -n 2p)/" tickbox.ini
    ask 0 reload --dry-run
    expect_contains out 'changed job backup: cron'
    expect_matches out '^  backup: 7 runs; moves from .* to '
    expect_matches out '^  report: 0 runs \(was 7\); 7 missed \(was 0\); goes overdue at '
    expect_lacks out calm
    ask 0 reload --dry-run --json
    expect_json out 'map(select(.event == "forecast")) |
        .[0].takes >= 0.3 and .[1].old.overdue == null and .[1].new.missed == 7'
    ask 0 status
    expect_contains out 'edited but not loaded'
}

# rehearse_from_the_present [LINE...]: the lines end the file.
rehearse_from_the_present() {
    { cat <<INI && printf '%s\n' "$@"; } | configure
[job held]
plugin = print
cron = $(hours_from_now 3)
[job spent]
plugin = print
every = 1h
count = 1
[job slower]
plugin = print
every = 1d
[job boot]
plugin = print
cron = @start
[job order]
plugin = print
INI
    serve
    wait_until answer_holds 'map(select(.last.outcome == "ok")) | length == 3' status
    ask 0 pause held
    ask 0 submit order --key soon --after 1h
    ask 0 submit order --key late --after 30d
    ask 0 schedule order --key daily every=1d after=2h
    ask 0 schedule order --key once after=3h
    ask 0 schedule order --key paused every=1d after=2h
    ask 0 pause order --key paused

    sed -i -e "s/^cron = 0.*/cron = $(hours_from_now 5)/" -e 's/^every = 1d/every = 2d/' \
        -e 's/^count = 1/&\njitter = 30m/' -e '/^.job order/a enabled = no' \
        -e '/^.job boot/a enabled = no' tickbox.ini
    ask 0 reload --dry-run --json
    expect_json out 'map(select(.event == "forecast") | [.job, .old.runs, .new.runs]) ==
        [["slower", 7, 3], ["order", 9, 0]]'

    # What it foretells is what a reload then does.
    local foretold
    foretold=$(jq 'select(.event == "forecast" and .job == "slower").new.moved' out)
    ask 0 reload
    wait_until answer_holds ".[0].next == $foretold" status slower
}

a_dry_run_goes_on_from_phases_pauses_and_pending_work() {
    rehearse_from_the_present
}

a_dry_run_finds_those_in_a_store_too() {
    need_sqlite
    rehearse_from_the_present '[store]' 'plugin = sqlite' 'path = state.db'
}

a_dry_run_fails_where_a_reload_would_and_leaves_health_alone() {
    counting_job | configure
    serve
    { counting_job && echo 'evry = 1s'; } | configure
    ask 2 reload --dry-run
    expect_matches err 'tickbox.ini:[0-9]+: .*evry'
    counting_job | configure_with 'node = other'
    ask 2 reload --dry-run
    expect_contains err 'a change of node needs a restart'
    ask 0 health
}

run_scenarios \
    changes_are_named_without_their_values \
    an_edit_that_is_not_loaded_is_noticed \
    a_dry_run_plays_both_files_with_the_recorded_run_times \
    a_dry_run_goes_on_from_phases_pauses_and_pending_work \
    a_dry_run_finds_those_in_a_store_too \
    a_dry_run_fails_where_a_reload_would_and_leaves_health_alone \
    an_unchanged_job_keeps_its_phase_data_and_one_shots \
    a_new_version_waits_for_the_old_even_on_another_executor \
    a_bad_file_changes_nothing_and_the_client_hears_every_error \
    a_failed_init_changes_nothing_either \
    sighup_reloads_and_logs_why_it_could_not
