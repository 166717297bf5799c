#!/bin/bash
# tickbox simulate: its span, its flags, its summary and its refusals.
# shellcheck source=tests/system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"
# shellcheck source=tests/system/simulation.sh
source "$TEST_SOURCE_DIR/tests/system/simulation.sh"

# refuses TEXT ARGUMENT...
refuses() {
    expect_status 2 tickbox simulate -c tickbox.ini "${@:2}"
    expect_contains err "$1"
    [[ ! -s out ]] || fail "it printed something first"
}

it_runs_no_job_and_opens_no_store() {
    configure '[store]' 'plugin = sqlite' 'path = state.db' '[job a]' 'every = 1h'
    tickbox plugins sqlite >/dev/null 2>&1 || skip "there is no sqlite plugin"
    simulate --from 2027-01-04 --for 3h
    expect_equal "$(field_of outcome)" "ok ok ok"
    expect_equal "$(echo *)" "err out tickbox.ini"
}

the_span_has_its_start_and_lacks_its_end() {
    configure '[job a]' 'every = 10s'
    simulate --from 2027-01-04 --for 30s
    expect_equal "$(seconds_of started)" "0 10 20"
}

a_run_in_progress_at_the_end_is_played_out_and_a_waiting_one_is_counted() {
    configure '[job a]' 'every = 10s' 'on_success = b' '[job b]'
    simulate --from 2027-01-04 --for 40s --takes a=1m
    expect_equal "$(field_of outcome) $(seconds_of ended)" "ok 60"
    expect_json out 'map(select(.event == "summary") | [.runs, .waiting]) == [[1, 3], [0, 0]]'
}

locks_and_rates_are_played_also_through_an_outage() {
    configure '[lock db]' 'rate = 2/m' '[defaults]' 'lock = db' '[job a]' 'after = 1s' \
        '[job b]' 'after = 2s' '[job c]' 'after = 3s'
    simulate --from 2027-01-04 --for 5m --takes a=10s --takes b=10s --takes c=10s
    expect_equal "$(field_of job) $(seconds_of started)" "a b c 1 11 61"

    simulate --from 2027-01-04 --for 5m --takes a=10s --takes b=10s --takes c=10s \
        --down 2027-01-04T00:00:05..2027-01-04T00:01:45
    expect_equal "$(seconds_of started '.outcome == "ok"')" "105 115 165"
}

times_without_an_offset_are_in_the_configured_zone() {
    configure '[scheduler]' 'timezone = Asia/Tokyo' '[job a]' 'every = 1h'
    simulate --from '2027-01-04 09:00' --for 1h
    expect_equal "$(field_of started)" "2027-01-04T09:00:00.000000+09:00"
}

the_same_input_gives_the_same_bytes() {
    configure '[job a]' 'every = 7s' 'jitter = 5s' 'executor = thread-pool' \
        '[job b]' 'every = 3s' 'timeout = 4s' 'retries = 1' 'on_failure = a'
    local name
    for name in first second; do
        simulate --from 2027-01-04 --for 10m --takes '*=9s' --svg "$name.svg" \
            --down 2027-01-04T00:03..2027-01-04T00:04
        mv out "$name.json"
    done
    cmp first.json second.json
    cmp first.svg second.svg
}

a_sleep_job_takes_its_duration_unless_told_otherwise() {
    printf '[job %s]\nplugin = sleep\nduration = 7s\nafter = 0\n' a b >tickbox.ini
    printf '[job c]\nplugin = sleep\nafter = 0\n[job d]\ncommand = true\nafter = 0\n' >>tickbox.ini
    simulate --from 2027-01-04 --for 1m --takes b=2s
    expect_equal "$(field_of job) $(seconds_of ended)" "d c b a 0 1 2 7"
}

the_summary_has_a_row_for_every_job() {
    configure '[job busy]' 'every = 10s' 'overlap = skip' '[job idle]' '[job off]' 'enabled = no'
    TZ=UTC expect_status 0 tickbox simulate -c tickbox.ini --from 2027-01-04 --for 1m \
        --takes busy=15s --summary
    expect_equal "$(wc -l <out)" 4
    expect_matches out '^busy +3 +3 +0 +0 +3 +0 +0 +0 +0s? +20s +2027-01-04 00:00:00$'
    expect_matches out '^idle .* none: on demand$'
    expect_matches out '^off .* none: disabled$'
}

outages_may_overlap_and_reach_past_the_span() {
    configure '[job a]' 'every = 1m' 'misfire = skip' 'grace = 1s'
    simulate --from 2027-01-04 --for 10m --down 2027-01-04T00:08..2027-01-05 \
        --down 2027-01-04T00:04..2027-01-04T00:06 --down 2027-01-04T00:03..2027-01-04T00:05 \
        --down 2027-01-01..2027-01-04T00:01
    expect_equal "$(seconds_of started '.outcome == "ok"')" "60 120 360 420"
    expect_json out 'last | .missed == 4 and .waiting == 2'
}

wrong_flags_are_refused_with_their_cause() {
    configure '[job backup]' 'every = 1h'
    refuses "needs --from and --for" --from 2027-01-04
    refuses "--from tuesday:" --from tuesday --for 1h
    refuses "--for 5:" --from 2027-01-04 --for 5
    refuses "nothing to simulate" --from 2027-01-04 --for 0
    refuses "did you mean 'backup'" --from 2027-01-04 --for 1h --takes bakcup=1s
    refuses "write JOB=DURATION" --from 2027-01-04 --for 1h --takes backup
    refuses "two instants" --from 2027-01-04 --for 1h --down 2027-01-04
    refuses "end after it begins" --from 2027-01-04 --for 9d --down 2027-01-06..2027-01-05
    refuses "outside the simulation" --from 2027-01-04 --for 1h --down 2026-01-04..2026-01-05
}

an_absurd_span_is_refused_before_it_starts() {
    configure '[job frantic]' 'every = 1ms'
    refuses "with job 'frantic' there would be more than 50 million" --from 2027-01-04 --for 365d
    configure '[job frantic]' 'cron = * * * * * ?'
    refuses "more than 50 million" --from 2027-01-04 --for 36500d
    refuses "must end by the year 2261" --from 2200-01-01 --for 36500d
    refuses "would end after the year 2261" --from 2027-01-04 --for 1s --takes frantic=100000d
    refuses "cannot begin before 1970" --from 1960-01-01 --for 1s
}

output_that_cannot_be_written_is_a_failure() {
    configure '[job a]' 'every = 1s'
    expect_status 1 tickbox simulate -c tickbox.ini --from 2027-01-04 --for 1s --svg none/a.svg
    expect_contains err "cannot write none/a.svg: No such file"
    expect_status 1 sh -c 'tickbox simulate -c tickbox.ini --from 2027-01-04 --for 500d >/dev/full'
    expect_contains err "No space left"
}

run_scenarios \
    it_runs_no_job_and_opens_no_store \
    the_span_has_its_start_and_lacks_its_end \
    a_run_in_progress_at_the_end_is_played_out_and_a_waiting_one_is_counted \
    times_without_an_offset_are_in_the_configured_zone \
    locks_and_rates_are_played_also_through_an_outage \
    the_same_input_gives_the_same_bytes \
    a_sleep_job_takes_its_duration_unless_told_otherwise \
    the_summary_has_a_row_for_every_job \
    outages_may_overlap_and_reach_past_the_span \
    wrong_flags_are_refused_with_their_cause \
    an_absurd_span_is_refused_before_it_starts \
    output_that_cannot_be_written_is_a_failure
