/*
 * Getting by on a full disk; see space.h. Each commit has its space in the database beforehand, so
 * the log can always be emptied and used again, and the reserve lets it reach a useful size.
 */
#include "space.h"

#include <inttypes.h>

enum {
    STEP_WORK = 128 << 10, /* so little that the log of one step fits in the reserve */
    MOST_STEPS = 128,
    LONG_LOG = 4 << 20,
    SHORT_LOG_PAGES = 256,
    SMALL_HISTORY = 4 << 20, /* history up to this size has not filled the disk */
    SHED_SHARE = 8,          /* history gives up one part in this many at a time */
    MOST_SHED = 8 << 20,
    SPARE_PAGES = 1024, /* a file may have these unused, and one page in SPARE_SHARE besides */
    SPARE_SHARE = 4,
};

/* The size that history should shrink to, so that there are free pages in the database. */
static int64_t size_to_keep(struct store *store)
{
    struct database *const database = &store->database;
    const int64_t size = store->history.size;
    const int64_t page = database_number(database, "PRAGMA page_size", NULL, 0);
    const int64_t unused = page * database_number(database, "PRAGMA freelist_count", NULL, 0);
    const int64_t shed = size / SHED_SHARE < MOST_SHED ? size / SHED_SHARE : MOST_SHED;

    /* With pages to spare it is the log that lacks space, and deleting would give it none. */
    return size <= SMALL_HISTORY || unused >= shed / 2 ? size : size - shed;
}

/* Deletes what has expired and then, from the largest histories, as much more as is needed. */
static void shed_history(const tickbox_host *host, struct store *store, tickbox_instant now)
{
    const tickbox_instant expiry = instant_add(now, -store->limits.age);
    struct history *const history = &store->history;
    int64_t keep = -1;
    int64_t shed = 0;
    bool has_more = true;

    for (int step = 0; has_more && step < MOST_STEPS; step++) {
        struct allowance allowance = {STEP_WORK};

        database_checkpoint(&store->database, SQLITE_CHECKPOINT_RESTART);
        store_begin(store);
        if (keep < 0)
            keep = size_to_keep(store);

        const int64_t at_first = history->size;

        has_more = history_prune_older(history, expiry, &allowance);

        const int64_t unexpired = history->size;

        has_more = history_prune_to_size(history, keep, &allowance) || has_more;
        if (store_commit(store, history->size != at_first, NULL) != 0)
            break;
        shed += unexpired - history->size;
    }

    if (shed > 0)
        host->log(host, TICKBOX_LOG_WARNING,
                  "%s: the disk is full, so the oldest %" PRId64 " KiB of the largest histories "
                  "were deleted; free some space, or lower `max_history_size`",
                  store->path, shed >> 10);
}

/* A long log saves time, but it must not keep the space that the database needs. */
static void shorten_log(struct store *store)
{
    if (!store->database.handle || !file_has_log_of(&store->database, LONG_LOG))
        return;

    database_checkpoint(&store->database, SQLITE_CHECKPOINT_TRUNCATE);
    (void)sqlite3_wal_autocheckpoint(store->database.handle, SHORT_LOG_PAGES);
    file_take_reserve(&store->file, 0);
}

bool space_make(const tickbox_host *host, struct store *store, tickbox_instant now, size_t way)
{
    enum { REUSE_LOG, SHORTEN_LOG, RELEASE_RESERVE, SHED_HISTORY };

    if (way > SHED_HISTORY)
        return false;
    if (way == SHORTEN_LOG)
        shorten_log(store);
    if (way == RELEASE_RESERVE)
        file_release_reserve(&store->file);
    if (way == SHED_HISTORY)
        shed_history(host, store, now);
    database_checkpoint(&store->database, SQLITE_CHECKPOINT_RESTART);
    return true;
}

/* A database from version 1 cannot shrink in steps, and keeps its pages for later. */
static bool is_largely_unused(struct database *database)
{
    const int64_t unused =
        database_number(database, "PRAGMA freelist_count", NULL, 0) - SPARE_PAGES;

    return unused > 0 &&
           unused > database_number(database, "PRAGMA page_count", NULL, 0) / SPARE_SHARE &&
           database_number(database, "PRAGMA auto_vacuum", NULL, 0);
}

bool space_give_back(struct store *store)
{
    struct database *const database = &store->database;

    if (store->is_compact)
        return false;

    store_begin_read(store, database);

    const bool shrinks = is_largely_unused(database);

    if (shrinks)
        database_script(database, "PRAGMA incremental_vacuum(128)");

    const bool has_more = shrinks && is_largely_unused(database);

    /* Nothing depends on this, so after a failure it is left until the next change. */
    store->is_compact = database_end(database, NULL) != 0 || !has_more;
    if (shrinks)
        store->file.allocated = 0;
    if (shrinks && store->is_compact)
        database_checkpoint(database, SQLITE_CHECKPOINT_PASSIVE);
    return !store->is_compact;
}
