#!/bin/bash
# The postgres store on servers as people run them: with a publication, a standby, a pooler, and a
# role with few rights.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"
use_postgres
PATH=$PATH:/usr/sbin

use_url() {
    store_keys=('plugin = postgres' "url = $1" 'lease = 30s' "${@:2}")
    printf '[job tick]\nplugin = counter\nevery = 20ms\n[job once]\nplugin = counter\n' |
        new_store one two
}

sql_says() {
    [[ $(postgres_sql --command "$1") == "$2" ]]
}

has_run() {
    sql_says "SELECT outcome FROM tickbox.runs WHERE key = '$1'" ok
}

every_table_can_be_published() {
    postgres_sql --command 'CREATE PUBLICATION everything FOR ALL TABLES' 2>/dev/null
    at_exit postgres_sql --command 'DROP PUBLICATION everything'
    use_url "$POSTGRES_URL" 'keep_history = 1s'
    postgres_sql <"$TEST_SOURCE_DIR/tests/unit/stores/postgres-v1.sql" >/dev/null
    start_node one
    on one run-now once --wait

    # Some tables are first changed after days, so each is tried here.
    postgres_sql --command "SELECT format('DELETE FROM tickbox.%I WHERE false;', tablename)
                            FROM pg_tables WHERE schemaname = 'tickbox'" >deletions
    expect_contains deletions tickbox.history
    postgres_sql <deletions
    wait_until health_is one 0
}

a_standby_in_the_url_is_passed_over() {
    local standby=$POSTGRES_DIR/standby
    folder_for_server standby
    postgres_run pg_basebackup --dbname "$POSTGRES_URL" --pgdata "$standby/data" --no-sync \
        --checkpoint fast --write-recovery-conf
    at_exit postgres_run pg_ctl --pgdata "$standby/data" --silent stop --mode immediate
    postgres_run pg_ctl --pgdata "$standby/data" --log "$standby/log" --silent --wait \
        --options "-k $standby" start </dev/null

    use_url "$POSTGRES_URL&host=$standby,$POSTGRES_DIR"
    start_node one
    on one submit once --key k --after 0s
    wait_until has_run k
}

a_role_needs_only_a_schema_of_its_own() {
    use_url "$POSTGRES_URL&user=modest"
    postgres_sql <<'EOF_SQL'
CREATE ROLE modest LOGIN;
ALTER ROLE modest SET default_transaction_isolation = serializable;
ALTER ROLE modest SET search_path = '';
REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
CREATE SCHEMA tickbox AUTHORIZATION modest;
EOF_SQL
    start_node one
    on one submit once --key k --after 0s
    wait_for_history one once 'any(.key == "k" and .outcome == "ok")'
    stop_daemon one
    wait_until sql_says 'SELECT gone FROM tickbox.nodes' t
}

two_nodes_work_through_the_pooler() {
    use_url "$pooled_url"
    start_node one
    start_node two
    on one submit once --key from-a-node --after 0s
    pooled_sql --command "SELECT tickbox.submit('once', 'from-sql')"
    wait_until has_run from-a-node
    wait_until has_run from-sql
    wait_for_history two tick 'length > 2'
    wait_until health_is two 0
}

nodes_work_through_a_session_pooler() {
    start_pooler session 9
    two_nodes_work_through_the_pooler
}

# With one connection in the pool, the application gets the very one that the nodes use.
nodes_leave_nothing_on_the_connection_of_a_transaction_pooler() {
    local before state="SELECT pg_backend_pid(), md5(string_agg(name || setting, '' ORDER BY name)),
        pg_my_temp_schema(), ARRAY(SELECT pg_listening_channels()),
        ARRAY(SELECT name FROM pg_prepared_statements),
        ARRAY(SELECT objid FROM pg_locks WHERE locktype = 'advisory')
        FROM pg_settings WHERE name NOT LIKE 'plpgsql.%'"
    start_pooler transaction 1
    before=$(pooled_sql --command "$state")
    two_nodes_work_through_the_pooler
    expect_equal "$(pooled_sql --command "$state")" "$before"
}

run_scenarios every_table_can_be_published a_standby_in_the_url_is_passed_over \
    a_role_needs_only_a_schema_of_its_own nodes_work_through_a_session_pooler \
    nodes_leave_nothing_on_the_connection_of_a_transaction_pooler
