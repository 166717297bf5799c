#!/bin/bash
# `make installcheck`: the installed tree alone serves an operator, a plugin author and an embedder.
# shellcheck source=../system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

unset TICKBOX_PLUGIN_PATH TICKBOX_WORKER MAKEFLAGS
export PKG_CONFIG_PATH=${INSTALLED_PKG_CONFIG_DIR:?run this with make installcheck}
PATH=$(pkg-config --variable=bindir tickbox):${PATH#"$TEST_BUILD_DIR/core/cli:"}

the_command_finds_its_configuration_plugins_and_worker() {
    expect_equal "$(command -v tickbox)" "$(pkg-config --variable=bindir tickbox)/tickbox"
    expect_status 0 tickbox check

    printf '[job hello]\nplugin = print\nmessage = from afar\nafter = 0\nisolate = yes\n' >hello.ini
    start_daemon daemon -c hello.ini
    wait_for_text daemon.out 'from afar'
    stop_daemon daemon
}

# Prints the folder that a new plugin of the kind was installed into.
make_plugin() {
    expect_status 0 tickbox new "$1" outsider
    expect_status 0 make -C outsider CFLAGS='-Wall -Wextra -Werror' check install DESTDIR="$PWD/stage"
    echo "$PWD/stage$(pkg-config --variable=plugindir tickbox)"
}

a_new_job_builds_installs_and_runs() {
    local folder
    folder=$(make_plugin job)
    TICKBOX_PLUGIN_PATH=$folder expect_status 0 tickbox try outsider who=installcheck
    expect_contains out installcheck
}

a_new_executor_builds_installs_and_runs() {
    local folder
    folder=$(make_plugin executor)
    printf '[scheduler]\nplugin_path = %s\nexecutor = outsider\n' "$folder" >tickbox.ini
    printf '[job hello]\nplugin = print\nafter = 0\n' >>tickbox.ini
    start_daemon daemon -c tickbox.ini --json
    wait_until json_holds daemon.out 'any(.outcome == "ok" and .executor == "outsider")'
    stop_daemon daemon
}

a_program_builds_with_pkg_config_and_runs_with_no_environment() {
    # shellcheck disable=SC2046 # each flag is a word
    $CC -o event_loop "$TEST_SOURCE_DIR/tests/abi/event_loop.c" $(pkg-config --cflags --libs tickbox)
    printf '[job count]\nplugin = counter\nafter = 0\n' >tickbox.ini

    mkfifo commands
    env -i ./event_loop tickbox.ini <commands >loop.out 2>loop.err &
    adopt loop $!
    exec 3>commands
    wait_for_text loop.out 'count says count=1'
    exec 3>&-
    await_exit loop
}

a_program_links_statically_with_pkg_config() {
    # shellcheck disable=SC2046,SC2086 # each flag is a word
    expect_status 0 $CC -static -o running_sum "$TEST_SOURCE_DIR/tests/examples/running_sum.c" \
        $(pkg-config --static --cflags --libs tickbox)
    expect_status 0 env -i ./running_sum
    expect_contains out 'sample 10:'
}

a_cmake_project_links_either_library_and_builds_a_plugin() {
    local prefix plugins
    command -v cmake >/dev/null || skip 'there is no cmake'
    prefix=$(pkg-config --variable=prefix tickbox)
    plugins=$PWD/stage$(pkg-config --variable=plugindir tickbox)
    cp "$TEST_SOURCE_DIR"/tests/{packaging/cmake/CMakeLists.txt,examples/{named_jobs.c,lambdas.cc,import_lines.c}} .

    expect_status 0 cmake -B build -DCMAKE_PREFIX_PATH="$prefix"
    expect_status 0 make -C build all install DESTDIR="$PWD/stage"
    expect_status 0 env -i build/named_jobs
    expect_contains out 'report: ok'
    expect_status 0 env -i build/lambdas
    expect_contains out '4 beats'
    expect_status 0 readelf --dynamic build/lambdas
    expect_lacks out libtickbox
    TICKBOX_PLUGIN_PATH=$plugins expect_status 0 tickbox plugins import_lines

    rm -f CMakeLists.txt # the copy may be read-only
    printf 'cmake_minimum_required(VERSION 3.19)\nproject(a NONE)\nfind_package(tickbox 99 REQUIRED)\n' >CMakeLists.txt
    expect_status 1 cmake -B later -DCMAKE_PREFIX_PATH="$prefix"
    expect_contains err "version: $(pkg-config --modversion tickbox)"
}

run_scenarios \
    a_program_links_statically_with_pkg_config \
    a_cmake_project_links_either_library_and_builds_a_plugin \
    the_command_finds_its_configuration_plugins_and_worker \
    a_new_job_builds_installs_and_runs \
    a_new_executor_builds_installs_and_runs \
    a_program_builds_with_pkg_config_and_runs_with_no_environment
