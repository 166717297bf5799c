/* The sqlite store: one scheduler's work in one file. Each call is one transaction. */
#include "store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char writer_settings[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
    "PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = 4096;"
    "PRAGMA journal_size_limit = 67108864";

static void connect_database(struct store *store)
{
    struct database *const database = &store->database;

    if (access(store->path, F_OK) != 0 && errno == ENOENT)
        database_fail(database, -ENOENT,
                      store->read_only ? "there is no database yet; `tickbox run` creates it"
                                       : "the database is gone; put it back, or restart tickbox "
                                         "to begin with an empty one");
    database_open(database);
    schema_check(database, store->read_only);

    if (store->read_only) {
        database_script(database, "PRAGMA query_only = ON");
        return;
    }

    if (store->lock_fd < 0)
        store->lock_fd = file_lock(database);
    database_script(database, writer_settings);
    schema_migrate(database);
}

/* Commits to a file that was deleted or replaced would be acknowledged, and lost. */
static bool has_moved(const struct database *database)
{
    int moved = 0;

    return sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved) ==
               SQLITE_OK &&
           moved;
}

static void begin(struct store *store, const char *statement)
{
    if (store->database.handle && has_moved(&store->database))
        database_close(&store->database);
    if (!store->database.handle)
        connect_database(store);
    database_run(&store->database, statement, NULL);
}

/* After a failure nothing is taken on trust: the next call opens the file anew. */
static int commit(struct store *store, tickbox_error *error)
{
    struct database *const database = &store->database;

    database_run(database, "COMMIT", NULL);

    const int status = database->status;

    if (status == 0)
        return 0;
    database_close(database);
    database->status = 0;
    return store_fail(error, status, "%s", database->error.message);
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
        database_fail_memory(&store->database);

    if (!read_only)
        file_create(&store->database);
    begin(store, "BEGIN");
    return commit(store, error);
}

/* Sets the exchange's stamp, and returns whether the database has that exchange already. */
static bool take_stamp(struct store *store, uint64_t sequence)
{
    const int64_t stored =
        database_number(&store->database, "SELECT stamp FROM progress", NULL, -1);

    if (stored < 0)
        database_fail(&store->database, -EIO, "the database is corrupt: `progress` is empty");
    if (store->database.status)
        return false;

    if (!store->first_stamp) {
        store->first_stamp = stored + 1;
        store->first_sequence = sequence;
        store->committed_stamp = stored;
    }
    store->stamp = store->first_stamp + (int64_t)(sequence - store->first_sequence);

    if (stored != store->committed_stamp && stored != store->stamp) {
        database_fail(&store->database, -ESTALE,
                      "the database was replaced; going on from what it holds");
        store->first_stamp = 0;
    }
    return stored == store->stamp;
}

static sqlite3_stmt *query_paused(struct store *store)
{
    return database_query(&store->database, "SELECT name FROM paused", NULL);
}

static void report_paused(struct store *store, tickbox_exchange *exchange)
{
    struct database *const database = &store->database;
    sqlite3_stmt *const row = query_paused(store);

    while (database_step(database, row)) {
        const char *const name = database_text(database, row, 0);

        if (name)
            database_check_host(database, exchange->paused(exchange, name));
    }
    if (!database->status)
        database_check_host(database, exchange->paused(exchange, NULL));
}

static int64_t rows_changed(const struct database *database)
{
    return database->status ? 0 : sqlite3_total_changes64(database->handle);
}

static int make_exchange(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                         tickbox_error *error)
{
    struct store *const store = instance;
    struct database *const database = &store->database;

    (void)host;
    exchange->lease = TICKBOX_FOREVER;
    exchange->revisit = TICKBOX_FOREVER;
    begin(store, "BEGIN IMMEDIATE");

    const int64_t changed_before = rows_changed(database);
    const bool repeated = take_stamp(store, exchange->sequence);

    if (repeated) {
        claims_undo(store);
    } else {
        changes_apply(store, exchange);
        history_append(store, exchange);
    }
    claims_make(store, exchange);
    if (store->stamp == store->first_stamp)
        report_paused(store, exchange);

    /* An exchange that changed nothing costs no write. */
    const bool changed = repeated || rows_changed(database) != changed_before;

    if (changed)
        database_run(database, "UPDATE progress SET stamp = ?1", WITH(NUMBER(store->stamp)));

    const int status = commit(store, error);

    if (status)
        agenda_doubt_all(&store->agenda);
    else if (changed)
        store->committed_stamp = store->stamp;
    return status;
}

static int show_history(const tickbox_host *host, void *instance, const char *job, size_t limit,
                        tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    begin(store, "BEGIN");
    history_show(&store->database, job, limit, visit, argument);
    return commit(store, error);
}

static int show_summaries(const tickbox_host *host, void *instance, const char *job,
                          tickbox_summary_visitor *visit, void *argument, tickbox_error *error)
{
    (void)host;
    begin(instance, "BEGIN");
    summary_show(instance, job, visit, argument);
    return commit(instance, error);
}

static int show_paused(const tickbox_host *host, void *instance, tickbox_sentence_visitor *visit,
                       void *argument, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    begin(store, "BEGIN");
    for (sqlite3_stmt *const row = query_paused(store); database_step(&store->database, row);) {
        const char *const name = database_text(&store->database, row, 0);

        if (name)
            visit(name, argument);
    }
    return commit(store, error);
}

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct store *const store = instance;

    (void)host;
    (void)name;
    (void)error;
    store->database.path = store->path;
    store->lock_fd = -1;
    return 0;
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct store *const store = instance;

    (void)host;
    database_close(&store->database);
    if (store->lock_fd >= 0)
        close(store->lock_fd);

    agenda_free(&store->agenda);
    buffer_free(&store->claims);
    buffer_free(&store->texts);
    buffer_free(&store->lanes);
    free(store->node);
}

static const tickbox_option options[] = {
    {"path", TICKBOX_OPTION_PATH, TICKBOX_OPTION_REQUIRED, offsetof(struct store, path), NULL,
     "the database file; it and its folder are created if they are missing"},
    KEEP_HISTORY_OPTION(struct store),
    TICKBOX_OPTIONS_END,
};

static const tickbox_store_functions functions = {
    .open = open_store,
    .exchange = make_exchange,
    .history = show_history,
    .summarize = show_summaries,
    .paused = show_paused,
};

TICKBOX_STORE_PLUGIN("sqlite", "keeps one scheduler's work in an SQLite file", struct store,
                     options, init, destroy, functions)
