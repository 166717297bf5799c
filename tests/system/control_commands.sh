#!/bin/bash
# Looking at a running daemon and acting on it.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

some_jobs() {
    cat <<'INI'
[job hello]
plugin = print
message = hi
group = chatter
cron = 30 2 1 1 *
[job nap]
plugin = sleep
duration = 1h
[job broken]
command = echo last words; exit 3
group = chatter
[job order]
command = echo "$TICKBOX_KEY:$TICKBOX_DATA_USER:$TICKBOX_DATA_NOTE"
INI
}

status_shows_schedule_state_last_outcome_and_next_run() {
    some_jobs | configure
    serve
    ask 1 run-now broken --wait
    ask 0 run-now nap
    wait_for_state nap running

    ask 0 status
    expect_matches out '^JOB +STATE +LAST RUN +NEXT RUN +SCHEDULE$'
    expect_matches out '^hello   scheduled  - +[0-9]{4}-01-01 02:30:00  .*02:30'
    expect_matches out '^broken  idle       failed, .* ago +- +on demand$'
    ask 0 status --json
    expect_json out 'INDEX(.job) | length == 4 and .broken.last.exit_status == 3
        and .nap.running == 1 and (.hello.next | endswith("-01-01T02:30:00.000000+00:00"))'
    ask 1 status nobody
    expect_contains err nobody
}

run_now_can_wait_for_the_outcome() {
    some_jobs | configure
    serve
    ask 0 run-now hello --wait
    expect_matches out ' hello  ok '
    ask 1 run-now broken --wait
    expect_contains out '| last words'
    expect_matches out ' broken  failed '
}

interrupt_cancels_a_run_and_says_whether_there_was_one() {
    some_jobs | configure
    serve
    ask 1 interrupt nap
    start_process waiter tickbox run-now nap --wait --json -c tickbox.ini
    wait_for_state nap running
    ask 0 interrupt nap
    expect_equal "$(<out)" 'interrupted 1 run'
    await_exit waiter 1
    expect_json waiter.out '.[0].outcome == "cancelled"'
}

pause_holds_a_job_a_group_or_everything() {
    some_jobs | configure
    serve --json
    ask 0 pause --group chatter
    expect_equal "$(<out)" 'paused 2 jobs'
    answer_holds 'map(select(.paused).job) | sort == ["broken", "hello"]' status
    ask 0 resume --group chatter

    ask 0 pause --all --json
    expect_json out '. == [{event: "paused", count: 4}]'
    ask 0 submit order --key held --after 0
    ask 0 run-now order --wait
    answer_holds '.[0].one_shots == 1' status order
    ask 0 why order
    expect_contains out paused
    ask 0 resume --all
    wait_for_record '.key == "held"'
}

history_lists_and_draws_the_newest_records() {
    some_jobs | configure
    serve
    ask 0 run-now hello --wait
    ask 1 run-now broken --wait
    ask 0 run-now order --wait

    answer_holds 'map(.job) == ["hello", "broken", "order"]' history
    answer_holds 'map(.job) == ["broken", "order"]' history --limit 2
    answer_holds 'map(.outcome) == ["failed"]' history broken

    mkdir elsewhere
    (cd elsewhere && tickbox history --svg runs.svg -c ../tickbox.ini)
    expect_contains elsewhere/runs.svg '</svg>'
    expect_contains elsewhere/runs.svg broken
    ask 1 history --svg missing/runs.svg
    expect_contains err missing/runs.svg
}

health_fails_while_a_job_is_overdue() {
    configure <<<$'[job report]\ncommand = true\nexpect_success_every = 1h'
    serve
    ask 0 health
    expect_equal "$(<out)" healthy
    sed -i 's/1h/1ms/' tickbox.ini
    ask 0 reload
    wait_until answer_holds '.[0] | .healthy == false and (.problems[0] | contains("report"))' health
    ask 1 health
}

a_key_is_submitted_moved_and_cancelled() {
    some_jobs | configure_with 'timezone = Asia/Tokyo'
    serve --json
    ask 0 submit order --key 17 --at '2100-01-01 09:00'
    ask 0 submit order --key 18 --after 100000h
    ask 0 cancel order --key 18
    ask 1 cancel order --key 18
    expect_contains err 'nothing pending'
    answer_holds '.[0] | .one_shots == 1 and .next == "2100-01-01T09:00:00.000000+09:00"' status order

    # shellcheck disable=SC2016 # it must stay text
    ask 0 submit order --key 17 --at 2001-01-01T00:00Z --data user=ann --data 'note=$(id) a=b'
    wait_for_record '.key == "17"'
    # shellcheck disable=SC2016
    expect_json daemon.out '.[0].text == "17:ann:$(id) a=b"'
    answer_holds '.[0].one_shots == 0' status order
    ask 1 submit nobody --key 1 --after 1s
}

many_keys_stream_in_and_a_bad_line_is_named() {
    some_jobs | configure
    serve --json
    seq 30000 | sed 's/$/\t1h\tuser=ann/' | ask 0 submit order --stdin
    expect_equal "$(<out)" 'submitted 30000 one-shots'

    printf 'a\t1h\nb\tsoon\nc\t1969-07-20\nd\t13000 weeks\ne\t1h\n' >lines
    ask 2 submit order --stdin <lines
    expect_contains err 'line 2: '
    expect_contains err 'line 3: it must be due in the years 1970 to 2261'
    expect_contains err '3 bad lines were left out'
    expect_equal "$(<out)" 'submitted 2 one-shots'
    answer_holds '.[0].one_shots == 30002' status order
    ask 1 submit nobody --stdin </dev/null
}

lines_from_a_slow_writer_do_not_wait_and_half_a_line_is_dropped() {
    some_jobs | configure
    serve --json
    mkfifo lines
    exec 7<>lines
    tickbox submit order --stdin -c tickbox.ini <lines 7<&- &
    adopt client $!
    printf 'first\t0\nsecond\t1h' >&7
    wait_for_record '.key == "first"'
    kill_daemon client
    answer_holds '.[0].one_shots == 0' status order
}

without_a_daemon_commands_say_so() {
    some_jobs | configure
    for words in status history 'why hello' health 'run-now hello' 'pause --all' reload; do
        # shellcheck disable=SC2086 # several words
        ask 1 $words
        expect_contains err 'no daemon'
        [[ ! -s out ]]
    done
}

the_store_answers_while_the_daemon_is_down() {
    need_sqlite
    { some_jobs && printf '[store]\nplugin = sqlite\npath = state.db\n'; } | configure
    serve
    ask 1 run-now broken --wait
    ask 0 submit order --key 17 --after 1h
    stop_daemon daemon

    ask 0 history --json
    expect_json out 'map(.outcome) == ["failed"]'
    expect_contains err 'the daemon is down'
    ask 0 why broken
    expect_contains out failed
    ask 1 status
    expect_matches out '^order .*1 key pending'

    sed -i 's/job order/job renamed/' tickbox.ini
    serve
    ask 0 status
    expect_matches out '^order +orphaned .*1 key pending'
}

run_scenarios \
    status_shows_schedule_state_last_outcome_and_next_run \
    run_now_can_wait_for_the_outcome \
    interrupt_cancels_a_run_and_says_whether_there_was_one \
    pause_holds_a_job_a_group_or_everything \
    history_lists_and_draws_the_newest_records \
    health_fails_while_a_job_is_overdue \
    a_key_is_submitted_moved_and_cancelled \
    many_keys_stream_in_and_a_bad_line_is_named \
    lines_from_a_slow_writer_do_not_wait_and_half_a_line_is_dropped \
    without_a_daemon_commands_say_so \
    the_store_answers_while_the_daemon_is_down
