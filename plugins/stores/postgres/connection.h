/*
 * A connection to PostgreSQL on which no call waits beyond a deadline. It remembers its first
 * failure and does nothing from then on, until connection_finish().
 */
#ifndef STORES_POSTGRES_CONNECTION_H
#define STORES_POSTGRES_CONNECTION_H

#include "wire.h"

struct connection {
    PGconn *handle; /* NULL while it is closed */
    int status;     /* 0, or the first failure as a negated errno value */
    tickbox_error error;
    tickbox_duration patience; /* with each statement; a large one gets more */
    bool notified;             /* by another node, since this was last cleared */
};

/* Refuses a URL that libpq would quote in its errors, password and all. */
int connection_check_url(const char *url, tickbox_error *error);

void connection_open(struct connection *connection, const char *url);
void connection_close(struct connection *connection);

/* Takes in notifications. Closes the connection, which is no failure, if the server has done so. */
void connection_drain(struct connection *connection);

/* Notes a failure, unless there is one already. */
void connection_fail(struct connection *connection, int status, const char *format, ...)
    TICKBOX_PRINTF(3, 4);

/* Notes a failure if `status`, from a function of the host, is one. */
void connection_check_host(struct connection *connection, int status);

/* Hands over the failure, if there is one, and then closes the connection. */
int connection_finish(struct connection *connection, tickbox_error *error);

/* Runs statements whose results do not matter. */
void connection_script(struct connection *connection, const char *sql);

/* Runs one statement, and frees its parameters. The result is for PQclear(); NULL on failure. */
PGresult *connection_call(struct connection *connection, const char *sql,
                          struct parameters *parameters);

/* The same with a plain list of values, or NULL. */
PGresult *connection_query(struct connection *connection, const char *sql,
                           const struct value *values);

/* The first value of a query; 0 if there is none. */
int64_t connection_number(struct connection *connection, const char *sql);

#endif
