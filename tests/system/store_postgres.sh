#!/bin/bash
# The daemon on the postgres store: the same restarts as on any store, and an outage.

# shellcheck source=store_restarts.sh
source "$TEST_SOURCE_DIR/tests/system/store_restarts.sh"
# shellcheck source=store_recovery.sh
source "$TEST_SOURCE_DIR/tests/system/store_recovery.sh"
use_postgres

damage_key() {
    postgres_sql --command "UPDATE tickbox.items SET state = 'garbage' WHERE key = '$1'"
}

an_outage_refuses_work_fails_health_and_heals() {
    printf '[job tick]\nplugin = counter\nevery = 20ms\n' | new_store one
    start_node one
    on one submit tick --key before --after 1h

    postgres_stop immediate
    wait_until health_is one 1
    expect_contains health.out PostgreSQL
    expect_status 1 tickbox -c one.ini submit tick --key during --after 1h

    postgres_start "$POSTGRES_DIR"
    wait_until health_is one 0
    on one run-now tick --wait
    on one cancel tick --key before
}

run_scenarios "${RESTART_SCENARIOS[@]}" "${RECOVERY_SCENARIOS[@]}" \
    an_outage_refuses_work_fails_health_and_heals
