# shellcheck shell=bash
# Carrying on from the databases in upgrade/, which release 1.0 left when it was killed.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"

UPGRADE_DIR=$TEST_SOURCE_DIR/tests/system/upgrade

# configure_for_upgrade NODE...: the old records must not be pruned, however old they are by now.
configure_for_upgrade() {
    store_keys+=('keep_history = 100000d')
    new_store "$@" <"$UPGRADE_DIR/jobs.ini"
}

# carry_on NEXT NODE...: starts the nodes together. NEXT is the stored plan of the job `century`.
carry_on() {
    local next=$1 node last=${*: -1}
    shift

    # Nodes of 1.0 may still be using the database, so a command must not migrate it.
    expect_status 1 tickbox -c "$1.ini" cancel later --key k
    expect_contains err 'from an older tickbox'
    expect_status 1 tickbox -c "$1.ini" status
    expect_contains err 'from an older tickbox'

    touch over mended
    for node in "$@"; do
        start_process "$node" tickbox run -c "$node.ini"
    done
    for node in "$@"; do
        wait_until is_ready_or_gone "$node"
        expect_matches "$node.err" '^tickbox: ready'
    done

    # Retries and runs that were cut short go on, under their old ids.
    wait_for_history "$last" flaky 'group_by(.id) | map(map([.outcome, .attempt])) ==
        [range(2) | [["failed", 1], ["ok", 2]]]'
    wait_for_history "$last" serial 'group_by(.id) | map(map(.outcome)) | sort ==
        [["lost", "ok"], ["ok"]] or . == [["lost", "ok"], ["lost", "ok"]]'
    wait_for_history "$last" once 'map(.outcome) == ["lost"]'
    wait_for_history "$last" long 'map(select(.outcome != "cancelled") | [.key, .outcome]) | sort ==
        [["alone", "lost"], ["alone", "ok"], ["followed", "lost"], ["followed", "ok"]]'
    expect_equal "$(sort seen | paste -sd ,)" 'long alone 1,long followed 2,serial,serial'

    for node in "$@"; do
        catch_up "$node"
    done
    on "$1" status
    expect_json out "map(select(.job)) | INDEX(.job) | .century.next == \"$next\"
        and .century.last_success != null and .twice.next == null and .twice.data.count == \"2\"
        and .held.state == \"paused\" and .grouped.state == \"paused\"
        and .later.one_shots == 2 and .later.next[:4] == \"2118\"
        and .gone.state == \"orphaned\" and .gone.one_shots == 1"

    on "$last" resume --group reports
    wait_for_history "$1" grouped 'map([.key, .outcome]) == [["k", "ok"]]'

    # A new pause of everything is undone alone. Without one, the old pauses end as they did then.
    on "$1" pause --all
    on "$1" resume --all
    expect_contains err 'still holds 1'
    on "$1" resume --all
    wait_for_text seen "held k O'Neil; café"
    on "$1" cancel gone --key k
    on "$1" run-now century --wait
    wait_until node_says "$last" '.[0].data.count == "2"' status century
    on "$1" history twice
    expect_json out 'map(.outcome) == ["ok", "ok"]'
    wait_until health_is "$1" 0
}
