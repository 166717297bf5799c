# shellcheck shell=bash
# What outlasts a restart. The scenarios are the same for every store.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"

# next_run JOB
next_run() {
    catch_up one
    on one status "$1"
    jq --raw-output .next out
}

a_restart_keeps_phase_count_pause_data_and_one_shots() {
    new_store one <<'END'
[job hourly]
plugin = counter
every = 1h
[job twice]
plugin = counter
every = 10ms
count = 2
misfire = run-all
[job held]
plugin = counter
[job order]
command = echo "$TICKBOX_KEY for $TICKBOX_DATA_WHO" >>orders
END
    start_node one
    wait_for_history one hourly 'length == 1'
    wait_for_history one twice 'length == 2'
    local planned
    planned=$(next_run hourly)
    on one pause held
    on one submit held --key k --after 0
    on one pause order
    on one submit order --key kept --after 0 --data "who=O'Neil; café"
    on one submit order --key cancelled --after 0
    on one cancel order --key cancelled
    crash_node one

    start_node one
    expect_equal "$(next_run hourly)" "$planned"
    on one resume order
    wait_for_history one order 'length == 1'
    expect_equal "$(<orders)" "kept for O'Neil; café"
    on one run-now hourly --wait
    catch_up one
    on one status
    expect_json out 'INDEX(.job) | .hourly.data.count == "2" and .twice.next == null
        and .held.state == "paused" and .held.one_shots == 1 and .order.one_shots == 0'
    on one history
    expect_json out 'map(.job) | sort == ["hourly", "hourly", "order", "twice", "twice"]'
}

a_retry_outlasts_a_restart() {
    new_store one <<'END'
[job flaky]
command = test -e mended
retries = 1000
retry_delay = 200ms
retry_max_delay = 200ms
END
    start_node one
    on one submit flaky --key k --after 0
    wait_for_history one flaky 'length > 0'
    stop_daemon one

    touch mended
    start_node one
    wait_for_history one flaky '.[-1].outcome == "ok"'
    expect_json answer.out '(map(.id) | unique | length) == 1 and .[-1].attempt == length'
}

a_changed_schedule_is_planned_anew() {
    printf '[job yearly]\nplugin = counter\ncron = 0 0 1 1 *\n' | new_store one
    start_node one
    [[ $(next_run yearly) == *-01-01T00:00:* ]] || fail 'the first plan is wrong'
    stop_daemon one

    sed -i 's/0 0 1 1/0 0 2 2/' jobs.ini
    start_node one
    [[ $(next_run yearly) == *-02-02T00:00:* ]] || fail 'the old plan was kept'
}

a_new_holiday_does_not_run_a_monthly_job_again() {
    printf '%s\n' '[job invoice]' 'plugin = counter' 'every = 1 month' 'except = closed' \
        '[calendar closed]' 'dates = 2001-05-01' | new_store one
    start_node one
    wait_for_history one invoice 'length == 1'
    local planned
    planned=$(next_run invoice)
    stop_daemon one

    sed -i 's/2001-05-01/&, 2001-12-25/' jobs.ini
    start_node one
    expect_equal "$(next_run invoice)" "$planned"
    on one history invoice
    expect_json out 'length == 1'
}

the_work_of_a_removed_job_is_kept_and_reported() {
    printf '[job order]\nplugin = counter\n' | new_store one
    start_node one
    on one pause order
    on one submit order --key k --after 0
    stop_daemon one

    sed -i 's/order/other/' jobs.ini
    start_node one
    on one status
    expect_json out 'any(.job == "order" and .state == "orphaned" and .one_shots == 1)'
    wait_for_text one.err "job 'order' is not in the configuration; the store keeps its 1 pending"

    sed -i 's/other/order/' jobs.ini
    on one reload
    on one resume order
    wait_for_history one order 'map([.key, .outcome]) == [["k", "ok"]]'
}

# has_passed EPOCH_SECONDS
has_passed() {
    ((EPOCHSECONDS > $1))
}

# stop_before EPOCH_SECONDS: leaves a new store whose jobs begin then, and a daemon that is down.
stop_before() {
    local policy start=$1
    rm -f state.db*
    for policy in run-once skip run-all; do
        printf '%s\n' "[job $policy]" 'plugin = counter' 'every = 10ms' 'count = 5' 'grace = 1ms' \
            "start = $(date --utc --date "@$start" +%FT%T)" "misfire = $policy"
    done | new_store one
    join_node one
    stop_daemon one
}

firings_that_pass_while_it_is_down_follow_misfire() {
    local lead start
    # A machine that was too slow to stop in time begins again, with more of it.
    for ((lead = 2; ; lead *= 2)); do
        start=$((EPOCHSECONDS + lead))
        stop_before "$start"
        ((EPOCHSECONDS >= start)) || break
    done

    WAIT_SECONDS=$((WAIT_SECONDS + lead)) wait_until has_passed "$start"
    start_node one
    wait_until node_says one 'map(.count) | add == 15' history
    expect_json answer.out 'group_by(.job) | map(map("\(.count) \(.outcome)")) ==
        [[range(5) | "1 ok"], ["4 missed", "1 ok"], ["5 missed"]]'
}

a_run_cut_short_follows_recover() {
    local policy
    for policy in rerun skip; do
        printf '%s\n' "[job $policy]" 'plugin = witness' "file = $policy.seen" 'duration = 1h' \
            "recover = $policy" 'after = 0'
    done | new_store one
    start_node one
    wait_for_text rerun.seen begin
    wait_for_text skip.seen begin
    crash_node one

    sed -i 's/1h/1ms/' jobs.ini
    start_node one
    wait_for_history one rerun 'map(.outcome) == ["lost", "ok"] and .[0].id == .[1].id'
    wait_for_history one skip 'map(.outcome) == ["lost"]'
    stop_daemon one
    expect_equal "$(grep -c begin rerun.seen) $(grep -c begin skip.seen)" '2 1'
}

a_run_cut_short_is_recovered_though_its_trigger_has_changed() {
    local job
    for job in changed removed; do
        printf '%s\n' "[job $job]" 'plugin = witness' "file = $job.seen" 'duration = 1h' 'after = 0'
    done | new_store one
    start_node one
    wait_for_text changed.seen begin
    wait_for_text removed.seen begin
    crash_node one

    printf '%s\n' '[job changed]' 'plugin = counter' 'after = 1ms' '[job removed]' 'plugin = counter' \
        >jobs.ini
    start_node one
    wait_for_history one changed 'map([.outcome, .attempt]) == [["lost", 1], ["ok", 2], ["ok", 1]]'
    wait_for_history one removed 'map(.outcome) == ["lost", "cancelled"]'
    expect_json answer.out '.[1].cause == "its trigger was removed"'
}

history_and_why_answer_while_it_is_down() {
    printf '[job broken]\ncommand = exit 3\nevery = 1h\n' | new_store one
    start_node one
    wait_for_history one broken 'length == 1'
    kill_daemon one

    on one history broken
    expect_json out 'map([.outcome, .exit_status]) == [["failed", 3]]'
    expect_status 0 tickbox -c one.ini why broken
    expect_contains err 'the daemon is down'
    expect_contains out 'exit status 3'
}

a_damaged_row_is_set_aside_and_blocks_nothing() {
    printf '[job order]\nplugin = counter\n' | new_store one
    start_node one
    on one pause order
    on one submit order --key damaged --after 0
    on one submit order --key whole --after 0
    stop_daemon one

    damage_key damaged
    start_node one
    on one resume order
    wait_for_history one order 'any(.key == "whole" and .outcome == "ok")'
    wait_for_text one.err damaged
    on one cancel order --key damaged
}

# shellcheck disable=SC2034 # for the scripts that source this one
RESTART_SCENARIOS=(
    a_restart_keeps_phase_count_pause_data_and_one_shots
    a_retry_outlasts_a_restart
    a_changed_schedule_is_planned_anew
    a_new_holiday_does_not_run_a_monthly_job_again
    the_work_of_a_removed_job_is_kept_and_reported
    firings_that_pass_while_it_is_down_follow_misfire
    a_run_cut_short_follows_recover
    a_run_cut_short_is_recovered_though_its_trigger_has_changed
    history_and_why_answer_while_it_is_down
    a_damaged_row_is_set_aside_and_blocks_nothing
)
