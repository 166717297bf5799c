/*
 * The sqlite store: one scheduler's work in one file. Each call is one transaction. schema.c has
 * the tables, and apply.c what an exchange does to them.
 */
#include "exchange.h"
#include "search.h"
#include "store.h"

static int open_store(const tickbox_host *host, void *instance, const char *node_name,
                      tickbox_store_access access, tickbox_store_traits *traits,
                      tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    (void)node_name;
    (void)traits;
    store->access = access;
    return store_open(store, error);
}

static int read_records(const tickbox_host *host, void *instance, const tickbox_record_query *query,
                        tickbox_record_reader *read, void *argument, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    store_begin_read(store, &store->reader);
    search_records(&store->reader, query, read, argument);
    return database_end(&store->reader, error);
}

static int read_items(const tickbox_host *host, void *instance, const tickbox_item_query *query,
                      tickbox_item_reader *read, void *argument, tickbox_error *error)
{
    struct store *const store = instance;
    size_t count = 0;

    (void)host;
    store_begin_read(store, &store->reader);
    if (query->key || query->lane)
        count = pending_read(&store->reader, query, read, argument);
    if (query->key || !query->lane)
        holds_read(&store->reader, query, query->limit - count, read, argument);
    return database_end(&store->reader, error);
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    (void)host;
    (void)name;
    (void)error;
    store_init(instance);
    return 0;
}

static void destroy(const tickbox_host *host, void *instance)
{
    (void)host;
    store_free(instance);
}

static const tickbox_option options[] = {
    {"path", TICKBOX_OPTION_PATH, TICKBOX_OPTION_REQUIRED, offsetof(struct store, path), NULL,
     "the database file; it and its folder are created if they are missing"},
    HISTORY_OPTIONS(struct store, limits),
    TICKBOX_OPTIONS_END,
};

static const tickbox_store_functions functions = {
    .version = TICKBOX_STORE_VERSION,
    .open = open_store,
    .look = exchange_look,
    .exchange = exchange_make,
    .read_records = read_records,
    .read_items = read_items,
};

TICKBOX_STORE_PLUGIN("sqlite", "keeps one scheduler's work in an SQLite file", struct store,
                     options, init, destroy, functions)
