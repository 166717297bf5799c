#!/bin/bash
# `tickbox logs`: whole, live, while the daemon is down, and on a full disk.
# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

configure_logs() {
    configure_with 'log_dir = logs'
}

the_first_of_many_lines_is_kept_also_while_the_daemon_is_down() {
    need_sqlite
    configure <<'END'
[store]
plugin = sqlite
path = state.db
[job long]
command = echo the cause >&2; seq 5000; exit 1
[job short]
command = echo fine
END
    serve
    ask 1 run-now long --wait
    ask 0 run-now short --wait
    ask 0 logs long
    seq 5000 | cmp - out
    expect_equal "$(<err)" 'the cause'
    expect_equal "$(stat -c %a state.db-logs state.db-logs/* | xargs)" '700 600'

    stop_daemon daemon
    ask 0 logs long
    seq 5000 | cmp - out
    expect_contains err 'the daemon is down'
    ask 0 logs short
    echo fine | cmp - out
}

any_bytes_come_back_as_they_were_printed() {
    local job
    { printf 'a\r\n\0\377\n' && head -c 3000000 /dev/urandom && printf 'no line break'; } >bytes
    configure_logs <<END
[job plain]
command = cat $PWD/bytes
[job isolated]
command = cat $PWD/bytes
isolate = yes
END
    serve
    for job in plain isolated; do
        ask 0 run-now "$job" --wait
        ask 0 logs "$job"
        cmp bytes out
    done
    ask 0 logs plain --offset 2000000
    tail -c +2000001 bytes | cmp - out
}

an_older_run_is_shown_with_every_attempt() {
    local id
    configure_logs <<'END'
[job flaky]
command = echo "$TICKBOX_RUN_ID $TICKBOX_ATTEMPT"; test $TICKBOX_ATTEMPT = 2
retries = 1
retry_delay = 1ms
END
    serve
    ask 0 --json run-now flaky --wait
    id=$(jq -r .id out)
    ask 0 run-now flaky --wait

    ask 0 logs flaky --run "$id"
    expect_equal "$(xargs <out)" "$id 1 $id 2"
    expect_equal "$(<err)" 'tickbox: attempt 2'
    ask 0 --json logs flaky --run "$id"
    expect_json out 'map([.attempt, .stream]) == [[1, "stdout"], [2, "stdout"]]'

    ask 1 logs flaky --run 0123456789abcdef
    expect_contains err 'has no run'
    ask 2 logs flaky --run ../x
    ask 1 logs flakey
}

start_waiting_run() {
    configure_logs <<END
[job waits]
command = printf begun; until test -e $PWD/over; do sleep 0.02; done; echo ' and done'
END
    at_exit touch over
    serve
    ask 0 run-now waits
    wait_for_state waits running
}

a_run_is_followed_to_its_end() {
    start_waiting_run
    start_process follower tickbox -c tickbox.ini logs waits --follow
    wait_for_text follower.out begun
    ask 0 logs waits
    expect_contains err 'is in progress'

    touch over
    await_exit follower
    echo 'begun and done' | cmp - follower.out
}

a_run_that_has_yet_to_start_is_followed() {
    start_waiting_run
    ask 0 run-now waits --json
    local id
    id=$(jq -r .id out)
    ask 0 logs waits --run "$id"
    [[ ! -s out ]]

    start_process follower tickbox -c tickbox.ini logs waits --follow --run "$id"
    touch over
    await_exit follower
    echo 'begun and done' | cmp - follower.out
}

a_run_that_the_death_of_the_daemon_cut_short_has_its_log() {
    start_waiting_run
    wait_until grep -rqs begun logs
    kill_daemon daemon
    ask 0 logs waits
    expect_equal "$(<out)" begun
}

log_has() {
    tickbox -c tickbox.ini logs "$1" >log.out 2>&1 && grep -q "$2" log.out
}

what_a_run_left_in_the_background_is_logged() {
    configure_logs <<END
[job parent]
command = echo early; (until test -e $PWD/over; do sleep 0.02; done; echo late) &
END
    at_exit touch over
    serve
    ask 0 run-now parent --wait
    touch over
    wait_until log_has parent late
    expect_equal "$(xargs <log.out)" 'early late'
}

a_full_disk_fails_health_and_no_job_and_keeps_room_for_the_store() {
    local box=(unshare --mount) disk
    ((EUID == 0)) || box+=(--map-root-user)
    mkdir disk
    "${box[@]}" mount -t tmpfs tmpfs disk 2>err || skip 'a mount namespace is not permitted'
    configure_with 'log_dir = disk/logs' <<'END'
[job loud]
command = head -c 700000 /dev/zero
END
    start_process daemon "${box[@]}" sh -c \
        'mount -t tmpfs -o size=2m tmpfs disk && exec tickbox run -c tickbox.ini'
    wait_for_text daemon.err ready
    disk=/proc/$(pid_of daemon)/cwd/disk

    # The older logs make room.
    for _ in 1 2 3 4; do
        ask 0 run-now loud --wait
    done
    ask 0 health
    ask 0 logs loud
    head -c 700000 /dev/zero | cmp - out

    rm "$disk"/logs/*
    head -c 1600000 /dev/zero >"$disk/other"
    ask 0 run-now loud --wait
    ask 0 logs loud
    expect_contains err 'bytes of output are not kept'
    head -c 200000 /dev/zero >"$disk/store"
    ask 1 health
    expect_contains out 'the disk is full'

    rm "$disk/other"
    ask 0 health
}

run_scenarios \
    the_first_of_many_lines_is_kept_also_while_the_daemon_is_down \
    any_bytes_come_back_as_they_were_printed \
    an_older_run_is_shown_with_every_attempt \
    a_run_is_followed_to_its_end \
    a_run_that_has_yet_to_start_is_followed \
    a_run_that_the_death_of_the_daemon_cut_short_has_its_log \
    what_a_run_left_in_the_background_is_logged \
    a_full_disk_fails_health_and_no_job_and_keeps_room_for_the_store
