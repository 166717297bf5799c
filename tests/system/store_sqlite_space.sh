#!/bin/bash
# Runs the sqlite store's tests of a full disk, on a small one that only they can see.
set -euo pipefail

DISK=$(mktemp -d "${TMPDIR:-/tmp}/tickbox-test.XXXXXX")
export DISK
trap 'rmdir "$DISK"' EXIT
trap 'exit 1' TERM INT HUP

box=(unshare --mount)
((EUID == 0)) || box+=(--map-root-user)

on_small_disk() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    "${box[@]}" sh -c 'mount -t tmpfs -o size=24m tmpfs "$DISK" && exec "$@"' sh "$@"
}

if ! on_small_disk true; then
    echo 'A mount namespace is not permitted.'
    exit 77
fi
on_small_disk "$TEST_BUILD_DIR/tests/unit/stores/sqlite_space_test" "$@"
