#!/bin/bash
# Who gets the control socket, and clients that misbehave.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

hello_job() {
    printf '[job hello]\nplugin = print\nmessage = hi\n'
}

one_configuration_has_one_daemon_however_it_is_named() {
    hello_job >tickbox.ini
    hello_job >other.ini
    ln -s tickbox.ini alias.ini
    XDG_RUNTIME_DIR=$PWD TMPDIR=$PWD HOME=$PWD serve

    expect_status 1 tickbox run -c "$PWD/./alias.ini"
    expect_contains err "already running"
    expect_contains err "process $(pid_of daemon)"
    expect_status 0 env -i "$(command -v tickbox)" status -c alias.ini

    start_daemon other -c other.ini
    ask 0 pause hello
    expect_status 0 tickbox status --json -c other.ini
    expect_json out '.[0].paused == false'

    # Neither naming a socket later nor deleting the file hides the daemon.
    hello_job | configure
    ask 1 run
    ask 0 status
    rm tickbox.ini
    ask 0 status
}

an_error_that_hides_the_socket_is_shown() {
    hello_job | configure
    serve
    sed -i 's/^.scheduler./[schedular]/' tickbox.ini
    ask 2 reload
    expect_contains err 'did you mean "scheduler"'
}

a_stale_socket_is_no_obstacle() {
    hello_job | configure
    serve
    kill_daemon daemon
    [[ -S control.sock ]]
    ask 1 status
    expect_contains err 'no daemon'
    serve
    ask 0 status
}

what_is_in_the_way_is_never_deleted() {
    hello_job | configure
    echo precious >control.sock
    ask 1 run
    expect_contains err 'is not a socket'
    expect_equal "$(<control.sock)" precious

    mv control.sock control.sock.lock
    ask 1 run
    expect_equal "$(<control.sock.lock)" precious

    rm control.sock.lock
    play server
    ask 1 run
    expect_contains err 'another program is listening'
    [[ -S control.sock ]]
}

a_long_path_is_no_obstacle() {
    mkdir "$(printf '%0150d' 0)"
    cd 0*0 || fail 'no folder'
    hello_job | configure
    serve
    [[ -S control.sock ]]
    ask 0 status
}

the_socket_is_for_its_owner_alone() {
    hello_job | configure
    umask 0
    serve
    expect_equal "$(stat -c %a control.sock)" 600
}

another_user_is_refused_whatever_the_mode() {
    local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${nobody[@]}" true 2>/dev/null || skip 'only root can be another user'
    hello_job | configure
    serve
    cp "$TEST_BUILD_DIR"/{core/cli/tickbox,tests/system/peer} .
    chmod a+rx . tickbox peer tickbox.ini

    expect_status 1 "${nobody[@]}" ./tickbox status -c tickbox.ini
    expect_contains err "only the daemon's user"

    # Now it is up to the daemon, which does not greet.
    chmod 666 control.sock
    expect_status 1 "${nobody[@]}" ./tickbox status -c tickbox.ini
    expect_contains err 'permission denied'
    expect_status 1 timeout "$WAIT_SECONDS" "${nobody[@]}" ./peer deaf control.sock
}

# Sets `nobody` to a command prefix, and lets that user run ./tickbox on tickbox.ini.
prepare_for_nobody() {
    nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups env "TICKBOX_PLUGIN_PATH=$PWD")
    "${nobody[@]}" true 2>/dev/null || skip 'only root can be another user'
    hello_job >tickbox.ini
    cp "$TEST_BUILD_DIR"/{core/cli/tickbox,jobs/.libs/print.so,plugins/executors/.libs/non-*.so} .
    chmod -R a+rX .
}

root_finds_the_daemon_of_another_user_and_starts_no_second() {
    prepare_for_nobody
    start_process daemon "${nobody[@]}" ./tickbox run -c tickbox.ini
    wait_until is_ready_or_gone daemon
    ask 0 run-now hello --wait
    ask 0 health
    ask 1 run
    expect_contains err "already running on tickbox.ini (process $(pid_of daemon) of user"

    # But no user can keep the system's service from starting.
    NOTIFY_SOCKET=$PWD/nowhere start_daemon service -c tickbox.ini
}

another_user_is_told_of_the_daemon_and_starts_no_second() {
    prepare_for_nobody
    serve
    expect_status 1 "${nobody[@]}" ./tickbox status -c tickbox.ini
    expect_contains err "the daemon is process $(pid_of daemon) of user root"
    expect_status 1 "${nobody[@]}" ./tickbox run -c tickbox.ini
    expect_contains err 'already running'
}

a_swapped_link_does_not_hide_the_daemon() {
    local link
    mkdir 1 2
    hello_job | tee 1/tickbox.ini >2/tickbox.ini
    printf '[job new]\nplugin = print\n' >>2/tickbox.ini
    ln -s 1 current
    ln -s 1/tickbox.ini file.ini
    for link in current/tickbox.ini file.ini; do
        start_daemon daemon -c "$link"
        if [[ -L $link ]]; then ln -sf 2/tickbox.ini file.ini; else ln -sfn 2 current; fi

        expect_status 1 tickbox run -c "$PWD/./$link"
        expect_contains err 'already running'
        expect_status 0 tickbox reload -c "$link"
        expect_status 0 tickbox status new -c "$link"
        wait_until tickbox status new -c 2/tickbox.ini
        stop_daemon daemon
    done
}

silent_and_rude_clients_delay_nobody() {
    hello_job | configure
    serve
    play nonsense
    expect_contains nonsense.out 'not a command for the daemon'
    play silent
    ask 0 run-now hello --wait
    (($(status_field "$(pid_of daemon)" Threads) < 270)) || fail 'the threads are not bounded'
    stop_daemon daemon
}

a_client_that_never_reads_delays_nobody() {
    configure <<<$'[job loud]\ncommand = printf %01000d 0'
    serve --json
    seq 200 | sed 's/$/\t0/' | ask 0 submit loud --stdin
    wait_for_record '.key == "200"'
    play deaf
    ask 0 run-now loud --wait
    stop_daemon daemon
}

clients_that_wait_for_a_hung_job_leave_room_to_interrupt_it() {
    configure_with 'shutdown_timeout = 0' <<<$'[job slow]\nplugin = sleep\nduration = 1h'
    serve
    play impatient
    wait_until answer_holds '.[0] | .running == 1 and .waiting == 223' status slow
    ask 1 run-now slow --wait
    expect_contains err 'in progress already'
    ask 0 interrupt slow
    stop_daemon daemon
}

run_scenarios \
    one_configuration_has_one_daemon_however_it_is_named \
    an_error_that_hides_the_socket_is_shown \
    a_stale_socket_is_no_obstacle \
    what_is_in_the_way_is_never_deleted \
    a_long_path_is_no_obstacle \
    the_socket_is_for_its_owner_alone \
    another_user_is_refused_whatever_the_mode \
    root_finds_the_daemon_of_another_user_and_starts_no_second \
    another_user_is_told_of_the_daemon_and_starts_no_second \
    a_swapped_link_does_not_hide_the_daemon \
    silent_and_rude_clients_delay_nobody \
    a_client_that_never_reads_delays_nobody \
    clients_that_wait_for_a_hung_job_leave_room_to_interrupt_it
