#!/bin/bash
# Nothing of a run in progress outlives its scheduler. What an ended run left behind does.
# shellcheck source=lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

# start_job LINE...: starts a daemon with one job of these lines, and waits until it prints its pid.
start_job() {
    printf '%s\n' '[job victim]' 'after = 0' "$@" >tickbox.ini
    start_daemon daemon -c tickbox.ini
    wait_for_text daemon.out 'pid='
}

printed() {
    sed -n "s/.*| $1=//p" daemon.out
}

expect_no_survivor() {
    local pid child
    pid=$(printed pid) child=$(printed child)
    if has_ended "$pid" || has_ended "$child"; then
        fail "the processes '$pid' and '$child' should be running"
    fi
    kill_daemon daemon
    wait_until has_ended "$pid"
    wait_until has_ended "$child"
}

COMMAND="command = trap '' TERM HUP; setsid sleep 600 >/dev/null 2>&1 & echo child=\$!; echo pid=\$\$; wait"

a_worker_and_its_child_die_with_the_scheduler() {
    start_job 'plugin = probe' 'action = hang-with-child' 'isolate = yes'
    expect_no_survivor
}

a_stopped_worker_does_too() {
    start_job 'plugin = probe' 'action = hang-with-child' 'isolate = yes'
    kill -STOP "$(printed pid)"
    expect_no_survivor
}

a_command_and_its_child_die_with_the_scheduler() {
    start_job "$COMMAND"
    expect_no_survivor
}

an_isolated_command_does_too() {
    start_job "$COMMAND" 'isolate = yes'
    expect_no_survivor
}

the_command_of_another_user_does_too() {
    ((EUID == 0)) || skip 'only root can change the user'
    start_job "$COMMAND" 'user = nobody'
    expect_no_survivor
}

a_child_of_a_worker_in_another_session_does_too() {
    start_job 'plugin = probe' 'action = hang-with-daemon' 'isolate = yes'
    wait_for_text daemon.out 'child='
    expect_no_survivor
}

# check_background ISOLATE STOP...: the process prints a line for each that it reads from `gate`.
check_background() {
    mkfifo gate
    exec 3<>gate
    # shellcheck disable=SC2016 # for the job's shell
    start_job "isolate = $1" 'kill_after = 1h' \
        'command = (while read -r word; do echo "$word"; touch "$word"; done <gate &) ; echo pid=$$' \
        '[job slow]' 'after = 0' "$COMMAND" 'kill_after = 1h' 3>&-
    wait_until grep -q 'victim  *ok' daemon.out
    wait_for_text daemon.out 'child='
    echo early >&3
    wait_until grep -q 'victim  *| early' daemon.out

    "${@:2}"
    wait_until has_ended "$(printed child)"
    printf '%s\n' late later >&3
    wait_until test -e later
}

what_an_ended_run_left_outlives_a_kill_and_can_still_print() {
    check_background no kill_daemon daemon
}

it_outlives_a_stop_in_a_hurry_too() {
    for _ in 1 2 3; do
        check_background no hurry_daemon daemon
        ran_out_of_time daemon || break
        rm gate later
    done
    await_exit daemon
    expect_matches daemon.out 'slow +cancelled'
}

what_an_isolated_command_left_outlives_a_kill_too() {
    check_background yes kill_daemon daemon
}

run_scenarios \
    a_child_of_a_worker_in_another_session_does_too \
    what_an_ended_run_left_outlives_a_kill_and_can_still_print \
    it_outlives_a_stop_in_a_hurry_too \
    what_an_isolated_command_left_outlives_a_kill_too \
    a_worker_and_its_child_die_with_the_scheduler \
    a_stopped_worker_does_too \
    a_command_and_its_child_die_with_the_scheduler \
    an_isolated_command_does_too \
    the_command_of_another_user_does_too
