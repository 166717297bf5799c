#!/bin/sh
# Makes ./configure in a fresh checkout.
set -eu
cd "$(dirname "$0")"
mkdir -p .build/m4
autoreconf --install
