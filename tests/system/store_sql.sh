#!/bin/bash
# Applications that use the postgres store from SQL, under a role of their own.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"
use_postgres 1h
postgres_sql --command 'CREATE ROLE shop LOGIN' || exit 99

as_shop() {
    POSTGRES_URL="$POSTGRES_URL&user=shop" postgres_sql --set VERBOSITY=verbose "$@"
}

shop_sees() {
    [[ $(as_shop --command "$1") == "$2" ]]
}

# manual_example N: the Nth block of SQL in the manual.
manual_example() {
    awk -v wanted="$1" '/^```/ { inside = /sql/ && ++count == wanted; next } inside' \
        "$TEST_SOURCE_DIR/docs/sql.md"
}

start_shop() {
    new_store one <<'EOF_JOBS'
[job expire-order]
command = echo "$TICKBOX_KEY" >>expired
[job digest]
plugin = counter
EOF_JOBS
    start_node one
    wait_until postgres_sql --command 'TABLE tickbox.pending'
}

let_shop_in() {
    manual_example 2 | postgres_sql
}

the_examples_in_the_manual_work() {
    start_shop
    stop_daemon one
    let_shop_in
    postgres_sql --command 'CREATE TABLE public.orders (id integer); GRANT ALL ON orders TO shop'

    manual_example 1 | as_shop
    manual_example 4 | as_shop >out
    expect_matches out '^4711\|scheduled\|.*\|\{"shop": "north"\}$'

    manual_example 3 | as_shop
    expect_equal "$(as_shop --command 'SELECT job, key, kind FROM tickbox.pending')" \
        'digest|customer-7|schedule'
}

a_submit_runs_once_it_is_committed() {
    start_shop
    let_shop_in
    as_shop --command "BEGIN; SELECT tickbox.submit('expire-order', 'undone'); ROLLBACK"
    as_shop --command "BEGIN ISOLATION LEVEL SERIALIZABLE;
                       SELECT tickbox.submit('expire-order', 'é''; \$(id)'); COMMIT"

    wait_until shop_sees 'SELECT job, key, outcome FROM tickbox.runs' "expire-order|é'; \$(id)|ok"
    expect_equal "$(<expired)" "é'; \$(id)"
}

requests_wait_for_a_node() {
    start_shop
    let_shop_in
    stop_daemon one
    as_shop --command "SELECT tickbox.submit('expire-order', key)
                       FROM unnest('{a, b, c}'::text[]) key"
    as_shop --command "SELECT tickbox.cancel('expire-order', 'b')"
    shop_sees "SELECT string_agg(key, ' ' ORDER BY key) FROM tickbox.pending" 'a c'

    start_node one
    wait_until shop_sees 'SELECT count(*) FROM tickbox.pending' 0
    expect_equal "$(sort expired | xargs)" 'a c'
}

a_cancel_ends_the_pause_of_its_key() {
    local key
    start_shop
    let_shop_in
    for key in a b c; do
        on one pause expire-order --key "$key"
    done
    as_shop --command "SELECT tickbox.cancel('expire-order', 'a'), tickbox.cancel('absent', 'a')"
    as_shop --command "SELECT tickbox.submit_many('expire-order', '{a, c}')"
    wait_until shop_sees 'SELECT key FROM tickbox.runs' a

    stop_daemon one
    as_shop --command "SELECT tickbox.cancel('expire-order', 'b')"
    as_shop --command "SELECT tickbox.submit('expire-order', 'b')"
    shop_sees "SELECT key FROM tickbox.pending WHERE state = 'paused'" c
    start_node one
    wait_until shop_sees 'SELECT key, state FROM tickbox.pending' 'c|paused'
    expect_equal "$(xargs <expired)" 'a b'
}

many_keys_are_submitted_at_once_each_with_its_data() {
    start_shop
    let_shop_in
    as_shop --command "SELECT tickbox.submit_many('expire-order', '{a, b, a}', '2100-01-01Z',
        ARRAY(SELECT jsonb_build_object('n', n) FROM generate_series(1, 3) n))"
    shop_sees "SELECT string_agg(key || (data ->> 'n'), ' ' ORDER BY key) FROM tickbox.pending" \
        'a3 b2'

    as_shop --command "SELECT tickbox.submit_many('expire-order', NULL)"
    as_shop --command "SELECT tickbox.submit_many('expire-order', '{a, b, c}')"
    wait_until shop_sees 'SELECT count(*) FROM tickbox.pending' 0
    expect_equal "$(sort expired | xargs)" 'a b c'
}

without_the_grants_a_role_can_do_nothing() {
    local sql
    start_shop
    postgres_sql --command 'GRANT USAGE ON SCHEMA tickbox TO shop'
    for sql in "SELECT tickbox.submit('a', 'k')" "SELECT tickbox.cancel('a', 'k')" \
        "SELECT tickbox.schedule('a', 'k', '{\"every\": \"1s\"}')" 'TABLE tickbox.pending' \
        "SELECT tickbox.submit_many('a', '{k}')" \
        'TABLE tickbox.runs' 'TABLE tickbox.inbox' 'SELECT tickbox.look()' \
        'CALL tickbox.leave(1)'; do
        expect_status 1 as_shop --command "$sql"
        expect_contains err 'permission denied'
    done
}

bad_arguments_raise_an_error_that_names_the_cause() {
    local call cause
    start_shop
    let_shop_in
    while IFS='|' read -r call cause; do
        expect_status 1 as_shop --command "SELECT tickbox.$call"
        expect_matches err "22023: tickbox: .*$cause"
    done <<'EOF_CALLS'
submit('a', '')|a key must have 1 to 1,024 bytes
submit('a', repeat('é', 513))|a key must have
cancel('a', NULL)|a key must have
submit(NULL, 'k')|the name of a job must have
cancel('[all]', 'k')|bracket
submit('a', 'k', '1969-12-31 23:59:59Z')|1970 to 2261
submit('a', 'k', '2262-01-01Z')|1970 to 2261
submit('a', 'k', 'infinity')|1970 to 2261
submit('a', 'k', NULL)|1970 to 2261
submit_many('a', '{k}', NULL)|1970 to 2261
submit_many('a', '{k, NULL}')|a key must have
submit_many('a', '{k, l}', data => ARRAY['{}'::jsonb])|one object for each key
submit_many('a', '{k}', data => ARRAY['1'::jsonb])|data must be a JSON object
submit('a', 'k', data => '[1]')|data must be a JSON object
submit('a', 'k', data => '{"list": [1]}')|"list" in data must be a string
submit('a', 'k', data => '{"a=b": 1}')|"a=b"
submit('a', 'k', data => '{"": 1}')|cannot be empty
submit('a', 'k', data => jsonb_build_object('x', repeat('y', 1 << 20)))|larger than 1 MiB
schedule('a', 'k', '{"timezone": "UTC", "cron": null}')|must have one of at, every, cron
schedule('a', 'k', '{"every": "1h", "command": "id"}')|"command" is no key of a trigger
schedule('a', 'k', '{"every": "1h", "data.": "x"}')|"data." is no key of a trigger
schedule('a', 'k', '{"cron": "@daily", "every": "1h"}')|one rule, .* every and cron
schedule('a', 'k', '{"at": "2100-01-01", "after": "1h"}')|one rule, .* at and after
schedule('a', 'k', NULL)|settings must be a JSON object
EOF_CALLS
    shop_sees 'SELECT count(*) FROM tickbox.pending' 0
    as_shop --command "SELECT tickbox.submit('a', repeat('é', 512), '2261-12-31 23:59:59Z')"
    as_shop --command "SELECT tickbox.schedule('a', 'k',
        jsonb_build_object('every', '1h', 'after', '1m', 'cron', NULL))"
}

run_scenarios the_examples_in_the_manual_work a_submit_runs_once_it_is_committed \
    requests_wait_for_a_node without_the_grants_a_role_can_do_nothing \
    a_cancel_ends_the_pause_of_its_key many_keys_are_submitted_at_once_each_with_its_data \
    bad_arguments_raise_an_error_that_names_the_cause
