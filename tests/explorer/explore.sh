#!/bin/bash
# Plays HISTORIES of each kind from the seed SEED on. See README.md.

# shellcheck source=../system/store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"
use_postgres

# The explorer crashes schedulers and never the machine, so nothing need reach a disk.
postgres_sql --command 'ALTER SYSTEM SET fsync = off' --command 'SELECT pg_reload_conf()' >/dev/null
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm

EXPLORE=$TEST_BUILD_DIR/tests/explorer/explore
SEED=${SEED:-1}
if grep -qE 'lib[at]san|__[at]san_init' "$EXPLORE"; then
    HISTORIES=${HISTORIES:-4}
fi
HISTORIES=${HISTORIES:-60}

the_known_histories_keep_the_rules() {
    "$EXPLORE" --whole known 1 1000
}

one_node_gives_the_same_records_on_every_backend() {
    "$EXPLORE" same "$SEED" "$HISTORIES"
}

one_node_on_sqlite_keeps_the_rules_through_faults() {
    "$EXPLORE" alone "$SEED" $((4 * HISTORIES))
}

a_cluster_keeps_the_rules_through_faults() {
    "$EXPLORE" cluster "$SEED" "$HISTORIES"
}

# Runs that begin at one instant do so on threads of their own, in any order.
a_seed_gives_the_same_history_again() {
    "$EXPLORE" --story cluster 1 3 >first
    "$EXPLORE" --story cluster 1 3 >second
    expect_contains first ' begin '
    diff <(sort first) <(sort second)
}

run_scenarios \
    the_known_histories_keep_the_rules \
    one_node_gives_the_same_records_on_every_backend \
    one_node_on_sqlite_keeps_the_rules_through_faults \
    a_cluster_keeps_the_rules_through_faults \
    a_seed_gives_the_same_history_again
