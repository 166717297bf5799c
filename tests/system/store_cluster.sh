#!/bin/bash
# Several daemons on one PostgreSQL database, while nodes and the server fail.

# shellcheck source=store_crashes.sh
source "$TEST_SOURCE_DIR/tests/system/store_crashes.sh"
# shellcheck source=store_upgrade.sh
source "$TEST_SOURCE_DIR/tests/system/store_upgrade.sh"
use_postgres

NODES=(one two three)

# start_long_run [LEASE]: starts a long run on node `one`, with that lease, and then node `two`.
start_long_run() {
    printf '[job long]\ncommand = echo begin >>seen; until test -e over; do sleep 0.02; done\n' |
        new_store one two
    (($# == 0)) || set_lease one "$1"
    at_exit touch over
    start_node one
    on one submit long --key k --after 0
    wait_for_text seen begin
    start_node two
    wait_until node_says two '.[0].node == "one"' status long
}

nodes_that_look_ahead_claim_a_whole_backlog_and_share_it() {
    printf '%s\n' '[executor fair]' "plugin = $TEST_BUILD_DIR/tests/examples/.libs/fair_tenants.so" \
        'threads = 1' '[job work]' 'executor = fair' "command = $UNTIL_OVER" | new_store one two
    at_exit touch over
    start_node one
    postgres_sql --command "SELECT tickbox.submit('work', 'ann:' || n)
        FROM generate_series(1, 300) n" >/dev/null
    wait_until node_says one 'map(select(.event == "node").claimed) == [300]' status

    start_node two
    wait_until node_says two 'map(select(.event == "node").claimed) | add == 300 and min >= 60' status
    on one pause work
}

a_thawed_node_cancels_the_run_that_has_moved() {
    start_long_run
    kill -STOP "$(pid_of one)"
    let_lease_end one
    wait_until has_grown seen 1
    wait_for_history two long 'map(.outcome) == ["lost"]'

    kill -CONT "$(pid_of one)"
    wait_for_text one.err lease
    wait_for_nodes two 2
    wait_until node_says one '.[0].running_since == null' status long
    touch over
    wait_for_history two long 'map(select(.outcome == "ok") | .node) == ["two"]'
}

an_interrupt_holds_although_its_node_has_died() {
    start_long_run
    kill -STOP "$(pid_of one)"
    on two interrupt long
    expect_json out '.[0].count == 1'
    crash_node one
    touch over

    wait_until node_says two '.[0].state == "idle"' status long
    catch_up two
    on two history long
    expect_json out 'all(.outcome != "ok") and any(.cause | test("interrupted"))'
}

a_trigger_that_nodes_disagree_on_is_not_begun_afresh() {
    printf '%s\n' '[job once]' 'command = true' '[trigger old]' 'job = once' 'after = 0' \
        '[job mark]' 'command = true' | new_store one two
    join_node one
    join_node two
    wait_for_history two once 'length == 1'

    printf '%s\n' '[job once]' 'command = true' '[job mark]' 'command = true' | give_own_jobs one
    on one reload
    wait_until why_says two once "another node's file"
    give_own_jobs one <jobs.ini
    on one reload
    on one run-now mark --wait
    on two run-now mark --wait
    on two history once
    expect_json out 'length == 1'
}

# why_says NODE JOB TEXT
why_says() {
    [[ $(tickbox -c "$1.ini" why "$2" | tr -s '\n ' ' ') == *"$3"* ]]
}

a_node_names_the_one_that_has_the_log() {
    printf '[job long]\ncommand = seq 2000; until test -e over; do sleep 0.02; done\n' |
        new_store one two
    sed -i '/^node = /a log_dir = one.logs' one.ini
    at_exit touch over
    start_node one
    on one submit long --key k --after 0
    wait_until node_says one '.[0].running_since != null' status long
    start_node two
    wait_until node_says two '.[0].node == "one"' status long
    expect_status 1 tickbox -c two.ini logs long
    expect_contains err 'node one has the log'

    touch over
    wait_for_history two long 'length == 1'
    catch_up two
    expect_status 1 tickbox -c two.ini logs long
    expect_contains err 'node one has more of this log'
    expect_equal "$(tail -n 1 out)" 2000
    expect_status 0 tickbox -c one.ini logs long
    seq 2000 | cmp - out
}

a_node_that_is_draining_keeps_its_lease() {
    start_long_run 6s
    kill -TERM "$(pid_of one)"

    local until
    until=$(postgres_sql --command "SELECT now() + interval '2.2 seconds'")
    wait_until has_renewed_after one "$until"
    touch over
    await_exit one
    on two history long
    expect_json out 'map([.outcome, .node]) == [["ok", "one"]]'
    wait_for_nodes two 1
}

a_reboot_job_runs_on_each_node_and_never_for_another() {
    printf '%s\n' '[job boot]' 'cron = @reboot' 'executor = thread-pool' \
        'command = echo begin >>seen; until test -e over; do sleep 0.02; done' | new_store one two
    at_exit touch over
    start_node one
    wait_for_text seen begin
    start_node two
    wait_until has_grown seen 1
    crash_node one
    wait_for_history two boot 'map(.outcome) | sort == ["cancelled", "lost"]'

    touch over
    wait_for_history two boot 'map(select(.outcome == "ok") | .node) == ["two"]'
    expect_equal "$(xargs <seen)" 'begin begin'
}

a_new_schedule_waits_for_the_run_on_another_node() {
    printf '%s\n' '[job long]' 'every = 1h' \
        'command = echo begin >>seen; until test -e over; do sleep 0.02; done; echo end >>seen' |
        new_store one two
    at_exit touch over
    start_node one
    wait_for_text seen begin
    sed -i 's/every = 1h/after = 0/' jobs.ini
    start_node two
    on one reload
    catch_up one

    catch_up two # with exchanges that could have claimed
    on two status long
    expect_json out '.[0].node == "one"'
    touch over
    wait_for_history two long 'map(.outcome) == ["ok", "ok"]'
    expect_equal "$(xargs <seen)" 'begin end begin end'
}

a_retry_is_cancelled_when_another_node_has_removed_its_trigger() {
    printf '%s\n' '[job long]' 'every = 1h' 'retries = 1' 'retry_delay = 1h' \
        'command = echo begin >>seen; until test -e over; do sleep 0.02; done; false' |
        new_store one two
    at_exit touch over
    start_node one
    wait_for_text seen begin
    sed -i /every/d jobs.ini
    join_node two
    catch_up one
    stop_daemon two

    touch over
    wait_for_history one long 'map(.outcome) | sort == ["cancelled", "failed"]'
}

a_node_that_is_never_idle_gives_way_to_a_new_schedule() {
    printf '%s\n' '[job busy]' 'every = 20ms' 'executor = thread-pool' \
        'command = echo begin >>seen; sleep 0.3' | new_store one two
    start_node one
    wait_for_text seen begin
    sed -i 's/20ms/500ms/' jobs.ini
    start_node two
    wait_for_history two busy 'any(.node == "two" and .outcome == "ok")'
}

kill_a_node() {
    kill_daemon "$1"
    start_node "$1"
}

freeze_a_node_past_its_lease() {
    wait_for_nodes "$2" 3
    kill -STOP "$(pid_of "$1")"
    wait_for_nodes "$2" 2
    sleep "0.$((RANDOM % 3))"
    kill -CONT "$(pid_of "$1")"
}

crash_the_database() {
    postgres_restart immediate
}

failures_under_load_lose_nothing_and_overlap_nothing() {
    local failures=(kill_a_node freeze_a_node_past_its_lease crash_the_database kill_a_node)
    local node round victim
    RANDOM=$SEED
    store_keys[2]='lease = 2s'
    crash_jobs | new_store "${NODES[@]}"
    for node in "${NODES[@]}"; do
        start_node "$node"
    done
    start_feeding "${NODES[@]}"

    for ((round = 0; round < KILLS; round++)); do
        await_a_busy_moment
        victim=$((RANDOM % 3))
        "${failures[round % 4]}" "${NODES[victim]}" "${NODES[(victim + 1) % 3]}"
    done

    await_a_busy_moment
    wait_for_nodes one 3
    drain "${NODES[@]}"
    judge_crashes one
    expect_json history.json 'map(select(.job == "keyed" and .outcome == "ok") | .node) |
        unique == ["one", "three", "two"]'
}

work_that_one_node_submits_is_shared() {
    store_keys[2]='lease = 1h'
    printf '[executor few]\nplugin = thread-pool\nthreads = 2\n' >head.ini
    printf '[job slow]\nplugin = sleep\nduration = 20ms\nexecutor = few\n' |
        cat head.ini - | new_store "${NODES[@]}"
    local node
    for node in "${NODES[@]}"; do
        start_node "$node"
    done
    wait_for_nodes one 3

    printf '%s\t0\n' {1..5000} | tickbox -c one.ini submit slow --stdin >out
    wait_for_history one slow 'group_by(.node) | length == 3 and all(length >= 10)'
    on one status
    expect_json out 'map(select(.event == "node")) | all(.claimed < 100)'
    expect_status 0 tickbox -c one.ini status
    expect_matches out '^NODE +STARTED +LAST SEEN +CLAIMED$'
    expect_matches out '^one \(this one\) +[0-9]{4}-'
}

three_nodes_carry_on_from_a_database_of_the_first_release() {
    configure_for_upgrade "${NODES[@]}"
    postgres_sql --file - <"$UPGRADE_DIR/postgres-v1.sql" >/dev/null
    carry_on 2126-12-05T10:06:29.792398+00:00 "${NODES[@]}"
}

run_scenarios \
    three_nodes_carry_on_from_a_database_of_the_first_release \
    work_that_one_node_submits_is_shared \
    nodes_that_look_ahead_claim_a_whole_backlog_and_share_it \
    a_thawed_node_cancels_the_run_that_has_moved \
    an_interrupt_holds_although_its_node_has_died \
    a_trigger_that_nodes_disagree_on_is_not_begun_afresh \
    a_node_names_the_one_that_has_the_log \
    a_node_that_is_draining_keeps_its_lease \
    a_reboot_job_runs_on_each_node_and_never_for_another \
    a_new_schedule_waits_for_the_run_on_another_node \
    a_retry_is_cancelled_when_another_node_has_removed_its_trigger \
    a_node_that_is_never_idle_gives_way_to_a_new_schedule \
    failures_under_load_lose_nothing_and_overlap_nothing
