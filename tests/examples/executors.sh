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

an_executor_that_keeps_its_runs_is_named() {
    three_jobs_on hoarder >tickbox.ini
    expect_status 1 timeout "$WAIT_SECONDS" tickbox simulate -c tickbox.ini --from 2027-01-04 --for 1d
    expect_contains err "executor 'own' keeps runs"
}

run_scenarios \
    a_rate_limit_is_simulated \
    an_executor_that_keeps_its_runs_is_named
