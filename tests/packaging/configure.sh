#!/bin/bash
# What configure says and chooses. It is slow, so `make check-configure` runs it, not `make check`.
# shellcheck source=../system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

unset MAKEFLAGS

# configure STATUS ARGUMENT...
configure() {
    expect_status "$1" "$TEST_SOURCE_DIR/configure" "${@:2}"
}

# Hides every package but these from pkg-config.
only_packages() {
    local package
    mkdir packages
    for package; do
        cp "$(pkg-config --variable=pcfiledir "$package")/$package.pc" packages
    done
    export PKG_CONFIG_LIBDIR=$PWD/packages PKG_CONFIG_PATH=
}

a_folder_named_core_causes_no_noise_and_no_leftovers() {
    mkdir core
    touch core/kept
    configure 0
    expect_equal "$(<err)" ''
    expect_equal "$(find . -name 'conftest*' -o -name confdefs.h -o -name kept)" ./core/kept
}

a_missing_required_package_is_named() {
    only_packages
    configure 1
    expect_contains err libinih-dev
}

a_c_library_that_is_too_old_is_refused() {
    configure 1 ac_cv_func_memfd_create=no
    expect_matches err 'lacks memfd_create.*glibc 2.34 or musl 1.2.3'
}

optional_packages_may_be_missing_unless_they_are_asked_for() {
    only_packages inih
    printf 'Name: SQLite\nDescription: too old\nVersion: 3.36.0\n' >packages/sqlite3.pc
    configure 0 CXX=false
    expect_matches out 'sqlite store +no.*3.37.*libsqlite3-dev'
    expect_matches out 'postgres store +no.*libpq-dev'
    expect_matches out 'prometheus +no.*libmicrohttpd-dev'
    expect_matches out 'web page +no.*libmicrohttpd-dev'
    expect_matches out 'http job +no.*libcurl4-openssl-dev'

    expect_status 2 make tests/unit/libharness.la
    expect_contains err 'libcunit1-dev g++'

    configure 1 --with-postgres
    expect_contains err libpq-dev
}

a_plugin_can_be_left_out() {
    configure 0 --without-sqlite --without-postgres --without-prometheus --without-web
    make --dry-run all >commands
    expect_contains commands print.la
    expect_status 1 grep -E '(sqlite|postgres|prometheus|web)\.la' commands

    make conf/tickbox.ini.default >out
    expect_status 1 grep '^plugin = sqlite' conf/tickbox.ini.default
}

a_new_prefix_rebuilds_what_has_a_folder_in_it() {
    local made=(core/plugin/search.lo conf/tickbox.service conf/tickbox.ini.default)
    configure 0 --prefix=/opt/old
    make "${made[@]}" >out
    configure 0 --prefix=/opt/new
    make "${made[@]}" >out
    expect_contains core/plugin/.libs/search.o /opt/new/lib/tickbox
    expect_status 1 grep -r /opt/old core conf
}

run_scenarios \
    a_folder_named_core_causes_no_noise_and_no_leftovers \
    a_missing_required_package_is_named \
    a_c_library_that_is_too_old_is_refused \
    optional_packages_may_be_missing_unless_they_are_asked_for \
    a_plugin_can_be_left_out \
    a_new_prefix_rebuilds_what_has_a_folder_in_it
