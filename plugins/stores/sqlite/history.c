/*
 * Records. An index by job would cost a page for every job in every commit, so the table is only
 * appended to, and each record names the one before it of the same job.
 */
#include "store.h"

#include <stdlib.h>
#include <string.h>

static int64_t last_record(struct database *database)
{
    return database_number(database, "SELECT last_record FROM progress", NULL, 0);
}

static int64_t last_record_of(struct database *database, const char *job)
{
    return database_number(database, "SELECT last_record FROM jobs WHERE name = ?1",
                           WITH(TEXT(job)), 0);
}

struct link {
    const tickbox_record *record;
    int64_t id;
    int64_t previous;
};

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const struct link *)left)->id, ((const struct link *)right)->id);
}

static int compare_jobs(const void *left, const void *right)
{
    const int order =
        strcmp(((const struct link *)left)->record->job, ((const struct link *)right)->record->job);

    return order ? order : compare_ids(left, right);
}

/* Chains the records of one job, which follow each other, and returns the first one after them. */
static struct link *extend_chain(struct database *database, struct link *link,
                                 const struct link *end)
{
    const char *const job = link->record->job;
    struct value last_success = NO_NUMBER;
    int64_t previous = last_record_of(database, job);

    for (; link < end && strcmp(link->record->job, job) == 0; link++) {
        link->previous = previous;
        previous = link->id;
        if (link->record->outcome == TICKBOX_OUTCOME_OK)
            last_success = NUMBER(link->record->ended);
    }

    database_run(database,
                 "INSERT OR FAIL INTO jobs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE"
                 " SET last_record = ?2, last_success = coalesce(?3, last_success)",
                 WITH(TEXT(job), NUMBER(previous), last_success));
    return link;
}

/* By job first, so that each job's row is read and written once. */
static void append_links(struct database *database, struct link *links, size_t count)
{
    qsort(links, count, sizeof *links, compare_jobs);
    for (struct link *link = links; link < links + count;)
        link = extend_chain(database, link, links + count);

    qsort(links, count, sizeof *links, compare_ids);
    for (const struct link *link = links; link < links + count; link++) {
        struct value values[2 + RECORD_TEXTS + RECORD_NUMBERS + 1] = {NUMBER(link->id),
                                                                      NUMBER(link->previous)};

        record_to_values(link->record, values + 2);
        database_run(database,
                     "INSERT OR FAIL INTO history (id, previous, " RECORD_COLUMNS ")"
                     " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     values);
    }
}

/* Returns their number. */
static int64_t append_records(struct database *database, const tickbox_stored_record *stored)
{
    const int64_t before = last_record(database);
    struct buffer links = {0};
    int64_t id = before;

    for (; stored; stored = stored->next)
        buffer_add(&links, &(struct link){stored->record, ++id, 0}, sizeof(struct link));
    if (links.failed)
        database_fail_memory(database);
    else
        append_links(database, links.bytes, (size_t)(id - before));
    buffer_free(&links);

    database_run(database, "UPDATE progress SET last_record = ?1", WITH(NUMBER(id)));
    return id - before;
}

/*
 * Deletes from the old end only, which keeps the chains whole. Records from the future were written
 * under a wrong clock, or are read under one: they go only once an expired record follows them.
 */
static void prune(struct store *store, tickbox_instant now, int64_t limit)
{
    struct database *const database = &store->database;
    const tickbox_instant expiry = instant_add(now, -store->keep_history);
    sqlite3_stmt *const row =
        database_query(database, "SELECT id, ended FROM history WHERE id > ?1 ORDER BY id LIMIT ?2",
                       WITH(NUMBER(store->future_until), NUMBER(limit)));
    int64_t last_expired = 0;

    while (database_step(database, row)) {
        const tickbox_instant ended = sqlite3_column_int64(row, 1);

        if (ended < expiry)
            last_expired = sqlite3_column_int64(row, 0);
        else if (ended > instant_add(now, store->keep_history))
            store->future_until = sqlite3_column_int64(row, 0);
        else
            break;
    }
    sqlite3_reset(row);

    if (last_expired)
        database_run(database,
                     "DELETE FROM history WHERE id <= min(?1, (SELECT min(id) FROM history) + ?2)",
                     WITH(NUMBER(last_expired), NUMBER(limit)));
}

void history_append(struct store *store, const tickbox_exchange *exchange)
{
    const int64_t added =
        exchange->records ? append_records(&store->database, exchange->records) : 0;

    prune(store, exchange->now, added + PRUNE_BATCH);
}

static void show_records(struct database *database, int64_t first, int64_t last,
                         tickbox_record_visitor *visit, void *argument)
{
    sqlite3_stmt *const query = database_query(
        database, "SELECT " RECORD_COLUMNS " FROM history WHERE id BETWEEN ?1 AND ?2 ORDER BY id",
        WITH(NUMBER(first), NUMBER(last)));

    while (database_step(database, query)) {
        struct record_row row;

        for (int i = 0; i < RECORD_TEXTS; i++)
            row.texts[i] = database_text(database, query, i);
        for (int i = 0; i < RECORD_NUMBERS; i++)
            row.numbers[i] = sqlite3_column_int64(query, RECORD_TEXTS + i);

        const tickbox_record record = record_from_row(&row);

        if (!database->status)
            visit(&record, argument);
    }
}

static void show_chain(struct database *database, const char *job, size_t limit,
                       tickbox_record_visitor *visit, void *argument)
{
    struct buffer chain = {0};
    int64_t id = last_record_of(database, job);

    for (; id > 0 && limit > 0; limit--) {
        buffer_add(&chain, &id, sizeof id);
        id = database_number(database, "SELECT previous FROM history WHERE id = ?1",
                             WITH(NUMBER(id)), 0);
    }
    if (chain.failed)
        database_fail_memory(database);

    for (size_t i = chain.size / sizeof id; i-- > 0;) {
        id = ((const int64_t *)chain.bytes)[i];
        show_records(database, id, id, visit, argument);
    }
    buffer_free(&chain);
}

void history_show(struct database *database, const char *job, size_t limit,
                  tickbox_record_visitor *visit, void *argument)
{
    if (job) {
        show_chain(database, job, limit, visit, argument);
        return;
    }

    const int64_t last = last_record(database);

    show_records(database, limit < (uint64_t)last ? last - (int64_t)limit + 1 : 0, last, visit,
                 argument);
}
