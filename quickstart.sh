#!/bin/bash
# From a fresh checkout to a running scheduler: installs the missing Debian packages, and builds in
# build/, where conf/tickbox.ini also keeps its state. Nothing of tickbox itself is installed.
set -euo pipefail

usage() {
    cat <<END
Usage: $0 run [FILE] [OPTION]...   run conf/tickbox.ini or FILE, for example with --for 5s
       $0 test                     run all the tests
       $0 tickbox [ARGUMENT]...    any other command, such as: tickbox check -c FILE
       $0 deb                      build Debian's packages in build/deb
       $0 packages [PACKAGE]...    only install what the tests need, and these
END
}

root=$(cd "$(dirname "$0")" && pwd)
build=$root/build

build_packages=(gcc libc6-dev make autoconf automake libtool pkg-config tzdata
    libinih-dev libsqlite3-dev libpq-dev libmicrohttpd-dev libcurl4-openssl-dev)
test_packages=(g++ libcunit1-dev postgresql pgbouncer procps jq curl openssl sqlite3
    python3-psycopg2)

# Standard output belongs to the scheduler and the tests, so that it can be piped.
say() {
    echo "quickstart: $*" >&2
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    echo "$output" >&2
    say "failed: $*"
    exit 1
}

install_packages() {
    local package missing=() as_root=()

    # Elsewhere than on Debian, configure names what is missing.
    command -v apt-get >/dev/null || return 0
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "there is no sudo, so run this as root first: apt-get install ${missing[*]}"
            exit 1
        fi
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"

    # One broken source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || true
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

# Prints something else once a library or compiler has come or gone, whoever installed it.
describe_tools() {
    pkg-config --list-all 2>/dev/null | LC_ALL=C sort || true
    type -P gcc g++ || true
    dpkg-query -W -f '${Package} ${db:Status-Status}\n' "${build_packages[@]}" \
        "${test_packages[@]}" 2>/dev/null || true
}

configure() {
    local tools
    tools=$(describe_tools | cksum)

    if [[ ! -f $build/Makefile ]]; then
        say "configuring in $build"
        [[ -x $root/configure ]] || quietly "$root/autogen.sh"
        mkdir -p "$build"
        quietly env -C "$build" ../configure
    elif [[ $(cat "$build/tools.sum" 2>/dev/null) != "$tools" ]]; then
        say "configuring again, since the installed packages have changed"
        quietly env -C "$build" ./config.status --recheck
    fi
    echo "$tools" >"$build/tools.sum"
}

build() {
    configure
    [[ -x $build/core/cli/tickbox ]] || say "compiling"
    quietly make -C "$build" -j "$(nproc)"
}

# Becomes the built command, with the built plugins and worker.
tickbox() {
    local folder path=${TICKBOX_PLUGIN_PATH:-}

    install_packages "${build_packages[@]}"
    build
    for folder in jobs plugins/executors plugins/stores plugins/listeners; do
        path+=${path:+:}$build/$folder/.libs
    done
    export TICKBOX_STATE=${TICKBOX_STATE:-$build/state.db}
    TICKBOX_PLUGIN_PATH=$path TICKBOX_WORKER=$build/core/plugin/tickbox-worker \
        exec "$build/core/cli/tickbox" "$@"
}

run() {
    local file=$root/conf/tickbox.ini

    if [[ ${1:--} != -* ]]; then
        file=$1
        shift
    fi
    tickbox run -c "$file" "$@"
}

run_tests() {
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    build
    say "compiling the tests"
    quietly make -C "$build" -j "$(nproc)" check TESTS=

    # Many tests wait for a daemon or a database, so more of them run than there are cores.
    make -C "$build" -s --no-print-directory -j $((2 * $(nproc))) check-TESTS VERBOSE=1
}

make_packages() {
    install_packages "${build_packages[@]}" build-essential debhelper
    configure
    say "packaging"
    quietly make -C "$build" deb
    ls "$build"/deb/*.deb
}

case ${1:-} in
run) run "${@:2}" ;;
test) run_tests ;;
deb) make_packages ;;
tickbox) tickbox "${@:2}" ;;
packages) install_packages "${build_packages[@]}" "${test_packages[@]}" "${@:2}" ;;
-h | --help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
