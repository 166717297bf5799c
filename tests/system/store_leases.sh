#!/bin/bash
# What a slow, silent or unreachable database does to the runs of a node.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"
use_postgres 1h

# silence NODE PID: stops a process of the server, if it is between two transactions.
silence() {
    kill -STOP "$2"
    [[ -z $(server_processes "$1" "pid = $2 AND state = 'idle'") ]] || return 0
    kill -CONT "$2"
    return 1
}

# silence_connection NODE PID: until the scenario ends.
silence_connection() {
    at_exit kill -CONT "$2"
    wait_until silence "$@"
}

is_dead_or_run_again() {
    has_grown seen 1 || flock --nonblock lock true
}

a_run_is_dead_before_another_node_runs_it_again() {
    # The second run finds the lock free only if nothing is left of the first.
    cat >job.sh <<END
trap '' TERM
flock --nonblock 9 && echo alone >>seen || echo overlapping >>seen
$UNTIL_OVER
END
    printf '[job ledger]\ncommand = sh job.sh 9>>lock\nkill_after = 1m\n' | new_store one two
    at_exit touch over
    mkdir way
    ln -s "$POSTGRES_DIR/.s.PGSQL.5432" way
    sed -i "s|host=$POSTGRES_DIR|host=$PWD/way|" one.ini
    set_lease one 6s
    start_node one
    on one submit ledger --key k --after 0
    wait_for_text seen alone
    start_node two

    rm -r way
    wait_until disconnect one

    # The kill is due half a second before the lease ends, and the machine may stall just then. So
    # the database allows for a stall, but only while the run is alive.
    postgres_sql --command "UPDATE tickbox.nodes SET expires = expires + '2s' WHERE name = 'one'"
    wait_until is_dead_or_run_again
    let_lease_end one
    wait_until has_grown seen 1
    expect_equal "$(xargs <seen)" 'alone alone'
}

a_connection_that_falls_silent_costs_no_run() {
    local pid until
    printf '[job long]\ncommand = echo begin >>seen; %s\n' "$UNTIL_OVER" | new_store one
    at_exit touch over
    set_lease one 12s
    start_node one
    on one submit long --key k --after 0
    wait_for_text seen begin

    # The worst moment is just after a renewal, which a submit is, with the next one still to be
    # tried. That one is given up after 4.8 seconds, and the run would be cancelled after 7.2.
    on one submit long --key later --after 1h
    until=$(postgres_sql --command "SELECT max(seen) + '7.2s' FROM tickbox.nodes")
    for pid in $(server_processes one); do
        silence_connection one "$pid"
    done
    wait_until has_renewed_after one "$until"
    touch over
    wait_for_history one long 'any(.outcome == "ok")'
    expect_json answer.out 'length == 1'
}

a_read_that_hangs_delays_no_firing() {
    printf '[job beat]\ncommand = echo beat >>seen\nevery = 50ms\n' | new_store one
    start_node one
    wait_for_history one beat 'length > 0'

    silence_connection one "$(server_processes one | head -n 1)"
    start_process reader tickbox -c one.ini history
    wait_until has_grown seen $(($(wc -l <seen) + 10))
    on one submit beat --key k --after 1h

    # Firings would also go on after an exchange had waited in vain, but that is logged.
    expect_equal "$(sed '/^tickbox: ready/d' one.err)" ''
}

health_and_status_answer_while_the_database_is_silent() {
    local pid
    printf '[job order]\nplugin = counter\n' | new_store one
    start_node one
    on one submit order --key k --after 1h
    on one history

    for pid in $(server_processes one); do
        silence_connection one "$pid"
    done
    expect_status 0 timeout "$WAIT_SECONDS" tickbox -c one.ini health
    on one status order
    expect_json out '.[0].one_shots == 1'
}

run_scenarios \
    a_run_is_dead_before_another_node_runs_it_again \
    a_connection_that_falls_silent_costs_no_run \
    a_read_that_hangs_delays_no_firing \
    health_and_status_answer_while_the_database_is_silent
