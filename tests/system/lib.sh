# shellcheck shell=bash
#
# What the system tests share. A test sources this file and names its scenarios, each a function:
#
#     a_job_runs_on_demand() {
#         printf '[job hello]\ncommand = echo hi\n' >tickbox.ini
#         start_daemon daemon -c tickbox.ini
#         expect_status 0 tickbox run-now hello --wait -c tickbox.ini
#         expect_contains out ok
#     }
#     run_scenarios a_job_runs_on_demand
#
# A scenario runs under `set -e` in a subshell and a folder of its own, and whatever it started is
# ended afterwards. The script's arguments, if there are any, select scenarios by name.

set -u
: "${TEST_BUILD_DIR:?run this with make check}" "${TEST_SOURCE_DIR:?run this with make check}"

export PATH="$TEST_BUILD_DIR/core/cli:$PATH" LC_ALL=C.UTF-8
unset NO_COLOR NOTIFY_SOCKET

WAIT_SECONDS=${WAIT_SECONDS:-60}
SKIPPED=77
selected_scenarios=" $* "

# ---- Expectations. Each ends the scenario if it is not met. ----

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

# skip REASON: for what this machine does not permit.
skip() {
    printf '%s' "$*" >"$SCENARIO_DIR/.skipped"
    exit "$SKIPPED"
}

# expect_status STATUS COMMAND...: leaves the command's output in the files `out` and `err`.
expect_status() {
    local expected=$1 actual=0
    shift
    "$@" >out 2>err || actual=$?
    [[ $actual == "$expected" ]] || fail "'$*' ended with $actual, not $expected"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# expect_contains FILE TEXT, expect_lacks FILE TEXT, expect_matches FILE REGEX
expect_contains() {
    grep -qF -- "$2" "$1" || fail "$1 lacks '$2'"
}

expect_lacks() {
    [[ -f $1 ]] || fail "there is no file $1"
    ! grep -qF -- "$2" "$1" || fail "$1 contains '$2'"
}

expect_matches() {
    grep -qE -- "$2" "$1" || fail "nothing in $1 matches '$2'"
}

# json_holds FILE FILTER: whether jq's FILTER is true of the array of the file's lines.
json_holds() {
    jq --exit-status --slurp "$2" "$1" >/dev/null
}

expect_json() {
    json_holds "$@" || fail "$1 does not satisfy: $2"
}

# ---- Waiting ----

# wait_until COMMAND...: repeats the command until it succeeds.
wait_until() {
    local deadline=$((SECONDS + WAIT_SECONDS))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "waited in vain for: $*"
        sleep 0.02
    done
}

# wait_for_text FILE TEXT
wait_for_text() {
    wait_until grep -qF -- "$2" "$1"
}

# has_ended PID: a zombie has, too.
has_ended() {
    local stat
    ! read -r stat 2>/dev/null <"/proc/$1/stat" || [[ ${stat##*) } == Z* ]]
}

# ---- Processes in the background. NAME.pid, NAME.out and NAME.err belong to each. ----

# adopt NAME PID: has a process that was started with & ended after the scenario.
adopt() {
    echo "$2" >"$SCENARIO_DIR/$1.pid"
    adopted[$1]=$2
}

# start_process NAME COMMAND...
start_process() {
    local name=$1
    shift
    : >"$SCENARIO_DIR/$name.out"
    : >"$SCENARIO_DIR/$name.err"
    "$@" >>"$SCENARIO_DIR/$name.out" 2>>"$SCENARIO_DIR/$name.err" &
    adopt "$name" $!
}

pid_of() {
    echo "${adopted[$1]}"
}

is_ready_or_gone() {
    has_ended "${adopted[$1]}" || grep -q '^tickbox: ready' "$SCENARIO_DIR/$1.err"
}

# start_daemon NAME ARGUMENT...: starts `tickbox run ARGUMENT...` and waits until it is ready.
start_daemon() {
    start_process "$1" tickbox run "${@:2}"
    wait_until is_ready_or_gone "$1"
    expect_matches "$SCENARIO_DIR/$1.err" '^tickbox: ready'
}

# await_exit NAME [STATUS]: waits for the process to end, with 0 unless STATUS is given.
await_exit() {
    local pid=${adopted[$1]} status=0
    wait_until has_ended "$pid"
    wait "$pid" 2>/dev/null || status=$?
    unset "adopted[$1]"
    [[ $status == "${2:-0}" ]] || fail "$1 ended with $status, not ${2:-0}"
}

# stop_daemon NAME: with SIGTERM, after which it must end with 0.
stop_daemon() {
    kill -TERM "${adopted[$1]}"
    await_exit "$1"
}

# hurry_daemon NAME: stops it with a second signal, and leaves its status for await_exit.
hurry_daemon() {
    kill -TERM "${adopted[$1]}"
    wait_for_text "$SCENARIO_DIR/$1.err" 'a second signal'
    kill -INT "${adopted[$1]}"
    wait_until has_ended "${adopted[$1]}"
}

# In a hurry, a daemon waits only half a second for each step, and says if that was too short.
ran_out_of_time() {
    grep -qE 'exiting (with|before)|nobody reads' "$SCENARIO_DIR/$1.err"
}

# kill_daemon NAME: with SIGKILL.
kill_daemon() {
    kill -KILL "${adopted[$1]}"
    wait "${adopted[$1]}" 2>/dev/null || true # here, or bash would announce the death
    await_exit "$1" 137
}

# ---- Running scenarios ----

# at_exit COMMAND...: runs the command when the scenario ends, however it does.
at_exit() {
    clean_ups=("$(printf '%q ' "$@")" "${clean_ups[@]}")
}

# Two signals stop a daemon at once, and let it take its children along.
end_process() {
    local deadline=$((SECONDS + 5))
    has_ended "$1" || kill -CONT "$1"
    until has_ended "$1" || ((SECONDS >= deadline)); do
        kill -TERM "$1"
        sleep 0.02
    done
    has_ended "$1" || kill -KILL "$1"
    wait "$1"
}

end_scenario() {
    local status=$? pid command
    trap - ERR
    set +e
    for pid in "${adopted[@]}"; do
        end_process "$pid" 2>/dev/null
    done
    for command in "${clean_ups[@]}"; do
        eval "$command"
    done
    exit "$status"
}

play_scenario() (
    declare -gA adopted=()
    declare -ga clean_ups=()
    trap end_scenario EXIT
    trap 'exit 1' TERM INT HUP
    trap 'echo "FAILED: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
    set -eE
    cd "$SCENARIO_DIR"
    "$1"
)

show_evidence() {
    local file
    for file in "$SCENARIO_DIR"/{out,err,*.out,*.err}; do
        [[ -f $file && -s $file ]] || continue
        echo "# ${file##*/}:"
        tail -n 20 "$file" | cut -c 1-400 | sed 's/^/#     /'
    done
}

# run_scenarios FUNCTION...: prints "ok - NAME" or "not ok - NAME" for each, and ends the script.
run_scenarios() {
    local scenario status played=0 failures=0
    set +e
    for scenario in "$@"; do
        [[ $selected_scenarios == "  " || $selected_scenarios == *" $scenario "* ]] || continue
        SCENARIO_DIR=$(mktemp -d "${TMPDIR:-/tmp}/tickbox-test.XXXXXX") || exit 99

        # Not in a condition, where bash would ignore `set -e`.
        play_scenario "$scenario"
        status=$?
        played=$((played + 1))

        if ((status == 0)); then
            echo "ok - ${scenario//_/ }"
        elif [[ -f $SCENARIO_DIR/.skipped ]]; then
            echo "ok - ${scenario//_/ } # SKIP $(<"$SCENARIO_DIR/.skipped")"
        else
            echo "not ok - ${scenario//_/ }"
            show_evidence
            failures=$((failures + 1))
        fi
        chmod -R u+rwx "$SCENARIO_DIR"
        rm -rf "$SCENARIO_DIR"
    done
    exit $((failures > 0 || played == 0))
}
