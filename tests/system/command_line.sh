#!/bin/bash
# The command line as a whole: help, wrong usage, and the manual page.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

list_commands() {
    tickbox --help | awk '/^Commands:/ { on = 1; next } !NF { on = 0 } on { print $1 }'
}

help_and_version_go_to_standard_output() {
    expect_status 0 tickbox --version
    expect_matches out '^tickbox [0-9]+\.[0-9]+\.[0-9]+$'
    expect_status 0 tickbox --help
    expect_matches out '^  run-now JOB +run a job once'
    expect_status 0 tickbox submit --help
    expect_contains out '--after DURATION'
}

wrong_usage_ends_with_2_and_a_hint() {
    expect_status 2 tickbox
    expect_status 2 tickbox stauts
    expect_contains err "did you mean 'status'?"
    expect_status 2 tickbox history --limt 3
    expect_contains err "did you mean '--limit'?"
    expect_status 2 tickbox run --for 5
    expect_contains err '--for'
    expect_status 2 tickbox run -c missing.ini
    expect_contains err missing.ini
    expect_status 2 tickbox status -c missing.ini
    expect_contains err missing.ini
}

usage_is_checked_without_a_daemon() {
    configure </dev/null
    ask 2 pause
    ask 2 resume job --all
    ask 2 history --limit 0
    ask 2 history --since yesterday
    ask 2 pending --key k
    ask 2 pause --all --key k
    ask 2 retry job
    ask 2 backfill job --from 2027-01-01
    ask 2 backfill job --from 2027-13-01 --to 1h
    ask 2 schedule job every=1h
    ask 2 schedule job --key k cron=0 8
    ask 2 cancel job
    ask 2 submit job --key k
    ask 2 submit job --key k --at 2030-01-01T00:00 --after 1s
    ask 2 submit job --key k --at 2030-13-01T00:00
    ask 2 submit job --key k --after 1s --data novalue
    ask 2 submit job --stdin --key k
}

a_failed_write_is_a_failure() {
    expect_status 1 bash -c 'tickbox --help >/dev/full'
    expect_contains err 'No space left'
    expect_status 1 bash -c 'tickbox --version >&-'
}

the_manual_has_every_command_and_flag() {
    local command flag commands=0
    sed 's/\\-/-/g' "$TEST_SOURCE_DIR/docs/man/tickbox.1" >manual
    awk '/^\.SH/ { on = $2 == "OPTIONS" } on' manual >common

    for command in $(list_commands); do
        commands=$((commands + 1))
        awk -v name="$command" '/^\.S[SH]/ { on = $1 == ".SS" && $2 == name } on' manual >"$command"
        [[ -s $command ]] || fail "the manual lacks the command $command"
        for flag in $(tickbox "$command" --help | awk '/^  --/ { print $1 }'); do
            grep -qE -- "^\.BI? $flag( |$)" "$command" common || fail "the manual lacks $command $flag"
        done
    done
    ((commands >= 15)) || fail "--help lists only $commands commands"
}

run_scenarios \
    help_and_version_go_to_standard_output \
    wrong_usage_ends_with_2_and_a_hint \
    usage_is_checked_without_a_daemon \
    a_failed_write_is_a_failure \
    the_manual_has_every_command_and_flag
