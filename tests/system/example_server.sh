#!/bin/bash
# conf/examples/server.ini, with its paths moved here and stand-ins for all that it calls.
# shellcheck source=web_lib.sh
source "$TEST_SOURCE_DIR/tests/system/web_lib.sh"

EXAMPLE=$TEST_SOURCE_DIR/conf/examples/server.ini

need_plugins() {
    need_sqlite
    [[ -e $TEST_BUILD_DIR/jobs/.libs/http.so ]] || skip 'built without http'
}

# stand_in PROGRAM SCRIPT
stand_in() {
    printf '%s\n' '#!/bin/sh' "cd '$PWD'" "$2" >"bin/$1"
    chmod +x "bin/$1"
}

start_example() {
    local program port
    need_plugins
    mkdir -p bin backups lib/tickbox
    PATH=$PWD/bin:$PATH
    for program in pg_dump rsync vacuumdb certbot df; do
        stand_in "$program" "echo \"\$@\" >$program.called"
    done
    stand_in sendmail 'cat >>mail'

    start_process server "$TEST_BUILD_DIR/tests/system/http_mock"
    wait_for_text server.out port
    port=$(awk '$1 == "port" { print $2 }' server.out)

    # Nothing fires by the clock, so the time of day does not matter.
    sed -E "s#/var/#$PWD/#; s#https://[a-z.]+#http://127.0.0.1:$port#; /^(cron|jitter) =/d
        s/^retry_delay = .*/retry_delay = 1ms/
        s#^\[scheduler\]#&\nsocket = control.sock#
        s#^plugin = web#&\nlisten = 0#
        s#^plugin = mail#&\nsendmail = bin/sendmail#" "$EXAMPLE" >tickbox.ini
    serve --json
    find_page
}

it_passes_check_but_not_without_a_password() {
    need_plugins
    expect_status 0 tickbox check -c "$EXAMPLE"
    expect_status 2 env -u WEB_PASSWORD tickbox check -c "$EXAMPLE"
    expect_contains err WEB_PASSWORD
}

a_week_has_seven_backups_with_all_their_steps() {
    need_plugins
    expect_status 0 tickbox simulate -c "$EXAMPLE" --json --from 2027-03-01 --for 7d --takes backup=40m
    # shellcheck disable=SC2016 # variables of jq
    expect_json out 'map(select(.event == "run" and .outcome == "ok") | .job) as $jobs
        | ["backup", "verify", "copy-away", "ping", "vacuum", "chat"]
        | map(. as $job | $jobs | map(select(. == $job)) | length) == [7, 7, 7, 7, 1, 0]'
}

a_failed_backup_is_told_and_shown_and_a_good_one_pings() {
    start_example
    stand_in pg_dump 'echo "no such database" >&2; exit 1'
    ask 1 run-now backup --wait
    wait_for_record '.job == "mail-ops" and .outcome == "ok"'
    wait_for_record '.job == "chat" and .outcome == "ok"'
    expect_contains mail 'no such database'
    expect_json request-1.body '.[0] | .job == "backup" and .outcome == "failed"'
    wait_until shows '/?show=failing' 'job=backup'
    shows '/run?job=backup' 'no such database'
    [[ ! -e rsync.called && ! -e request-2.head ]] || fail 'a failed backup was followed up'

    stand_in pg_dump 'echo "-- PostgreSQL database dump complete"'
    ask 0 run-now backup --wait
    wait_for_record '.job == "ping" and .outcome == "ok"'
    expect_contains rsync.called 'shop.gz backup.example.org:shop-'
    cat request-*.head >requests
    expect_contains requests 'GET /shop-backup'
}

a_dump_that_is_cut_short_is_not_copied() {
    start_example
    stand_in pg_dump 'echo "CREATE TABLE"'
    ask 0 run-now backup --wait
    wait_for_record '.job == "mail-ops" and .outcome == "ok"'
    expect_contains mail verify
    [[ ! -e rsync.called ]] || fail 'it was copied'
}

a_full_disk_is_mailed() {
    start_example
    stand_in df 'printf "%s\n" titles "a 9 9 0 95% /srv" "b 9 1 8 11% /home"'
    ask 0 run-now disk-space --wait
    wait_for_record '.job == "mail-ops" and .outcome == "ok"'
    expect_contains mail '/srv is 95% full'
    expect_lacks mail /home
}

run_scenarios \
    it_passes_check_but_not_without_a_password \
    a_week_has_seven_backups_with_all_their_steps \
    a_failed_backup_is_told_and_shown_and_a_good_one_pings \
    a_dump_that_is_cut_short_is_not_copied \
    a_full_disk_is_mailed
