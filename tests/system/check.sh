#!/bin/bash
# tickbox check and tickbox next, and the INI files of the manual.
# shellcheck source=lib.sh
. "$TEST_SOURCE_DIR/tests/system/lib.sh"

write_jobs() {
    cat >tickbox.ini <<'EOF'
[scheduler]
timezone = Europe/Berlin

[job backup]
command = touch ran
user = nobody-of-this-name
cron = 30 2 * * 1-5
start = 2090-01-01

[trigger twice]
job = backup
every = 12h
start = 2090-01-02 00:00
count = 2
timezone = UTC

[job page]
plugin = print
executor = single-thread

[job off]
plugin = print
every = 1s
enabled = no
EOF
}

check_describes_each_schedule_and_starts_no_plugin() {
    write_jobs
    expect_status 0 tickbox check -c tickbox.ini
    expect_matches out '^JOB     EXECUTOR              NEXT                       SCHEDULE$'
    expect_matches out '^backup  non-overlapping-pool  2090-01-02T02:30:00\+01:00  at 02:30, Monday to Friday'
    expect_matches out '^backup .* 2090-01-02T00:00:00\+00:00 .*\(trigger twice\)$'
    expect_matches out '^page    single-thread  .* on demand$'
    expect_matches out '^off .* disabled '
    expect_contains out 'tickbox.ini is valid: 3 jobs'
    expect_contains err 'warning: tickbox.ini:6: user: there is no user'
}

check_prints_one_object_for_each_job() {
    write_jobs
    expect_status 0 tickbox check -c tickbox.ini --json
    expect_json out 'map(.job) == ["backup", "page", "off"] and .[1].next == null and
        .[0].next == "2090-01-02T01:00:00.000000+01:00" and .[2].enabled == false and
        (.[0].triggers | map(.trigger)) == ["backup", "twice"]'
}

check_tells_every_error_and_ends_with_2() {
    printf '[job a]\nplugin = print\nmesage = hi\nevery = 5\n' >bad.ini
    expect_status 2 tickbox check -c bad.ini
    expect_contains err 'bad.ini:3: unknown key "mesage"; did you mean "message"?'
    expect_contains err 'bad.ini:4: every: '
    expect_equal "$(<out)" ''
    expect_status 2 tickbox check -c missing.ini
    expect_contains err missing.ini
}

check_warns_and_still_succeeds() {
    printf '[job a]\nplugin = print\nat = 2001-01-01 00:00\n' >past.ini
    expect_status 0 tickbox check -c past.ini
    expect_contains err 'past.ini:3: at: that time is in the past'
    expect_matches out '^a .* never '
}

next_shows_an_expression_across_daylight_saving() {
    expect_status 0 tickbox next '30 2 * * *' --zone America/New_York --after 2027-03-13T02:30 --count 2
    expect_equal "$(<out)" $'2027-03-14T03:00:00-04:00\n2027-03-15T02:30:00-04:00'
    expect_contains err 'at 02:30'
    TZ=UTC expect_status 0 tickbox next @daily --after 2027-01-01 --count 1 --json
    expect_json out 'map(.planned) == ["2027-01-02T00:00:00.000000+00:00"]'
    expect_status 0 tickbox next '0 0 30 2 *'
    expect_equal "$(<out)" ''
}

next_merges_the_triggers_of_a_job() {
    write_jobs
    expect_status 0 tickbox next --job backup -c tickbox.ini --zone UTC --count 4
    expect_equal "$(tr '\n' ' ' <out)" "$(printf '2090-01-0%s:00+00:00 ' 2T00:00 2T01:30 2T12:00 3T01:30)"
    expect_status 1 tickbox next --job bakcup -c tickbox.ini
    expect_contains err 'did you mean "backup"?'
}

next_refuses_wrong_usage() {
    expect_status 2 tickbox next
    expect_status 2 tickbox next '61 * * * *'
    expect_status 2 tickbox next @daily --count 0
    expect_status 2 tickbox next @daily --zone Mars/Base
    expect_status 2 tickbox next @daily --after soon
    expect_status 2 tickbox next 30 2 a b c
    expect_contains err quotes
}

the_default_configuration_prints_something() {
    tickbox plugins sqlite >/dev/null 2>&1 || skip "built without sqlite"
    cp "$TEST_SOURCE_DIR/conf/tickbox.ini" .
    start_daemon daemon -c tickbox.ini
    wait_for_text daemon.out 'Hello from tickbox'
    stop_daemon daemon
    expect_status 0 tickbox history hello -c tickbox.ini
    expect_contains out ok
}

a_change_of_store_needs_a_restart() {
    tickbox plugins sqlite >/dev/null 2>&1 || skip "built without sqlite"
    printf '[store]\nplugin = sqlite\npath = a.db\n' >tickbox.ini
    start_daemon daemon -c tickbox.ini
    expect_status 0 tickbox reload -c tickbox.ini
    sed -i s/a.db/b.db/ tickbox.ini
    expect_status 2 tickbox reload -c tickbox.ini
    expect_contains err 'a change of [store] needs a restart'
    : >tickbox.ini
    expect_status 2 tickbox reload -c tickbox.ini
    expect_contains err 'removing [store] needs a restart'
    stop_daemon daemon
}

# Whether the file names an optional plugin that this build lacks.
needs_missing_plugin() {
    local plugin
    for plugin in sqlite postgres prometheus web http; do
        if grep -qE "(plugin *= *|\[listener )$plugin" "$1" && ! tickbox plugins "$plugin" &>/dev/null; then
            return 0
        fi
    done
    return 1
}

every_ini_block_of_the_manual_passes_check() {
    local file
    export WEB_PASSWORD=for-the-test
    shopt -s nullglob
    awk '/^ *```ini/ { page = FILENAME; sub(/.*\//, "", page); block = page "-" FNR ".ini"; next }
         /^ *```/    { block = "" }
         block       { print >block }' "$TEST_SOURCE_DIR"/*.md "$TEST_SOURCE_DIR"/docs/*.md
    compgen -G 'configuration.md-*.ini' >/dev/null || fail "no block was found"
    for file in *.ini; do
        needs_missing_plugin "$file" || expect_status 0 tickbox check -c "$file"
    done
}

run_scenarios \
    check_describes_each_schedule_and_starts_no_plugin \
    check_prints_one_object_for_each_job \
    check_tells_every_error_and_ends_with_2 \
    check_warns_and_still_succeeds \
    next_shows_an_expression_across_daylight_saving \
    next_merges_the_triggers_of_a_job \
    next_refuses_wrong_usage \
    the_default_configuration_prints_something \
    a_change_of_store_needs_a_restart \
    every_ini_block_of_the_manual_passes_check
