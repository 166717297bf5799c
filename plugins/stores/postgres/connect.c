/* Making a connection from a URL, before a deadline. */
#include "connect.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

/* The options of libpq that have an entry for each host. */
static const char *const host_keys[] = {"host", "hostaddr", "port"};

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

int connect_check_url(const char *url, tickbox_error *error)
{
    PQconninfoOption *const options = PQconninfoParse(url, NULL);
    bool valid = options != NULL;

    for (const PQconninfoOption *option = options; valid && option->keyword; option++)
        valid = !is_misread(option);
    PQconninfoFree(options);

    if (valid)
        return 0;
    return store_fail(error, -EINVAL,
                      "url: it is not valid; write postgresql://USER@HOST:PORT/DATABASE, with any "
                      "@ / ? or %% in a password percent-encoded, or libpq's KEY=VALUE pairs");
}

static void ignore_notice(void *argument, const char *message)
{
    (void)argument;
    (void)message;
}

static const char *option_value(const PQconninfoOption *options, const char *keyword)
{
    for (; options && options->keyword; options++) {
        if (options->val && strcmp(options->keyword, keyword) == 0)
            return options->val;
    }
    return "";
}

static size_t count_entries(const char *list)
{
    size_t count = 1;

    for (; (list = strchr(list, ',')); list++)
        count++;
    return count;
}

/* Writes a list with commas as it is when it starts at the entry `first` and wraps around. */
static void rotate(struct buffer *rotated, const char *list, size_t first)
{
    const char *start = list;

    for (size_t skipped = first % count_entries(list); skipped > 0; skipped--)
        start += strcspn(start, ",") + 1;

    buffer_add(rotated, start, strlen(start));
    if (start != list) {
        buffer_add(rotated, ",", 1);
        buffer_add(rotated, list, (size_t)(start - list) - 1);
    }
    buffer_add(rotated, "", 1);
}

/* The URL overrides what stands before it here, and what follows it overrides the URL. */
static PGconn *start(const char *url, const PQconninfoOption *options, size_t first_host,
                     bool writes)
{
    struct buffer lists[COUNT(host_keys)] = {0};
    bool failed = false;

    for (size_t i = 0; i < COUNT(lists); i++) {
        rotate(&lists[i], option_value(options, host_keys[i]), first_host);
        failed |= lists[i].failed;
    }

    const char *const keys[] = {"target_session_attrs",
                                "fallback_application_name",
                                "dbname",
                                "client_encoding",
                                host_keys[0],
                                host_keys[1],
                                host_keys[2],
                                NULL};
    const char *const values[] = {writes ? "read-write" : "primary",
                                  "tickbox",
                                  url,
                                  "UTF8",
                                  lists[0].bytes,
                                  lists[1].bytes,
                                  lists[2].bytes,
                                  NULL};
    PGconn *const handle = failed ? NULL : PQconnectStartParams(keys, values, true);

    for (size_t i = 0; i < COUNT(lists); i++)
        buffer_free(&lists[i]);
    return handle;
}

/* Returns false if the server is silent for `milliseconds`. */
static bool complete(struct connection *connection, int milliseconds)
{
    PostgresPollingStatusType wanted = PGRES_POLLING_WRITING;

    while (PQstatus(connection->handle) != CONNECTION_BAD && wanted != PGRES_POLLING_OK) {
        const int left = connection_time_left(connection);

        if (!connection_poll(connection, wanted == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                             left < milliseconds ? left : milliseconds))
            return false;
        wanted = PQconnectPoll(connection->handle);
    }
    return true;
}

/*
 * libpq passes on from a host that refuses, but not from one that is silent. So each host gets its
 * share of the time, and after silence the list is tried again from the next one.
 */
void connect_to(struct connection *connection, const char *url, bool writes)
{
    PQconninfoOption *const options = PQconninfoParse(url, NULL);
    const size_t names = count_entries(option_value(options, "host"));
    const size_t addresses = count_entries(option_value(options, "hostaddr"));
    bool answered = false;

    for (size_t left = names > addresses ? names : addresses; left > 0 && !answered; left--) {
        connection_close(connection);
        connection->handle = start(url, options, connection->first_host, writes);
        answered = complete(connection, connection_time_left(connection) / (int)left + 1);
        connection->first_host += !answered;
    }
    PQconninfoFree(options);

    if (!answered)
        connection_fail(connection, -ETIMEDOUT, "the server does not answer");
    else if (!connection->handle)
        connection_fail(connection, -ENOMEM, "out of memory");
    else if (PQstatus(connection->handle) != CONNECTION_OK ||
             PQsetnonblocking(connection->handle, true))
        connection_fail(connection, -ECONNREFUSED, "%s", PQerrorMessage(connection->handle));
    else
        PQsetNoticeProcessor(connection->handle, ignore_notice, NULL);
}
