#!/bin/bash
# Making a running daemon the installed program, and what one daemon remembers of another.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

STORE=$'[store]\nplugin = sqlite\npath = state.db'

# Its runs last until the file "open" exists.
gated_job() {
    printf '[job gate]\ncommand = until [ -e %s ]; do sleep 0.02; done\n' "$PWD/open"
}

# install_as FOLDER: as a package manager that swaps a link does.
install_as() {
    install -D "$TEST_BUILD_DIR/core/cli/tickbox" "$1/tickbox"
    ln -sfn "$1" current
}

a_long_run_is_waited_for_while_jobs_go_on() {
    { gated_job && printf '[job other]\nplugin = print\n'; } | configure
    install_as old
    start_process daemon current/tickbox run -c tickbox.ini --json
    wait_until is_ready_or_gone daemon
    ask 0 run-now gate
    wait_for_state gate running

    install_as new
    start_process client tickbox restart -c tickbox.ini
    wait_for_text client.err "waiting for the run of job 'gate'"
    ask 0 run-now other --wait
    ask 1 restart
    expect_contains err 'under way already'

    touch open
    await_exit client
    expect_equal "$(readlink "/proc/$(pid_of daemon)/exe")" "$(pwd -P)/new/tickbox"
    ask 0 run-now other --wait
    stop_daemon daemon
    expect_json daemon.out 'map(.outcome // empty) == ["ok", "ok", "ok"]'
    [[ ! -e control.sock ]] || fail 'the socket was left behind'
}

a_client_that_leaves_calls_it_off() {
    gated_job | configure
    serve
    ask 0 run-now gate
    wait_for_state gate running
    start_process client tickbox restart -c tickbox.ini
    wait_for_text client.err waiting
    kill -TERM "$(pid_of client)"
    wait_for_text daemon.err 'called off: restart'
    touch open
    ask 0 run-now gate --wait
    expect_equal "$(grep -c ': ready' daemon.err)" 1
}

a_bad_file_or_program_leaves_the_daemon_as_it_is() {
    gated_job | configure
    install_as old
    start_process daemon current/tickbox run -c tickbox.ini
    wait_until is_ready_or_gone daemon
    echo 'evry = 1s' >>tickbox.ini
    ask 2 restart
    expect_contains err evry
    gated_job | configure
    rm current
    ask 1 restart
    expect_contains err 'cannot execute current/tickbox'
    ask 0 health
}

a_program_that_vanished_is_looked_for_by_the_next_restart() {
    gated_job | configure
    install_as old
    start_process daemon current/tickbox run -c tickbox.ini
    wait_until is_ready_or_gone daemon

    # This program passes the check, and is gone when it is to be executed.
    mkdir fleeting
    printf '#!/bin/sh\nrm fleeting/tickbox\n' >fleeting/tickbox
    chmod +x fleeting/tickbox
    ln -sfn fleeting current
    ask 0 restart
    expect_contains daemon.err 'the old program starts again'

    install_as new
    ask 0 restart
    expect_equal "$(readlink "/proc/$(pid_of daemon)/exe")" "$(pwd -P)/new/tickbox"
}

without_a_store_it_forgets_no_pending_work() {
    printf '[job a]\nplugin = print\n' | configure
    serve
    ask 0 submit a --key 1 --after 1h
    ask 1 restart
    expect_contains err 'would forget pending work'
    ask 0 cancel a --key 1
    ask 0 pause a
    ask 1 restart
    ask 0 resume a
    ask 0 restart
}

without_a_store_each_firing_runs_once() {
    printf '[job tick]\nplugin = print\ncron = * * * * * *\nmisfire = run-all\n' | configure

    # This program takes so long to start that a firing falls between the two daemons.
    install_as old
    start_process daemon current/tickbox run -c tickbox.ini --json
    wait_for_record true
    mkdir slow
    # shellcheck disable=SC2016 # for that script
    printf '#!/bin/bash\n[[ $1 == run ]] && sleep 1.2\nexec old/tickbox "$@"\n' >slow/tickbox
    chmod +x slow/tickbox
    ln -sfn slow current
    ask 0 restart
    wait_for_record ".planned >= \"$(date -u +%FT%T)\""
    stop_daemon daemon
    expect_json daemon.out 'map(select(.outcome == "ok") | .planned[:19] + "Z" | fromdate) |
        . == [range(.[0]; .[-1] + 1)]'
}

with_a_store_a_busy_daemon_loses_no_submission() {
    need_sqlite
    configure <<<"$STORE"$'\n[job a]\nplugin = print\n[job busy]\ncommand = sleep 0.05\nevery = 10ms'
    serve --json
    # shellcheck disable=SC2016 # for that shell
    start_process client bash -ec \
        'for key in {1..40}; do tickbox submit a -c tickbox.ini --key "$key" --after 0s; done'
    wait_for_record '.key == "1"'
    ask 0 restart
    await_exit client
    wait_until json_holds daemon.out 'map(select(.event == "run" and .job == "a")) | length == 40'
    stop_daemon daemon
    expect_json daemon.out 'all(.outcome != "lost" and .outcome != "cancelled")'
}

the_service_manager_hears_of_it_and_jobs_inherit_nothing() {
    configure <<<$'[job env]\ncommand = ! env | grep -e NOTIFY_SOCKET -e TICKBOX_HANDOVER'
    start_process manager "$TEST_BUILD_DIR/tests/system/peer" manager notify.sock
    wait_until test -S notify.sock
    NOTIFY_SOCKET=notify.sock serve
    ask 0 restart
    ask 0 run-now env --wait
    stop_daemon daemon
    wait_for_text manager.out STOPPING=1
    expect_equal "$(grep -oE '(READY|RELOADING|STOPPING)=1' manager.out | xargs)" \
        'READY=1 RELOADING=1 READY=1 STOPPING=1'
}

it_works_as_process_1() {
    local box=(unshare --pid --fork --kill-child)
    ((EUID == 0)) || box+=(--map-current-user)
    "${box[@]}" true 2>/dev/null || skip 'a PID namespace is not permitted'

    configure <<<$'[job a]\ncommand = true'
    start_process daemon "${box[@]}" tickbox run -c tickbox.ini
    wait_until is_ready_or_gone daemon
    ask 0 restart
    ask 0 run-now a --wait
    kill -TERM "$(grep -lsx "PPid:.$(pid_of daemon)" /proc/[0-9]*/status | cut -d / -f 3)"
    await_exit daemon
}

it_applies_what_a_reload_cannot() {
    gated_job | configure
    serve
    sed -i s/control.sock/moved.sock/ tickbox.ini
    ask 0 restart
    [[ -S moved.sock ]] || fail 'the socket has not moved'
    ask 0 health
}

# expect_starts N: waits for the Nth run of the job that comes after the @reboot job.
expect_starts() {
    wait_until json_holds daemon.out "map(select(.outcome and .job == \"start\")) | length == $1"
}

without_a_store_reboot_fires_once_for_each_boot() {
    configure_with 'executor = single-thread' <<INI
[job boot]
command = echo >>$PWD/boots
cron = @reboot
[job start]
plugin = print
cron = @start
INI
    serve --json
    expect_starts 1
    wait_for_record '.job == "boot"'
    ask 0 restart
    expect_starts 2
    kill_daemon daemon
    serve --json
    expect_starts 1
    wait_for_state boot idle
    stop_daemon daemon
    expect_equal "$(wc -l <boots)" 1

    # A container that starts again is another boot.
    local box=(unshare --pid --fork --kill-child --mount-proc)
    ((EUID == 0)) && "${box[@]}" true 2>/dev/null || return 0
    start_process daemon "${box[@]}" tickbox run -c tickbox.ini --json
    wait_for_record '.job == "boot"'
    kill_daemon daemon
}

run_scenarios \
    a_long_run_is_waited_for_while_jobs_go_on \
    a_client_that_leaves_calls_it_off \
    a_bad_file_or_program_leaves_the_daemon_as_it_is \
    a_program_that_vanished_is_looked_for_by_the_next_restart \
    without_a_store_it_forgets_no_pending_work \
    without_a_store_each_firing_runs_once \
    with_a_store_a_busy_daemon_loses_no_submission \
    the_service_manager_hears_of_it_and_jobs_inherit_nothing \
    it_works_as_process_1 \
    it_applies_what_a_reload_cannot \
    without_a_store_reboot_fires_once_for_each_boot
