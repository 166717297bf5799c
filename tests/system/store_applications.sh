#!/bin/bash
# Locks, rates and stored schedules on several daemons that share one PostgreSQL database.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"
use_postgres

sql_gives() {
    [[ $(postgres_sql --command "$1") == "$2" ]]
}

# Gives each node a job of its own, so that all must contend. Its keys are on standard input.
start_three_nodes() {
    local node keys
    keys=$(cat)
    printf '%s\n' "$@" | new_store one two three
    for node in one two three; do
        printf '%s\n' "[job $node]" "$keys" >>"$node.ini"
        start_node "$node"
    done
    wait_until postgres_sql --command 'TABLE tickbox.pending'
}

# run_on_each COUNT
run_on_each() {
    postgres_sql --command "SELECT tickbox.submit(job, key::text)
                            FROM unnest('{one, two, three}'::text[]) job,
                                 generate_series(1, $1) key" >/dev/null
    wait_until sql_gives "SELECT count(*) >= 3 * $1 FROM tickbox.runs" t
    expect_equal "$(postgres_sql --command "SELECT outcome, count(*), count(DISTINCT node)
                                            FROM tickbox.runs GROUP BY 1")" "ok|$((3 * $1))|3"
}

# most_runs CONDITION: the most runs b that meet the condition for any one run a.
most_runs() {
    postgres_sql --command "SELECT max(n) FROM (SELECT count(*) n
                                                FROM tickbox.runs a JOIN tickbox.runs b ON $1
                                                GROUP BY a.position) counts"
}

a_lock_has_one_holder_in_the_cluster() {
    start_three_nodes <<'EOF_KEYS'
command = mkdir held && sleep 0.01 && rmdir held
executor = thread-pool
lock = db
EOF_KEYS
    run_on_each 10
}

several_locks_keep_their_holders_in_the_cluster() {
    start_three_nodes '[lock wide]' 'holders = 5' '[lock narrow]' 'holders = 2' <<'EOF_KEYS'
plugin = sleep
duration = 30ms
executor = thread-pool
lock = wide, narrow
EOF_KEYS
    run_on_each 15
    (($(most_runs 'b.started <= a.started AND a.started < b.ended') <= 2)) || fail "over 2 holders"
}

a_rate_is_exact_in_the_cluster() {
    start_three_nodes '[lock api]' 'holders = 100' 'rate = 6/300ms' <<'EOF_KEYS'
plugin = counter
executor = thread-pool
lock = api
EOF_KEYS
    run_on_each 12
    (($(most_runs "b.started >= a.started AND b.started < a.started + '300ms'") <= 6)) ||
        fail "over 6 starts in 300ms"
}

why_says() {
    tickbox -c "$1.ini" why "$2" | tr -s ' \n' ' ' | grep -qF -- "$3"
}

the_lock_of_a_node_that_crashed_is_free_when_its_run_is_dead() {
    new_store one two </dev/null
    printf '%s\n' '[job holder]' 'lock = db' 'after = 0' 'recover = skip' \
        'command = exec flock held sh -c "echo begin >seen; exec sleep 1000"' >>one.ini
    printf '%s\n' '[job waiter]' 'lock = db' 'command = flock --nonblock held true' >>two.ini
    start_node one
    wait_for_text seen begin
    start_node two
    on two submit waiter --key k --after 0
    wait_until why_says two waiter "lock 'db', which job 'holder' holds on node 'one'"

    kill_daemon one
    wait_until flock --nonblock held true
    catch_up two
    on two history waiter
    expect_json out '. == []'

    let_lease_end one
    wait_for_history two waiter 'length > 0'
    expect_json answer.out 'map(.outcome) == ["ok"]'
}

# Node `one` has a run in progress that holds the lock, and `two` has one that waits for it.
hold_and_wait() {
    new_store one two three </dev/null
    printf '%s\n' '[job holder]' 'lock = db' 'after = 0' 'recover = skip' 'plugin = sleep' \
        'duration = 1h' >>one.ini
    printf '%s\n' '[job waiter]' 'lock = db' 'plugin = counter' | tee -a three.ini >>two.ini
    start_node one
    wait_until node_says one '.[0].running_since != null' status holder
    start_node two
    on two submit waiter --key k --after 0
    wait_until why_says two waiter "lock 'db', which job 'holder' holds on node 'one'"
}

why_knows_of_a_wait_for_a_lock_on_another_node() {
    hold_and_wait
    start_node three
    wait_until why_says three waiter "waits for lock 'db', which job 'holder' holds on node 'one'"

    on one interrupt holder
    wait_for_history three waiter 'map([.outcome, .node]) == [["ok", "two"]]'
    catch_up three
    on three why waiter
    ! grep -q lock out || fail 'it still waits'
}

the_lock_of_a_frozen_node_is_free_when_its_lease_has_ended() {
    local expires
    store_keys[2]='lease = 6s'
    hold_and_wait
    at_exit kill -CONT "$(pid_of one)"
    kill -STOP "$(pid_of one)"
    expires=$(postgres_sql --command "SELECT max(expires) FROM tickbox.nodes WHERE name = 'one'")
    wait_until sql_gives "SELECT outcome, started >= '$expires' FROM tickbox.runs
                          WHERE job = 'waiter'" 'ok|t'

    kill -CONT "$(pid_of one)"
    wait_for_text one.err 'joins anew'
    wait_for_nodes two 2
    on two run-now waiter --wait
    wait_for_history one holder 'map(.outcome) == ["lost"]'
}

a_rate_outlasts_the_crash_of_a_node() {
    printf '%s\n' '[lock api]' 'rate = 2/h' '[job call]' 'plugin = counter' 'lock = api' |
        new_store one two
    start_node one
    on one run-now call --wait
    crash_node one

    start_node two
    wait_until node_says two 'map(select(.event == "node")) | length == 1' status
    on two submit call --key a --after 0
    on two submit call --key b --after 0
    wait_for_history two call 'length == 2'
    wait_until why_says two call 'is used up until '
    tickbox -c two.ini why call --key b | tr -s ' \n' ' ' >out
    expect_contains out "The job waits for lock 'api'"
    wait_for_history two call 'length == 2'
}

a_schedule_from_sql_fires_once_each_time_until_it_is_cancelled() {
    # shellcheck disable=SC2016 # the job's shell expands it
    printf '%s\n' '[job digest]' 'command = echo "$TICKBOX_KEY" >>seen' | new_store one two
    start_node one
    start_node two
    wait_until postgres_sql --command 'TABLE tickbox.pending'
    postgres_sql >/dev/null <<'EOF_SQL'
SELECT tickbox.schedule('digest', 'five', '{"every": "50ms", "count": 5, "misfire": "run-all"}');
SELECT tickbox.schedule('digest', 'later', '{"at": "2200-01-01 08:00", "timezone": "Asia/Seoul"}');
EOF_SQL
    wait_until sql_gives "SELECT count(*), count(DISTINCT planned) FROM tickbox.runs
                          WHERE outcome = 'ok'" '5|5'
    wait_until sql_gives "SELECT key, next = '2199-12-31 23:00Z' FROM tickbox.pending" 'later|t'
    expect_equal "$(xargs <seen)" 'five five five five five'

    on two cancel digest --key later
    sql_gives 'SELECT count(*) FROM tickbox.pending' 0
}

a_bad_schedule_from_sql_fails_and_alerts_and_leaves_the_key_as_it_was() {
    # shellcheck disable=SC2016 # the job's shell expands it
    printf '%s\n' '[job digest]' 'plugin = counter' 'on_failure = alert' '[job alert]' \
        'command = echo "$TICKBOX_PARENT_KEY" >>alerts' | new_store one two
    start_node one
    start_node two
    on one schedule digest --key zone 'at=2200-01-01 00:00'
    on one schedule digest --key busy every=20ms
    postgres_sql >/dev/null <<'EOF_SQL'
SELECT tickbox.schedule('digest', 'busy', '{"cron": "@reboot"}');
SELECT tickbox.schedule('digest', 'past', '{"at": "2020-01-01 00:00"}');
SELECT tickbox.schedule('digest', 'zone', '{"cron": "0 8 * * *", "timezone": "Asia/Soul"}');
EOF_SQL
    wait_until sql_gives "SELECT count(*) FROM tickbox.runs WHERE job = 'alert'" 3
    expect_equal "$(sort alerts | xargs)" 'busy past zone'
    postgres_sql --command "SELECT key, cause FROM tickbox.runs WHERE outcome = 'failed'" >out
    expect_matches out '^busy\|.*@reboot'
    expect_matches out '^past\|.*never fire'
    expect_matches out '^zone\|.*Asia/Soul'
    expect_equal "$(wc -l <out)" 3

    sql_gives "SELECT next = '2200-01-01Z' FROM tickbox.pending WHERE key IN ('zone', 'past')" t
    wait_until sql_gives "SELECT max(position) FILTER (WHERE outcome = 'ok' AND key = 'busy')
                                 > max(position) FILTER (WHERE job = 'alert') FROM tickbox.runs" t
}

states_are() {
    sql_gives "SELECT string_agg(state, ' ' ORDER BY job, key) FROM tickbox.pending" "$1"
}

the_view_shows_every_kind_of_pause() {
    local scope states
    printf '%s\n' '[job a]' 'plugin = counter' 'at = 2200-01-01 00:00' 'group = g' \
        '[job b]' 'plugin = counter' 'at = 2200-01-01 00:00' | new_store one
    start_node one
    on one submit a --key k --after 1h
    while IFS='|' read -r scope states; do
        # shellcheck disable=SC2086 # it has several words
        on one pause $scope
        wait_until states_are "$states"
        # shellcheck disable=SC2086
        on one resume $scope
        wait_until states_are 'scheduled scheduled scheduled'
    done <<'EOF_PAUSES'
a --key k|paused scheduled scheduled
a --trigger a|scheduled paused scheduled
b|scheduled scheduled paused
--group g|paused paused scheduled
--all|paused paused paused
EOF_PAUSES
}

another_node_finishes_the_replanning_of_one_that_crashed() {
    printf '%s\n' '[job a]' 'plugin = counter' '[calendar off]' 'weekdays = wed' | new_store one two
    start_node one
    wait_until postgres_sql --command 'TABLE tickbox.pending'
    postgres_sql >/dev/null <<'EOF_SQL'
SELECT tickbox.schedule('a', n::text,
                        '{"cron": "0 0 * * *", "start": "2200-01-01 00:00", "except": "off"}')
FROM generate_series(1, 3000) n;
EOF_SQL
    wait_until sql_gives "SELECT count(*) FROM tickbox.pending WHERE next = '2200-01-02Z'" 3000

    sed -i 's/= wed/= sat/' jobs.ini
    on one reload
    on one submit a --key barrier --after 1h
    crash_node one
    start_node two
    wait_until sql_gives "SELECT count(*) FROM tickbox.pending WHERE next = '2200-01-01Z'" 3000
}

what_a_node_planned_by_an_old_calendar_is_planned_again_when_it_goes() {
    local settings=('cron=0 0 * * *' 'start=2200-01-01 00:00' 'except=off')
    printf '%s\n' '[job a]' 'plugin = counter' '[calendar off]' 'weekdays = wed' | new_store old new
    start_node old
    on old schedule a --key before "${settings[@]}"

    sed -i 's/= wed/= sat/' jobs.ini
    start_node new
    wait_until sql_gives "SELECT count(*) FROM tickbox.pending WHERE next = '2200-01-01Z'" 1
    on new run-now a --wait
    on old schedule a --key after "${settings[@]}"

    stop_daemon old
    wait_until sql_gives "SELECT count(*) FROM tickbox.pending WHERE next = '2200-01-01Z'" 2
}

the_calendars_of_a_node_that_came_and_went_do_not_stay_in_force() {
    printf '%s\n' '[job a]' 'plugin = counter' '[calendar off]' 'weekdays = sat' | new_store old new
    start_node old
    on old schedule a --key k 'cron=0 0 * * *' 'start=2200-01-01 00:00' except=off

    sed -i 's/= sat/= wed/' jobs.ini
    start_node new
    wait_until sql_gives "SELECT count(*) FROM tickbox.pending WHERE next = '2200-01-02Z'" 1
    stop_daemon new
    wait_until sql_gives "SELECT count(*) FROM tickbox.pending WHERE next = '2200-01-01Z'" 1
}

run_scenarios a_lock_has_one_holder_in_the_cluster several_locks_keep_their_holders_in_the_cluster \
    a_rate_is_exact_in_the_cluster the_lock_of_a_node_that_crashed_is_free_when_its_run_is_dead \
    why_knows_of_a_wait_for_a_lock_on_another_node \
    the_lock_of_a_frozen_node_is_free_when_its_lease_has_ended a_rate_outlasts_the_crash_of_a_node \
    a_schedule_from_sql_fires_once_each_time_until_it_is_cancelled \
    a_bad_schedule_from_sql_fails_and_alerts_and_leaves_the_key_as_it_was \
    the_view_shows_every_kind_of_pause another_node_finishes_the_replanning_of_one_that_crashed \
    what_a_node_planned_by_an_old_calendar_is_planned_again_when_it_goes \
    the_calendars_of_a_node_that_came_and_went_do_not_stay_in_force
