/* `tickbox pending`: triggers, stored schedules, one-shots and retries, or what failed for good. */
#include "cli/commands/selector_flags.h"
#include "render/columns.h"
#include "render/json.h"
#include "time/instant.h"

#include <string.h>

/* A long table is sent in parts of so many rows, so that the daemon never holds all of it. */
enum { ROWS_AT_ONCE = 1000 };

static const struct tb_flag flags[] = {
    {"failed", NULL, "show what failed for good, and the schedules that are failing"},
    {"key", "KEY", "only what this key has"},
    {"trigger", "NAME", "only this trigger"},
    {"limit", "N", "show no more than N"},
    {NULL, NULL, NULL},
};

struct listing {
    struct tb_query *query;
    struct tb_columns table;
    bool failed;
    size_t count;
};

static void add_object(struct listing *listing, const tickbox_pending *pending)
{
    struct tb_text *const text = &listing->query->reply.output;
    const struct tb_zone *const zone = listing->query->style.zone;

    tb_json_begin(text);
    tb_json_string(text, "event", "pending");
    tb_json_string(text, "job", pending->job);
    tb_json_string(text, "kind", pending->kind);
    tb_json_string(text, "name", pending->name);
    tb_json_instant(text, "next", pending->next, zone);
    tb_json_string(text, "state", pending->state);
    tb_json_pairs(text, "data", pending->data);
    tb_json_string(text, "id", pending->id);
    tb_json_instant(text, "previous", pending->previous, zone);
    if (pending->settings)
        tb_json_pairs(text, "settings", pending->settings);
    else
        tb_json_string(text, "settings", NULL);
    tb_json_end(text);
    tb_query_flush(listing->query);
}

/* A stored schedule's settings include its data. */
static void add_details(struct listing *listing, const tickbox_pending *pending)
{
    struct tb_text cell = {0};

    for (const char *const *pair = pending->settings ? pending->settings : pending->data; *pair;
         pair++)
        tb_text_format(&cell, "%s%s", cell.length > 0 ? ", " : "", *pair);

    tb_columns_add(&listing->table, cell.bytes);
    listing->query->reply.output.failed |= cell.failed;
    tb_text_free(&cell);
}

/* The columns of the rows that follow are at least as wide. */
static void send_rows(struct listing *listing)
{
    struct tb_columns rest = {0};

    memcpy(rest.widths, listing->table.widths, sizeof rest.widths);
    tb_columns_finish(&listing->table, &listing->query->reply.output, listing->query->style.colour);
    listing->table = rest;
    tb_query_flush(listing->query);
}

static void add_row(struct listing *listing, const tickbox_pending *pending)
{
    static const char *const titles[] = {"JOB", "KIND", "NAME", "STATE", "NEXT RUN", "DATA", NULL};
    static const char *const failed_titles[] = {"JOB",   "KIND", "NAME", "STATE",
                                                "SINCE", "RUN",  "DATA", NULL};
    struct tb_columns *const table = &listing->table;
    const tickbox_instant instant = listing->failed ? pending->previous : pending->next;
    const struct tb_instant_text shown =
        tb_instant_format(instant, listing->query->style.zone, TB_INSTANT_PLAIN);

    if (listing->count == 1)
        tb_columns_header(table, listing->failed ? failed_titles : titles);

    tb_columns_add(table, pending->job);
    tb_columns_add(table, pending->kind);
    tb_columns_add(table, pending->name);
    tb_columns_add(table, pending->state);
    tb_columns_add(table, instant == TICKBOX_NEVER ? NULL : shown.text);
    if (listing->failed)
        tb_columns_add(table, pending->id);
    add_details(listing, pending);
    tb_columns_end_row(table);

    if (listing->count % ROWS_AT_ONCE == 0)
        send_rows(listing);
}

static void add_pending(const tickbox_pending *pending, void *argument)
{
    static const char *const no_data[] = {NULL};
    struct listing *const listing = argument;
    tickbox_pending shown = *pending;

    /* Data may be a secret from the file, which triggers hand on to retries and followers. */
    if (listing->query->is_guest) {
        shown.data = no_data;
        shown.settings = NULL;
    }

    listing->count++;
    if (listing->query->style.json)
        add_object(listing, &shown);
    else
        add_row(listing, &shown);
}

static enum tb_exit answer(struct tb_query *query)
{
    struct listing listing = {.query = query};
    tickbox_selector selector;
    tickbox_error error;
    int result = tb_read_selector(query->invocation, query, &selector, &error);

    listing.failed = selector.failed;
    if (result == 0)
        result = tickbox_get_pending(query->scheduler, &selector, add_pending, &listing, &error);
    send_rows(&listing);

    if (result == 0 && listing.count == 0)
        return tb_query_say(query, TB_EXIT_OK, "%s",
                            selector.failed ? "nothing has failed for good" : "nothing is pending");
    return tb_query_result(query, result, &error);
}

const struct tb_command tb_command_pending = {
    .name = "pending",
    .operands = "[JOB]",
    .summary = "list triggers, stored schedules, one-shots and retries",
    .flags = flags,
    .max_operands = 1,
    .run = tb_ask_with_selector,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
