#!/bin/bash
# Any node of a cluster serves for all, also while their files differ.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"
use_postgres 1h

a_key_that_waits_on_one_node_is_moved_and_cancelled_through_another() {
    printf '[job expire]\ncommand = echo "$%s" >>seen; %s\n' TICKBOX_KEY "$UNTIL_OVER" |
        new_store one two
    at_exit touch over
    start_node one
    printf '%s\t0\n' slow moved cancelled last | on one submit expire --stdin
    wait_for_text seen slow
    start_node two

    on two submit expire --key moved --after 1h
    on two cancel expire --key cancelled
    touch over
    wait_for_history two expire 'any(.key == "last")'
    expect_equal "$(xargs <seen)" 'slow last'
    wait_until node_says two '.[0].one_shots == 1' status expire
}

a_node_without_a_free_worker_leaves_due_work_to_others() {
    {
        printf '[executor non-overlapping-pool]\nthreads = 1\n'
        printf '[job long]\ncommand = echo begin >>seen; %s\n' "$UNTIL_OVER"
        printf '[job tick-%s]\nplugin = counter\nevery = 50ms\n' a b c
    } | new_store one two
    at_exit touch over
    start_node one
    on one submit long --key k --after 0
    wait_for_text seen begin
    wait_until node_says one 'map(select(.state == "waiting")) | length == 3' status

    start_node two
    wait_until node_says two 'map(select(.node == "two" and .outcome == "ok") | .job) |
        unique == ["tick-a", "tick-b", "tick-c"]' history --limit 100000
}

a_run_is_interrupted_through_another_node() {
    printf '[job long]\ncommand = echo begin >>seen; %s\n' "$UNTIL_OVER" | new_store one two
    at_exit touch over
    start_node one
    on one submit long --key k --after 0
    wait_for_text seen begin
    catch_up one
    join_node two

    on two interrupt long
    wait_for_history two long 'map([.outcome, .node]) == [["cancelled", "one"]]'
}

# Each job notes its runs in the file of its name.
a_node_with_another_file_joins_and_leaves_and_all_jobs_go_on() {
    local job
    for job in changed removed same; do
        printf '[job %s]\ncommand = echo old >>%s\nevery = 50ms\n' "$job" "$job"
    done | new_store one canary
    printf '%s\n' '[job changed]' 'command = echo new >>changed' 'every = 40ms' \
        '[job removed]' 'command = true' | give_own_jobs canary
    start_node one
    wait_for_text changed old
    start_node canary
    wait_for_text changed new
    stop_daemon canary

    for job in changed removed same; do
        wait_until has_grown "$job" $(($(wc -l <"$job") + 2))
    done
}

# jobs_with_trigger NAME
jobs_with_trigger() {
    printf '%s\n' '[job bill]' "command = echo begin >>seen; $UNTIL_OVER" 'executor = thread-pool' \
        "[trigger $1]" 'job = bill' 'cron = * * * * * ?'
}

a_trigger_that_is_renamed_node_by_node_fires_each_instant_once() {
    jobs_with_trigger old | new_store one two
    jobs_with_trigger old | give_own_jobs two
    at_exit touch over
    start_node one
    wait_for_text seen begin
    start_node two

    jobs_with_trigger new | give_own_jobs two
    on two reload
    wait_until has_grown seen $(($(wc -l <seen) + 2))
    jobs_with_trigger new >jobs.ini
    on one reload
    touch over
    wait_for_history one bill 'any(.trigger == "new")'
    stop_daemon one
    stop_daemon two

    on one history bill
    expect_json out 'map(select(.outcome == "ok") | .planned) | length == (unique | length)'
}

# ticks_as NAME
ticks_as() {
    printf '%s\n' '[job tick]' 'plugin = counter' "[trigger $1]" 'job = tick' 'every = 200ms'
}

of_three_names_for_a_trigger_one_fires_when_the_node_with_the_newest_leaves() {
    local node
    new_store one two three </dev/null
    for node in one two three; do
        ticks_as "$node" | give_own_jobs "$node"
        start_node "$node"
        wait_for_history "$node" tick "any(.trigger == \"$node\")"
    done
    stop_daemon three
    wait_for_history one tick '.[-5:] | map(.trigger) | unique | . == ["one"] or . == ["two"]'
}

lists_triggers() {
    [[ $(postgres_sql --command 'SELECT count(trigger) FROM tickbox.pending') == "$1" ]]
}

a_node_that_returns_with_an_old_file_does_not_begin_a_dropped_trigger_afresh() {
    printf '%s\n' '[job once]' 'plugin = counter' >new.ini
    printf '%s\n' '[trigger t]' 'job = once' 'after = 0' | cat new.ini - | new_store one old
    start_node old
    wait_for_history old once 'length == 1'
    stop_daemon old
    give_own_jobs one <new.ini
    start_node one
    wait_until lists_triggers 0

    start_node old
    wait_until lists_triggers 1
    on old run-now once --wait
    on old history once
    expect_json out 'map(.trigger) == ["t", null]'

    # A node that has seen it go adds it on purpose.
    stop_daemon old
    wait_until lists_triggers 0
    give_own_jobs one <jobs.ini
    on one reload
    wait_for_history one once 'map(.trigger) == ["t", null, "t"]'
}

run_scenarios \
    a_key_that_waits_on_one_node_is_moved_and_cancelled_through_another \
    a_node_without_a_free_worker_leaves_due_work_to_others \
    a_run_is_interrupted_through_another_node \
    a_node_with_another_file_joins_and_leaves_and_all_jobs_go_on \
    a_trigger_that_is_renamed_node_by_node_fires_each_instant_once \
    of_three_names_for_a_trigger_one_fires_when_the_node_with_the_newest_leaves \
    a_node_that_returns_with_an_old_file_does_not_begin_a_dropped_trigger_afresh
