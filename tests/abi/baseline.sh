#!/bin/bash
# Keeps the ABI as it was released. It needs abigail-tools, and a build with -g in BUILD.
#
#     baseline.sh check BUILD     fail on any change but a new function or enumerator
#     baseline.sh grow BUILD      record today's ABI, after a struct has gained a field at its end
#     baseline.sh release BUILD   the same, and copy the headers to a folder named for the version
#
# The headers of a release never change, and released.sh tests those of each.
set -euo pipefail

if [[ $# != 2 || ! $1 =~ ^(check|grow|release)$ ]]; then
    sed -n '2,/^set/s/^# \?//p' "$0" >&2
    exit 2
fi

here=$(cd "$(dirname "$0")" && pwd)
library=$(realpath -e "$2/core/.libs/libtickbox.so")
today=$(mktemp -d)
trap 'rm -rf "$today"' EXIT

# Usage: describe OBJECT NAME. Structs that the headers only name are left opaque.
describe() {
    if [[ $(readelf --sections "$1") != *.debug_info* ]]; then
        echo "$1 was built without -g" >&2
        exit 1
    fi
    abidw --headers-dir "$here/../../core/include/tickbox" --drop-private-types \
        --exported-interfaces-only --drop-undefined-syms --no-architecture --no-corpus-path \
        --no-comp-dir-path --no-elf-needed --no-show-locs --no-parameter-names --short-locs \
        --type-id-style hash --out-file "$today/$2.abi" "$1"
}

"${CC:-cc}" -g -shared -fPIC -I"$here/../../core/include" -o "$today/plugin.so" "$here/plugin_types.c"
describe "$today/plugin.so" plugin
describe "$library" libtickbox

if [[ $1 == check ]]; then
    abidiff --no-added-syms "$here/plugin.abi" "$today/plugin.abi"
    abidiff --no-added-syms "$here/libtickbox.abi" "$today/libtickbox.abi"
    exit
fi
cp "$today"/*.abi "$here"
if [[ $1 == release ]]; then
    version=$(sed -nE 's/^Version: ([0-9]+\.[0-9]+).*/\1/p' "$2/core/tickbox.pc")
    mkdir "$here/$version"
    cp -R "$here/../../core/include/tickbox" "$here/$version"
fi
