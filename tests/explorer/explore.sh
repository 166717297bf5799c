#!/bin/bash
# Plays HISTORIES in all, from the seed SEED on: SHARE each of `same` and `cluster`, by default a
# quarter, and the rest `alone`. With PLAY, it gives the explorer those arguments instead. See
# README.md.

# shellcheck source=../system/store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"

# The explorer crashes schedulers and never the machine, so nothing need reach a disk.
[[ ! -w /dev/shm ]] || (($(df --output=avail /dev/shm | tail -n 1) < 1000000)) || export TMPDIR=/dev/shm
use_postgres
postgres_sql --command 'ALTER SYSTEM SET fsync = off' --command 'ALTER SYSTEM SET autovacuum = off' \
    --command 'ALTER SYSTEM SET full_page_writes = off' \
    --command "ALTER SYSTEM SET max_wal_size = '128MB'" --command 'SELECT pg_reload_conf()' >/dev/null

EXPLORE=$TEST_BUILD_DIR/tests/explorer/explore
SEED=${SEED:-1}
if grep -qE 'lib[at]san|__[at]san_init' "$EXPLORE"; then
    HISTORIES=${HISTORIES:-24}
fi
HISTORIES=${HISTORIES:-400}
SHARE=${SHARE:-$((HISTORIES / 4))}

# A new server process takes longer to compile the store's routines than a history takes to play.
# The pooler lets one process serve all of them.
explore() {
    [[ -n ${pooled_url:-} ]] || start_pooler transaction 2
    POSTGRES_URL=$pooled_url "$EXPLORE" ${KEEP_GOING:+--keep-going} "$@"
}

the_known_histories_keep_the_rules() {
    explore --whole known 1 1000
}

one_node_gives_the_same_records_on_every_backend() {
    explore same "$SEED" "$SHARE"
}

one_node_on_sqlite_keeps_the_rules_through_faults() {
    explore alone "$SEED" $((HISTORIES - 2 * SHARE))
}

a_cluster_keeps_the_rules_through_faults() {
    explore cluster "$SEED" "$SHARE"
}

# Runs that begin at one instant do so on threads of their own, in any order.
a_seed_gives_the_same_history_again() {
    explore --story cluster 1 3 >first
    explore --story cluster 1 3 >second
    expect_contains first ' begin '
    diff <(sort first) <(sort second)
}

the_chosen_histories_keep_the_rules() {
    local arguments
    read -ra arguments <<<"$PLAY"
    explore "${arguments[@]}"
}

[[ -z ${PLAY:-} ]] || run_scenarios the_chosen_histories_keep_the_rules
run_scenarios \
    the_known_histories_keep_the_rules \
    one_node_gives_the_same_records_on_every_backend \
    one_node_on_sqlite_keeps_the_rules_through_faults \
    a_cluster_keeps_the_rules_through_faults \
    a_seed_gives_the_same_history_again
