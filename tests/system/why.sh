#!/bin/bash
# What `why` says of real commands, and from the store while the daemon is down.
# shellcheck source=tests/system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

# with_a_store LINE...
with_a_store() {
    tickbox plugins sqlite >/dev/null 2>&1 || skip "there is no sqlite plugin"
    printf '%s\n' '[store]' 'plugin = sqlite' 'path = state.db' "$@" >tickbox.ini
}

a_failed_command_is_quoted_with_its_last_words() {
    printf '[job a]\ncommand = echo starting; echo no such table; exit 3\n' >tickbox.ini
    start_daemon daemon -c tickbox.ini
    expect_status 1 tickbox run-now a --wait -c tickbox.ini
    expect_status 0 tickbox why a -c tickbox.ini
    expect_matches out 'and failed after .*status 3: no such table\.$'
}

a_scheduler_that_is_down_is_the_first_reason() {
    with_a_store '[job a]' 'command = true' 'every = 1h'
    start_daemon daemon -c tickbox.ini --json
    wait_for_text daemon.out '"ok"'
    stop_daemon daemon

    expect_status 0 tickbox why a -c tickbox.ini
    expect_contains out "The scheduler is not running"
    expect_matches out "The last run started .* and succeeded"
    expect_matches out "planned for .*, if the scheduler is running by then"
}

a_run_that_was_cut_short_is_not_said_to_be_running() {
    with_a_store '[job a]' 'plugin = sleep' 'duration = 1h' 'after = 0' 'recover = skip'
    start_daemon daemon -c tickbox.ini
    wait_until sh -c 'tickbox why a -c tickbox.ini | grep "has been running"'
    # An answer from the store comes after what was written before it.
    expect_status 0 tickbox pause a -c tickbox.ini
    kill_daemon daemon

    expect_status 0 tickbox why a -c tickbox.ini
    expect_contains out "recorded as lost and, as \`recover\` says, not run again"
    expect_lacks out "It is running"
}

run_scenarios \
    a_failed_command_is_quoted_with_its_last_words \
    a_scheduler_that_is_down_is_the_first_reason \
    a_run_that_was_cut_short_is_not_said_to_be_running
