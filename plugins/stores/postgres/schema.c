/* The schema's version: checking it, and creating or migrating the schema. */
#include "schema.h"

#include <errno.h>
#include <inttypes.h>

enum { OLDEST_SERVER = 140000 };

#define MIGRATION_PATIENCE (24 * TICKBOX_HOUR)

/* The files in sql/, which the build turns into strings. */
extern const char applications_sql[], batches_sql[], bulk_sql[], chunks_sql[], exchange_sql[],
    facts_sql[], finish_1_sql[], history_sql[], holds_sql[], inbox_sql[], indexes_sql[],
    lanes_sql[], migrate_1_sql[], nodes_sql[], proposals_sql[], reads_sql[], requests_sql[],
    retire_1_sql[], schema_sql[], settings_sql[], views_sql[];

enum { ANY_VERSION = -1 };

/* In the order in which they run. */
static const struct {
    const char *sql;
    int from; /* the version of the databases that need it */
} scripts[] = {
    {retire_1_sql, 1},
    {schema_sql, ANY_VERSION},
    {lanes_sql, ANY_VERSION},
    {batches_sql, ANY_VERSION},
    {holds_sql, ANY_VERSION},
    {nodes_sql, ANY_VERSION},
    {facts_sql, ANY_VERSION},
    {chunks_sql, ANY_VERSION},
    {history_sql, ANY_VERSION},
    {requests_sql, ANY_VERSION},
    {proposals_sql, ANY_VERSION},
    {inbox_sql, ANY_VERSION},
    {exchange_sql, ANY_VERSION},
    {reads_sql, ANY_VERSION},
    {settings_sql, ANY_VERSION},
    {applications_sql, ANY_VERSION},
    {bulk_sql, ANY_VERSION},
    {views_sql, ANY_VERSION},
    {migrate_1_sql, 1},
    {indexes_sql, ANY_VERSION},
    {finish_1_sql, 1},
};

/* Nodes that start together take turns at the lock, and the later ones find nothing to do. */
static const char begin_migration[] =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0;"
    "SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '1min';"
    "SET LOCAL search_path = tickbox, pg_temp; SET LOCAL standard_conforming_strings = on;"
    "SET LOCAL work_mem = '64MB'; SET LOCAL jit = off;"
    "SELECT pg_advisory_xact_lock(x'54424f58'::integer, -1)";

#define COUNT_RELATIONS                                                                            \
    "SELECT ROW(count(*)) FROM pg_class"                                                           \
    " WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'tickbox')"

/* 0 if there are no tables yet. */
static int64_t read_version(struct connection *connection)
{
    if (!connection_number(connection, COUNT_RELATIONS " AND relname = 'progress'")) {
        if (connection_number(connection,
                              COUNT_RELATIONS " HAVING bool_and(relname <> 'progress')"))
            connection_fail(connection, -EINVAL, "the schema `tickbox` belongs to another program");
        return 0;
    }

    const int64_t version =
        connection_number(connection, "SELECT ROW(version::bigint) FROM tickbox.progress");

    if (version < 1)
        connection_fail(connection, -EIO, "the database is corrupt: `progress` has no version");
    if (version > SCHEMA_VERSION)
        connection_fail(connection, -ENOTSUP,
                        "the database has schema version %" PRId64
                        ", from a newer tickbox; this one knows up to version %d",
                        version, SCHEMA_VERSION);
    return version;
}

static void migrate(struct connection *connection)
{
    const tickbox_duration patience = connection->patience;

    connection_allow(connection, MIGRATION_PATIENCE);
    connection_script(connection, begin_migration);

    /* Where an administrator has made the schema, the role need not be allowed to. */
    if (!connection_number(connection,
                           "SELECT ROW(count(*)) FROM pg_namespace WHERE nspname = 'tickbox'"))
        connection_script(connection, "CREATE SCHEMA tickbox");

    const int64_t version = read_version(connection);

    for (size_t i = 0; version < SCHEMA_VERSION && i < COUNT(scripts); i++) {
        if (scripts[i].from == ANY_VERSION || scripts[i].from == version)
            connection_script(connection, scripts[i].sql);
    }
    connection_script(connection, "COMMIT");
    connection_allow(connection, patience);
}

void schema_check(struct connection *connection, enum schema_use use)
{
    if (!connection->status && PQserverVersion(connection->handle) < OLDEST_SERVER)
        connection_fail(connection, -ENOTSUP,
                        "the server is too old; it must be version 14 or later");

    const int64_t version = read_version(connection);

    if (version == SCHEMA_VERSION)
        return;

    if (use == SCHEMA_MIGRATE || (use == SCHEMA_CREATE && version == 0))
        migrate(connection);
    else if (version > 0)
        connection_fail(connection, -ENOTSUP,
                        "the database has schema version %" PRId64
                        ", from an older tickbox; start the scheduler to migrate it",
                        version);
    else if (use == SCHEMA_READ)
        connection_fail(connection, -ENOENT, "no scheduler has used the database yet");
    else
        connection_fail(connection, -ENOENT,
                        "the schema `tickbox` is gone; restore it, or restart tickbox to begin "
                        "with an empty one");
}
