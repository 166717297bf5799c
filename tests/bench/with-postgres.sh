#!/bin/bash
# Usage: with-postgres.sh FOLDER COMMAND...
# Starts an empty PostgreSQL in FOLDER, and runs the command with its URL as a last argument. That
# finds psql and pgbench on its path, and they connect to that server.
set -euo pipefail

# shellcheck source=../system/postgres.sh
source "$(dirname "$0")/../system/postgres.sh"

trap postgres_stop EXIT
postgres_start "$1"

# An earlier command may have used the folder.
postgres_sql --command 'SET client_min_messages = error' \
    --command 'DROP SCHEMA IF EXISTS public, tickbox, graphile_worker, pgboss CASCADE' \
    --command 'CREATE SCHEMA public' --command CHECKPOINT

export PGHOST=$POSTGRES_DIR PGPORT=5432 PGUSER=tickbox PGDATABASE=postgres
PATH=$(postgres_programs):$PATH "${@:2}" "$POSTGRES_URL"
