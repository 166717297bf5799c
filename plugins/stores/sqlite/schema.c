/* The tables; see schema.h. Times are in nanoseconds since 1970, and codec.h has the blobs. */
#include "schema.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { APPLICATION_ID = 0x54424f58 }; /* "TBOX" */

static const char tables[] =
    "CREATE TABLE counters (\n"
    "  stamp INTEGER NOT NULL,        -- counts the exchanges that changed anything\n"
    "  ticket INTEGER NOT NULL,       -- of the newest item\n"
    "  position INTEGER NOT NULL,     -- of the newest record\n"
    "  history_size INTEGER NOT NULL  -- the sum of history_sizes\n"
    ") STRICT;\n"
    "INSERT INTO counters VALUES (0, 0, 0, 0);\n"

    "CREATE TABLE facts (\n"
    "  job TEXT NOT NULL, name TEXT NOT NULL,\n"
    "  status TEXT, next INTEGER,     -- of a trigger, for people to read\n"
    "  value TEXT NOT NULL,\n"
    "  UNIQUE (job, name)\n"
    ") STRICT;\n"

    "CREATE TABLE lanes (\n"
    "  id INTEGER PRIMARY KEY, job TEXT NOT NULL, name TEXT NOT NULL,\n"
    "  count INTEGER NOT NULL, first_due INTEGER NOT NULL,\n"
    "  UNIQUE (job, name)\n"
    ") STRICT;\n"
    "CREATE INDEX failed_lanes ON lanes (first_due) WHERE name = '" TICKBOX_LANE_FAILED "';\n"

    "CREATE TABLE pending (\n"
    "  lane INTEGER NOT NULL, due INTEGER NOT NULL, ticket INTEGER NOT NULL,\n"
    "  job TEXT NOT NULL, key TEXT,\n"
    "  relative INTEGER NOT NULL, scheduled INTEGER NOT NULL,\n"
    "  body BLOB,                     -- NULL if it is in large_bodies\n"
    "  failed_id INTEGER, failed_key TEXT, failed_trigger TEXT,\n"
    "  PRIMARY KEY (lane, due, ticket)\n"
    ") STRICT, WITHOUT ROWID;\n"
    "CREATE UNIQUE INDEX pending_keys ON pending (job, key) WHERE key IS NOT NULL;\n"
    "CREATE INDEX pending_schedules ON pending (job, ticket) WHERE scheduled;\n"
    "CREATE INDEX failed_ids ON pending (lane, failed_id) WHERE failed_id IS NOT NULL;\n"
    "CREATE INDEX failed_keys ON pending (lane, failed_key) WHERE failed_key IS NOT NULL;\n"
    "CREATE INDEX failed_triggers ON pending (lane, failed_trigger)\n"
    "  WHERE failed_trigger IS NOT NULL;\n"
    "CREATE TABLE large_bodies (ticket INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT;\n"

    "CREATE TABLE holds (             -- a row has several items\n"
    "  id INTEGER PRIMARY KEY, job TEXT NOT NULL, node INTEGER NOT NULL, items BLOB NOT NULL\n"
    ") STRICT;\n"
    "CREATE INDEX holds_by_job ON holds (job);\n"

    "CREATE TABLE chunks (            -- a row has several records\n"
    "  position INTEGER PRIMARY KEY,  -- of the last of them\n"
    "  first_position INTEGER NOT NULL, count INTEGER NOT NULL,\n"
    "  job TEXT NOT NULL, failed INTEGER NOT NULL,\n"
    "  ended INTEGER NOT NULL,        -- the latest of them\n"
    "  records BLOB NOT NULL\n"
    ") STRICT;\n"
    "CREATE INDEX chunks_by_job ON chunks (job);\n"
    "CREATE INDEX chunks_by_age ON chunks (ended);\n"
    "CREATE INDEX failures ON chunks (position) WHERE failed;\n"
    "CREATE INDEX failures_by_job ON chunks (job) WHERE failed;\n"

    "CREATE TABLE blocks (            -- a row sums up a range of positions\n"
    "  id INTEGER PRIMARY KEY, ended INTEGER NOT NULL,\n"
    "  indexed INTEGER NOT NULL,      -- its records when this row was made\n"
    "  deleted INTEGER NOT NULL       -- those of them that have gone since\n"
    ") STRICT;\n"
    "CREATE TABLE block_keys (id INTEGER PRIMARY KEY, entries BLOB NOT NULL) STRICT;\n"

    "CREATE TABLE history_sizes (job TEXT PRIMARY KEY, size INTEGER NOT NULL)\n"
    "  STRICT, WITHOUT ROWID;\n"
    "CREATE INDEX largest_histories ON history_sizes (size);\n";

int64_t schema_check(struct database *database, tickbox_store_access access)
{
    const int64_t version = database_number(database, "PRAGMA user_version", NULL, 0);
    const int64_t application = database_number(database, "PRAGMA application_id", NULL, 0);
    const bool blank = version == 0 && application == 0 &&
                       !database_number(database, "SELECT count(*) FROM sqlite_schema", NULL, 0);

    if (!blank && (application != APPLICATION_ID || version < 1))
        database_fail(database, -EINVAL, "the database belongs to another program");
    else if (version > SCHEMA_VERSION)
        database_fail(database, -ENOTSUP,
                      "the database has schema version %" PRId64
                      ", from a newer tickbox; this one knows up to version %d",
                      version, SCHEMA_VERSION);
    else if (access == TICKBOX_STORE_TO_READ && blank)
        database_fail(database, -ENOENT, "no scheduler has used the database yet");
    else if (access != TICKBOX_STORE_TO_RUN && !blank && version < SCHEMA_VERSION)
        database_fail(database, -ENOTSUP,
                      "the database has schema version %" PRId64
                      ", from an older tickbox; `tickbox run` upgrades it",
                      version);
    return version;
}

void schema_create(struct database *database)
{
    char marks[128];

    (void)snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   APPLICATION_ID, SCHEMA_VERSION);
    database_script(database, tables);
    database_script(database, marks);
}
