/* Making a connection ready: its settings, the schema and its migration, and the routines. */
#include "store.h"

#include <errno.h>
#include <inttypes.h>

enum { OLDEST_SERVER = 140000 };

/* Entry N takes a database from version N to N + 1. */
static const char *const migrations[] = {schema_1_sql};

_Static_assert(COUNT(migrations) == SCHEMA_VERSION, "each version has its migration");

/* The last ones leave the planner only indexes and nested loops; see session.sql. */
static const char settings[] =
    "SET search_path = tickbox; SET default_transaction_isolation = 'read committed';"
    "SET standard_conforming_strings = on; SET statement_timeout = '60s'; SET lock_timeout = '3s';"
    "SET idle_in_transaction_session_timeout = '5s'; SET idle_session_timeout = 0;"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') <> 'remote_apply';"
    "SET jit = off; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;"
    "SET enable_bitmapscan = off; SET enable_sort = off; SET enable_hashjoin = off;"
    "SET enable_mergejoin = off; SET enable_material = off; SET enable_memoize = off;"
    "SET max_parallel_workers_per_gather = 0";

#define OUR_RELATIONS                                                                              \
    " FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'tickbox')"

/* 0 if there are no tables yet. */
static int64_t read_version(struct connection *connection)
{
    if (!connection_number(connection, "SELECT count(*)" OUR_RELATIONS))
        return 0;

    if (!connection_number(connection, "SELECT count(*)" OUR_RELATIONS " AND relname = 'progress'"))
        connection_fail(connection, -EINVAL, "the schema `tickbox` belongs to another program");

    const int64_t version = connection_number(connection, "SELECT version FROM tickbox.progress");

    if (version < 1)
        connection_fail(connection, -EIO, "the database is corrupt: `progress` has no version");
    if (version > SCHEMA_VERSION)
        connection_fail(connection, -ENOTSUP,
                        "the database has schema version %" PRId64
                        ", from a newer tickbox; this one knows up to version %d",
                        version, SCHEMA_VERSION);
    return version;
}

/* Nodes that start together take turns, and the later ones find nothing to do. */
static void migrate(struct connection *connection)
{
    connection_script(connection, "BEGIN; SELECT pg_advisory_xact_lock(x'54424f58'::int, -1)");

    /* Where an administrator has made the schema, the role need not be allowed to. */
    if (!connection_number(connection,
                           "SELECT count(*) FROM pg_namespace WHERE nspname = 'tickbox'"))
        connection_script(connection, "CREATE SCHEMA tickbox");

    for (int64_t version = read_version(connection);
         !connection->status && version < SCHEMA_VERSION; version++) {
        connection_script(connection, migrations[version]);
        connection_script(connection, "UPDATE progress SET version = version + 1");
    }
    connection_script(connection, "COMMIT");
}

static void check_schema(struct store *store)
{
    struct connection *const connection = &store->connection;
    const int64_t version = read_version(connection);

    if (version == SCHEMA_VERSION)
        return;

    if (store->read_only)
        connection_fail(connection, -ENOENT,
                        "no scheduler of this version has used the database yet");
    else if (store->opened && version == 0)
        connection_fail(connection, -ENOENT,
                        "the schema `tickbox` is gone; restore it, or restart tickbox to begin "
                        "with an empty one");
    migrate(connection);
}

static void create_routines(struct store *store)
{
    static const char *const scripts[] = {session_sql, leases_sql, changes_sql, apply_sql,
                                          claim_sql};
    struct connection *const connection = &store->connection;

    for (size_t i = 0; i < COUNT(scripts); i++)
        connection_script(connection, scripts[i]);

    /* In the order of enum row_type. */
    PGresult *const result = connection_query(
        connection,
        "SELECT unnest('{an_update, an_offer, a_trigger, a_request, a_pause, a_datum, a_record,"
        " a_room, a_lane}'::regtype[])",
        NULL);

    for (int i = 0; i < PQntuples(result) && i < ROW_TYPES; i++) {
        struct row row;

        row_from_result(&row, result, i);
        store->row_types[i] = (Oid)row.numbers[0];
    }
    PQclear(result);
}

void session_begin(struct store *store, tickbox_duration patience)
{
    struct connection *const connection = &store->connection;

    connection->patience = patience;
    connection_drain(connection);
    if (connection->handle)
        return;

    connection_open(connection, store->url);
    if (PQserverVersion(connection->handle) < OLDEST_SERVER)
        connection_fail(connection, -ENOTSUP,
                        "the server is too old; version 14 is the first to do");
    connection_script(connection, settings);
    check_schema(store);
    if (!store->read_only)
        create_routines(store);

    /* Anything may have happened while nobody listened. */
    connection->notified = store->opened;
    store->offers_registered = false;
    store->pauses_seen = -1;
    store->opened |= !connection->status;
}
