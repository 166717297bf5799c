/* A connection to SQLite: prepared statements, and failures in an operator's words. */
#include "database.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { BUSY_MILLISECONDS = 2000 };

static const char corrupt[] = "the database is corrupt; restore it from a backup";

static const struct {
    int code;
    int status;
    const char *words;
} failures[] = {
    {SQLITE_BUSY, -EBUSY, "the database is locked by another program"},
    {SQLITE_FULL, -ENOSPC, "the disk is full"},
    {SQLITE_CORRUPT, -EIO, corrupt},
    {SQLITE_NOTADB, -EIO, "the file is corrupt, or is not an SQLite database"},
    {SQLITE_READONLY, -EACCES, "the database or its folder may not be written to"},
    {SQLITE_NOMEM, -ENOMEM, "out of memory"},
};

void database_fail(struct database *database, int status, const char *format, ...)
{
    char cause[sizeof database->error.message];
    va_list arguments;

    if (database->status)
        return;

    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    database->status = store_fail(&database->error, status, "%s: %s", database->path, cause);
}

void database_fail_system(struct database *database, const char *action)
{
    const int code = errno ? errno : EIO;

    database_fail(database, -code, "cannot %s: %s", action, strerror(code));
}

void database_fail_memory(struct database *database)
{
    database_fail(database, -ENOMEM, "out of memory");
}

void database_fail_corrupt(struct database *database)
{
    database_fail(database, -EIO, "%s", corrupt);
}

bool database_check_buffer(struct database *database, const struct buffer *buffer)
{
    if (buffer->failed)
        database_fail_memory(database);
    return !database->status;
}

bool database_check_decoder(struct database *database, const struct decoder *decoder)
{
    if (decoder->failed)
        database_fail_corrupt(database);
    return !database->status;
}

/* Notes the failure that `code` stands for, if any, and returns whether all is well. */
static bool check(struct database *database, int code)
{
    if (code == SQLITE_OK)
        return true;

    for (size_t i = 0; i < COUNT(failures); i++) {
        if (failures[i].code == code)
            database_fail(database, failures[i].status, "%s", failures[i].words);
    }

    const char *const words = sqlite3_errmsg(database->handle);
    const int cause = sqlite3_system_errno(database->handle);

    /*
     * SQLite says that the disk is full only if it finds out in a write to the log or the database.
     */
    if (sqlite3_extended_errcode(database->handle) == SQLITE_IOERR_SHMSIZE &&
        (cause == ENOSPC || cause == EDQUOT))
        database_fail(database, -ENOSPC, "the disk is full");
    if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        database_fail(database, -cause, "%s: %s", words, strerror(cause));
    database_fail(database, -EIO, "%s", words);
    return false;
}

void database_open(struct database *database, bool exclusive)
{
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;

    if (!database->status &&
        check(database, sqlite3_open_v2(database->path, &database->handle, flags, NULL)))
        check(database, sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS));

    database->exclusive = exclusive;
    if (exclusive)
        database_script(database, "PRAGMA locking_mode = EXCLUSIVE");

    /* There may be no folder for temporary files that can be written to. */
    database_script(database, "PRAGMA temp_store = MEMORY");
}

static bool is_in_transaction(const struct database *database)
{
    return database->handle && !sqlite3_get_autocommit(database->handle);
}

int database_end(struct database *database, tickbox_error *error)
{
    if (is_in_transaction(database))
        database_run(database, "COMMIT", NULL);

    const int status = database->status;

    if (status && is_in_transaction(database))
        (void)sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);

    /*
     * After a failure the next call opens the file anew, in case it has been repaired. On a full
     * disk it stays open, since closing would give away the space that its log has.
     */
    if (database->exclusive || (status && status != -ENOSPC) || is_in_transaction(database))
        database_close(database);
    database->status = 0;
    return status ? store_fail(error, status, "%s", database->error.message) : 0;
}

void database_checkpoint(const struct database *database, int mode)
{
    if (database->handle)
        (void)sqlite3_wal_checkpoint_v2(database->handle, "main", mode, NULL, NULL);
}

int64_t database_changes(const struct database *database)
{
    return database->status ? 0 : sqlite3_total_changes64(database->handle);
}

void database_close(struct database *database)
{
    for (size_t i = 0; i < STATEMENT_SLOTS; i++)
        sqlite3_finalize(database->prepared[i].statement);
    memset(database->prepared, 0, sizeof database->prepared);

    sqlite3_close(database->handle);
    database->handle = NULL;
}

void database_script(struct database *database, const char *sql)
{
    if (!database->status)
        check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
    size_t slot = (uintptr_t)sql % STATEMENT_SLOTS;

    while (database->prepared[slot].sql && database->prepared[slot].sql != sql)
        slot = (slot + 1) % STATEMENT_SLOTS;

    sqlite3_stmt **const statement = &database->prepared[slot].statement;

    if (!*statement &&
        check(database, sqlite3_prepare_v3(database->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                           statement, NULL)))
        database->prepared[slot].sql = sql;
    return *statement;
}

static int bind(sqlite3_stmt *query, int place, const struct value *value)
{
    switch (value->type) {
    case VALUE_NUMBER:
        return sqlite3_bind_int64(query, place, value->number);
    case VALUE_BYTES:
        return sqlite3_bind_blob64(query, place, value->text, (uint64_t)value->number,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_text(query, place, value->text, -1, SQLITE_STATIC);
    }
}

sqlite3_stmt *database_query(struct database *database, const char *sql, const struct value *values)
{
    sqlite3_stmt *const query = database->status ? NULL : prepare(database, sql);

    for (int i = 0; query && values && values[i].type != VALUE_END; i++) {
        if (!check(database, bind(query, i + 1, &values[i])))
            return NULL;
    }
    return query;
}

bool database_step(struct database *database, sqlite3_stmt *query)
{
    const int code = database->status ? SQLITE_DONE : sqlite3_step(query);

    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        check(database, code);
    sqlite3_reset(query);
    return false;
}

const char *database_text(struct database *database, sqlite3_stmt *query, int column)
{
    const char *const text = (const char *)sqlite3_column_text(query, column);

    if (!text && sqlite3_errcode(database->handle) == SQLITE_NOMEM)
        database_fail_memory(database);
    return text;
}

struct decoder database_bytes(struct database *database, sqlite3_stmt *query, int column)
{
    const void *const bytes = sqlite3_column_blob(query, column);

    if (!bytes && sqlite3_errcode(database->handle) == SQLITE_NOMEM)
        database_fail_memory(database);
    return decoder_of(bytes, bytes ? (size_t)sqlite3_column_bytes(query, column) : 0);
}

bool database_run(struct database *database, const char *sql, const struct value *values)
{
    sqlite3_stmt *const query = database_query(database, sql, values);

    if (database_step(database, query))
        sqlite3_reset(query);
    return !database->status && sqlite3_changes(database->handle) > 0;
}

int64_t database_number(struct database *database, const char *sql, const struct value *values,
                        int64_t otherwise)
{
    sqlite3_stmt *const query = database_query(database, sql, values);
    const bool found =
        database_step(database, query) && sqlite3_column_type(query, 0) != SQLITE_NULL;
    const int64_t number = found ? sqlite3_column_int64(query, 0) : otherwise;

    sqlite3_reset(query);
    return number;
}

void database_check_host(struct database *database, int status)
{
    if (status == 0)
        return;
    errno = status < 0 ? -status : EIO;
    database_fail_system(database, "hand over what was read");
}
