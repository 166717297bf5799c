/* The postgres store: any number of nodes share one schedule and its load. */
#include "connect.h"
#include "exchange.h"
#include "read.h"

#include <errno.h>
#include <stdlib.h>

#define SHORTEST_LEASE TICKBOX_SECOND
#define LONGEST_LEASE  (24 * TICKBOX_HOUR)

static int validate(const void *instance, tickbox_error *error)
{
    return connect_check_url(((const struct store *)instance)->url, error);
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct store *const store = instance;

    (void)host;
    store_leave(store);
    connection_close(&store->reading);
    free(store->name);
}

static const tickbox_option options[] = {
    {"url", TICKBOX_OPTION_TEXT, TICKBOX_OPTION_REQUIRED | TICKBOX_OPTION_SECRET,
     offsetof(struct store, url), NULL,
     "a libpq connection URL; its password file and environment fill in the rest"},
    {"lease", TICKBOX_OPTION_DURATION, TICKBOX_OPTION_POSITIVE, offsetof(struct store, lease),
     "15s", "how long a silent node keeps its work before others take it"},
    HISTORY_OPTIONS(struct store, history),
    TICKBOX_OPTIONS_END,
};

static const tickbox_option_rule rules[] = {
    TICKBOX_RANGE("lease", SHORTEST_LEASE, LONGEST_LEASE),
    TICKBOX_RULES_END,
};

static const tickbox_store_functions functions = {
    .version = TICKBOX_STORE_VERSION,
    .open = store_open,
    .look = store_look,
    .exchange = store_exchange,
    .wake_fd = store_wake_fd,
    .has_news = store_has_news,
    .read_records = store_read_records,
    .read_items = store_read_items,
};

TICKBOX_PLUGIN_WITH_RULES(TICKBOX_PLUGIN_STORE, "postgres",
                          "shares work among nodes through PostgreSQL", struct store, options,
                          rules, validate, NULL, destroy, &functions)
