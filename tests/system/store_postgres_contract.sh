#!/bin/bash
# Runs the stores' contract suites, and the cluster's, against a PostgreSQL server of their own.
set -euo pipefail

# shellcheck source=postgres.sh
source "$TEST_SOURCE_DIR/tests/system/postgres.sh"
postgres_require

folder=$(mktemp -d "${TMPDIR:-/tmp}/tickbox-test.XXXXXX")
trap 'postgres_stop immediate; rm -rf "$folder"' EXIT
trap 'exit 1' TERM INT HUP
postgres_start "$folder"

status=0
for suite in items holds keeping cluster inbox upgrade; do
    "$TEST_BUILD_DIR/tests/unit/stores/postgres_${suite}_test" "$@" || status=1
done

((status == 0)) || grep -A 2 -E 'ERROR|FATAL' "$folder/log" | cut -c 1-300 | tail -n 60
exit "$status"
