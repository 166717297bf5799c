# shellcheck shell=bash
# A private PostgreSQL server for tests and benchmarks: in a folder of its own, on a Unix socket
# only, and never as root. Source this file; call postgres_stop before the folder is removed.

POSTGRES_DIR=

# Prints the folder of the newest installed server's programs, or fails.
postgres_programs() {
    local initdb
    initdb=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
    [[ -x $initdb ]] || initdb=$(command -v initdb) || return 1
    dirname "$initdb"
}

# Ends a test as skipped if PostgreSQL is not installed; where CI is set, as failed.
postgres_require() {
    postgres_programs > /dev/null && return
    echo "PostgreSQL is not installed (Debian: apt-get install postgresql)" >&2
    [[ -n ${CI:-} ]] && exit 1
    exit 77
}

postgres_user() {
    id -un postgres 2> /dev/null || echo nobody
}

# Runs one of the server's programs, as an ordinary user.
postgres_run() {
    local program
    program=$(postgres_programs)/$1
    shift
    if ((EUID == 0)); then
        local user
        user=$(postgres_user)
        (cd / && setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups "$program" "$@")
    else
        "$program" "$@"
    fi
}

postgres_control() {
    postgres_run pg_ctl --pgdata "$POSTGRES_DIR/data" --log "$POSTGRES_DIR/log" --wait --silent "$@" \
        < /dev/null
}

# postgres_start DIR: starts a server in DIR, which is made on first use, and sets POSTGRES_URL.
# Under root, other users must be able to pass through the folders above DIR.
postgres_start() {
    mkdir -p "$1" || return
    POSTGRES_DIR=$(realpath "$1")
    export POSTGRES_URL="postgresql:///postgres?host=$POSTGRES_DIR&port=5432&user=tickbox"

    if [[ ! -d $POSTGRES_DIR/data ]]; then
        chmod 700 "$POSTGRES_DIR"
        ((EUID != 0)) || chown "$(postgres_user)" "$POSTGRES_DIR" || return
        postgres_run initdb --pgdata "$POSTGRES_DIR/data" --username tickbox --auth trust \
            --encoding UTF8 --no-locale --no-sync > /dev/null || return
        printf '%s\n' "listen_addresses = ''" "port = 5432" \
            "unix_socket_directories = '$POSTGRES_DIR'" >> "$POSTGRES_DIR/data/postgresql.conf"
    fi
    postgres_control start || {
        cat "$POSTGRES_DIR/log" >&2
        return 1
    }
}

# postgres_stop [MODE]: `fast` by default; `immediate` is a crash. Does nothing if it is not running.
postgres_stop() {
    [[ -n $POSTGRES_DIR && -f $POSTGRES_DIR/data/postmaster.pid ]] || return 0
    postgres_control stop --mode "${1:-fast}"
}

# postgres_restart [MODE]
postgres_restart() {
    postgres_stop "${1:-fast}" && postgres_start "$POSTGRES_DIR"
}

# Runs psql on the server, with bare output.
postgres_sql() {
    "$(postgres_programs)/psql" --no-psqlrc --quiet --tuples-only --no-align \
        --set ON_ERROR_STOP=1 --dbname "$POSTGRES_URL" "$@"
}
