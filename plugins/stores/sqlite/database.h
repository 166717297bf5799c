/*
 * A connection to SQLite. It remembers its first failure and does nothing from then on, so that a
 * transaction reads as a list of statements and is checked once, at its end.
 */
#ifndef STORES_SQLITE_DATABASE_H
#define STORES_SQLITE_DATABASE_H

#include "../common.h"

#include <sqlite3.h>

enum { STATEMENT_SLOTS = 127 }; /* well above the number of statements that there are */

struct database {
    const char *path;
    sqlite3 *handle; /* NULL while it is closed */
    int status;      /* 0, or the first failure as a negated errno value */
    tickbox_error error;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[STATEMENT_SLOTS];
};

/* Opens a file that exists. */
void database_open(struct database *database);

/* Rolls back what is not committed. The failure stays. */
void database_close(struct database *database);

/* Notes a failure, unless there is one already. The message is put after the file's name. */
void database_fail(struct database *database, int status, const char *format, ...)
    TICKBOX_PRINTF(3, 4);
void database_fail_system(struct database *database, const char *action);
void database_fail_memory(struct database *database);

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

/* Runs a statement and returns whether it changed a row. */
bool database_run(struct database *database, const char *sql, const struct value *values);

/* The first value of a query, or `otherwise` if there is none or it is NULL. */
int64_t database_number(struct database *database, const char *sql, const struct value *values,
                        int64_t otherwise);

#endif
