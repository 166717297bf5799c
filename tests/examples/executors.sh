#!/bin/bash
# Executors of one's own under `tickbox simulate`.
# shellcheck source=../system/lib.sh
. "$TEST_SOURCE_DIR/tests/system/lib.sh"

three_jobs_on() {
    printf '[scheduler]\ntimezone = UTC\nexecutor = own\n[executor own]\nplugin = %s\n' "$1"
    printf '[job %s]\ncommand = true\nevery = 1h\n' a b c
}

a_rate_limit_is_simulated() {
    three_jobs_on "$TEST_BUILD_DIR/tests/examples/.libs/rate_limit.so"$'\ninterval = 7m' >tickbox.ini
    expect_status 0 tickbox simulate -c tickbox.ini --json --from 2027-01-04 --for 70m
    expect_json out 'map(select(.event == "run") | .started[11:16] // empty) ==
        ["00:00", "00:07", "00:14", "01:00", "01:07"]'
}

# expect_miss CAUSE FLAG...: the first firings that are missed have this cause.
expect_miss() {
    expect_status 0 tickbox simulate -c tickbox.ini --json --from 2027-01-04 --for 40s "${@:2}"
    expect_json out "map(select(.outcome == \"missed\"))[0].cause == \"$1 (misfire = run-once)\""
}

what_explains_most_of_a_wait_is_its_cause() {
    local at='2027-01-04 00:00'
    printf '%s\n' '[scheduler]' 'timezone = UTC' 'executor = own' '[executor own]' 'interval = 30s' \
        "plugin = $TEST_BUILD_DIR/tests/examples/.libs/rate_limit.so" \
        '[job a]' 'command = true' 'every = 1s' >tickbox.ini
    expect_miss 'its executor held it back'
    expect_miss 'its executor held it back' --down "$at:05..$at:06"
    expect_miss 'its executor held it back' --down "$at:28..$at:29"
    expect_miss 'the scheduler was not running' --down "$at:05..$at:25"
}

an_executor_that_keeps_its_runs_is_named() {
    three_jobs_on hoarder >tickbox.ini
    expect_status 1 timeout "$WAIT_SECONDS" tickbox simulate -c tickbox.ini --from 2027-01-04 --for 1d
    expect_contains err "executor 'own' keeps runs"
}

run_scenarios \
    a_rate_limit_is_simulated \
    what_explains_most_of_a_wait_is_its_cause \
    an_executor_that_keeps_its_runs_is_named
