#!/bin/sh
# Makes ./configure in a fresh checkout.
set -eu
cd "$(dirname "$0")"

need() {
    command -v "$1" >/dev/null && return
    echo "$0: $1 is missing (Debian package: $2)" >&2
    exit 1
}
need autoreconf autoconf
need automake automake
need libtoolize libtool
need pkg-config pkg-config

mkdir -p .build/m4
autoreconf --install
