#!/bin/bash
# The surroundings and limits of the daemon's processes.
# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

# serve_limited ULIMIT_OPTION...
serve_limited() {
    start_process daemon bash -c "ulimit $*; exec tickbox run -c tickbox.ini --json"
    wait_for_text daemon.err 'tickbox: ready'
}

# configure_crowd COUNT ISOLATE: each command says so, and waits until the scenario unlocks `gate`.
configure_crowd() {
    configure < <(
        printf '[executor crowd]\nplugin = thread-pool\nthreads = %d\n' "$1"
        printf '[job crowd]\nexecutor = crowd\nisolate = %s\n' "$2"
        # shellcheck disable=SC2016 # for the job's shell
        echo 'command = echo "limit $(ulimit -n)"; exec flock --shared gate true'
    )
    exec 3>gate
    flock 3
}

submit_crowd() {
    ask 0 submit crowd --stdin < <(seq -f $'%g\t0s' "$1")
}

has_lines() {
    (($(grep -c -- "$2" daemon.out) == $1))
}

commands_run_at_once_past_the_soft_limit_which_they_keep() {
    configure_crowd 40 no
    serve_limited -Sn 100
    submit_crowd 40
    wait_until has_lines 40 '"text":"limit 100"'
    flock --unlock 3
    wait_until has_lines 40 '"outcome":"ok"'
}

check_waiting() {
    configure_crowd 40 "$1"
    serve_limited -n 128
    submit_crowd 40
    wait_for_text daemon.err 'job crowd waits to start'
    ask 0 status
    flock --unlock 3
    wait_until has_lines 40 '"outcome":"ok"'
}

at_the_hard_limit_commands_wait_and_clients_are_served() {
    check_waiting no
}

so_do_isolated_jobs() {
    check_waiting yes
}

the_child_of_a_job_in_the_daemon_can_be_terminated() {
    configure <<<$'[job parent]\nplugin = probe\naction = term-child\nafter = 0'
    serve
    wait_for_text daemon.out 'immune='
    expect_contains daemon.out 'immune=0'
}

a_missing_user_fails_only_its_own_job() {
    configure <<<$'[job lost]\ncommand = id\nuser = no-such-user\nafter = 0
        [job fine]\ncommand = true\nafter = 0'
    serve --json
    wait_for_record '.job == "lost" and (.cause | test("no such user"))'
    wait_for_record '.job == "fine" and .outcome == "ok"'
}

check_finds_a_bad_option_of_a_command() {
    configure <<<$'[job odd]\ncommand = true\numask = 099'
    ask 2 check
    expect_matches err 'tickbox.ini:6.*umask.*octal'
}

run_scenarios \
    commands_run_at_once_past_the_soft_limit_which_they_keep \
    at_the_hard_limit_commands_wait_and_clients_are_served \
    so_do_isolated_jobs \
    the_child_of_a_job_in_the_daemon_can_be_terminated \
    a_missing_user_fails_only_its_own_job \
    check_finds_a_bad_option_of_a_command
