#!/bin/bash
# The plugin author's commands: plugins, try and new.
# shellcheck source=lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

plugins_lists_what_it_finds_and_names_what_is_broken() {
    expect_status 0 tickbox plugins
    expect_matches out '^thread-pool +executor +[a-zA-Z]'
    expect_matches out '^command +job +runs a shell command$'
    expect_contains err 'future_abi.so: the plugin was built for ABI version 42'

    expect_status 0 tickbox plugins --json
    expect_json out '.[] | select(.name == "sleep") | .options[0].default == "1s"'
}

plugins_shows_options_but_no_secret() {
    expect_status 0 tickbox plugins command
    expect_matches out '^command +verbatim +\(required\)'
    expect_matches out '^env\.NAME +text, secret'

    expect_status 0 tickbox plugins probe
    expect_lacks out 4711
    expect_status 0 tickbox plugins probe --json
    expect_lacks out 4711

    expect_status 2 tickbox plugins comand
    expect_contains err 'did you mean "command"?'
}

the_plugin_path_of_a_file_is_searched() {
    mkdir own
    cp "$TEST_BUILD_DIR/jobs/.libs/print.so" own/mine.so
    printf '[scheduler]\nplugin_path = own\n' >tickbox.ini
    expect_status 0 tickbox plugins -c tickbox.ini
    expect_matches out '^mine +job'
    expect_status 0 tickbox try mine -c tickbox.ini
    expect_status 0 tickbox try own/mine.so
}

try_shows_output_data_and_outcome() {
    expect_status 0 tickbox try counter data.count=41
    expect_matches out '\| count=42$'
    expect_matches out '^data.count=42$'
    expect_matches out 'counter +ok'

    expect_status 1 tickbox try probe action=fail --json
    expect_json out 'map(.event) == ["data", "run"] and .[1].cause == "out of paper"'
    expect_status 1 tickbox try sleep duration=1h timeout=1ms --json
    expect_json out '.[-1].outcome == "timed-out"'
}

try_runs_on_the_main_thread_and_prints_before_a_crash() {
    expect_status 0 tickbox try probe action=thread
    expect_contains out '| main thread'
    expect_status 139 tickbox try probe action=segfault
    expect_contains out '| still alive'
}

try_takes_options_as_a_file_does() {
    touch ready
    expect_status 0 tickbox try watchdog File=ready
    expect_contains out "found $(pwd -P)/ready"
    expect_status 1 tickbox try watchdog file=absent patience=0
    expect_contains out 'absent is missing'
    expect_status 0 tickbox try command 'command=printenv Word ; true' 'ENV.Word=a ; b'
    expect_matches out '\| a ; b$'
}

try_explains_what_it_cannot_run() {
    expect_status 2 tickbox try print mesage=hi
    expect_contains err 'did you mean "message"?'
    expect_status 2 tickbox try print hi
    expect_contains err 'KEY=VALUE'
    expect_status 2 tickbox try watchdog
    expect_contains err '"file" is required'
    expect_status 2 tickbox try thread-pool
    expect_contains err 'not a job plugin'
    expect_status 1 tickbox try probe init=fail
    expect_contains err 'probe.so: init failed: probe has no licence'
}

try_takes_a_key_an_attempt_and_isolation() {
    local isolate
    for isolate in no yes; do
        expect_status 0 tickbox try probe action=run "isolate=$isolate" --key 'order 7' --attempt 3 --json
        expect_json out '.[0].text | startswith("job=probe key=order 7 attempt=3 ")'
        expect_json out 'map(select(.event == "run") | [.key, .attempt]) == [["order 7", 3]]'
        expect_status 1 tickbox try probe action=postpone time_span=1ms "isolate=$isolate"
        expect_equal "$(grep -c 'closed on attempt 1' out)" 1
    done
    expect_status 1 tickbox try probe action=segfault isolate=yes --json
    expect_json out '.[0].text == "still alive" and .[-1].outcome == "crashed"'

    expect_status 2 tickbox try probe --attempt 0
    expect_contains err '--attempt: the value must be from 1 to 1000'
    expect_status 2 tickbox try probe memory_limit=1G
    expect_contains err 'it needs isolate'
}

try_runs_a_configured_job_and_nothing_else() {
    cat >tickbox.ini <<'EOF'
[scheduler]
timezone = Asia/Kathmandu
[defaults]
data.event = ordered
[job say]
command = echo "$TICKBOX_JOB $TICKBOX_DATA_EVENT $WORD $TICKBOX_PLANNED"
env.WORD = file
on_success = expire
[job slow]
plugin = sleep
duration = 1h
timeout = 1ms
[job shop]
plugin = shop
[job expire]
command = touch expired
EOF
    expect_status 0 tickbox try --job say -c tickbox.ini
    expect_matches out '\| say ordered file .*\+05:45$'
    expect_status 0 tickbox try --job say -c tickbox.ini env.WORD=operand data.event=paid
    expect_contains out '| say paid operand'
    expect_status 1 tickbox try --job slow -c tickbox.ini
    expect_contains out timed-out
    expect_status 0 tickbox try --job shop -c tickbox.ini data.id=1
    [[ ! -e expired ]] || fail 'another job ran'
    expect_status 2 tickbox try --job absent -c tickbox.ini
    expect_contains err 'there is no job "absent"'
}

a_signal_cancels_a_try() {
    local isolate
    for isolate in no yes; do
        start_process try tickbox try probe action=poll "isolate=$isolate"
        wait_for_text try.out pid=
        kill -TERM "$(pid_of try)"
        await_exit try 1
        expect_matches try.out 'probe +cancelled'
    done
}

# make_project NAME TARGET...: against the build tree, which a tickbox.pc presents as installed.
make_project() {
    printf '%s\n' "bindir=$TEST_BUILD_DIR/core/cli" "plugindir=$PWD/installed" 'Name: tickbox' \
        'Description: the build tree' 'Version: 0' "Cflags: -I$TEST_SOURCE_DIR/core/include" \
        "Libs: $TEST_LINK_FLAGS -L$TEST_BUILD_DIR/core/.libs -Wl,-rpath,$TEST_BUILD_DIR/core/.libs -ltickbox" \
        >tickbox.pc
    expect_status 0 env -u MAKEFLAGS -u DESTDIR PKG_CONFIG_PATH="$PWD" \
        make -C "$@" CFLAGS='-std=c11 -Wall -Wextra -Wpedantic -Wconversion -Werror'
}

a_new_job_builds_runs_and_installs() {
    expect_status 0 tickbox new job my-job
    make_project my-job check install
    expect_contains out '| hello, world'
    expect_contains out 'all tests passed'
    expect_status 0 tickbox try installed/my-job.so who=you
    expect_contains out '| hello, you'

    start_daemon daemon -c my-job/my-job.ini
    wait_for_text daemon.out 'hello, world'
}

a_new_executor_builds_and_orders_runs() {
    expect_status 0 tickbox new executor picky
    make_project picky check
    expect_status 0 tickbox simulate -c picky/picky.ini --from 2030-01-01T09:00 --for 4s --json
    expect_json out 'map(select(.event == "run").job) == ["slow", "urgent", "routine"]'
}

a_new_listener_builds_and_hears_of_runs() {
    expect_status 0 tickbox new listener nosy
    make_project nosy check
    start_daemon daemon -c nosy/nosy.ini
    wait_for_text nosy/outcomes.log 'tick ok'
}

new_refuses_odd_names_and_overwrites_nothing() {
    local name
    for name in '' ../up a/b 'a b' 'a"b' "\$(id)" 1st "$(printf 'x%.0s' {1..65})"; do
        expect_status 2 tickbox new job "$name"
    done
    expect_status 2 tickbox new store fine
    expect_equal "$(echo *)" 'err out'

    mkdir taken
    echo precious >taken/taken.c
    expect_status 1 tickbox new job taken
    expect_equal "$(cat taken/*)" precious
}

run_scenarios \
    plugins_lists_what_it_finds_and_names_what_is_broken \
    plugins_shows_options_but_no_secret \
    the_plugin_path_of_a_file_is_searched \
    try_shows_output_data_and_outcome \
    try_runs_on_the_main_thread_and_prints_before_a_crash \
    try_takes_options_as_a_file_does \
    try_explains_what_it_cannot_run \
    try_takes_a_key_an_attempt_and_isolation \
    try_runs_a_configured_job_and_nothing_else \
    a_signal_cancels_a_try \
    a_new_job_builds_runs_and_installs \
    a_new_listener_builds_and_hears_of_runs \
    a_new_executor_builds_and_orders_runs \
    new_refuses_odd_names_and_overwrites_nothing
