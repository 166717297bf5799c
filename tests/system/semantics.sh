#!/bin/bash
# The rules of triggers, played through the real engine on the virtual clock.
# shellcheck source=tests/system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"
# shellcheck source=tests/system/simulation.sh
source "$TEST_SOURCE_DIR/tests/system/simulation.sh"

OK='.outcome == "ok"'
MISSED='.outcome == "missed"'

# ---- Daylight saving ----

in_new_york() {
    configure '[scheduler]' 'timezone = America/New_York' '[job a]' "$@"
}

# Times with their offset, such as 14T03:00-04.
local_starts() {
    list_records '.started[8:16] + .started[26:29]'
}

a_time_that_spring_skips_fires_at_the_change() {
    in_new_york 'cron = 30 2 * * *'
    simulate --from 2027-03-13 --for 71h
    expect_equal "$(local_starts)" "13T02:30-05 14T03:00-04 15T02:30-04"
}

a_time_that_autumn_repeats_fires_once() {
    in_new_york 'cron = 30 1 * * *'
    simulate --from 2027-11-06 --for 3d
    expect_equal "$(local_starts)" "06T01:30-04 07T01:30-04 08T01:30-05"
}

a_wildcard_keeps_firing_through_the_repeated_hour() {
    in_new_york 'cron = 0 0/30 * * * ?'
    simulate --from 2027-11-07T00:30 --for 3h
    expect_equal "$(local_starts)" \
        "07T00:30-04 07T01:00-04 07T01:30-04 07T01:00-05 07T01:30-05 07T02:00-05"
}

a_day_keeps_its_local_time_and_24_hours_do_not() {
    in_new_york 'every = 1 day' 'start = 2027-03-13 12:00'
    simulate --from 2027-03-13 --for 2d
    expect_equal "$(local_starts)" "13T12:00-05 14T12:00-04"

    in_new_york 'every = 24h' 'start = 2027-03-13 12:00'
    simulate --from 2027-03-13 --for 2d
    expect_equal "$(local_starts)" "13T12:00-05 14T13:00-04"
}

# ---- Misfires ----

# down_until TIME KEY...: an hourly job, in a scheduler that is down from 01:30.
down_until() {
    configure '[job a]' 'cron = 0 * * * *' "${@:2}"
    simulate --from 2027-01-04 --for 6h --takes a=1m --down "2027-01-04T01:30..2027-01-04T$1"
}

clock_times() {
    list_records ".$1[11:16]" "$2"
}

missed() {
    list_records '"\(.count) from \(.planned[11:16])"' "$MISSED"
}

run_once_runs_the_newest_and_records_the_rest() {
    down_until 04:30
    expect_equal "$(clock_times planned "$OK")" "00:00 01:00 04:00 05:00"
    expect_equal "$(clock_times started "$OK")" "00:00 01:00 04:30 05:00"
    expect_equal "$(missed)" "2 from 02:00"
}

skip_drops_what_is_later_than_the_grace() {
    down_until 04:30 'misfire = skip'
    expect_equal "$(clock_times started "$OK")" "00:00 01:00 05:00"
    expect_equal "$(missed)" "3 from 02:00"
}

skip_runs_the_newest_within_the_grace() {
    down_until 04:30 'misfire = skip' 'grace = 45m'
    expect_equal "$(clock_times started "$OK")" "00:00 01:00 04:30 05:00"
    expect_equal "$(missed)" "2 from 02:00"
}

run_all_catches_up_one_run_after_another() {
    down_until 04:30 'misfire = run-all' 'executor = thread-pool'
    expect_equal "$(clock_times planned "$OK")" "00:00 01:00 02:00 03:00 04:00 05:00"
    expect_equal "$(clock_times started "$OK")" "00:00 01:00 04:30 04:31 04:32 05:00"
    expect_equal "$(missed)" ""
}

run_all_stops_at_max_catch_up() {
    down_until 04:30 'misfire = run-all' 'max_catch_up = 2'
    expect_equal "$(clock_times planned "$OK")" "00:00 01:00 03:00 04:00 05:00"
    expect_equal "$(missed)" "1 from 02:00"
}

a_year_down_does_not_flood() {
    configure '[job a]' 'every = 1s'
    simulate --from 2027-01-01 --for 365d1s --down 2027-01-01..2028-01-01
    expect_equal "$(list_records '"\(.count) \(.outcome)"')" "31536000 missed 1 ok"
}

a_run_that_downtime_cuts_short_follows_recover() {
    configure '[job again]' 'after = 1m' '[job once]' 'after = 1m' 'recover = skip'
    simulate --from 2027-01-04 --for 1h --takes '*=10m' --down 2027-01-04T00:05..2027-01-04T00:30
    expect_equal "$(field_of outcome '.job == "again"')" "lost ok"
    expect_equal "$(seconds_of ended '.outcome == "lost"')" "300 300"
    expect_equal "$(clock_times started "$OK")" "00:30"
    expect_json out 'map(select(.event == "run" and .job == "again").id) | .[0] == .[1]'
    expect_equal "$(field_of outcome '.job == "once"')" "lost"
}

# ---- Count, end, jitter, priority ----

count_includes_missed_and_skipped_firings() {
    down_until 04:30 'count = 5'
    expect_equal "$(clock_times planned "$OK")" "00:00 01:00 04:00"

    configure '[job a]' 'every = 10s' 'count = 5' 'overlap = skip'
    simulate --from 2027-01-04 --for 5m --takes a=15s
    expect_equal "$(seconds_of started "$OK")" "0 20 40"
}

start_and_end_bound_a_trigger() {
    configure '[job a]' 'every = 10s' 'start = 2027-01-04 00:00:15' 'end = 2027-01-04 00:00:50'
    simulate --from 2027-01-04 --for 5m
    expect_equal "$(seconds_of started)" "15 25 35 45"
}

jitter_stays_in_its_range_and_never_accumulates() {
    configure '[job a]' 'every = 60s' 'jitter = 20s'
    simulate --from 2027-01-04 --for 10h
    seconds_of planned | tr ' ' '\n' >seconds
    expect_json seconds 'length == 600 and (to_entries | map(.value - 60 * .key) |
        min >= 0 and min < 2 and max > 18 and max < 20)'
    expect_equal "$(seconds_of started)" "$(seconds_of planned)"
}

jitter_is_the_same_as_next_shows() {
    configure '[job a]' 'cron = 0 3 * * *' 'jitter = 10h'
    simulate --from 2027-01-04 --for 1d
    local planned
    planned=$(field_of planned)
    expect_status 0 tickbox next -c tickbox.ini --job a --after 2027-01-04 --json
    expect_contains out "${planned:0:19}"
}

jitter_beyond_the_next_firing_costs_no_run() {
    configure '[job a]' 'cron = */10 * * * *' 'jitter = 45m'
    simulate --from 2027-01-04 --for 10h
    seconds_of started "$OK" | tr ' ' '\n' >seconds
    expect_json seconds 'map(. / 600 | floor) == [range(60)] and (map(. % 600) | max > 500)'
}

priority_orders_the_runs_of_one_instant() {
    configure '[scheduler]' 'executor = single-thread' \
        '[job low]' 'after = 1s' 'priority = -1' '[job first]' 'after = 1s' \
        '[job second]' 'after = 1s' '[job high]' 'after = 1s' 'priority = 5'
    simulate --from 2027-01-04 --for 1m --takes '*=1s'
    expect_equal "$(field_of job)" "high first second low"
}

# ---- Modes ----

# in_mode MODE: a job that takes 3s, and whose first run must wait until the fourth second.
in_mode() {
    configure '[scheduler]' 'executor = single-thread' '[job hog]' 'after = 0' \
        '[job a]' 'every = 10s' "mode = $1"
    simulate --from 2027-01-04 --for 35s --takes hog=4s --takes a=3s
    seconds_of started '.job == "a"'
}

each_mode_counts_its_period_from_its_own_point() {
    expect_equal "$(in_mode fixed-rate)" "4 10 20 30"
    expect_equal "$(in_mode from-start)" "4 14 24 34"
    expect_equal "$(in_mode fixed-delay)" "4 17 30"
}

# ---- Several triggers and jobs ----

a_job_may_have_several_triggers() {
    configure '[job a]' 'every = 20s' '[trigger extra]' 'job = a' 'after = 5s' 'every = 30s'
    simulate --from 2027-01-04 --for 1m
    expect_equal "$(seconds_of started)" "0 5 20 35 40"
    expect_equal "$(field_of trigger)" "a extra a extra a"
}

a_shared_trigger_has_its_own_state_for_each_job() {
    configure '[job quick]' '[job slow]' \
        '[trigger both]' 'job = quick, slow' 'every = 10s' 'mode = fixed-delay' 'count = 3'
    simulate --from 2027-01-04 --for 5m --takes slow=5s
    expect_equal "$(seconds_of started '.job == "quick"')" "0 10 20"
    expect_equal "$(seconds_of started '.job == "slow"')" "0 15 30"
}

a_window_starts_afresh_each_day() {
    configure '[job a]' 'every = 45m' 'window = 09:00-10:30'
    simulate --from 2027-01-04T09:30 --for 1d
    expect_equal "$(minutes_of started)" "01-04T09:45 01-04T10:30 01-05T09:00"
}

run_scenarios \
    a_time_that_spring_skips_fires_at_the_change \
    a_time_that_autumn_repeats_fires_once \
    a_wildcard_keeps_firing_through_the_repeated_hour \
    a_day_keeps_its_local_time_and_24_hours_do_not \
    run_once_runs_the_newest_and_records_the_rest \
    skip_drops_what_is_later_than_the_grace \
    skip_runs_the_newest_within_the_grace \
    run_all_catches_up_one_run_after_another \
    run_all_stops_at_max_catch_up \
    a_year_down_does_not_flood \
    a_run_that_downtime_cuts_short_follows_recover \
    count_includes_missed_and_skipped_firings \
    start_and_end_bound_a_trigger \
    jitter_stays_in_its_range_and_never_accumulates \
    jitter_is_the_same_as_next_shows \
    jitter_beyond_the_next_firing_costs_no_run \
    priority_orders_the_runs_of_one_instant \
    each_mode_counts_its_period_from_its_own_point \
    a_job_may_have_several_triggers \
    a_shared_trigger_has_its_own_state_for_each_job \
    a_window_starts_afresh_each_day
