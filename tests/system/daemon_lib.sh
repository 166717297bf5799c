# shellcheck shell=bash
# For scenarios with one daemon, named "daemon", on tickbox.ini in the scenario's folder.

# shellcheck source=lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

# configure_with SCHEDULER_KEY...: writes the file, with the sections on standard input.
# A reload that a signal asked for may come late, and must not find half a file.
configure_with() {
    printf '%s\n' '[scheduler]' 'socket = control.sock' "$@" >tickbox.new
    cat >>tickbox.new
    mv tickbox.new tickbox.ini
}

configure() {
    configure_with 'timezone = UTC'
}

# shellcheck disable=SC2120 # most need no flag
serve() {
    start_daemon daemon -c tickbox.ini "$@"
}

# ask STATUS COMMAND...
ask() {
    expect_status "$1" tickbox -c tickbox.ini "${@:2}"
}

# answer_holds FILTER COMMAND...: for wait_until.
answer_holds() {
    tickbox -c tickbox.ini --json "${@:2}" >answer.out
    json_holds answer.out "$1"
}

# wait_for_state JOB STATE
wait_for_state() {
    wait_until answer_holds ".[0].state == \"$2\"" status "$1"
}

# wait_for_record FILTER: in the output of a daemon that was started with --json.
wait_for_record() {
    wait_until json_holds daemon.out "any(.event == \"run\" and $1)"
}

# play ROLE: starts the misbehaving peer of that name on the control socket.
play() {
    start_process "$1" "$TEST_BUILD_DIR/tests/system/peer" "$1" control.sock
    wait_for_text "$1.out" 'in place'
}

# status_field PID FIELD: a number from /proc/PID/status.
status_field() {
    awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}

# A sanitizer has memory and threads of its own.
is_sanitized() {
    grep -qE 'lib[at]san|__[at]san_init' "$TEST_BUILD_DIR/core/cli/tickbox"
}

need_sqlite() {
    [[ -e $TEST_BUILD_DIR/plugins/stores/.libs/sqlite.so ]] || skip 'built without sqlite'
}
