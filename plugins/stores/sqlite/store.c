/* The store's connections and transactions; see store.h. */
#include "store.h"

#include "schema.h"
#include "upgrade.h"

#include <errno.h>

/* The reserve is taken back once the disk has this much room beside it. */
enum { AMPLE_ROOM = 8 << 20 };

static const char writer_settings[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
    "PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 4096;"
    "PRAGMA journal_size_limit = 67108864";

void store_init(struct store *store)
{
    store->database.path = store->reader.path = store->path;
    store->pending.database = store->pending.lanes.database = &store->database;
    store->holds.database = store->history.database = &store->database;
    store->file.lock_fd = -1;
    store->known_stamp = -1;
}

/*
 * Commits to a file that was deleted or replaced would be acknowledged, and lost. The log is
 * emptied into the file that it belongs to, wherever that now is, so that it cannot be laid over
 * another.
 */
static void check_path(struct store *store, struct database *database)
{
    file_check_path(&store->file, database);
    if (database->status && database == &store->database && store->access != TICKBOX_STORE_TO_READ)
        database_checkpoint(database, SQLITE_CHECKPOINT_TRUNCATE);
}

void store_free(struct store *store)
{
    database_close(&store->reader);
    if (store->database.handle)
        check_path(store, &store->database);
    database_close(&store->database);
    file_take_reserve(&store->file, 0);
    file_unlock(&store->file);

    pending_free(&store->pending);
    holds_unload(&store->holds);
    buffer_free(&store->outcome.refused);
    buffer_free(&store->outcome.answers);
    buffer_free(&store->outcome.superseded);
    buffer_free(&store->outcome.taken);
    buffer_free(&store->outcome.adopted);
}

/* Returns whether it failed for lack of space, and is closed and ready for another try. */
static bool lacks_space(struct database *database)
{
    if (database->status != -ENOSPC)
        return false;
    database_close(database);
    database->status = 0;
    return true;
}

static int64_t open_and_check(struct database *database, tickbox_store_access access,
                              bool exclusive)
{
    database_open(database, exclusive);
    return schema_check(database, access);
}

/* Returns the schema's version. */
static int64_t connect_database(struct store *store, struct database *database)
{
    const tickbox_store_access access =
        database == &store->reader ? TICKBOX_STORE_TO_READ : store->access;
    const bool read_only = access == TICKBOX_STORE_TO_READ;

    file_check_log(database);

    /* Connections share a small file, which the first of them has to find space for. */
    int64_t version = open_and_check(database, access, false);

    if (!read_only && lacks_space(database)) {
        file_lock(&store->file, database);
        file_release_reserve(&store->file);
        version = open_and_check(database, access, false);
    }
    if (lacks_space(database))
        version = open_and_check(database, access, true);

    if (read_only) {
        database_script(database, "PRAGMA query_only = ON");
        return version;
    }

    /* The scheduler that had the lock may have changed the schema meanwhile. */
    file_lock(&store->file, database);
    if (version == 0)
        database_script(database, "PRAGMA auto_vacuum = INCREMENTAL");
    database_script(database, writer_settings);
    version = schema_check(database, access);
    file_note_log(&store->file, database);
    store->file.allocated = 0;
    return version;
}

static void read_counters(struct store *store)
{
    struct database *const database = &store->database;
    sqlite3_stmt *const row = database_query(
        database, "SELECT stamp, ticket, position, history_size FROM counters", NULL);

    if (!database_step(database, row)) {
        database_fail_corrupt(database);
        return;
    }
    store->stamp = sqlite3_column_int64(row, 0);
    store->ticket = (uint64_t)sqlite3_column_int64(row, 1);
    store->history.position = sqlite3_column_int64(row, 2);
    store->history.size = sqlite3_column_int64(row, 3);
    sqlite3_reset(row);
}

int store_open(struct store *store, tickbox_error *error)
{
    struct database *const database = &store->database;

    if (store->access != TICKBOX_STORE_TO_READ)
        file_create(database);
    check_path(store, database);

    const int64_t version = connect_database(store, database);

    if (database->status || version == SCHEMA_VERSION)
        return database_end(database, error);

    database_run(database, "BEGIN IMMEDIATE", NULL);
    schema_create(database);
    read_counters(store);
    if (version == 1)
        upgrade_from_1(store);

    const int status = store_commit(store, true, error);

    if (version == 1)
        database_checkpoint(database, SQLITE_CHECKPOINT_TRUNCATE);
    return status;
}

static void begin(struct store *store, struct database *database, const char *statement)
{
    check_path(store, database);
    if (!database->status && !database->handle &&
        connect_database(store, database) != SCHEMA_VERSION)
        database_fail(database, -EIO, "the database was overwritten while in use; restart tickbox");
    database_run(database, statement, NULL);
}

void store_begin_read(struct store *store, struct database *database)
{
    begin(store, database, "BEGIN");
}

void store_begin(struct store *store)
{
    lanes_clear(&store->pending.lanes);
    begin(store, &store->database, "BEGIN IMMEDIATE");
    read_counters(store);
}

int store_commit(struct store *store, bool changed, tickbox_error *error)
{
    struct database *const database = &store->database;

    if (changed) {
        holds_write(&store->holds);
        lanes_write(&store->pending.lanes);
        database_run(database,
                     "UPDATE OR FAIL counters"
                     " SET stamp = ?1, ticket = ?2, position = ?3, history_size = ?4",
                     WITH(NUMBER(store->stamp), NUMBER(store->ticket),
                          NUMBER(store->history.position), NUMBER(store->history.size)));
        file_allocate(&store->file, database);
        store->is_compact = false;
    }

    const int status = database_end(database, error);

    if (status)
        holds_unload(&store->holds);
    else if (changed)
        file_take_reserve(&store->file, AMPLE_ROOM);
    return status;
}
