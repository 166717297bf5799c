# shellcheck shell=bash
# The crash tests' load, and their verdict. SEED chooses the moments, and KILLS their number.

# shellcheck source=store_lib.sh
source "$TEST_SOURCE_DIR/tests/system/store_lib.sh"

SEED=${SEED:-1}
KILLS=${KILLS:-4}

# The witnesses all write to the file `seen`, so its order is the order of events.
crash_jobs() {
    cat <<'END'
[job keyed]
plugin = witness
file = seen
overlap_scope = key
duration = 5ms
[job serial]
plugin = witness
file = seen
every = 20ms
[job once]
plugin = witness
file = seen
overlap_scope = key
recover = skip
[job count]
plugin = counter
every = 10ms
END
}

# submit_batch NODE JOB PREFIX COUNT: notes the keys in JOB.acknowledged if the node says so.
submit_batch() {
    local keys i
    for ((i = 0; i < $4; i++)); do
        keys+="$3-$i"$'\t'"$((RANDOM % 50))ms"$'\n'
    done
    printf %s "$keys" | tickbox -c "$1.ini" submit "$2" --stdin || return 0
    printf %s "$keys" | cut -f 1 >>"$2.acknowledged"
}

# feed NODE: submits and cancels work until the file `enough` exists.
feed() {
    local round
    RANDOM=$SEED
    for ((round = 0; ; round++)); do
        [[ ! -e enough ]] || return 0
        submit_batch "$1" keyed "$1-$round" 30
        submit_batch "$1" once "$1-$round" 5
        submit_batch "$1" serial "$1-$round" 1
        if tickbox -c "$1.ini" submit keyed --key "doomed-$1-$round" --after 200ms &&
            tickbox -c "$1.ini" cancel keyed --key "doomed-$1-$round"; then
            echo "doomed-$1-$round" >>cancelled
        fi
    done
}

start_feeding() {
    local node
    touch cancelled seen {keyed,once,serial}.acknowledged
    at_exit touch enough
    for node in "$@"; do
        start_process "feeder-$node" feed "$node"
    done
}

# Waits until work is being acknowledged and done, and then for a random moment.
await_a_busy_moment() {
    wait_until has_grown keyed.acknowledged "$(wc -l <keyed.acknowledged)"
    wait_until has_grown seen "$(wc -l <seen)"
    sleep "0.$((RANDOM % 2))$((RANDOM % 10))$((RANDOM % 10))"
}

# drain NODE...: lets all work end, and stops the nodes.
drain() {
    local node
    touch enough
    for node in "$@"; do
        await_exit "feeder-$node"
    done

    # The exchange that commits this also brings what was submitted through other nodes.
    on "$1" pause count
    wait_until node_says "$1" 'map(select(.job)) | length == 4 and
        all(.one_shots == 0 and (.running == 0 or .job == "serial" or .job == "count"))' status

    # A last run of the serial job shows that nothing of a dead node is left to move. The pause keeps
    # firings out of the stop, where a stalled database would leave their records to a next start.
    on "$1" pause serial --trigger serial
    on "$1" run-now serial --wait
    on "$1" run-now count --wait
    on "$1" status count
    mv out count.json
    for node in "$@"; do
        stop_daemon "$node"
    done
}

# Prints each guarantee that the files in this folder show to be broken, and fails if there is one.
give_verdict() {
    awk -f "$TEST_SOURCE_DIR/tests/system/store_verdict.awk" records seen cancelled ./*.acknowledged
}

# Leaves all records in history.json, and fails unless the guarantees were kept.
judge_crashes() {
    on "$1" history --limit 1000000
    mv out history.json
    jq --raw-output '"\(.outcome) \(.job) \(.key // "-") \(.id) \(.attempt)"' history.json >records

    give_verdict >verdict || fail "a guarantee was broken: $(tail -n 10 verdict)"
    sed 's/^/# /' verdict

    # Data is committed with the run that changed it.
    expect_equal "$(jq --raw-output .data.count count.json)" "$(grep -c '^ok count ' records)"
}
