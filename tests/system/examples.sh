#!/bin/bash
# The files in conf/examples do what their comments promise.
# shellcheck source=tests/system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"
# shellcheck source=tests/system/simulation.sh
source "$TEST_SOURCE_DIR/tests/system/simulation.sh"

EXAMPLES=$TEST_SOURCE_DIR/conf/examples

# Copies the example, so that its daemon has a socket of its own.
use_example() {
    cp --no-preserve=mode "$EXAMPLES/$1" tickbox.ini
}

# five_jobs FILE STAGGER PERIOD: job N first starts at 1 + (N - 1) * STAGGER, and takes 10s.
five_jobs() {
    local job
    simulate -c "$EXAMPLES/executors/$1" --from 2027-01-04T00:00Z --for 300s
    for job in 1 2 3 4 5; do
        expect_equal "$(seconds_of started ".job == \"job-$job\" and .outcome == \"ok\"")" \
            "$(seq -s ' ' $((1 + (job - 1) * $2)) "$3" 299)"
        expect_equal "$(seconds_of ended ".job == \"job-$job\" and .outcome == \"ok\"")" \
            "$(seq -s ' ' $((11 + (job - 1) * $2)) "$3" 309)"
    done
}

on_a_single_thread_each_job_starts_every_50s() {
    five_jobs single-thread.ini 10 50
    expect_json out 'map(.thread // empty) | unique | length == 1'
}

in_a_thread_pool_each_job_starts_every_5s_and_overlaps_itself() {
    five_jobs thread-pool.ini 1 5
    expect_json out 'map(select(.event == "summary")) | all(.overlaps == .runs - 1)'
    expect_equal "$(field_of outcome '.outcome != "ok"')" ""
}

with_overlap_skip_each_job_starts_every_15s() {
    five_jobs non-overlapping-skip.ini 1 15
    expect_json out 'map(select(.event == "summary"))[0] | .ok == 20 and .skipped == 40'
}

with_overlap_wait_each_job_starts_the_moment_its_last_run_ends() {
    five_jobs non-overlapping-wait.ini 1 10
    expect_json out 'map(select(.event == "summary")) | all(.overlaps == 0 and .skipped == 0)'
}

the_picture_in_the_manual_is_current() {
    simulate -c "$EXAMPLES/executors/side-by-side.ini" --from 2027-01-04 --for 90s --svg new.svg
    expect_equal "$(jq -rs 'map(select(.event == "summary") | .mean_interval | tostring) | join(" ")' out)" \
        "50 50 50 50 null 5 5 5 5 5 15 15 15 15 15 10 10 10 10 10"
    cmp new.svg "$TEST_SOURCE_DIR/docs/executors.svg" ||
        fail "draw docs/executors.svg again, with the command in side-by-side.ini"
}

four_staggered_jobs_join_in_one_by_one() {
    simulate -c "$EXAMPLES/staggered.ini" --from 2027-01-04T00:00Z --for 6s
    expect_equal "$(seconds_of started '.job == "first"')" "1 2 3 4 5"
    expect_equal "$(seconds_of started '.job == "second"')" "2 3 4 5"
    expect_equal "$(seconds_of started '.job == "third"')" "3 4 5"
    expect_equal "$(seconds_of started '.job == "fourth"')" "4 5"
}

the_counter_goes_1_2_3() {
    use_example counter.ini
    echo 'misfire = run-all' >>tickbox.ini # or a stall would cost one of the three firings
    start_daemon daemon -c tickbox.ini --json
    wait_for_text daemon.out count=3
    stop_daemon daemon
    expect_json daemon.out 'map(.text // empty) == ["count=1", "count=2", "count=3"]'
}

addresses_are_unblocked_every_30_minutes() {
    use_example unblock-addresses.ini
    simulate --from 2027-01-04T00:00Z --for 1d
    expect_equal "$(seconds_of started)" "$(seq -s ' ' 0 1800 86399)"

    start_daemon daemon -c tickbox.ini
    wait_for_text daemon.out "unblocking the addresses"
}

the_report_comes_on_the_third_working_day() {
    simulate -c "$EXAMPLES/monthly-report.ini" --from 2027-01-01 --for 160d
    expect_equal "$(minutes_of started)" \
        "01-06T09:00 02-03T09:00 03-03T09:00 04-05T09:00 05-05T09:00 06-03T09:00"
}

the_nightly_backup_leaves_out_holidays_and_survives_the_spring_change() {
    simulate -c "$EXAMPLES/nightly-backup.ini" --from 2027-03-25 --for 6d --takes backup=40m
    expect_equal "$(minutes_of started)" "03-25T02:30 03-27T02:30 03-28T03:00 03-30T02:30"
}

a_backup_that_keeps_timing_out_raises_the_alert() {
    simulate -c "$EXAMPLES/nightly-backup.ini" --from 2027-03-25 --for 1d --takes backup=3h
    expect_equal "$(field_of outcome)" "timed-out timed-out timed-out ok"
    expect_equal "$(minutes_of started)" "03-25T02:30 03-25T04:35 03-25T06:45 03-25T08:45"
    expect_equal "$(field_of job '.outcome == "ok"')" alert
}

only_the_unpaid_order_expires() {
    use_example expire-order.ini
    start_daemon daemon -c tickbox.ini
    expect_status 0 tickbox submit -c tickbox.ini expire-order --key 1042 --after 30m
    expect_status 0 tickbox cancel -c tickbox.ini expire-order --key 1042
    expect_status 0 tickbox submit -c tickbox.ini expire-order --key 1043 --after 10ms
    wait_for_text daemon.out "order 1043 has expired"

    expect_status 0 tickbox status -c tickbox.ini --json
    expect_json out '.[0].one_shots == 0'
    expect_lacks daemon.out 'order 1042'
}

a_meeting_that_moves_gets_one_reminder() {
    use_example meeting-reminder.ini
    start_daemon daemon -c tickbox.ini
    expect_status 0 tickbox submit -c tickbox.ini remind --key review \
        --at "$(date -Iseconds -d 'tomorrow 14:00 30 minutes ago')" --data room=Attic
    expect_status 0 tickbox submit -c tickbox.ini remind --key review \
        --at "$(date -Iseconds -d '20 minutes ago')" --data room=Cellar
    wait_for_text daemon.out "review begins soon, in Cellar"

    expect_status 0 tickbox status -c tickbox.ini --json
    expect_json out '.[0].one_shots == 0'
    expect_lacks daemon.out Attic
}

run_scenarios \
    on_a_single_thread_each_job_starts_every_50s \
    in_a_thread_pool_each_job_starts_every_5s_and_overlaps_itself \
    with_overlap_skip_each_job_starts_every_15s \
    with_overlap_wait_each_job_starts_the_moment_its_last_run_ends \
    the_picture_in_the_manual_is_current \
    four_staggered_jobs_join_in_one_by_one \
    the_counter_goes_1_2_3 \
    addresses_are_unblocked_every_30_minutes \
    the_report_comes_on_the_third_working_day \
    the_nightly_backup_leaves_out_holidays_and_survives_the_spring_change \
    a_backup_that_keeps_timing_out_raises_the_alert \
    only_the_unpaid_order_expires \
    a_meeting_that_moves_gets_one_reminder
