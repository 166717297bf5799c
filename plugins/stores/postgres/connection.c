/* Statements on a connection to PostgreSQL: deadlines, and failures in an operator's words. */
#include "connection.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum { BINARY = 1 };

/* By the start of the SQLSTATE. */
static const struct {
    const char *state;
    int status;
    const char *words;
} failures[] = {
    {"53100", -ENOSPC, "the disk is full"},
    {"55P03", -EBUSY, "the database is locked by another session"},
    {"XX00", -EIO, "the database may be corrupt"},
    {"57P", -ECONNRESET, "the connection was lost"},
    {"", -EIO, "a statement failed"},
};

/* libpq's messages run over several lines. */
static void make_one_line(char *text)
{
    char *end = text;

    for (const char *next = text; *next; next++) {
        if (!isspace((unsigned char)*next))
            *end++ = *next;
        else if (next[1] && !isspace((unsigned char)next[1]))
            *end++ = ' ';
    }
    *end = '\0';
}

void connection_fail(struct connection *connection, int status, const char *format, ...)
{
    char cause[sizeof connection->error.message];
    va_list arguments;

    if (connection->status)
        return;

    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    make_one_line(cause);
    connection->status = store_fail(&connection->error, status, "PostgreSQL: %s", cause);
}

void connection_check_host(struct connection *connection, int status)
{
    if (status)
        connection_fail(connection, status < 0 ? status : -EIO,
                        "cannot hand over what was read: %s", strerror(status < 0 ? -status : EIO));
}

static void fail_lost(struct connection *connection)
{
    connection_fail(connection, -ECONNRESET, "the connection was lost: %s",
                    PQerrorMessage(connection->handle));
}

static void check_result(struct connection *connection, const PGresult *result)
{
    const char *const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *const message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const ExecStatusType status = PQresultStatus(result);
    size_t i = 0;

    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_SINGLE_TUPLE)
        return;
    if (!state || !message) {
        fail_lost(connection);
        return;
    }

    while (strncmp(state, failures[i].state, strlen(failures[i].state)) != 0)
        i++;
    connection_fail(connection, failures[i].status, "%s: %s", failures[i].words, message);
}

void connection_close(struct connection *connection)
{
    PQfinish(connection->handle);
    connection->handle = NULL;
}

int connection_finish(struct connection *connection, tickbox_error *error)
{
    const int status = connection->status;

    if (status == 0)
        return 0;
    connection_close(connection);
    connection->status = 0;
    return store_fail(error, status, "%s", connection->error.message);
}

static tickbox_instant monotonic_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * TICKBOX_SECOND + now.tv_nsec;
}

void connection_allow(struct connection *connection, tickbox_duration patience)
{
    connection->patience = patience;
    connection->deadline = instant_add(monotonic_now(), patience);
}

void connection_extend(struct connection *connection)
{
    connection_allow(connection, connection->patience);
}

int connection_time_left(const struct connection *connection)
{
    const int64_t left = (connection->deadline - monotonic_now()) / TICKBOX_MILLISECOND + 1;

    if (left < 1)
        return 1;
    return left < INT_MAX ? (int)left : INT_MAX;
}

bool connection_poll(const struct connection *connection, short events, int milliseconds)
{
    struct pollfd socket = {PQsocket(connection->handle), events, 0};
    int ready;

    do
        ready = poll(&socket, 1, milliseconds);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

void connection_drain(struct connection *connection)
{
    while (connection->handle && connection_poll(connection, POLLIN, 0)) {
        if (!PQconsumeInput(connection->handle))
            connection_close(connection);
    }
}

/* Sends and receives until a result can be had without waiting. */
static bool await_result(struct connection *connection)
{
    PGconn *const handle = connection->handle;

    for (int unsent; !connection->status && ((unsent = PQflush(handle)) || PQisBusy(handle));) {
        if (unsent >= 0 && !connection_poll(connection, unsent ? POLLIN | POLLOUT : POLLIN,
                                            connection_time_left(connection)))
            connection_fail(connection, -ETIMEDOUT, "the server does not answer");
        else if (unsent < 0 || !PQconsumeInput(handle))
            fail_lost(connection);
    }
    return !connection->status;
}

/* Takes the results of what was just sent, if `sent` says that it was. */
static void collect(struct connection *connection, bool sent, row_visitor *visit, void *argument)
{
    if (!sent)
        fail_lost(connection);

    for (PGresult *result; await_result(connection) && (result = PQgetResult(connection->handle));
         PQclear(result)) {
        check_result(connection, result);
        if (visit && !connection->status && PQntuples(result) > 0)
            visit(read_row(PQgetvalue(result, 0, 0), (size_t)PQgetlength(result, 0, 0)), argument);
    }
}

void connection_script(struct connection *connection, const char *sql)
{
    if (!connection->status)
        collect(connection, PQsendQuery(connection->handle, sql), NULL, NULL);
}

/* The statement has no name, since one with a name would stay on a pooler's connection. */
static bool send_statement(PGconn *handle, const char *sql, const struct buffer *parameters)
{
    char *const bytes = parameters->bytes;
    struct reader reader = {bytes, bytes ? bytes + parameters->size : NULL, false};
    const char *values[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS];
    int formats[MAX_PARAMETERS];
    int count = 0;

    for (size_t size; count < MAX_PARAMETERS && has_more(&reader); count++) {
        values[count] = get_bytes(&reader, &size);
        lengths[count] = (int)size;
        formats[count] = BINARY;
    }
    return PQsendQueryParams(handle, sql, count, NULL, values, lengths, formats, BINARY) &&
           PQsetSingleRowMode(handle);
}

void connection_call(struct connection *connection, const char *sql, struct writer *parameters,
                     row_visitor *visit, void *argument)
{
    struct buffer bytes = parameters ? parameters->bytes : (struct buffer){0};

    if (bytes.failed)
        connection_fail(connection, -ENOMEM, "out of memory");
    if (bytes.size > INT_MAX / 2)
        connection_fail(connection, -E2BIG, "a statement cannot carry more than 1 GiB");

    const bool sent = !connection->status && send_statement(connection->handle, sql, &bytes);

    buffer_free(&bytes);
    if (!connection->status)
        collect(connection, sent, visit, argument);
}

static void note_number(struct reader fields, void *number)
{
    *(int64_t *)number = get_number(&fields);
}

int64_t connection_number(struct connection *connection, const char *sql)
{
    int64_t number = 0;

    connection_call(connection, sql, NULL, note_number, &number);
    return number;
}
