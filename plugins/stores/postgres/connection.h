/*
 * A connection to PostgreSQL on which no call waits beyond a deadline. It remembers its first
 * failure and does nothing from then on, until connection_finish().
 */
#ifndef STORES_POSTGRES_CONNECTION_H
#define STORES_POSTGRES_CONNECTION_H

#include "wire.h"

#include <libpq-fe.h>

struct connection {
    PGconn *handle; /* NULL while it is closed */
    int status;     /* 0, or the first failure as a negated errno value */
    tickbox_error error;
    tickbox_instant deadline;  /* on the monotonic clock */
    tickbox_duration patience; /* what was last allowed */
    size_t first_host;         /* the place in the URL of the host to try first */
};

/* Sets the deadline, from now. */
void connection_allow(struct connection *connection, tickbox_duration patience);

/* Allows the same again, for a long result that keeps coming. */
void connection_extend(struct connection *connection);

/* The time that is left until the deadline, in milliseconds and at least one. */
int connection_time_left(const struct connection *connection);

/* Waits for one of the poll() `events` on the socket. Returns false after `milliseconds`. */
bool connection_poll(const struct connection *connection, short events, int milliseconds);

void connection_close(struct connection *connection);

/* Takes in what the server has sent. Closes the connection, with no failure, if the server has. */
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

/* Gets the fields of the one column of a result's row, which is itself a row. */
typedef void row_visitor(struct reader fields, void *argument);

/* Runs one statement, visits its rows as they come, and frees its parameters, which may be NULL. */
void connection_call(struct connection *connection, const char *sql, struct writer *parameters,
                     row_visitor *visit, void *argument);

/* The bigint in a query of the form "SELECT ROW(...)"; 0 if it has no row. */
int64_t connection_number(struct connection *connection, const char *sql);

#endif
