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

# anchors PAGE: what a link calls each of its headings.
anchors() {
    sed -nE 's/^#+ //p' "$1" | tr -d -c '[:alnum:] _\n-' | tr '[:upper:] ' '[:lower:]-'
}

# broken_links PAGE...: prints each link that leads to no file or to no heading.
broken_links() {
    local page link file
    for page; do
        while read -r link; do
            file=${link%%#*}
            file=${page%/*}/${file:-${page##*/}}
            [[ -e $file ]] && { [[ $link != *#* ]] || anchors "$file" | grep -qxF -- "${link#*#}"; } ||
                echo "${page##*/}: $link"
        done < <(grep -oP '\]\(\K[^): ]+(?=\))' "$page" || true)
    done
}

the_links_of_the_manual_work_in_the_source() {
    expect_equal "$(broken_links "$TEST_SOURCE_DIR"/{*.md,docs/*.md})" ''

    # The install mends only the targets of links, so nothing else may have the path of a page or example.
    expect_equal "$(sed -E 's/\]\([^)]*\)|<!--.*//g' "$TEST_SOURCE_DIR"/{README.md,CHANGELOG.md,docs/*.md} |
        grep -E 'docs/\w+\.md|(conf|tests)/examples/' || true)" ''

    printf '# A page\n[a](#a-page) [b](#none) [c](gone.md)\n' >page.md
    expect_equal "$(broken_links ./page.md | paste -sd' ')" 'page.md: #none page.md: gone.md'
}

an_install_is_complete_and_an_uninstall_leaves_nothing() {
    local name plugins unit
    stage install
    for name in libtickbox.so.1 tickbox-worker tickbox.h plugin.h tickbox.ini tickbox.1 \
        tickbox.ini.5 tickbox-plugin.7 tickbox.hpp libtickbox.a tickbox-config.cmake; do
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

    expect_equal "$(broken_links "$(dirname "$(staged installing.md)")"/*.md)" ''
    cmp "$(staged completions)/tickbox" "$TEST_SOURCE_DIR/conf/completion.bash"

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
    the_links_of_the_manual_work_in_the_source \
    an_install_is_complete_and_an_uninstall_leaves_nothing \
    an_edited_configuration_survives_an_install_and_an_uninstall \
    an_upgrade_replaces_a_configuration_that_nobody_edited
