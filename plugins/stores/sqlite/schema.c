/* The tables, and the way from each version of them to the next. */
#include "store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { APPLICATION_ID = 0x54424f58 }; /* "TBOX" */

/*
 * Entry N takes a database from version N to N + 1. One that was released never changes. Strict
 * types and the checks keep out any row that could not be read back.
 */
static const char *const migrations[] = {
    "CREATE TABLE progress (\n"
    "  stamp INTEGER NOT NULL,      -- of the last exchange that changed anything\n"
    "  last_record INTEGER NOT NULL -- ids in history are never used twice\n"
    ") STRICT;\n"
    "INSERT INTO progress VALUES (0, 0);\n"

    "CREATE TABLE items (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  job TEXT NOT NULL,\n"
    "  kind INTEGER NOT NULL CHECK (kind BETWEEN 0 AND 2), -- trigger, key, run\n"
    "  name TEXT NOT NULL CHECK (instr(CAST(name AS BLOB), x'00') = 0),\n"
    "  due INTEGER NOT NULL,                -- nanoseconds since 1970\n"
    "  priority INTEGER NOT NULL,\n"
    "  flags INTEGER NOT NULL,\n"
    "  claim INTEGER NOT NULL DEFAULT 0,    -- the stamp of the exchange that claimed it\n"
    "  presumed INTEGER NOT NULL DEFAULT 0, -- that flag, as it was before the claim\n"
    "  state TEXT NOT NULL,\n"
    "  definition INTEGER,                  -- of a trigger, until it is removed\n"
    "  next_due INTEGER,                    -- these four are its successor\n"
    "  next_priority INTEGER,\n"
    "  next_flags INTEGER,\n"
    "  next_state TEXT\n"
    ") STRICT;\n"
    "CREATE UNIQUE INDEX items_by_name ON items (job, kind, name);\n"
    "CREATE INDEX one_shots ON items (job, due, priority DESC) WHERE kind > 0;\n"
    "CREATE INDEX notable ON items (job, due, priority DESC) WHERE " SQL_NOTABLE ";\n"

    "CREATE TABLE paused (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;\n"

    "CREATE TABLE data (\n"
    "  job TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (job, name)\n"
    ") STRICT, WITHOUT ROWID;\n"

    "CREATE TABLE history (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  previous INTEGER NOT NULL CHECK (previous < id), -- the job's record before this one\n"
    "  run TEXT, job TEXT NOT NULL, key TEXT, trigger_name TEXT, executor TEXT, thread TEXT,\n"
    "  node TEXT, cause TEXT, output TEXT,\n"
    "  planned INTEGER NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL,\n"
    "  firings INTEGER NOT NULL, outcome INTEGER NOT NULL CHECK (outcome BETWEEN 0 AND 7),\n"
    "  attempt INTEGER NOT NULL, exit_status INTEGER NOT NULL\n"
    ") STRICT;\n"

    "CREATE TABLE jobs (\n"
    "  name TEXT PRIMARY KEY, last_record INTEGER NOT NULL, last_success INTEGER\n"
    ") STRICT, WITHOUT ROWID;\n",
};

enum { VERSION = COUNT(migrations) };

static int64_t version_of(struct database *database)
{
    return database_number(database, "PRAGMA user_version", NULL, 0);
}

void schema_check(struct database *database, bool read_only)
{
    const int64_t version = version_of(database);
    const int64_t application = database_number(database, "PRAGMA application_id", NULL, 0);
    const bool blank = version == 0 && application == 0 &&
                       !database_number(database, "SELECT count(*) FROM sqlite_schema", NULL, 0);

    if (!blank && (application != APPLICATION_ID || version < 1))
        database_fail(database, -EINVAL, "the database belongs to another program");
    else if (version > VERSION)
        database_fail(database, -ENOTSUP,
                      "the database has schema version %" PRId64
                      ", from a newer tickbox; this one knows up to version %d",
                      version, VERSION);
    else if (read_only && version < VERSION)
        database_fail(database, -ENOENT, "no scheduler of this version has used the database yet");
}

void schema_migrate(struct database *database)
{
    char marks[128];
    int64_t version = version_of(database);

    if (database->status || version == VERSION)
        return;

    database_script(database, "BEGIN IMMEDIATE");
    for (; version < VERSION; version++)
        database_script(database, migrations[version]);

    (void)snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   APPLICATION_ID, VERSION);
    database_script(database, marks);
    database_script(database, "COMMIT");
}
