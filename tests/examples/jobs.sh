#!/bin/bash
# The example jobs, built with nothing but the public headers, in the daemon and isolated.
# shellcheck source=../system/daemon_lib.sh
. "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

export no_proxy='*'

# compile ARGUMENT...: in a folder that has a copy of the headers.
compile() {
    local compiler
    read -ra compiler <<<"$CC"
    cp -R --no-preserve=mode "$TEST_SOURCE_DIR/core/include/tickbox" .
    expect_status 0 "${compiler[@]}" -I. -Wall -Wextra -Werror "$@"
}

# build NAME LIBRARY...
build() {
    compile -fPIC -shared -o "$1.so" "$TEST_SOURCE_DIR/tests/examples/$1.c" "${@:2}"
    chmod go-w "$1.so"
}

# newest_record_holds JOB FILTER
newest_record_holds() {
    wait_until json_holds daemon.out "map(select(.event == \"run\" and .job == \"$1\"))[-1] | $2"
}

play_webhook() {
    local libraries server job
    [[ -x $TEST_BUILD_DIR/tests/system/http_mock ]] || skip 'built without libcurl'
    read -ra libraries <<<"$(pkg-config --cflags --libs libcurl)"
    build webhook "${libraries[@]}"
    start_process server "$TEST_BUILD_DIR/tests/system/http_mock"
    wait_for_text server.out port
    server=http://127.0.0.1:$(awk '$1 == "port" { print $2 }' server.out)

    configure <<EOF
[defaults]
plugin = ./webhook.so
isolate = $1
retries = 3
retry_delay = 1ms
[job fine]
url = $server/
[job missing]
url = $server/status/404
[job broken]
url = $server/status/503
[job locked]
url = $server/status/401
[job later]
url = $server/busy/7200
[job patient]
url = $server/busy/7200
when_busy = Retry
[job gone]
url = $server/status/410
after = 0
every = 1d
EOF
    serve --json
    for job in fine missing broken locked later patient; do
        ask 0 submit "$job" --key 4711 --after 0
    done

    newest_record_holds fine '.outcome == "ok"'
    newest_record_holds broken '.attempt == 4'
    newest_record_holds gone '.cause == "status 410"'
    newest_record_holds later '.cause | test("the server is busy")'
    for job in missing locked patient; do
        newest_record_holds "$job" '.outcome == "failed" and .attempt == 1'
    done
    wait_for_state locked paused
    for job in later patient; do
        ask 0 status "$job" --json
        expect_json out '.[0].next[:19] + "Z" | fromdate > now + 3600'
    done
    ask 0 status gone --json
    expect_json out '.[0] | .next == null and (.paused | not)'
    stop_daemon daemon
    expect_equal "$(grep -c '^request' server.out)" 10
}

the_webhook_heeds_each_answer() {
    play_webhook no
}

the_webhook_heeds_each_answer_when_isolated() {
    play_webhook yes
}

# configure_import ISOLATE REST
configure_import() {
    configure <<EOF
[store]
plugin = sqlite
path = state.db
[job import]
plugin = ./import_lines.so
isolate = $1
file = rows
refuse = poison ivy , nettle
batch = 2
rest = $2
EOF
}

expect_lines() {
    expect_json daemon.out "map(select(.event == \"output\").text) == $1"
}

play_import() {
    need_sqlite
    build import_lines
    printf '%s\n' a b c d e nettle g >rows

    configure_import "$1" 1h
    serve --json
    ask 0 run-now import
    wait_for_text daemon.err 'safe up to byte 4'
    kill_daemon daemon

    configure_import "$1" 0
    serve --json
    newest_record_holds import '.cause == "a line has \"nettle\""'
    expect_lines '["c", "d", "e"]'

    printf '%s\n' a b c d e f g >rows
    ask 0 run-now import
    newest_record_holds import '.outcome == "ok"'
    expect_lines '["c", "d", "e", "e", "f", "g"]'
}

the_import_resumes_after_a_crash_and_a_failure() {
    play_import no
}

the_import_resumes_when_isolated() {
    play_import yes
}

check_refuses_what_a_rule_refuses() {
    build import_lines
    printf '[job a]\nplugin = ./import_lines.so\nfile = x\nbatch = 0\n' >tickbox.ini
    ask 2 check
    expect_contains err 'tickbox.ini:4: batch: the value must be from 1 to 1000000'
    expect_status 0 tickbox plugins ./import_lines.so
    expect_matches out '^batch +integer from 1 to 1000000 +1000 '
}

two_plugins_are_linked_into_one_program() {
    local flags
    read -ra flags <<<"$TEST_LINK_FLAGS"
    compile -c -DTICKBOX_PLUGIN_SYMBOL=describe_import "$TEST_SOURCE_DIR/tests/examples/import_lines.c"
    compile -c -DTICKBOX_PLUGIN_SYMBOL=describe_limit "$TEST_SOURCE_DIR/tests/examples/rate_limit.c"
    cat >both.c <<'EOF'
#include <tickbox/plugin.h>

const tickbox_plugin *describe_import(void), *describe_limit(void);

int main(void)
{
    const char *keys[] = {"plugin=import_lines", "file=/dev/null", NULL};
    tickbox_scheduler *scheduler;

    if (tickbox_scheduler_new(NULL, &scheduler) < 0)
        return 1;

    int failed = tickbox_plugin_register(scheduler, describe_import(), NULL) < 0 ||
                 tickbox_plugin_register(scheduler, describe_limit(), NULL) < 0 ||
                 tickbox_job_add(scheduler, "import", keys, NULL) < 0;

    tickbox_scheduler_free(scheduler);
    return failed;
}
EOF
    compile "${flags[@]}" -o both both.c import_lines.o rate_limit.o \
        "-L$TEST_BUILD_DIR/core/.libs" "-Wl,-rpath,$TEST_BUILD_DIR/core/.libs" -ltickbox
    expect_status 0 ./both
}

run_scenarios \
    the_webhook_heeds_each_answer \
    the_webhook_heeds_each_answer_when_isolated \
    the_import_resumes_after_a_crash_and_a_failure \
    the_import_resumes_when_isolated \
    check_refuses_what_a_rule_refuses \
    two_plugins_are_linked_into_one_program
