#!/bin/bash
# The prometheus listener, asked over loopback on the port that each scenario's daemon took.
# shellcheck source=tests/system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

# configure LISTEN LINE...
configure() {
    printf '%s\n' '[listener metrics]' 'plugin = prometheus' "listen = $1" "${@:2}" >tickbox.ini
}

# serve LISTEN LINE...: starts a daemon, and sets URL and PORT from what it logs.
serve() {
    configure "$@"
    start_daemon daemon -c tickbox.ini
    URL=$(grep -o 'http://[^/]*' daemon.err)
    PORT=${URL##*:}
}

# fetch PATH [OPTION...]: prints the status, and leaves the files `body` and `headers`.
fetch() {
    curl --disable --silent --globoff --noproxy '*' --max-time "$WAIT_SECONDS" --output body \
        --dump-header headers --write-out '%{http_code}' "${@:2}" "$URL$1"
}

answers() {
    [[ $(fetch "$1") == "$2" ]]
}

has_sample() {
    answers /metrics 200 && grep -qxF -- "$1" body
}

expect_sample() {
    grep -qxF -- "$1" body || fail "there is no sample $1"
}

runs_are_counted_and_timed() {
    serve 0 '[job nap]' 'plugin = sleep' 'duration = 20ms' '[job bad]' 'command = exit 3'
    expect_equal "${URL%:*}" http://127.0.0.1
    has_sample 'tickbox_runs_total{tickbox_job="bad",outcome="failed"} 0'
    expect_contains headers 'text/plain; version=0.0.4'
    expect_lacks body 'tickbox_job_last_success_timestamp_seconds{'

    expect_status 0 tickbox run-now nap --wait -c tickbox.ini
    expect_status 0 tickbox run-now nap --wait -c tickbox.ini
    expect_status 1 tickbox run-now bad --wait -c tickbox.ini
    wait_until has_sample 'tickbox_runs_total{tickbox_job="bad",outcome="failed"} 1'
    expect_sample 'tickbox_runs_total{tickbox_job="nap",outcome="ok"} 2'
    expect_sample 'tickbox_run_duration_seconds_bucket{tickbox_job="nap",le="0.01"} 0'
    expect_sample 'tickbox_run_duration_seconds_bucket{tickbox_job="nap",le="3600"} 2'
    expect_sample 'tickbox_run_duration_seconds_bucket{tickbox_job="nap",le="+Inf"} 2'
    expect_sample 'tickbox_run_lateness_seconds_count{tickbox_job="nap"} 2'
    expect_sample 'tickbox_dropped_events_total 0'
    expect_matches body '^tickbox_job_last_success_timestamp_seconds.tickbox_job="nap". [0-9]{10}'
    expect_equal "$(sed -E '/^(# (HELP|TYPE) .*|[a-z_]+(\{.*\})? [0-9.]+)$/d' body)" ""
}

a_record_counts_for_all_its_firings() {
    serve 0 '[job a]' 'plugin = sleep' 'duration = 200ms' 'every = 1ms' 'count = 100' \
        'overlap = skip'
    wait_until all_firings_are_counted
}

all_firings_are_counted() {
    answers /metrics 200 && awk '/^tickbox_runs_total/ { sum += $2 } END { exit sum != 100 }' body
}

waiting_runs_show_as_queue_depth() {
    serve 0 '[scheduler]' 'executor = single-thread' 'shutdown_timeout = 0' \
        '[job hog]' 'plugin = sleep' 'duration = 1h' 'after = 0' \
        '[job late]' 'plugin = print' 'message = hi' 'after = 1ms'
    wait_until has_sample 'tickbox_queue_depth 1'
    wait_until has_sample 'tickbox_job_running{tickbox_job="hog"} 1'
    expect_sample 'tickbox_job_waiting{tickbox_job="late"} 1'
}

a_name_stays_inside_its_label() {
    serve 0 '[job say "hi" \ grüß]' 'command = true' $'[job gr\xfcn]' 'command = true'
    has_sample 'tickbox_job_paused{tickbox_job="say \"hi\" \\ grüß"} 0'
    expect_sample 'tickbox_job_paused{tickbox_job="gr\\xfcn"} 0'
}

a_removed_job_leaves_no_series_and_the_others_keep_theirs() {
    serve 0 '[job stays]' 'command = true' 'after = 0' '[job goes]' 'command = true' 'after = 0'
    wait_until has_sample 'tickbox_runs_total{tickbox_job="goes",outcome="ok"} 1'
    wait_until has_sample 'tickbox_runs_total{tickbox_job="stays",outcome="ok"} 1'

    configure 0 '[job stays]' 'command = true' 'after = 0'
    expect_status 0 tickbox reload -c tickbox.ini
    has_sample 'tickbox_runs_total{tickbox_job="stays",outcome="ok"} 1'
    expect_lacks body '"goes"'
}

healthz_follows_the_health() {
    serve 0 '[job a]' 'command = true'
    expect_equal "$(fetch /healthz) $(<body)" "200 ok"

    configure 0 '[job a]' 'command = true' 'expect_success_every = 1ms'
    expect_status 0 tickbox reload -c tickbox.ini
    wait_until answers /healthz 503
    expect_contains body "Job 'a' is overdue"
    has_sample 'tickbox_health_problems 1'
}

other_paths_and_methods_are_refused() {
    serve 0 '[job a]' 'command = true'
    expect_equal "$(fetch /)" 404
    expect_equal "$(fetch /metrics --data x=1)" 405
    expect_contains headers 'Allow: GET, HEAD'
    expect_equal "$(fetch /metrics --head)" 200
    expect_equal "$(fetch '/healthz?verbose')" 200
}

a_stalled_client_holds_up_neither_others_nor_the_shutdown() {
    serve 0 '[job a]' 'command = true'
    exec 7<>"/dev/tcp/127.0.0.1/$PORT"
    printf 'GET /metr' >&7
    expect_status 0 tickbox run-now a --wait -c tickbox.ini
    expect_equal "$(fetch /healthz)" 200
    stop_daemon daemon
}

a_job_inherits_no_socket() {
    serve 0 '[job a]' 'command = ls -l /proc/self/fd/'
    exec 7<>"/dev/tcp/127.0.0.1/$PORT"
    expect_equal "$(fetch /healthz)" 200
    expect_status 0 tickbox run-now a --wait -c tickbox.ini
    wait_for_text daemon.out ' 2 -> '
    expect_lacks daemon.out socket:
}

it_listens_on_ipv6() {
    grep -qs '^0*1 ' /proc/net/if_inet6 || skip "there is no IPv6 loopback"
    serve '[::1]:0' '[job a]' 'command = true'
    expect_equal "${URL%:*} $(fetch /healthz)" "http://[::1] 200"
}

# refuses LISTEN TEXT
refuses() {
    printf '[listener metrics]\nplugin = prometheus\nlisten = %s\n' "$1" >other.ini
    ! tickbox run -c other.ini --for 1ms 2>err || fail "it accepted $1"
    expect_contains err "cannot listen on '$1': $2"
}

check_finds_a_bad_address() {
    local address
    for address in 70000 :0 ::1:0 '[::zz]:0'; do
        printf '[listener metrics]\nplugin = prometheus\nlisten = %s\n' "$address" >other.ini
        expect_status 2 tickbox check -c other.ini
        expect_contains err "other.ini:3: listen: cannot listen on '$address'"
    done
}

a_bad_or_taken_address_is_refused_with_its_cause() {
    serve 0 '[job a]' 'command = true'
    refuses "$PORT" "Address already in use"
    refuses 70000 "write PORT or HOST:PORT"
    refuses 127.0.0.1 "write PORT or HOST:PORT"
    refuses :0 "write PORT for loopback"
    refuses ::1:0 "an IPv6 address goes in brackets"
}

only_a_clash_with_its_own_port_restarts_a_listener() {
    local taken
    printf '[listener metrics]\nplugin = prometheus\nlisten = 0\n' >other.ini
    start_daemon other -c other.ini
    taken=$(grep -o 'http://[^/]*' other.err)
    taken=${taken##*:}

    configure "$taken"
    expect_status 1 tickbox run -c tickbox.ini
    serve 0
    configure "$taken"
    expect_status 1 tickbox reload -c tickbox.ini
    configure 70000
    expect_status 2 tickbox reload -c tickbox.ini
    answers /metrics 200

    configure "$PORT"
    expect_status 0 tickbox reload -c tickbox.ini
    answers /metrics 200
    stop_daemon daemon
    expect_equal "$(grep -c serving daemon.err)" 2
}

run_scenarios \
    only_a_clash_with_its_own_port_restarts_a_listener \
    runs_are_counted_and_timed \
    a_record_counts_for_all_its_firings \
    waiting_runs_show_as_queue_depth \
    a_name_stays_inside_its_label \
    a_removed_job_leaves_no_series_and_the_others_keep_theirs \
    healthz_follows_the_health \
    other_paths_and_methods_are_refused \
    a_stalled_client_holds_up_neither_others_nor_the_shutdown \
    a_job_inherits_no_socket \
    it_listens_on_ipv6 \
    check_finds_a_bad_address \
    a_bad_or_taken_address_is_refused_with_its_cause
