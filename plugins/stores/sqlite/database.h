/*
 * A connection to SQLite. It remembers its first failure and does nothing from then on, so that a
 * transaction reads as a list of statements and is checked once, at its end.
 */
#ifndef STORES_SQLITE_DATABASE_H
#define STORES_SQLITE_DATABASE_H

#include "codec.h"

#include <sqlite3.h>

enum { STATEMENT_SLOTS = 251 }; /* well above the number of statements that there are */

struct database {
    const char *path;
    sqlite3 *handle; /* NULL while it is closed */
    bool exclusive;  /* it keeps all others out, so it is closed after each transaction */
    int status;      /* 0, or the first failure as a negated errno value */
    tickbox_error error;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[STATEMENT_SLOTS];
};

/* A value for a statement. WITH() makes a list of them. */
struct value {
    enum { VALUE_END, VALUE_TEXT, VALUE_NUMBER, VALUE_NO_NUMBER, VALUE_BYTES } type;
    const char *text; /* may be NULL; it is not copied */
    int64_t number;   /* or the size of the bytes at `text` */
};

/* clang-format off */
#define TEXT(string)    ((struct value){VALUE_TEXT, (string), 0})
#define NUMBER(integer) ((struct value){VALUE_NUMBER, NULL, (int64_t)(integer)})
#define NO_NUMBER       ((struct value){VALUE_NO_NUMBER, NULL, 0})
#define BYTES(at, size) ((struct value){VALUE_BYTES, (const char *)(at), (int64_t)(size)})
#define WITH(...)       ((const struct value[]){__VA_ARGS__, {VALUE_END, NULL, 0}})
/* clang-format on */

/* SQLite has no larger number than INT64_MAX. */
static inline int64_t at_most_int64(uint64_t number)
{
    return number < INT64_MAX ? (int64_t)number : INT64_MAX;
}

/* Opens a file that exists. If it is `exclusive`, the connection needs no space on the disk. */
void database_open(struct database *database, bool exclusive);

/*
 * Commits, or after a failure rolls back. Returns the failure, which it moves to `error`, so that
 * the connection can be used again.
 */
int database_end(struct database *database, tickbox_error *error);

/* Moves all that is committed from the log to the database, if it can, and says nothing if not. */
void database_checkpoint(const struct database *database, int mode);

/* Rises with each row that a statement changes. */
int64_t database_changes(const struct database *database);

/* Rolls back what is not committed. The failure stays. */
void database_close(struct database *database);

/* Notes a failure, unless there is one already. The message is put after the file's name. */
void database_fail(struct database *database, int status, const char *format, ...)
    TICKBOX_PRINTF(3, 4);
void database_fail_system(struct database *database, const char *action);
void database_fail_memory(struct database *database);
void database_fail_corrupt(struct database *database);

/* Each notes the failure that its argument has had, if any, and returns whether all is well. */
bool database_check_buffer(struct database *database, const struct buffer *buffer);
bool database_check_decoder(struct database *database, const struct decoder *decoder);

/* Notes a failure if `status`, from a function of the host, is one. */
void database_check_host(struct database *database, int status);

/* Runs statements that are needed once. */
void database_script(struct database *database, const char *sql);

/*
 * In what follows, `sql` is a constant: it is prepared once and known by its address. `values` may
 * be NULL.
 */

/* Starts a query. Step it to its end, or give it to sqlite3_reset(). NULL after a failure. */
sqlite3_stmt *database_query(struct database *database, const char *sql,
                             const struct value *values);

/* Moves to the next row, if there is one. */
bool database_step(struct database *database, sqlite3_stmt *query);

/* A text of the current row, or NULL. */
const char *database_text(struct database *database, sqlite3_stmt *query, int column);

/* The bytes of a column of the current row. */
struct decoder database_bytes(struct database *database, sqlite3_stmt *query, int column);

/* Runs a statement and returns whether it changed a row. */
bool database_run(struct database *database, const char *sql, const struct value *values);

/* The first value of a query, or `otherwise` if there is none or it is NULL. */
int64_t database_number(struct database *database, const char *sql, const struct value *values,
                        int64_t otherwise);

#endif
