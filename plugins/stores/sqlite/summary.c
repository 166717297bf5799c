/* What the store has for each job, from the indexes: a million one-shots are only counted. */
#include "store.h"

struct showing {
    tickbox_summary summary;
    tickbox_summary_visitor *visit;
    void *argument;
    bool shown;
};

#define NOTABLE_ITEMS " FROM items INDEXED BY notable WHERE job = ?1 AND " SQL_NOTABLE

static void note_due(tickbox_summary *summary, tickbox_instant due)
{
    if (due < summary->next_due)
        summary->next_due = due;
}

static void count_notable(struct store *store, tickbox_summary *summary)
{
    sqlite3_stmt *const row =
        database_query(&store->database, "SELECT kind, flags, claim, next_due" NOTABLE_ITEMS,
                       WITH(TEXT(summary->job)));

    while (database_step(&store->database, row)) {
        const int flags = sqlite3_column_int(row, 1);

        if (flags & TICKBOX_ITEM_RUNNING) {
            summary->running++;
            summary->one_shots -= sqlite3_column_int(row, 0) == TICKBOX_ITEM_KEY;
            if (store->first_stamp && sqlite3_column_int64(row, 2) >= store->first_stamp)
                summary->node = store->node;
        }
        summary->retrying += (flags & TICKBOX_ITEM_RETRYING) != 0;

        if (sqlite3_column_type(row, 3) != SQLITE_NULL) {
            summary->one_shots++;
            if (flags & TICKBOX_ITEM_RUNNING)
                note_due(summary, sqlite3_column_int64(row, 3));
        }
    }
}

static void show_with_record(const tickbox_record *record, void *argument)
{
    struct showing *const showing = argument;

    showing->summary.last = record;
    showing->visit(&showing->summary, showing->argument);
    showing->shown = true;
}

static void show_job(struct store *store, const char *job, tickbox_summary_visitor *visit,
                     void *argument)
{
    struct database *const database = &store->database;
    const struct value *const name = WITH(TEXT(job));
    struct showing showing = {.visit = visit, .argument = argument};
    tickbox_summary *const summary = &showing.summary;

    summary->job = job;
    summary->last_success = database_number(
        database, "SELECT last_success FROM jobs WHERE name = ?1", name, TICKBOX_NEVER);
    summary->one_shots = (uint64_t)database_number(
        database, "SELECT count(*) FROM items WHERE job = ?1 AND kind = 1", name, 0);
    summary->next_due = database_number(
        database, "SELECT min(due) FROM items WHERE job = ?1 AND kind = 0 AND NOT flags & 2", name,
        TICKBOX_NEVER);
    note_due(summary, database_number(database,
                                      "SELECT due FROM items INDEXED BY one_shots WHERE job = ?1"
                                      " AND kind > 0 AND NOT flags & 2 ORDER BY due",
                                      name, TICKBOX_NEVER));
    count_notable(store, summary);

    history_show(database, job, 1, show_with_record, &showing);
    if (showing.shown)
        return;

    const bool known = summary->last_success != TICKBOX_NEVER ||
                       database_number(database, "SELECT 1 FROM items WHERE job = ?1", name, 0);

    if (known && !database->status)
        visit(summary, argument);
}

void summary_show(struct store *store, const char *job, tickbox_summary_visitor *visit,
                  void *argument)
{
    /* Leaps from job to job in the index. */
    static const char all_jobs[] =
        "WITH RECURSIVE having_items (name) AS (SELECT min(job) FROM items UNION ALL"
        " SELECT (SELECT min(job) FROM items WHERE job > having_items.name)"
        " FROM having_items WHERE name IS NOT NULL)"
        " SELECT name FROM having_items WHERE name IS NOT NULL UNION SELECT name FROM jobs";

    if (job) {
        show_job(store, job, visit, argument);
        return;
    }

    sqlite3_stmt *const row = database_query(&store->database, all_jobs, NULL);

    while (database_step(&store->database, row)) {
        const char *const name = database_text(&store->database, row, 0);

        if (name)
            show_job(store, name, visit, argument);
    }
}
