#!/bin/bash
# The embedding examples do what the manual says.
# shellcheck source=../system/lib.sh
. "$TEST_SOURCE_DIR/tests/system/lib.sh"

examples=$TEST_BUILD_DIR/tests/examples

the_running_sum_is_sampled_ten_times_and_never_falls() {
    expect_status 0 "$examples/running_sum"
    expect_equal "$(cut -d: -f1 out | paste -sd,)" "$(seq -f 'sample %g' 10 | paste -sd,)"
    cut -d' ' -f3 out | sort --check --numeric-sort
}

the_hook_wraps_one_run_and_declines_the_next() {
    expect_status 0 "$examples/own_box"
    expect_equal "$(paste -sd' ' out)" 'before working after declined'
}

the_report_is_retried_on_friday_and_for_its_key() {
    local twice=$'report: failed (sales did not answer)\nreport: ok (-)'
    expect_status 0 "$examples/named_jobs"
    expect_equal "$(<out)" "$twice"$'\n'"$twice"
}

the_loop_completes_one_run_and_the_time_out_stops_the_other() {
    expect_status 0 "$examples/own_loop"
    expect_equal "$(sort out | paste -sd,)" 'answered: ok,ignored: timed-out'
}

the_lambdas_retry_after_an_exception_and_stop_with_their_scope() {
    expect_status 0 "$examples/lambdas"
    expect_equal "$(paste -sd, out)" 'sent to sales,4 beats'
}

run_scenarios \
    the_lambdas_retry_after_an_exception_and_stop_with_their_scope \
    the_loop_completes_one_run_and_the_time_out_stops_the_other \
    the_running_sum_is_sampled_ten_times_and_never_falls \
    the_hook_wraps_one_run_and_declines_the_next \
    the_report_is_retried_on_friday_and_for_its_key
