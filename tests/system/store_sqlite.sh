#!/bin/bash
# The daemon on the sqlite store: restarts, crashes and a failing database.

# shellcheck source=store_restarts.sh
source "$TEST_SOURCE_DIR/tests/system/store_restarts.sh"
# shellcheck source=store_recovery.sh
source "$TEST_SOURCE_DIR/tests/system/store_recovery.sh"
# shellcheck source=store_crashes.sh
source "$TEST_SOURCE_DIR/tests/system/store_crashes.sh"
# shellcheck source=store_upgrade.sh
source "$TEST_SOURCE_DIR/tests/system/store_upgrade.sh"

store_sql() {
    command -v sqlite3 >/dev/null || skip 'the sqlite3 command is not installed'
    sqlite3 state.db "$1"
}

damage_key() {
    store_sql "UPDATE pending SET body = CAST('garbage' AS BLOB) WHERE key = '$1'"
}

a_failing_store_refuses_work_fails_health_and_heals() {
    printf '[job tick]\nplugin = counter\nevery = 20ms\n' | new_store one
    start_node one
    on one submit tick --key before --after 1h

    mv state.db away.db
    wait_until health_is one 1
    expect_contains health.out 'the database is gone'
    expect_status 1 tickbox -c one.ini submit tick --key during --after 1h

    mv away.db state.db
    wait_until health_is one 0
    on one run-now tick --wait
    on one cancel tick --key before
}

a_second_daemon_on_the_same_file_is_refused() {
    new_store one two </dev/null
    start_node one
    expect_status 1 tickbox run -c two.ini
    expect_contains err 'another scheduler is using this database'
}

a_daemon_carries_on_from_a_database_of_the_first_release() {
    configure_for_upgrade one
    store_sql ".read '$UPGRADE_DIR/sqlite-v1.sql'" >/dev/null
    carry_on 2126-12-05T10:06:26.293964+00:00 one
}

# verdict_on RECORDS SEEN: each is lines with commas between them. The key `gone` was cancelled.
verdict_on() {
    tr , '\n' <<<"ok keyed fine 0 1,$1" >records
    tr , '\n' <<<"begin keyed fine 0 1,$2" >seen
    echo gone >cancelled
    echo fine >keyed.acknowledged
    give_verdict
}

# expect_verdict TEXT RECORDS SEEN
expect_verdict() {
    expect_status 1 verdict_on "$2" "$3"
    expect_contains out "$1"
}

the_verdict_excuses_lost_attempts_and_nothing_else() {
    expect_status 0 verdict_on 'lost keyed gone 1 1' 'begin keyed gone 1 1'
    expect_verdict 'though it was cancelled' '' 'begin keyed gone 1 1'
    expect_verdict 'though it was cancelled' 'lost keyed gone 1 1' 'begin keyed gone 1 2'

    local records='lost serial - 1 1,ok serial - 2 1'
    expect_status 0 verdict_on "$records" 'begin serial - 1 1,begin serial - 2 1'
    expect_status 0 verdict_on "$records" 'begin serial - 2 1,begin serial - 1 1'
    expect_verdict overlaps "$records" 'begin serial - 1 2,begin serial - 2 1'

    records='lost keyed k 1 1,ok keyed k 1 2'
    expect_verdict 'began twice' "$records" 'begin keyed k 1 2,begin keyed k 1 2'
    expect_verdict 'has no record' "$records" 'begin keyed k 1 2,begin keyed k 1 3'
    expect_verdict 'never began' "$records" 'begin keyed k 1 1'

    expect_verdict 'without a lost record' '' 'begin keyed fine 0 2'
    expect_verdict 'recover = skip' 'lost once k 1 1' 'begin once k 1 1,begin once k 1 2'
    expect_verdict 'completed twice' 'ok keyed fine 0 2' ''
    echo dropped >serial.acknowledged
    expect_verdict 'never completed' '' ''
}

kills_under_load_lose_nothing() {
    local kill
    RANDOM=$SEED
    crash_jobs | new_store one
    start_node one
    start_feeding one
    for ((kill = 0; kill < KILLS; kill++)); do
        await_a_busy_moment
        kill_daemon one
        start_node one
    done
    drain one
    judge_crashes one
}

run_scenarios "${RESTART_SCENARIOS[@]}" "${RECOVERY_SCENARIOS[@]}" \
    a_run_that_five_crashes_cut_short_has_failed_for_good \
    a_failing_store_refuses_work_fails_health_and_heals \
    a_second_daemon_on_the_same_file_is_refused \
    a_daemon_carries_on_from_a_database_of_the_first_release \
    the_verdict_excuses_lost_attempts_and_nothing_else \
    kills_under_load_lose_nothing
