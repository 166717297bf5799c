#!/bin/bash
# How the daemon starts, idles and stops.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

# The job "gate" runs until the file "open" exists.
gate_job() {
    printf '[job gate]\nevery = 1h\ncommand = echo started; until [ -e %s ]; do sleep 0.02; done\n' \
        "$PWD/open"
}

count_wake_ups() {
    cat "/proc/$1"/task/*/status | awk '/ctxt_switches/ { n += $2 } END { print n }'
}

# It sleeps because the absence of something is what it measures.
stays_asleep() {
    local before
    before=$(count_wake_ups "$1")
    sleep 1.1
    [[ $(count_wake_ups "$1") == "$before" ]]
}

for_ends_the_run_by_itself() {
    configure <<<$'[job hello]\nplugin = print\nmessage = hi\nevery = 1h'
    ask 0 run --for 50ms
    expect_equal "$(ls)" $'err\nout\ntickbox.ini'
}

a_bad_file_is_refused_with_all_its_errors() {
    configure <<<$'[job a]\nplugin = print\nmessage = x\nevry = 1s\n[job b]\ncommand = true\nevery = 5'
    ask 2 run
    expect_contains err 'tickbox.ini:7:'
    expect_contains err 'tickbox.ini:10:'
    [[ ! -e control.sock ]]
}

a_pipe_is_refused_and_not_taken_for_an_empty_file() {
    expect_status 2 tickbox run --for 0 -c <(gate_job)
    expect_contains err 'is a pipe'
}

a_signal_during_a_slow_start_lets_no_job_begin() {
    touch obstacle
    { gate_job && printf '[job slow]\nplugin = probe\ninit = wait\nfile = obstacle\n'; } | configure
    start_process daemon tickbox run -c tickbox.ini
    wait_until test -S control.sock
    kill -TERM "$(pid_of daemon)"
    rm obstacle
    await_exit daemon
    expect_contains daemon.err 'before any job has run'
    expect_lacks daemon.out gate
}

a_signal_lets_runs_finish() {
    gate_job | configure
    serve --json
    wait_for_text daemon.out started
    kill -INT "$(pid_of daemon)"
    wait_for_text daemon.err 'waiting up to 30s for 1 run'
    wait_for_state gate running
    ask 1 run-now gate
    touch open
    await_exit daemon
    expect_json daemon.out '.[-1].outcome == "ok"'
}

runs_are_cancelled_after_the_shutdown_timeout() {
    gate_job | configure_with 'shutdown_timeout = 50ms'
    serve --json
    wait_for_text daemon.out started
    stop_daemon daemon
    expect_json daemon.out '.[-1].outcome == "cancelled"'
}

a_stuck_run_does_not_prevent_the_exit() {
    configure_with 'shutdown_timeout = 10ms' <<<$'[job hang]\nplugin = probe\naction = hang\nevery = 1h\nkill_after = 10ms'
    serve
    wait_for_text daemon.out pid=
    ask 0 interrupt hang
    wait_for_state hang stuck
    ask 1 health
    expect_contains out hang
    kill -TERM "$(pid_of daemon)"
    await_exit daemon 1
    expect_contains daemon.err 'exiting with 1 run stuck'
}

a_second_signal_stops_at_once_and_leaves_no_process() {
    configure_with 'shutdown_timeout = 1h' <<'INI'
[defaults]
every = 1h
kill_after = 1h
[job plain]
command = trap '' TERM; sleep 600 & echo pid=$!; setsid sleep 600 & echo pid=$!; echo pid=$$; wait
[job boxed]
command = trap '' TERM; sleep 600 & echo pid=$!; echo pid=$$; wait
isolate = yes
INI
    for _ in 1 2 3; do
        serve --json
        wait_until json_holds daemon.out 'length == 5'
        hurry_daemon daemon
        ran_out_of_time daemon || break
    done
    await_exit daemon
    for pid in $(jq -r '.text // empty | ltrimstr("pid=")' daemon.out); do
        has_ended "$pid" || fail "process $pid was left behind"
    done
    expect_json daemon.out 'map(.outcome // empty) == ["cancelled", "cancelled"]'
}

the_service_manager_hears_of_readiness_and_jobs_do_not_inherit_it() {
    # shellcheck disable=SC2016 # for the job's shell
    configure <<<$'[job env]\ncommand = echo "manager=${NOTIFY_SOCKET:-none}"'
    start_process manager "$TEST_BUILD_DIR/tests/system/peer" manager notify.sock
    wait_until test -S notify.sock
    NOTIFY_SOCKET=notify.sock start_process daemon tickbox run -c tickbox.ini
    wait_for_text manager.out READY=1
    ask 0 run-now env --wait
    expect_contains out manager=none
    stop_daemon daemon
    wait_for_text manager.out STOPPING=1
}

as_process_1_it_reaps_orphans_and_stops_cleanly() {
    local box=(unshare --pid --fork --kill-child) init
    ((EUID == 0)) || box+=(--map-current-user)
    "${box[@]}" true 2>/dev/null || skip 'a PID namespace is not permitted'

    # The inner shell outlives the one that started it, and tells its number outside the namespace.
    cat >orphan.sh <<'SH'
read -r pid _ </proc/self/stat
echo "$pid" >orphan.pid
until [ -e open ]; do sleep 0.02; done
SH
    configure <<INI
[job parent]
command = cd $PWD; setsid sh orphan.sh >/dev/null 2>&1 & until [ -s orphan.pid ]; do sleep 0.02; done; exit 7
INI
    start_process daemon "${box[@]}" tickbox run -c tickbox.ini
    wait_until is_ready_or_gone daemon
    init=$(grep -lsx "PPid:.$(pid_of daemon)" /proc/[0-9]*/status | cut -d / -f 3)

    ask 1 run-now parent --wait --json
    expect_json out '.[0].exit_status == 7'
    expect_equal "$(status_field "$(<orphan.pid)" PPid)" "$init"
    touch open
    wait_until test ! -e "/proc/$(<orphan.pid)"

    kill -HUP "$init"
    wait_for_text daemon.err reloaded
    kill -TERM "$init"
    await_exit daemon
}

an_idle_daemon_is_small_and_never_wakes() {
    ! is_sanitized || skip 'a sanitizer is neither'
    for i in {1..10}; do
        printf '[job job-%d]\nplugin = print\nmessage = hi\nafter = 1h\nevery = 1h\n' "$i"
    done | configure
    serve
    ask 0 status
    WAIT_SECONDS=10 wait_until stays_asleep "$(pid_of daemon)"
    (($(status_field "$(pid_of daemon)" VmRSS) < 3072)) || fail 'it has more than 3 MB'
}

the_user_signals_do_not_end_it() {
    configure <<<$'[job hello]\nplugin = print'
    serve
    kill -USR1 "$(pid_of daemon)"
    kill -USR2 "$(pid_of daemon)"
    ask 0 run-now hello --wait
    stop_daemon daemon
}

jobs_have_a_home_though_the_service_manager_gives_none() {
    configure <<<$'[job home]\ncommand = echo "at $HOME."\nafter = 0'
    start_process daemon env -u HOME tickbox run -c tickbox.ini
    wait_for_text daemon.out "at $(getent passwd "$EUID" | cut -d: -f6)."
}

a_fault_that_may_pass_exits_1_and_one_in_the_file_2() {
    configure <<<$'[job a]\nplugin = probe\ninit = fail'
    ask 1 run
    configure <<<$'[job a]\nplugin = probe\ninti = fail'
    ask 2 run
}

errors_reach_the_journal_at_their_priority() {
    local stream
    configure <<<$'[job good]\ncommand = true\n[job bad]\ncommand = false'
    : >journal.out
    stream=$(stat -c %d:%i journal.out)
    JOURNAL_STREAM=$stream tickbox run -c tickbox.ini &>>journal.out &
    adopt daemon $!
    wait_for_text journal.out 'tickbox: ready'
    ask 0 run-now good --wait
    ask 1 run-now bad --wait
    echo nonsense >>tickbox.ini
    ask 2 reload
    expect_lacks err '<3>'
    stop_daemon daemon
    expect_matches journal.out '^tickbox: ready'
    expect_matches journal.out '^[0-9].* good +ok'
    expect_matches journal.out '^<3>.* bad +failed'
    expect_matches journal.out '^<3>tickbox: reload failed'
}

run_scenarios \
    the_user_signals_do_not_end_it \
    jobs_have_a_home_though_the_service_manager_gives_none \
    a_fault_that_may_pass_exits_1_and_one_in_the_file_2 \
    errors_reach_the_journal_at_their_priority \
    for_ends_the_run_by_itself \
    a_bad_file_is_refused_with_all_its_errors \
    a_pipe_is_refused_and_not_taken_for_an_empty_file \
    a_signal_during_a_slow_start_lets_no_job_begin \
    a_signal_lets_runs_finish \
    runs_are_cancelled_after_the_shutdown_timeout \
    a_stuck_run_does_not_prevent_the_exit \
    a_second_signal_stops_at_once_and_leaves_no_process \
    the_service_manager_hears_of_readiness_and_jobs_do_not_inherit_it \
    as_process_1_it_reaps_orphans_and_stops_cleanly \
    an_idle_daemon_is_small_and_never_wakes
