/* A connection to PostgreSQL: deadlines, notifications, and failures in an operator's words. */
#include "connection.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum { BINARY = 1 };

#define PATIENCE_PER_BYTE TICKBOX_MICROSECOND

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

/* A password with a bare '@' or '/' in it ends up in the host or the port. */
static bool is_misread(const PQconninfoOption *option)
{
    if (!option->val || !option->val[0])
        return false;
    if (strcmp(option->keyword, "port") == 0)
        return option->val[strspn(option->val, "0123456789,")] != '\0';
    return strcmp(option->keyword, "host") == 0 && option->val[0] != '/' &&
           strchr(option->val + 1, '@');
}

int connection_check_url(const char *url, tickbox_error *error)
{
    PQconninfoOption *const options = PQconninfoParse(url, NULL);
    bool valid = options != NULL;

    for (const PQconninfoOption *option = options; valid && option->keyword; option++)
        valid = !is_misread(option);
    PQconninfoFree(options);

    if (valid)
        return 0;
    return store_fail(error, -EINVAL,
                      "`url` is not valid: write postgresql://USER@HOST:PORT/DATABASE, with any "
                      "@ / ? or %% in a password percent-encoded, or libpq's KEY=VALUE pairs");
}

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
                        "cannot hand over what was read: %s",
                        SYSTEM_WORDS(status < 0 ? -status : EIO));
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
    size_t i = 0;

    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return;
    if (!state || !message) {
        fail_lost(connection);
        return;
    }

    while (strncmp(state, failures[i].state, strlen(failures[i].state)) != 0)
        i++;
    connection_fail(connection, failures[i].status, "%s: %s", failures[i].words, message);
}

static void ignore_notice(void *argument, const char *message)
{
    (void)argument;
    (void)message;
}

void connection_open(struct connection *connection, const char *url)
{
    char seconds[24];

    (void)snprintf(seconds, sizeof seconds, "%d", (int)(connection->patience / TICKBOX_SECOND / 2));

    /* What the URL says overrides what stands before it. */
    const char *const keys[] = {"connect_timeout", "fallback_application_name", "dbname", NULL};
    const char *const values[] = {seconds, "tickbox", url, NULL};

    connection->handle = PQconnectdbParams(keys, values, true);
    if (PQstatus(connection->handle) != CONNECTION_OK || PQsetnonblocking(connection->handle, true))
        connection_fail(connection, -ECONNREFUSED, "%s",
                        connection->handle ? PQerrorMessage(connection->handle) : "out of memory");
    else
        PQsetNoticeProcessor(connection->handle, ignore_notice, NULL);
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

static void take_notifications(struct connection *connection)
{
    for (PGnotify *note; (note = PQnotifies(connection->handle)); PQfreemem(note))
        connection->notified |= note->be_pid != PQbackendPID(connection->handle);
}

void connection_drain(struct connection *connection)
{
    while (connection->handle &&
           poll(&(struct pollfd){PQsocket(connection->handle), POLLIN, 0}, 1, 0) > 0) {
        if (PQconsumeInput(connection->handle))
            take_notifications(connection);
        else
            connection_close(connection);
    }
}

static tickbox_instant monotonic_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * TICKBOX_SECOND + now.tv_nsec;
}

/* Sends and receives until a result can be had without waiting. */
static bool await_result(struct connection *connection, tickbox_instant deadline)
{
    PGconn *const handle = connection->handle;

    for (int unsent; !connection->status && ((unsent = PQflush(handle)) || PQisBusy(handle));) {
        const tickbox_duration left = deadline - monotonic_now();
        struct pollfd socket = {PQsocket(handle), unsent ? POLLIN | POLLOUT : POLLIN, 0};

        if (unsent >= 0 && poll(&socket, 1, left > 0 ? (int)(left / TICKBOX_MILLISECOND) : 0) == 0)
            connection_fail(connection, -ETIMEDOUT, "the server does not answer");
        else if (unsent < 0 || !PQconsumeInput(handle))
            fail_lost(connection);
    }
    return !connection->status;
}

/* Returns the last result of what was just sent, if `sent` says that it was. */
static PGresult *collect(struct connection *connection, int sent, size_t size)
{
    const tickbox_instant deadline =
        monotonic_now() + connection->patience + (tickbox_duration)size * PATIENCE_PER_BYTE;
    PGresult *last = NULL;

    if (!sent)
        fail_lost(connection);

    for (PGresult *result;
         await_result(connection, deadline) && (result = PQgetResult(connection->handle));) {
        check_result(connection, result);
        PQclear(last);
        last = result;
    }
    take_notifications(connection);

    if (!connection->status)
        return last;
    PQclear(last);
    return NULL;
}

void connection_script(struct connection *connection, const char *sql)
{
    if (!connection->status)
        PQclear(collect(connection, PQsendQuery(connection->handle, sql), 0));
}

PGresult *connection_call(struct connection *connection, const char *sql,
                          struct parameters *parameters)
{
    const char *const bytes = parameters->bytes.bytes ? parameters->bytes.bytes : "";
    const char *values[MAX_PARAMETERS];
    int formats[MAX_PARAMETERS];
    PGresult *result = NULL;

    for (int i = 0; i < parameters->count; i++) {
        values[i] = parameters->lengths[i] < 0 ? NULL : bytes + parameters->offsets[i];
        formats[i] = BINARY;
    }

    if (parameters->bytes.failed)
        connection_fail(connection, -ENOMEM, "out of memory");
    if (!connection->status)
        result = collect(connection,
                         PQsendQueryParams(connection->handle, sql, parameters->count, NULL, values,
                                           parameters->lengths, formats, BINARY),
                         parameters->bytes.size);
    buffer_free(&parameters->bytes);
    return result;
}

PGresult *connection_query(struct connection *connection, const char *sql,
                           const struct value *values)
{
    struct parameters parameters = {0};

    if (values)
        parameters_add(&parameters, values);
    return connection_call(connection, sql, &parameters);
}

int64_t connection_number(struct connection *connection, const char *sql)
{
    PGresult *const result = connection_query(connection, sql, NULL);
    struct row row = {0};

    if (PQntuples(result) > 0)
        row_from_result(&row, result, 0);
    PQclear(result);
    return row.numbers[0];
}
