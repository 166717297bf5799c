#!/bin/bash
# Finding work and acting on it through another node of a PostgreSQL cluster.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"
use_postgres

a_run_is_listed_and_interrupted_through_the_other_node() {
    printf '[job nap]\nplugin = sleep\nduration = 1h\nexecutor = thread-pool\n' | new_store one two
    start_node one
    on one submit nap --key x --after 0
    on one submit nap --key y --after 0
    wait_until node_says one 'length == 2' status --runs
    start_node two
    wait_until node_says two 'map([.key, .node]) | sort == [["x", "one"], ["y", "one"]]' status --runs

    on two interrupt nap --key x
    expect_json out '.[0].count == 1'
    wait_for_history two nap 'map([.key, .outcome]) == [["x", "cancelled"]]'
    wait_until node_says two 'map(.key) == ["y"]' status --runs
    on two interrupt nap --run "$(jq -r .id answer.out)"
    wait_for_history two nap 'map(.outcome) == ["cancelled", "cancelled"]'
}

runs_that_wait_for_a_retry_are_interrupted_through_the_other_node() {
    local id
    printf '%s\n' '[job flaky]' 'command = false' 'after = 0' 'retries = 1' 'retry_delay = 1h' |
        new_store one two
    start_node one
    on one run-now flaky
    on one submit flaky --key x --after 0
    wait_for_history one flaky 'length == 3'
    catch_up one
    join_node two

    on two history flaky
    for id in $(jq -r .id out); do
        on two interrupt flaky --run "$id"
    done
    wait_for_history one flaky 'map(select(.outcome == "cancelled")) | length == 3'
    wait_until node_says one 'all(.state == "idle")' pending flaky
    expect_status 1 tickbox -c one.ini cancel flaky --key "$id"
    expect_contains err 'interrupt --run ID'
}

run_now_is_answered_when_the_other_node_ends_the_run() {
    printf '%s\n' '[job solo]' 'executor = non-overlapping-pool' \
        'command = echo begin >>seen; until test -e over; do sleep 0.02; done' | new_store one two
    at_exit touch over
    start_node one
    on one run-now solo
    wait_for_text seen begin
    start_node two
    start_process waiter tickbox -c two.ini --json run-now solo --wait --data user=ann
    wait_until node_says one 'any(.data.user == "ann")' pending solo

    # While the node that was asked is frozen, only the other one can take the run.
    kill -STOP "$(pid_of two)"
    touch over
    wait_for_history one solo 'map(.node) == ["one", "one"]'
    kill -CONT "$(pid_of two)"
    await_exit waiter
    expect_json waiter.out 'map([.outcome, .node]) == [["ok", "one"]]'
}

a_cluster_tells_once_that_a_job_is_overdue_and_has_recovered() {
    new_store one two <<'INI'
[job watched]
command = test -e mended
expect_success_every = 1h
on_overdue = overdue
on_recovery = recovered
[job overdue]
command = true
[job recovered]
command = true
INI
    start_node one
    start_node two
    sed -i 's/1h/1ms/' jobs.ini
    on one reload
    on two reload
    wait_for_history two overdue 'length > 0'
    sed -i 's/1ms/1h/' jobs.ini
    on one reload
    on two reload

    expect_status 1 tickbox -c one.ini run-now watched --wait
    touch mended
    wait_until node_says two 'length == 1' pending --failed
    on two retry watched --failed
    wait_for_history one recovered 'length > 0'

    # An alert that was given twice would by now be a record, or be left pending.
    stop_daemon one
    stop_daemon two
    on one pending
    expect_json out '. == []'
    on one history
    expect_json out 'map(select(.job != "watched").job) == ["overdue", "recovered"]'
}

run_scenarios \
    a_run_is_listed_and_interrupted_through_the_other_node \
    runs_that_wait_for_a_retry_are_interrupted_through_the_other_node \
    run_now_is_answered_when_the_other_node_ends_the_run \
    a_cluster_tells_once_that_a_job_is_overdue_and_has_recovered
