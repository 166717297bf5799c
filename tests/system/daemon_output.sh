#!/bin/bash
# What the daemon prints, and readers that stall or leave.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

flood_job() {
    printf '[job flood]\ncommand = yes %0200d | head -n 150000\n' 0
    printf '[job hello]\nplugin = print\nmessage = still here\n'
}

records_show_which_thread_ran_what() {
    configure <<'INI'
[job hello]
plugin = print
message = still here
every = 1h
[job a-longer-name]
command = exit 3
every = 1h
INI
    serve
    wait_for_text daemon.out failed
    wait_for_text daemon.out ' ok '
    stop_daemon daemon
    expect_matches daemon.out '^[-0-9]{10} [:.0-9]{12}  worker-[0-9] +hello          \| still here$'
    expect_matches daemon.out '  worker-[0-9] +hello          ok         took '
    expect_matches daemon.out '  worker-[0-9] +a-longer-name  failed     took .*3'
    expect_lacks daemon.out $'\033'
}

json_has_one_object_a_line() {
    configure_with 'timezone = Asia/Kolkata' 'node = n1' <<<$'[job hi]\ncommand = echo hello\nevery = 1h'
    serve --json
    wait_for_record true
    expect_json daemon.out '(.[0] | del(.time)) == {event: "output", job: "hi", text: "hello",
        stream: "stdout", id: .[1].id, key: null} and .[0].time >= .[1].started'
    expect_json daemon.out '.[1] | keys_unsorted == ["event", "id", "job", "key", "planned",
        "started", "ended", "outcome", "attempt", "count", "cause", "trigger", "executor",
        "thread", "node", "exit_status", "output"]'
    expect_json daemon.out '.[1] | .outcome == "ok" and .node == "n1" and .exit_status == 0
        and (.planned | test("\\.[0-9]{6}\\+05:30$"))'
}

colour_is_for_terminals_that_want_it() {
    command -v script >/dev/null || skip 'there is no script(1)'
    configure <<<$'[job hello]\nplugin = print\nmessage = hi'
    serve
    TERM=xterm script -qec 'tickbox status -c tickbox.ini' /dev/null >out </dev/null
    expect_contains out $'\033[1mJOB'
    NO_COLOR=1 TERM=xterm script -qec 'tickbox status -c tickbox.ini' /dev/null >out </dev/null
    expect_contains out JOB
    expect_lacks out $'\033'
}

job_output_cannot_forge_a_line() {
    configure <<'INI'
[job forger]
command = printf 'a\rb\033[2Kc\302\233d\377e\n2030-01-01 00:00:00.000  worker-1  bank  ok\n'
INI
    serve
    ask 0 submit forger --key $'k\ntickbox: forged' --after 0
    wait_for_text daemon.out ' ok  '
    expect_contains daemon.out '| a\rb\x1b[2Kc\u009bd\xffe'
    expect_contains daemon.out 'key k\ntickbox: forged'
    expect_equal "$(grep -cE '^[-0-9]+ [:.0-9]+  worker-[0-9] +forger  ' daemon.out)" 3
    expect_equal "$(wc -l <daemon.out)" 3

    ask 0 history --json
    expect_json out '.[0].output | startswith("a\rb\u001b[2Kc\u009bd\ufffde")'
    ask 1 why $'x\ntickbox: forged'
    expect_equal "$(grep -c '^tickbox:' err)" 1
}

secrets_in_options_are_never_printed() {
    configure <<<$'[job vault]\nplugin = probe\npin = 86753091\nevery = 1h'
    serve
    ask 0 run-now vault --wait
    for words in status 'status --json' history 'history --json' 'why vault' check 'check --json'; do
        # shellcheck disable=SC2086 # several words
        ask 0 $words
        cat out err >>all
    done
    sed -i 's/86753091/86753091x/' tickbox.ini
    ask 2 reload
    expect_contains err pin
    stop_daemon daemon
    cat out err daemon.out daemon.err >>all
    expect_lacks all 86753091
}

# accounts_for LINES: those that the daemon has printed, and those that it says it has dropped.
accounts_for() {
    (($(awk -F '[:}]' '/^{"event":"dropped"/ { n += $3; next } { n++ } END { print n }' \
        daemon.out) == $1))
}

a_stalled_reader_delays_nothing_and_hears_what_it_missed() {
    flood_job | configure
    mkfifo pipe
    exec 7<>pipe
    tickbox run -c tickbox.ini --json >pipe 2>daemon.err 7<&- &
    adopt daemon $!
    wait_until is_ready_or_gone daemon

    ask 0 run-now flood --wait
    ask 0 run-now hello --wait
    wait_until answer_holds 'any(.event == "dropped" and .count > 0)' status
    ask 0 status
    expect_matches out 'dropped [0-9]+ lines'
    is_sanitized || (($(status_field "$(pid_of daemon)" VmHWM) < 50000)) || fail 'memory grew'

    exec 8<pipe 7<&-
    cat <&8 >daemon.out &
    adopt reader $!

    # At the exit, the daemon would give up on a reader that stalls for a second.
    wait_for_text daemon.out '"dropped"'
    wait_until accounts_for 150003
    stop_daemon daemon
    await_exit reader

    # The records have survived the flood, and all else is either there or counted.
    expect_equal "$(grep -c '^{"event":"run"' daemon.out)" 2
    accounts_for 150003
}

stalled_readers_do_not_delay_the_exit() {
    configure <<<$'[job flood]\ncommand = seq 20000'
    mkfifo pipe
    exec 7<>pipe
    tickbox run -c tickbox.ini >pipe 2>&1 7<&- &
    adopt daemon $!
    wait_until tickbox status -c tickbox.ini
    ask 0 run-now flood --wait
    ask 0 reload
    stop_daemon daemon
    [[ ! -e control.sock ]]
}

jobs_outlive_a_reader_that_leaves() {
    flood_job | configure
    mkfifo pipe
    tickbox run -c tickbox.ini >pipe 2>daemon.err &
    adopt daemon $!
    : <pipe
    wait_until is_ready_or_gone daemon
    ask 0 run-now hello --wait
    wait_for_text daemon.err 'cannot write to standard output: Broken pipe'
    ask 0 run-now hello --wait
    kill -TERM "$(pid_of daemon)"
    await_exit daemon 1
    expect_equal "$(grep -c 'Broken pipe' daemon.err)" 1
}

run_scenarios \
    records_show_which_thread_ran_what \
    json_has_one_object_a_line \
    colour_is_for_terminals_that_want_it \
    job_output_cannot_forge_a_line \
    secrets_in_options_are_never_printed \
    a_stalled_reader_delays_nothing_and_hears_what_it_missed \
    stalled_readers_do_not_delay_the_exit \
    jobs_outlive_a_reader_that_leaves
