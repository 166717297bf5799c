#!/bin/bash
# The example shop expires the orders that are not paid, and only those.

# shellcheck source=../system/store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"

if ! /usr/bin/python3 -c 'import psycopg2'; then
    echo "psycopg2 is not installed (Debian: apt-get install python3-psycopg2)" >&2
    [[ -n ${CI:-} ]] && exit 1
    exit "$SKIPPED"
fi
use_postgres 1h
postgres_sql --command 'CREATE ROLE shop LOGIN; GRANT CREATE ON SCHEMA public TO shop' || exit 99

export TICKBOX_DATABASE=$POSTGRES_URL SHOP_DATABASE="$POSTGRES_URL&user=shop"
export SHOP_TOKEN=secret no_proxy=127.0.0.1

# post PATH STATUS
post() {
    expect_equal "$(curl --silent --request POST --output out --write-out '%{http_code}' \
        "$SHOP_URL$1")" "$2"
}

orders_are() {
    [[ $(postgres_sql --command 'SELECT state FROM orders ORDER BY id' | xargs) == "$1" ]]
}

only_unpaid_orders_expire() {
    cp "$TEST_SOURCE_DIR/tests/examples/shop.ini" .
    SHOP_PORT=0 SHOP_PAY_WITHIN=0 start_process shop /usr/bin/python3 \
        "$TEST_SOURCE_DIR/tests/examples/shop.py"
    wait_for_text shop.out http
    SHOP_URL=$(<shop.out)
    export SHOP_URL

    # Until the shop may submit, an order is rolled back together with its expiry.
    start_daemon first -c shop.ini
    wait_until postgres_sql --command 'TABLE tickbox.pending'
    stop_daemon first
    post /orders 503
    orders_are ''
    postgres_sql --command 'GRANT USAGE ON SCHEMA tickbox TO shop;
                            GRANT EXECUTE ON FUNCTION tickbox.submit, tickbox.cancel TO shop'

    local paid unpaid
    post /orders 201
    paid=$(<out)
    post /orders 201
    unpaid=$(<out)
    post "/orders/$paid/pay" 200
    post "/orders/$unpaid/expire" 403
    orders_are 'paid unpaid'

    start_daemon second -c shop.ini
    wait_until orders_are 'paid expired'
    post "/orders/$unpaid/pay" 409
    post /orders 201
    wait_until orders_are 'paid expired expired'
    expect_lacks shop.err "/orders/$paid/expire"
}

run_scenarios only_unpaid_orders_expire
