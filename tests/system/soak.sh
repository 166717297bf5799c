#!/bin/bash
# Mixed runs with crashes, time-outs and reloads leave the daemon no larger.
# In full: make check TESTS=tests/system/soak.sh SOAK_RUNS=100000; the figures are in its log.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

# A round has UNITS times 100 runs, and two reloads.
RUNS=${SOAK_RUNS:-1000}
UNITS=$((RUNS < 10000 ? 1 : 5))
ROUNDS=$((RUNS / UNITS / 100))

# The runs of each job in a unit of 100.
declare -A MIX=([count]=40 [hello]=20 [boxed]=25 [flaky]=8 [shell]=4 [crash]=1 [hang]=1 [nap]=1)

# Every job but "count" changes in every round. Pools are small so that they are full from the start.
write_config() {
    configure_with 'executor = pool' <<INI
[executor pool]
plugin = non-overlapping-pool
threads = 3
[executor serial]
plugin = single-thread
[job count]
plugin = counter
executor = serial
[job hello]
plugin = print
message = round $1
[job boxed]
plugin = probe
number = $1
isolate = yes
[job flaky]
command = exit $(($1 % 2))
[job shell]
command = echo round $1; echo noise >&2
[job crash]
plugin = probe
action = abort
number = $1
isolate = yes
[job hang]
plugin = probe
action = hang
number = $1
isolate = yes
timeout = 10ms
kill_after = 5ms
[job nap]
plugin = sleep
duration = $(($1 + 1))h
timeout = 2ms
INI
}

play_round() {
    local job
    for job in "${!MIX[@]}"; do
        seq -f "$1-%.0f"$'\t0' $((MIX[$job] * UNITS)) | ask 0 submit "$job" --stdin
    done
    write_config "$1"
    ask 0 reload
    kill -HUP "$(pid_of daemon)"
    wait_until answer_holds 'all(.one_shots + .running + .waiting == 0)' status
}

count_children() {
    grep -lsx "PPid:.$(pid_of daemon)" /proc/[0-9]*/status | wc -l
}

is_childless() {
    (($(count_children) == 0))
}

# Sets memory, descriptors and threads. Idle workers and keepers come and go, and the spawner of
# keepers stays for as long as any job may need one. So those jobs are replaced first.
measure() {
    local pid open children
    pid=$(pid_of daemon)
    children=$(count_children)
    sed -i '/^isolate/d; s/^command = .*/plugin = print/' tickbox.ini
    ask 0 reload
    wait_until is_childless

    open=("/proc/$pid/fd"/*)
    memory=$(status_field "$pid" VmRSS)
    descriptors=${#open[@]}
    threads=$(status_field "$pid" Threads)
    echo "# after $(($1 * UNITS * 100)) runs: $memory kB, $descriptors descriptors," \
        "$threads threads, $children children"

    write_config "$1"
    ask 0 reload
}

a_long_life_leaves_the_daemon_no_larger() {
    local round memory descriptors threads warm
    write_config 0
    serve --json
    for ((round = 1; round <= ROUNDS; round++)); do
        play_round "$round"
        ((round * 10 % ROUNDS < 10)) || continue

        # Each tenth is measured. After three, a full run has filled the history in memory.
        measure "$round"
        ((round * 10 / ROUNDS > 3)) || warm=("$memory" "$descriptors" "$threads")
    done

    # The slack is for the allocator, a late thread of a pool, and a client that is just leaving.
    is_sanitized || ((memory <= warm[0] + 1024)) || fail 'memory grew'
    ((descriptors <= warm[1] + 3)) || fail 'descriptors grew'
    ((threads <= warm[2] + 2)) || fail 'threads grew'

    stop_daemon daemon
    jq -r '.outcome // empty' daemon.out | sort | uniq -c | sed 's/^ */# /' | tee outcomes
    expect_equal "$(grep -c '^{"event":"run"' daemon.out)" $((ROUNDS * UNITS * 100))
    expect_contains outcomes "# $((ROUNDS * UNITS)) crashed"
    expect_contains outcomes "# $((ROUNDS * UNITS * 2)) timed-out"
    expect_contains daemon.out "\"count=$((ROUNDS * UNITS * MIX[count]))\""
}

run_scenarios a_long_life_leaves_the_daemon_no_larger
