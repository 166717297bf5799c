#!/bin/bash
# Usage: with-postgres.sh FOLDER COMMAND...
# Starts a new PostgreSQL in FOLDER, and runs the command with its URL as a last argument. The command
# finds psql and pgbench on its path, and they connect to that server.
set -euo pipefail

# shellcheck source=../system/postgres.sh
source "$(dirname "$0")/../system/postgres.sh"

trap postgres_stop EXIT
postgres_start "$1"
export PGHOST=$POSTGRES_DIR PGPORT=5432 PGUSER=tickbox PGDATABASE=postgres
PATH=$(postgres_programs):$PATH "${@:2}" "$POSTGRES_URL"
