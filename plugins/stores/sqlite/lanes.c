/* Lanes; see lanes.h. */
#include "lanes.h"

#include <stdlib.h>

static struct lane *load(struct lanes *lanes, const char *job, const char *name, uint64_t hash)
{
    const size_t job_size = strlen(job) + 1;
    const size_t name_size = strlen(name) + 1;
    struct lane *const lane = calloc(1, sizeof *lane + job_size + name_size);

    if (!lane || !table_add(&lanes->by_name, &lane->entry, hash)) {
        free(lane);
        database_fail_memory(lanes->database);
        return NULL;
    }
    lane->state.job = memcpy(lane->names, job, job_size);
    lane->state.name = memcpy(lane->names + job_size, name, name_size);
    lane->next = lanes->first;
    lanes->first = lane;

    sqlite3_stmt *const row =
        database_query(lanes->database, "SELECT id, count FROM lanes WHERE job = ?1 AND name = ?2",
                       WITH(TEXT(job), TEXT(name)));

    if (database_step(lanes->database, row)) {
        lane->id = sqlite3_column_int64(row, 0);
        lane->state.count = (uint64_t)sqlite3_column_int64(row, 1);
        sqlite3_reset(row);
    }
    return lanes->database->status ? NULL : lane;
}

struct lane *lanes_get(struct lanes *lanes, const char *job, const char *name)
{
    if (lanes->database->status)
        return NULL;

    const uint64_t hash = hash_texts(job, name);

    for (struct table_entry *entry = NULL; (entry = table_find(&lanes->by_name, hash, entry));) {
        struct lane *const lane = CONTAINER(entry, struct lane, entry);

        if (strcmp(lane->state.job, job) == 0 && strcmp(lane->state.name, name) == 0)
            return lane;
    }
    return load(lanes, job, name, hash);
}

struct lane *lanes_make(struct lanes *lanes, const char *job, const char *name)
{
    struct lane *const lane = lanes_get(lanes, job, name);

    if (!lane || lane->id)
        return lane;
    if (!database_run(lanes->database, "INSERT OR FAIL INTO lanes VALUES (NULL, ?1, ?2, 0, 0)",
                      WITH(TEXT(job), TEXT(name))))
        return NULL;

    lane->id = sqlite3_last_insert_rowid(lanes->database->handle);
    lane->changed = true;
    return lane;
}

struct lane *lanes_of_row(struct lanes *lanes, sqlite3_stmt *row)
{
    const char *const job = database_text(lanes->database, row, 0);
    const char *const name = database_text(lanes->database, row, 1);

    return lanes_get(lanes, job, name);
}

void lane_change(struct lane *lane, int64_t growth)
{
    lane->state.count += (uint64_t)growth;
    lane->changed = true;
}

static void write_lane(struct database *database, struct lane *lane)
{
    tickbox_lane *const state = &lane->state;

    if (state->count == 0) {
        state->first_due = TICKBOX_NEVER;
        database_run(database, "DELETE FROM lanes WHERE id = ?1", WITH(NUMBER(lane->id)));
        lane->id = 0;
        return;
    }

    state->first_due = database_number(database, "SELECT min(due) FROM pending WHERE lane = ?1",
                                       WITH(NUMBER(lane->id)), TICKBOX_NEVER);
    database_run(database, "UPDATE OR FAIL lanes SET count = ?2, first_due = ?3 WHERE id = ?1",
                 WITH(NUMBER(lane->id), NUMBER(state->count), NUMBER(state->first_due)));
}

void lanes_write(struct lanes *lanes)
{
    for (struct lane *lane = lanes->first; lane; lane = lane->next) {
        if (lane->changed)
            write_lane(lanes->database, lane);
    }
}

void lanes_report_changed(const struct lanes *lanes, tickbox_news *news)
{
    for (const struct lane *lane = lanes->first; lane; lane = lane->next) {
        if (lane->changed && !lanes->database->status)
            database_check_host(lanes->database, news->lane(news, &lane->state));
    }
}

void lanes_report_all(struct database *database, tickbox_news *news)
{
    sqlite3_stmt *const row =
        database_query(database, "SELECT job, name, count, first_due FROM lanes", NULL);

    while (database_step(database, row)) {
        const tickbox_lane lane = {
            .job = database_text(database, row, 0),
            .name = database_text(database, row, 1),
            .count = (uint64_t)sqlite3_column_int64(row, 2),
            .first_due = sqlite3_column_int64(row, 3),
        };

        if (!database->status)
            database_check_host(database, news->lane(news, &lane));
    }
}

void lanes_clear(struct lanes *lanes)
{
    for (struct lane *lane = lanes->first, *next; lane; lane = next) {
        next = lane->next;
        free(lane);
    }
    lanes->first = NULL;
    table_free(&lanes->by_name);
}
