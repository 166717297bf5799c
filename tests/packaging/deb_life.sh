#!/bin/bash
# The life of the packages, inside the throwaway system that deb.sh makes. Each scenario goes on from
# the one before. There is no systemd, so they start what the unit would.
# shellcheck source=../system/lib.sh
source "$TEST_SOURCE_DIR/tests/system/lib.sh"

[[ $0 == /check/* ]] || fail 'this purges tickbox, so only deb.sh may run it'
export DEBIAN_FRONTEND=noninteractive

CONFIG=/etc/tickbox/tickbox.ini
ENABLED=/etc/systemd/system/multi-user.target.wants/tickbox.service
PACKAGES=(tickbox tickbox-plugins libtickbox1 libtickbox-dev)
VERSION=$(dpkg-deb --field /check/tickbox_*.deb Version)

apt_get() {
    expect_status 0 apt-get --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        -o Dpkg::Options::=--force-confold "$@"
}

start_service() {
    local -a command
    read -ra command < <(sed -n 's/^ExecStart=//p' /lib/systemd/system/tickbox.service)
    start_process daemon "${command[@]}"
    wait_for_text daemon.err 'tickbox: ready'
}

# Makes the packages of an earlier version, which shipped another configuration.
make_older_packages() {
    local package
    for package in "${PACKAGES[@]}"; do
        dpkg-deb --raw-extract "/check/${package}_"*.deb "$package"
        sed -i "s/^Version: .*/&~old/; s/(= $VERSION)/(= $VERSION~old)/g" "$package/DEBIAN/control"
        [[ $package != tickbox ]] || echo '; older' >>"$package$CONFIG"
        dpkg-deb -Znone --build "$package" "$package.deb" >out
    done
}

the_packages_install_and_run_jobs() {
    make_older_packages
    apt_get update
    apt_get install ./*.deb
    test -f "$ENABLED"
    test -f /usr/share/bash-completion/completions/tickbox

    printf '[job hello]\ncommand = echo from a package\n' >>"$CONFIG"
    printf '[job count]\nplugin = counter\nisolate = yes\n' >>"$CONFIG"
    start_service
    expect_status 0 tickbox run-now hello --wait
    expect_status 0 tickbox logs hello
    expect_contains out 'from a package'
    expect_status 0 tickbox run-now count --wait
    expect_status 0 tickbox submit hello --key later --after 30d
    stop_daemon daemon
    test -s /var/lib/tickbox/state.db
}

every_plugin_has_its_libraries() {
    local file
    for file in /usr/lib/*/tickbox/*.so; do
        expect_status 0 tickbox plugins "$(basename "$file" .so)"
    done
}

the_links_of_the_manual_lead_to_files() {
    local link
    grep -ohP '\]\(\K[^)#:]+(?=[)#])' /usr/share/doc/tickbox/*.md >links
    expect_contains links examples/
    while read -r link; do
        test -e "/usr/share/doc/tickbox/$link" || fail "there is no $link"
    done <links
}

an_upgrade_keeps_the_state_and_the_edited_file() {
    cp "$CONFIG" edited
    start_service
    apt_get install /check/{tickbox,tickbox-plugins,libtickbox1,libtickbox-dev}_*.deb
    expect_equal "$(dpkg-query --show --showformat '${Version}' tickbox)" "$VERSION"
    cmp edited "$CONFIG"
    expect_lacks "$CONFIG.dpkg-dist" '; older'

    stop_daemon daemon
    start_service
    expect_status 0 tickbox pending hello
    expect_contains out later
    expect_status 0 tickbox history hello
    expect_contains out ok
    expect_status 0 tickbox run-now count --wait
    wait_for_text daemon.out count=2
    stop_daemon daemon
}

a_removal_keeps_them_too_and_a_purge_leaves_nothing() {
    apt_get remove "${PACKAGES[@]}"
    test ! -e /usr/bin/tickbox
    test -s "$CONFIG"
    test -s /var/lib/tickbox/state.db

    apt_get purge tickbox
    expect_equal "$(find /etc /usr /var -name '*tickbox*')" ''
}

run_scenarios \
    the_packages_install_and_run_jobs \
    every_plugin_has_its_libraries \
    the_links_of_the_manual_lead_to_files \
    an_upgrade_keeps_the_state_and_the_edited_file \
    a_removal_keeps_them_too_and_a_purge_leaves_nothing
