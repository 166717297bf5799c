# shellcheck shell=bash
# For scenarios with a store. Each node NAME has the file NAME.ini, and all include jobs.ini.

# shellcheck source=lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"
# shellcheck source=postgres.sh
source "$TEST_SOURCE_DIR/tests/system/postgres.sh"

store_keys=('plugin = sqlite' 'path = state.db')

# Makes the script's scenarios use a PostgreSQL server that lasts as long as the script.
use_postgres() {
    postgres_require
    server_folder=$(mktemp -d "${TMPDIR:-/tmp}/tickbox-test.XXXXXX") || exit 99
    trap 'postgres_stop immediate; rm -rf "$server_folder"' EXIT
    trap 'exit 1' TERM INT HUP
    postgres_start "$server_folder" || exit 99
    store_keys=('plugin = postgres' "url = $POSTGRES_URL" 'lease = 1s')
}

# new_store NODE...: begins with an empty store, and with the jobs on standard input.
new_store() {
    local node
    cat >jobs.ini
    for node in "$@"; do
        printf '%s\n' '[scheduler]' "node = $node" "socket = $node.sock" 'timezone = UTC' \
            'include = jobs.ini' '[store]' "${store_keys[@]}" >"$node.ini"
    done
    [[ -n $POSTGRES_DIR ]] || return 0
    [[ -f $POSTGRES_DIR/data/postmaster.pid ]] || postgres_start "$POSTGRES_DIR"
    postgres_sql --command 'DROP SCHEMA IF EXISTS tickbox CASCADE' 2>/dev/null
}

start_node() {
    start_daemon "$1" -c "$1.ini"
}

# on NODE COMMAND...: a command that must succeed, with its answer in the file `out`.
on() {
    expect_status 0 tickbox -c "$1.ini" --json "${@:2}"
}

# node_says NODE FILTER COMMAND...: for wait_until.
node_says() {
    tickbox -c "$1.ini" --json "${@:3}" >answer.out || true
    json_holds answer.out "$2"
}

# wait_for_history NODE JOB FILTER
wait_for_history() {
    wait_until node_says "$1" "$3" history "$2"
}

# health_is NODE STATUS
health_is() {
    local status=0
    tickbox -c "$1.ini" health >health.out 2>&1 || status=$?
    ((status == $2))
}
