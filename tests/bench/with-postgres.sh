#!/bin/bash
# Usage: with-postgres.sh FOLDER COMMAND...
# Starts a new PostgreSQL in FOLDER, and runs the command with its URL as a last argument.
set -euo pipefail

# shellcheck source=../system/postgres.sh
source "$(dirname "$0")/../system/postgres.sh"

trap postgres_stop EXIT
postgres_start "$1"
"${@:2}" "$POSTGRES_URL"
