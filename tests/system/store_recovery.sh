# shellcheck shell=bash
# Runs that a crash cuts short, and requests that meet a run in progress. The same for every store.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"

# cut_a_key_short [COMMAND...]: kills the daemon during a run of the key `k`, after the command.
cut_a_key_short() {
    printf '[job order]\ncommand = echo "$%s" >>seen; %s\n' TICKBOX_KEY "$UNTIL_OVER" | new_store one
    at_exit touch over
    start_node one
    on one submit order --key k --after 0
    wait_for_text seen k
    (($# == 0)) || on one "$@"
    crash_node one
    cp jobs.ini before.ini
}

# The key is lost, can be cancelled, and does not run once its job may run again.
cancel_the_key_that_was_cut_short() {
    start_node one
    wait_for_history one order 'map(.outcome) == ["lost"]'
    catch_up one
    on one status
    expect_json out 'map(select(.job == "order") | .running) == [0]'
    on one cancel order --key k

    touch over
    cp before.ini jobs.ini
    on one reload
    on one resume order
    on one submit order --key next --after 0
    wait_for_history one order 'any(.key == "next")'
    expect_equal "$(xargs <seen)" 'k next'
}

a_key_cut_short_can_be_cancelled_while_its_job_is_paused() {
    cut_a_key_short pause order
    cancel_the_key_that_was_cut_short
}

a_key_cut_short_can_be_cancelled_while_its_job_is_disabled() {
    cut_a_key_short
    echo 'enabled = no' >>jobs.ini
    cancel_the_key_that_was_cut_short
}

a_key_cut_short_can_be_cancelled_when_its_job_has_gone() {
    cut_a_key_short
    : >jobs.ini
    cancel_the_key_that_was_cut_short
}

a_run_cut_short_after_its_key_was_submitted_again_has_failed_for_good() {
    new_store one <<END
[job order]
command = echo \$TICKBOX_DATA_N >>seen; $UNTIL_OVER
on_failure = alert
[job alert]
command = echo \$TICKBOX_PARENT_OUTCOME \$TICKBOX_DATA_N >alerted
END
    at_exit touch over
    start_node one
    on one submit order --key k --after 0 --data n=first
    wait_for_text seen first
    on one submit order --key k --after 1h --data n=second
    crash_node one

    start_node one
    wait_for_text alerted 'lost first'
    wait_for_history one order 'map(.cause | test("submitted again.*not run again")) == [true]'
    wait_until node_says one '.[0].one_shots == 1 and .[0].running == 0' status order
    expect_equal "$(xargs <seen)" first
}

a_run_that_five_crashes_cut_short_has_failed_for_good() {
    local crash
    new_store one <<END
[job poison]
command = echo begin >>seen; $UNTIL_OVER
on_failure = alarm
[job alarm]
plugin = counter
END
    at_exit touch over
    touch seen
    start_node one
    on one submit poison --key k --after 0
    for ((crash = 0; crash < 5; crash++)); do
        wait_until has_grown seen "$crash"
        crash_node one
        start_node one
    done

    wait_for_history one alarm 'length == 1'
    catch_up one
    on one status poison
    expect_json out '.[0].running == 0 and .[0].one_shots == 0'
    expect_equal "$(wc -l <seen)" 5
}

# Begins a run of the key `k` that fails once the file `over` exists, with a retry an hour later.
begin_a_run_that_will_fail() {
    new_store one <<END
[job send]
command = echo \$TICKBOX_DATA_TO >>seen; $UNTIL_OVER; test \$TICKBOX_DATA_TO = good
retries = 3
retry_delay = 1h
END
    at_exit touch over
    start_node one
    on one submit send --key k --after 0 --data to=bad
    wait_for_text seen bad
}

a_key_submitted_during_its_run_does_not_wait_for_the_retry() {
    begin_a_run_that_will_fail
    on one submit send --key k --after 0 --data to=good
    touch over
    wait_for_history one send 'any(.outcome == "ok")'
    expect_equal "$(xargs <seen)" 'bad good'
}

a_key_cancelled_during_its_run_is_not_retried() {
    begin_a_run_that_will_fail
    tickbox -c one.ini cancel send --key k >out 2>err || expect_contains err pending
    touch over
    wait_for_history one send 'any(.outcome == "failed")'
    wait_until node_says one '.[0].state == "idle" and .[0].next == null' status send
}

# Interrupts a run that goes on regardless, and then kills its daemon.
crash_during_an_interrupt() {
    new_store one <<END
[job stuck]
command = trap '' TERM; echo begin >>seen; $UNTIL_OVER
kill_after = 1h
[job barrier]
plugin = counter
END
    at_exit touch over
    start_node one
    on one submit stuck --key k --after 0
    wait_for_text seen begin
    on one interrupt stuck
    on one run-now barrier --wait
    crash_node one
    touch over
}

expect_no_rerun() {
    wait_for_history one stuck 'length > 0'
    wait_until node_says one '.[0].running == 0 and .[0].one_shots == 0' status stuck
    on one history stuck
    expect_json out 'map(.outcome) == ["lost"]'
    expect_equal "$(wc -l <seen)" 1
}

a_run_that_was_interrupted_before_a_crash_is_not_run_again() {
    crash_during_an_interrupt
    start_node one
    expect_no_rerun
}

an_interrupt_outlasts_a_recovery_without_the_job() {
    crash_during_an_interrupt
    mv jobs.ini all-jobs.ini
    printf '[job barrier]\nplugin = counter\n' >jobs.ini
    start_node one
    wait_for_history one stuck 'length == 1'
    mv all-jobs.ini jobs.ini
    on one reload
    expect_no_rerun
}

# shellcheck disable=SC2034 # for the scripts that source this one
RECOVERY_SCENARIOS=(
    a_key_cut_short_can_be_cancelled_while_its_job_is_paused
    a_key_cut_short_can_be_cancelled_while_its_job_is_disabled
    a_key_cut_short_can_be_cancelled_when_its_job_has_gone
    a_run_cut_short_after_its_key_was_submitted_again_has_failed_for_good
    a_key_submitted_during_its_run_does_not_wait_for_the_retry
    a_key_cancelled_during_its_run_is_not_retried
    a_run_that_was_interrupted_before_a_crash_is_not_run_again
    an_interrupt_outlasts_a_recovery_without_the_job
)
