#!/bin/bash
# The commands that find, retry and backfill work, or act on a part of a job.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

some_jobs() {
    cat <<'INI'
[job order]
description = Expires an order
command = echo "$TICKBOX_KEY:$TICKBOX_DATA_USER" >>seen; test -e mended
group = shop
[job nap]
plugin = sleep
duration = 1h
executor = thread-pool
[trigger yearly]
job = order
cron = 0 0 1 1 *
INI
}

serve_with_store() {
    need_sqlite
    { some_jobs && printf '[store]\nplugin = sqlite\npath = state.db\n'; } | configure
    serve --json
}

has_lines() {
    (($(wc -l <"$1") == $2))
}

pending_lists_work_as_text_and_json() {
    some_jobs | configure
    serve
    ask 0 submit order --key 17 --at 2100-01-01 --data user=ann
    ask 0 pending
    expect_matches out '^JOB +KIND +NAME +STATE +NEXT RUN +DATA$'
    expect_matches out '^order +trigger +yearly +scheduled +[0-9]{4}-01-01 00:00:00 +-$'
    expect_matches out '^order +one-shot +17 +scheduled +2100-01-01 00:00:00 +user=ann$'
    answer_holds 'map({event, job, kind, name, "next", state, data}) == [{event: "pending",
        job: "order", kind: "one-shot", name: "17", "next": "2100-01-01T00:00:00.000000+00:00",
        state: "scheduled", data: {user: "ann"}}]' pending order --key 17
    ask 0 pending nap
    expect_contains err 'nothing is pending'
    ask 1 pending nobody

    seq 2500 | sed 's/$/\t1h/' | ask 0 submit nap --stdin
    ask 0 pending nap
    has_lines out 2501
    answer_holds 'length == 7' pending --limit 7
}

a_failure_is_found_and_retried() {
    serve_with_store
    ask 0 submit order --key 17 --after 0 --data user=ann
    ask 0 submit order --key 18 --after 0 --data user=bob
    wait_until answer_holds '.[0] | .failed == 2 and .description == "Expires an order"' status order
    ask 0 status
    expect_matches out '^order .* Expires an order$'
    expect_contains out "Job 'order' has 2 runs that failed for good."
    wait_until answer_holds 'map(.key) == ["18"]' history order --failed --since 1h --key 18
    ask 0 history --since 2100-01-01
    expect_contains err 'no such records'

    stop_daemon daemon
    ask 0 why order --key 17
    expect_contains out 'tickbox retry order'
    ask 0 pending order --failed --key 17 --json
    expect_json out 'map(.state) == ["failed"]'
    local id
    id=$(jq -r .id out)

    touch mended
    serve --json
    ask 0 retry order --run "$id"
    expect_equal "$(<out)" 'retried 1 run'
    wait_for_record ".id == \"$id\" and .outcome == \"ok\""
    ask 0 retry order --failed
    wait_for_record '.key == "18" and .outcome == "ok"'
    expect_equal "$(tail -n 2 seen | xargs)" '17:ann 18:bob'
    ask 1 retry order --failed
    expect_contains err 'a schedule that cannot be read has no run'
    expect_contains err "see 'tickbox why order'"
}

the_example_in_the_manual_makes_a_report_for_each_day() {
    local page=$TEST_SOURCE_DIR/docs/work.md words
    mkdir bin
    printf '#!/bin/sh\ntest -e mended && echo "$*" >>days\n' >bin/make-report
    chmod +x bin/make-report
    PATH=$PWD/bin:$PATH
    awk '/^```/ { on = $0 == "```ini"; next } on' "$page" | configure
    serve
    ask 1 run-now report --wait

    touch mended
    while read -ra words; do
        ask 0 "${words[@]:1}"
    done < <(grep -m 4 '^tickbox ' "$page" | sed 's/#.*//')
    expect_equal "$(<out)" 'queued 7 runs'
    wait_until answer_holds 'map(select(.outcome == "ok")) | length >= 8' history

    : >days
    ask 0 backfill report --from 2024-02-28 --to '2024-03-02 02:00'
    wait_for_text days 2024-03-01
    expect_equal "$(grep -o '2024.*' days | xargs)" '2024-02-28 2024-02-29 2024-03-01'
    ask 1 backfill report --from '2024-02-28 03:00' --to 2024-02-29
    ask 2 backfill report --from 2024-02-28 --to 2100-01-01
    expect_contains err future
}

a_resume_names_the_pauses_that_are_left() {
    some_jobs | configure
    serve
    ask 0 pause order --trigger yearly
    expect_equal "$(<out)" 'paused 1 trigger'
    answer_holds 'map(.state) == ["paused"]' pending order
    ask 0 why order
    expect_contains out 'Nothing is planned but for triggers'
    ask 1 pause order --trigger daily
    ask 0 pause --group later
    expect_contains err "no job is in group 'later' yet"

    ask 0 pause --group shop
    ask 0 pause --all
    ask 0 resume order
    expect_contains err "its group 'shop'"
    expect_contains err 'resume --all'
    expect_contains err 'a trigger or key'
    ask 0 resume --all
    expect_contains err 'still holds 1 of them'
    ask 0 resume --group shop
    ask 0 resume order --trigger yearly
    [[ ! -s err ]]
    answer_holds 'map(.state) == ["scheduled"]' pending order
}

runs_are_listed_and_interrupted_one_by_one() {
    some_jobs | configure
    serve --json
    ask 1 run-now order --data user=ann --wait
    expect_equal "$(<seen)" :ann
    ask 2 run-now order --data ann

    ask 0 run-now nap --json
    local id
    id=$(jq -r .id out)
    ask 0 submit nap --key k --after 0
    wait_until answer_holds 'length == 2' status --runs
    ask 0 status nap --runs
    expect_matches out "^nap +$id "

    ask 1 interrupt nap --key other
    ask 0 interrupt nap --run "$id"
    wait_for_record ".id == \"$id\" and .outcome == \"cancelled\""
    answer_holds 'map(.key) == ["k"]' status --runs
    ask 0 interrupt nap --key k
    wait_for_record '.key == "k" and .outcome == "cancelled"'
}

a_schedule_is_added_seen_to_fail_and_cancelled() {
    serve_with_store
    ask 2 schedule order --key ann cron='61 * * * *'
    ask 0 schedule order --key ann every=1h data.user=ann
    wait_until answer_holds '.[0].failing == 1' status order
    expect_equal "$(<seen)" ann:ann
    wait_until answer_holds 'map([.kind, .state, .settings.every]) ==
        [["schedule", "failing", "1h"]]' pending order --key ann

    touch mended
    ask 0 retry order --key ann
    wait_for_record '.key == "ann" and .outcome == "ok"'
    ask 0 status order
    expect_contains out '1 key pending'
    ask 0 cancel order --key ann
    expect_equal "$(<out)" 'cancelled 1 key'
    ask 0 pending order --key ann
    expect_contains err 'nothing is pending'
}

a_pause_of_an_unknown_key_is_remarked_on_and_listed() {
    serve_with_store
    ask 0 pause order --key typo
    expect_contains err "nothing pending with the key 'typo' yet"
    ask 0 pending order
    expect_matches out '^order +pause +typo +paused '
    ask 0 why order
    expect_contains out '1 of its triggers and keys is paused'
}

the_runs_of_one_trigger_are_interrupted() {
    { some_jobs && printf '[trigger %s]\njob = nap\nafter = 0\n' one two; } | configure
    serve --json
    wait_until answer_holds 'length == 2' status --runs
    ask 1 interrupt nap --trigger three
    ask 0 interrupt nap --trigger one
    wait_for_record '.trigger == "one" and .outcome == "cancelled"'
    answer_holds 'map(.trigger) == ["two"]' status --runs
    ask 0 interrupt nap
}

a_schedule_is_made_while_the_daemon_is_down() {
    serve_with_store
    stop_daemon daemon
    touch mended
    printf '[calendar never]\nweekdays = mon-sun\n' >>tickbox.ini
    ask 2 schedule order --key ann cron='61 * * * *'
    ask 2 schedule order --key ann every=1h except=never
    expect_contains err 'never fire'
    ask 1 schedule nobody --key ann every=1h
    ask 0 schedule order --key ann every=1h data.user=old
    ask 0 schedule order --key ann every=1h data.user=ann
    answer_holds 'map([.kind, .data.user]) == [["schedule", "ann"]]' pending order --key ann

    serve --json
    wait_for_record '.key == "ann" and .outcome == "ok"'
    expect_equal "$(<seen)" ann:ann
}

a_job_that_is_gone_is_forgotten() {
    serve_with_store
    ask 0 submit nap --key k --after 1h
    ask 1 forget nap
    expect_contains err 'still in the configuration'

    sed -i 's/job nap/job doze/' tickbox.ini
    ask 0 reload
    answer_holds 'map(.state) == ["orphaned"]' pending nap
    ask 0 forget nap
    expect_equal "$(<out)" 'forgot 1 job'
    answer_holds 'all(.job != "nap")' status
    ask 1 forget nap
}

work_is_planned_while_the_daemon_is_down() {
    serve_with_store
    ask 0 submit order --key 17 --after 0
    ask 0 submit nap --key k --after 1h
    wait_for_record '.key == "17"'
    stop_daemon daemon

    touch mended
    sed -i 's/job nap/job doze/' tickbox.ini
    ask 1 forget order
    ask 0 forget nap
    ask 0 retry order --failed
    ask 0 backfill order --from 2023-06-01 --to 2025-06-01
    ask 0 pending --json
    expect_json out 'map(.kind) | sort == ["backfill", "retry", "trigger"]'

    serve --json
    wait_for_record '.key == "17" and .outcome == "ok"'
    wait_for_record '(.planned | startswith("2025-01-01")) and .outcome == "ok"'
}

a_paused_trigger_that_is_due_waits_for_no_worker() {
    printf '%s\n' '[scheduler]' 'socket = control' '[job tick]' 'command = true' 'every = 50ms' \
        '[job later]' 'command = sleep 0.1' >tickbox.ini
    serve
    ask 0 pause tick --trigger tick
    ask 0 run-now later --wait
    wait_until answer_holds '.[0].state == "idle"' status tick
}

run_scenarios \
    a_paused_trigger_that_is_due_waits_for_no_worker \
    work_is_planned_while_the_daemon_is_down \
    pending_lists_work_as_text_and_json \
    a_failure_is_found_and_retried \
    the_example_in_the_manual_makes_a_report_for_each_day \
    a_resume_names_the_pauses_that_are_left \
    runs_are_listed_and_interrupted_one_by_one \
    a_schedule_is_added_seen_to_fail_and_cancelled \
    a_pause_of_an_unknown_key_is_remarked_on_and_listed \
    the_runs_of_one_trigger_are_interrupted \
    a_schedule_is_made_while_the_daemon_is_down \
    a_job_that_is_gone_is_forgotten
