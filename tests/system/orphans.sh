#!/bin/bash
# Nothing that a run started outlives a scheduler that is killed.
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

COMMAND="command = trap '' TERM HUP; sleep 600 >/dev/null 2>&1 & echo child=\$!; echo pid=\$\$; wait"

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

run_scenarios \
    a_worker_and_its_child_die_with_the_scheduler \
    a_stopped_worker_does_too \
    a_command_and_its_child_die_with_the_scheduler \
    an_isolated_command_does_too \
    the_command_of_another_user_does_too
