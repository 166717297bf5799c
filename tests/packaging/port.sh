#!/bin/bash
# Usage: tests/packaging/port.sh i386|musl FOLDER [CONFIGURE-ARGUMENT]...
# Builds for that system in FOLDER, on Debian for amd64, and runs the core's unit tests there. It
# needs gcc-multilib and g++-multilib, or musl-tools. --with-sqlite adds the store's tests for i386.
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/../.." && pwd)

# Unpacks Debian's packages for i386, which could not be installed without changing the machine's.
prepare_i386() {
    local package libraries=$PWD/packages/usr/lib/i386-linux-gnu
    local apt=(apt-get -qq -o APT::Architecture=i386 -o APT::Architectures=i386
        -o Dir::State::lists="$PWD/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD/lists"
        -o Acquire::Languages=none -o APT::Sandbox::User=root)

    if [[ ! -d packages ]]; then
        mkdir -p lists/partial
        "${apt[@]}" update || true # The other sources may have what a broken one lacks.
        "${apt[@]}" download libinih1 libinih-dev libcunit1 libcunit1-dev libsqlite3-0 libsqlite3-dev
        for package in ./*.deb; do
            dpkg-deb --extract "$package" packages
        done
        rm -r lists ./*.deb
    fi
    export CC="${CC:-gcc} -m32 -Wno-psabi" CXX="${CXX:-g++} -m32"
    export CPPFLAGS="-isystem $PWD/packages/usr/include" LDFLAGS="-L$libraries -Wl,-rpath,$libraries"
}

# Debian has no libraries for musl, but the archives of these two need little of their C library.
prepare_musl() {
    local archives=/usr/lib/x86_64-linux-gnu

    mkdir -p packages
    cp -rpu /usr/include/{ini.h,CUnit} $archives/lib{inih,cunit}.a packages
    export CC=musl-gcc CPPFLAGS="-isystem $PWD/packages -DWITHOUT_CXX" LDFLAGS=-L$PWD/packages
    musl-gcc -c -o packages/glibc_symbols.o "$source_dir/tests/packaging/glibc_symbols.c"
    ar r packages/libcunit.a packages/glibc_symbols.o
}

if [[ $# -lt 2 || ! $1 =~ ^(i386|musl)$ ]]; then
    sed -n '2s/^# //p' "$0" >&2
    exit 2
fi
mkdir -p "$2"
cd "$2"
"prepare_$1"

# libtool takes half the time under dash.
[[ -f Makefile ]] || CONFIG_SHELL=/bin/dash dash "$source_dir/configure" --quiet --enable-werror \
    --without-{sqlite,postgres,prometheus,web,http} CFLAGS=-O0 CXXFLAGS=-O0 \
    INIH_CFLAGS=' ' INIH_LIBS=-linih CUNIT_CFLAGS=' ' CUNIT_LIBS=-lcunit \
    SQLITE_CFLAGS=' ' SQLITE_LIBS=-lsqlite3 "${@:3}"
make -s -j "$(nproc)" check-units VERBOSE=1
