/* A connection to SQLite: prepared statements, and failures in an operator's words. */
#include "database.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { BUSY_MILLISECONDS = 2000 };

static const struct {
    int code;
    int status;
    const char *words;
} failures[] = {
    {SQLITE_BUSY, -EBUSY, "the database is locked by another program"},
    {SQLITE_FULL, -ENOSPC, "the disk is full"},
    {SQLITE_CORRUPT, -EIO, "the database is corrupt; restore it from a backup"},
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

    database_fail(database, -code, "cannot %s: %s", action, SYSTEM_WORDS(code));
}

void database_fail_memory(struct database *database)
{
    database_fail(database, -ENOMEM, "out of memory");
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

    if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        database_fail(database, -cause, "%s: %s", words, SYSTEM_WORDS(cause));
    database_fail(database, -EIO, "%s", words);
    return false;
}

void database_open(struct database *database)
{
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;

    if (!database->status &&
        check(database, sqlite3_open_v2(database->path, &database->handle, flags, NULL)))
        check(database, sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS));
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

sqlite3_stmt *database_query(struct database *database, const char *sql, const struct value *values)
{
    sqlite3_stmt *const query = database->status ? NULL : prepare(database, sql);

    for (int i = 0; query && values && values[i].type != VALUE_END; i++) {
        const int code = values[i].type == VALUE_NUMBER
                             ? sqlite3_bind_int64(query, i + 1, values[i].number)
                             : sqlite3_bind_text(query, i + 1, values[i].text, -1, SQLITE_STATIC);

        if (!check(database, code))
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
    if (sqlite3_column_type(query, column) == SQLITE_NULL)
        return NULL;

    const char *const text = (const char *)sqlite3_column_text(query, column);

    if (!text)
        database_fail_memory(database);
    return text;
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
