#!/bin/bash
# Deploying a new version of a plugin under a running daemon.

# shellcheck source=daemon_lib.sh
source "$TEST_SOURCE_DIR/tests/system/daemon_lib.sh"

# build WORD [FLAG]...: makes new.so, which prints WORD, and goes on while the file "hold" exists.
build() {
    # shellcheck disable=SC2086 # CC may have several words
    $CC -g -shared -fPIC -I"$TEST_SOURCE_DIR/core/include" -DWORD="$1" -o new.so \
        "$TEST_SOURCE_DIR/tests/plugins/versioned.c" "${@:2}"
}

# Isolated and in-process jobs on lib/word.so, which is at version "one".
serve_version_one() {
    mkdir -p lib tmp
    build '"one"'
    install new.so lib/word.so
    configure <<END
[defaults]
plugin = lib/word.so
hold = hold
[job inside]
[job outside]
isolate = yes
executor = thread-pool
END
    TMPDIR=$PWD/tmp serve --json
}

# expect_word JOB WORD: runs the job.
expect_word() {
    ask 0 run-now "$1" --wait --json
    wait_for_record ".id == $(jq .id out)"
    expect_json daemon.out "map(select(.event == \"output\" and .job == \"$1\"))[-1].text == \"$2\""
}

version_of() {
    ask 0 status "$1" --json
    jq -r .plugin_version out
}

a_reload_runs_the_new_code_and_names_its_version() {
    local old new how
    serve_version_one
    for how in install cp; do
        old=$(version_of inside)
        build "\"$how\""
        "$how" new.so lib/word.so
        ask 0 reload
        mv out reloaded
        new=$(version_of inside)
        expect_contains reloaded "plugin versioned is now version $new, and was $old"
        expect_word inside "$how"
        expect_word outside "$how"
    done
    ask 0 status
    expect_matches out "^versioned +$new .*/lib/word.so"
    expect_status 0 tickbox plugins lib/word.so --json
    expect_json out ".[0].version == \"$new\""
    ask 0 reload
    expect_lacks out version
}

overwriting_the_file_changes_nothing_even_for_a_new_worker() {
    serve_version_one
    build '"two"'
    cp new.so lib/word.so
    expect_word inside one
    : >lib/word.so
    rm -r tmp/*
    expect_word inside one

    touch hold
    printf 'a\t0\nb\t0\n' | ask 0 submit outside --stdin
    wait_until json_holds daemon.out 'map(select(.job == "outside") | .text) == ["one", "one"]'
    rm hold
    stop_daemon daemon
}

a_run_in_progress_finishes_on_the_old_code() {
    serve_version_one
    touch hold
    ask 0 run-now inside
    wait_for_text daemon.out one
    build '"two"'
    cp new.so lib/word.so
    ask 0 reload
    ask 0 run-now inside
    rm hold
    wait_until json_holds daemon.out 'map(.text // .outcome) == ["one", "ok", "two", "ok"]'
}

a_version_that_does_not_load_changes_nothing() {
    local old
    serve_version_one
    old=$(version_of inside)

    build 'undefined_word()' -DDECLARED=undefined_word
    cp new.so lib/word.so
    ask 2 reload
    expect_contains err 'lib/word.so: cannot load the plugin: undefined symbol'
    build '"two"' -DINIT=1
    cp new.so lib/word.so
    ask 1 reload
    expect_contains err "$PWD/lib/word.so: init failed"
    head -c 3000 new.so >lib/word.so
    ask 2 reload

    expect_equal "$(version_of inside)" "$old"
    expect_word inside one
    expect_word outside one
}

a_plugin_finds_its_libraries_by_origin() {
    mkdir -p app/plugins app/lib tmp
    # shellcheck disable=SC2086 # CC may have several words
    $CC -shared -fPIC -x c -o app/lib/libword.so - <<<'const char *word(void) { return "near"; }'
    # shellcheck disable=SC2016 # it is for the dynamic linker
    build 'word()' -DDECLARED=word -Lapp/lib -lword -Wl,-rpath,'$ORIGIN/../lib'
    cp new.so app/plugins/word.so
    configure <<<$'[defaults]\nplugin = app/plugins/word.so\n[job inside]\n[job outside]\nisolate = yes'
    TMPDIR=$PWD/tmp serve --json
    : >app/plugins/word.so
    expect_word inside near
    expect_word outside near

    # What is mapped is a file that a debugger can open.
    cmp new.so "$(grep -o -m 1 '/.*/word.so$' "/proc/$(pid_of daemon)/maps")"
}

no_temporary_folder_is_needed() {
    unshare --mount true 2>/dev/null || skip 'mounting is not permitted'
    build '"one"'
    cp new.so word.so
    configure <<<$'[defaults]\nplugin = ./word.so\n[job inside]\n[job outside]\nisolate = yes'

    # shellcheck disable=SC2016 # it is for the inner shell
    start_process daemon unshare --mount sh -ec '
        for folder in /tmp /var/tmp /dev/shm; do
            mkdir -p "$folder/tickbox-plugins-$(id -u)"
            mount -t tmpfs -o noexec,mode=700 none "$folder/tickbox-plugins-$(id -u)"
        done
        TMPDIR=/nowhere exec tickbox run -c tickbox.ini --json'
    wait_until is_ready_or_gone daemon
    build '"two"'
    cp new.so word.so
    expect_word inside one
    ask 0 reload
    expect_word inside two
    expect_word outside two
    expect_contains "/proc/$(pid_of daemon)/maps" memfd:word.so
}

a_new_version_of_the_store_waits_for_a_restart() {
    need_sqlite
    cp "$TEST_BUILD_DIR/plugins/stores/.libs/sqlite.so" .
    configure <<<$'[store]\nplugin = ./sqlite.so\npath = state.db\n[job a]\ncommand = true'
    serve
    echo newer >>sqlite.so
    ask 0 reload
    expect_lacks out version
    ask 0 run-now a --wait
}

run_scenarios \
    a_reload_runs_the_new_code_and_names_its_version \
    overwriting_the_file_changes_nothing_even_for_a_new_worker \
    a_run_in_progress_finishes_on_the_old_code \
    a_version_that_does_not_load_changes_nothing \
    a_plugin_finds_its_libraries_by_origin \
    no_temporary_folder_is_needed \
    a_new_version_of_the_store_waits_for_a_restart
