/* The postgres store: any number of nodes share one schedule and its load. */
#include "store.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SHORTEST_LEASE TICKBOX_SECOND
#define LONGEST_LEASE  (24 * TICKBOX_HOUR)
#define LEAST_PATIENCE (2 * TICKBOX_SECOND)

/* A connection that has silently died is given up in time to renew the lease on another. */
static tickbox_duration exchange_patience(const struct store *store)
{
    const tickbox_duration half = store->lease / 2;

    if (half < LEAST_PATIENCE)
        return LEAST_PATIENCE;
    return half < MOST_PATIENCE ? half : MOST_PATIENCE;
}

static int open_store(const tickbox_host *host, void *instance, const char *node, bool read_only,
                      tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    store->read_only = read_only;
    free(store->node);
    store->node = strdup(node);
    if (!store->node)
        return store_fail(error, -ENOMEM, "out of memory");

    session_begin(store, MOST_PATIENCE);
    return connection_finish(&store->connection, error);
}

static int make_exchange(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                         tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    session_begin(store, exchange_patience(store));
    exchange_make(store, exchange);
    return connection_finish(&store->connection, error);
}

static int wake_fd(const tickbox_host *host, void *instance)
{
    const struct store *const store = instance;

    (void)host;
    if (!store->connection.handle)
        return -1;

    /* A notification that came in with an answer no longer makes the socket readable. */
    return store->connection.notified ? store->awake_fd : PQsocket(store->connection.handle);
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    (void)name;
    if (store->lease < SHORTEST_LEASE || store->lease > LONGEST_LEASE)
        return store_fail(error, -EINVAL, "`lease` must be from 1s to 24h");
    if (connection_check_url(store->url, error) != 0)
        return -EINVAL;

    store->awake_fd = eventfd(1, EFD_CLOEXEC);
    if (store->awake_fd < 0)
        return store_fail(error, -EMFILE, "cannot make a descriptor: %s", SYSTEM_WORDS(errno));
    return 0;
}

/* If the server cannot be told, the lease runs out and has the same effect. */
static void leave(struct store *store)
{
    if (!store->id || !store->connection.handle)
        return;

    session_begin(store, LEAST_PATIENCE);
    PQclear(
        connection_query(&store->connection, "CALL pg_temp.leave($1)", WITH(NUMBER(store->id))));
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct store *const store = instance;

    (void)host;
    leave(store);
    connection_close(&store->connection);
    close(store->awake_fd);
    offers_free(store);
    buffer_free(&store->triggers_first);
    free(store->node);
}

static const tickbox_option options[] = {
    {"url", TICKBOX_OPTION_TEXT, TICKBOX_OPTION_REQUIRED | TICKBOX_OPTION_SECRET,
     offsetof(struct store, url), NULL,
     "a libpq connection URL; its password file and environment fill in the rest"},
    {"lease", TICKBOX_OPTION_DURATION, TICKBOX_OPTION_POSITIVE, offsetof(struct store, lease),
     "15s", "how long a silent node keeps its work before others take it"},
    KEEP_HISTORY_OPTION(struct store),
    TICKBOX_OPTIONS_END,
};

static const tickbox_store_functions functions = {
    .open = open_store,
    .exchange = make_exchange,
    .wake_fd = wake_fd,
    .history = show_history,
    .summarize = show_summaries,
    .paused = show_paused,
    .nodes = show_nodes,
};

TICKBOX_STORE_PLUGIN("postgres", "shares work among nodes through PostgreSQL", struct store,
                     options, init, destroy, functions)
