# shellcheck shell=bash
# For scenarios with a store. Each node NAME has the file NAME.ini, and all include jobs.ini.

# shellcheck source=lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"
# shellcheck source=postgres.sh
source "$TEST_SOURCE_DIR/tests/system/postgres.sh"

store_keys=('plugin = sqlite' 'path = state.db')

# A command that lasts until the file `over` exists.
# shellcheck disable=SC2034 # for the scripts that source this one
UNTIL_OVER='until test -e over; do sleep 0.02; done'

# use_postgres [LEASE]: makes the scenarios use a server that lasts as long as the script.
# A node gives a call a fifth of its lease, and cancels its runs after three fifths. So a lease must
# have 6s to outlast a stall of two seconds. After crash_node, nobody has to wait for a long one.
# shellcheck disable=SC2120 # most need no argument
use_postgres() {
    postgres_require
    server_folder=$(mktemp -d "${TMPDIR:-/tmp}/tickbox-test.XXXXXX") || exit 99
    trap 'postgres_stop immediate; rm -rf "$server_folder"' EXIT
    trap 'exit 1' TERM INT HUP
    postgres_start "$server_folder" || exit 99
    store_keys=('plugin = postgres' "url = $POSTGRES_URL" "lease = ${1:-30s}")
}

# A folder in which the server's user may write. It goes with the script's server.
folder_for_server() {
    [[ -d $POSTGRES_DIR/$1 ]] || mkdir -m 700 "$POSTGRES_DIR/$1"
    ((EUID != 0)) || chown "$(postgres_user)" "$POSTGRES_DIR/$1"
}

# start_pooler MODE SIZE: sets pooled_url.
start_pooler() {
    local folder=$POSTGRES_DIR/$1 as_user=()
    local PATH=$PATH:/usr/sbin # which an ordinary user lacks
    if ! command -v pgbouncer >/dev/null; then
        [[ -z ${CI:-} ]] || fail 'PgBouncer is not installed'
        skip 'PgBouncer is not installed (Debian: apt-get install pgbouncer)'
    fi

    folder_for_server "$1"
    echo '"tickbox" ""' >"$folder/users"
    printf '%s\n' '[databases]' "postgres = host=$POSTGRES_DIR port=5432" '[pgbouncer]' \
        'listen_addr =' "unix_socket_dir = $folder" 'listen_port = 5432' 'auth_type = trust' \
        "auth_file = $folder/users" "pool_mode = $1" "default_pool_size = $2" >"$folder/ini"
    chmod a+r "$folder/users" "$folder/ini"
    ((EUID != 0)) || as_user=(--user "$(postgres_user)")
    start_process pooler pgbouncer "${as_user[@]}" "$folder/ini"
    pooled_url="$POSTGRES_URL&host=$folder"
    wait_until pooled_sql --command 'SELECT 1'
}

pooled_sql() {
    POSTGRES_URL=$pooled_url postgres_sql "$@"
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

# give_own_jobs NODE: the jobs on standard input, in place of those of jobs.ini.
give_own_jobs() {
    cat >"$1-jobs.ini"
    sed -i "s/= jobs.ini/= $1-jobs.ini/" "$1.ini"
}

# set_lease NODE LEASE
set_lease() {
    sed -i "s/^lease = .*/lease = $2/" "$1.ini"
}

# PostgreSQL knows the node's connections by its name.
start_node() {
    PGAPPNAME=$1 start_daemon "$1" -c "$1.ini"
}

# catch_up NODE: waits until the node has the store's news, and has saved all that it has to say.
# `status` and `interrupt` wait only a moment for that, but `forget` waits as long as it takes.
catch_up() {
    expect_status 1 tickbox -c "$1.ini" forget no-such-job
    expect_contains err 'had no records or work'
}

# A node says that it is ready before it has joined, or has offered its triggers.
join_node() {
    start_node "$1"
    catch_up "$1"
}

# server_processes NODE [CONDITION]: those that serve the node, the newest first.
server_processes() {
    postgres_sql --command "SELECT pid FROM pg_stat_activity
        WHERE application_name = '$1' AND ${2:-true} ORDER BY backend_start DESC"
}

# disconnect NODE: fails until the node has no connection, and so no call on its way.
disconnect() {
    [[ $(postgres_sql --command "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
        WHERE application_name = '$1'") == 0 ]]
}

# let_lease_end NODE: of a node that is dead, frozen or cut off. A little of it is left, so that the
# others still have to notice its end by themselves.
let_lease_end() {
    wait_until disconnect "$1"
    postgres_sql --command "UPDATE tickbox.nodes SET expires = least(expires, now() + '500ms')
        WHERE name = '$1'; NOTIFY tickbox"
}

# crash_node NODE: for scenarios that go on with what the node leaves.
crash_node() {
    kill_daemon "$1"
    [[ -z $POSTGRES_DIR ]] || let_lease_end "$1"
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

# has_grown FILE LINES
has_grown() {
    (($(wc -l <"$1") > $2))
}

# wait_for_nodes NODE COUNT
wait_for_nodes() {
    wait_until node_says "$1" "map(select(.event == \"node\")) | length == $2" status
}

# has_renewed_after NODE INSTANT
has_renewed_after() {
    [[ $(postgres_sql --command "SELECT max(seen) > '$2' FROM tickbox.nodes
        WHERE name = '$1'") == t ]]
}

# health_is NODE STATUS
health_is() {
    local status=0
    tickbox -c "$1.ini" health >health.out 2>&1 || status=$?
    ((status == $2))
}
