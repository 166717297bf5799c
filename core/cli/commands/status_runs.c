/* Showing the runs in progress, as a table or as JSON. */
#include "cli/commands/status_runs.h"

#include "render/columns.h"
#include "render/json.h"
#include "time/instant.h"

struct listing {
    struct tb_query *query;
    struct tb_columns table;
    size_t count;
};

static void add_object(const tickbox_record *run, void *argument)
{
    struct listing *const listing = argument;
    struct tb_text *const text = &listing->query->reply.output;

    listing->count++;
    tb_json_begin(text);
    tb_json_string(text, "event", "running");
    tb_json_string(text, "id", run->id);
    tb_json_string(text, "job", run->job);
    tb_json_string(text, "key", run->key);
    tb_json_string(text, "trigger", run->trigger);
    tb_json_instant(text, "planned", run->planned, listing->query->style.zone);
    tb_json_instant(text, "started", run->started, listing->query->style.zone);
    tb_json_integer(text, "attempt", run->attempt);
    tb_json_string(text, "node", run->node);
    tb_json_string(text, "progress", run->output);
    tb_json_end(text);
    tb_query_flush(listing->query);
}

static void add_row(const tickbox_record *run, void *argument)
{
    static const char *const titles[] = {"JOB",     "RUN",  "KEY",      "TRIGGER", "STARTED",
                                         "ATTEMPT", "NODE", "PROGRESS", NULL};
    struct listing *const listing = argument;
    struct tb_columns *const table = &listing->table;
    const struct tb_instant_text started =
        tb_instant_format(run->started, listing->query->style.zone, TB_INSTANT_PLAIN);

    if (listing->count++ == 0)
        tb_columns_header(table, titles);

    tb_columns_add(table, run->job);
    tb_columns_add(table, run->id);
    tb_columns_add(table, run->key);
    tb_columns_add(table, run->trigger);
    tb_columns_add(table, run->started == TICKBOX_NEVER ? NULL : started.text);
    tb_columns_format(table, "%u", run->attempt);
    tb_columns_add(table, run->node);
    tb_columns_add(table, run->output);
    tb_columns_end_row(table);
}

int tb_status_runs(struct tb_query *query, tickbox_error *error)
{
    const tickbox_selector selector = {.job = tb_query_job(query)};
    struct listing listing = {.query = query};
    const int result = tickbox_get_runs(query->scheduler, &selector,
                                        query->style.json ? add_object : add_row, &listing, error);

    tb_columns_finish(&listing.table, &query->reply.output, query->style.colour);
    if (result == 0 && listing.count == 0)
        (void)tb_query_say(query, TB_EXIT_OK, "no run is in progress");
    return result;
}
