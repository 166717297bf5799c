#!/bin/bash
# `make install` and `make uninstall`, into a DESTDIR.
# shellcheck source=../system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

stage() {
    expect_status 0 env -u MAKEFLAGS make -C "$TEST_BUILD_DIR" DESTDIR="$PWD/stage" "$@"
}

# staged NAME: the path of the one file with that name.
staged() {
    find stage -name "$1" | grep . || fail "$1 was not installed"
}

an_install_is_complete_and_an_uninstall_leaves_nothing() {
    local name plugins unit
    stage install
    for name in libtickbox.so.1 tickbox-worker tickbox.h plugin.h tickbox.ini tickbox.1 \
        tickbox.ini.5 tickbox-plugin.7; do
        staged "$name" >/dev/null
    done

    plugins=stage$(pkg-config --variable=plugindir "$(staged tickbox.pc)")
    test -f "$plugins/print.so"
    expect_equal "$(find "$plugins" -type f -not -name '*.so')" ''

    unit=$(staged tickbox.service)
    test -x "stage$(sed -n 's/^ExecStart=\([^ ]*\).*/\1/p' "$unit")"
    expect_status 0 tickbox check -c "$(staged tickbox.ini)"
    expect_status 1 grep '^.job' "$(staged tickbox.ini)"
    [[ ! -f $plugins/sqlite.so ]] || expect_contains "$(staged tickbox.ini)" 'plugin = sqlite'

    stage uninstall
    expect_equal "$(find stage -not -type d)" ''
}

an_edited_configuration_survives_an_install_and_an_uninstall() {
    local file
    stage install-configuration
    file=$(staged tickbox.ini)
    echo '; mine' >>"$file"
    stage install-configuration
    stage uninstall-configuration
    expect_contains "$file" '; mine'
}

an_upgrade_replaces_a_configuration_that_nobody_edited() {
    stage install-configuration
    echo '; older' | tee "$(staged tickbox.ini)" >"$(staged tickbox.ini.default)"
    stage install-configuration
    expect_lacks "$(staged tickbox.ini)" '; older'
}

run_scenarios \
    an_install_is_complete_and_an_uninstall_leaves_nothing \
    an_edited_configuration_survives_an_install_and_an_uninstall \
    an_upgrade_replaces_a_configuration_that_nobody_edited
