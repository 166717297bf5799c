/* `tickbox history`: the newest records, as lines or as a picture. */
#include "cli/commands/selector_flags.h"
#include "render/record.h"
#include "render/timeline.h"

enum { DEFAULT_LIMIT = 1000 };

static const struct tb_flag flags[] = {
    {"failed", NULL, "only attempts that failed, timed out, crashed or were lost"},
    {"since", "TIME", "only what ended at this instant or later, or within this duration"},
    {"key", "KEY", "only the records of this key of JOB"},
    {"limit", "N", "show the newest N records; 1000 by default"},
    {"svg", "FILE", "draw them as a timeline, and print none"},
    {NULL, NULL, NULL},
};

struct listing {
    struct tb_query *query;
    struct tb_record_view view;
    struct tb_timeline *timeline; /* NULL unless a picture is wanted */
    size_t count;
};

static void fit_job(const tickbox_job_status *status, void *view)
{
    tb_record_view_fit(view, status->job);
}

static void add_record(const tickbox_record *record, void *argument)
{
    struct listing *const listing = argument;

    listing->count++;
    if (listing->timeline) {
        tb_timeline_add_record(listing->timeline, record);
    } else {
        tb_render_record(&listing->query->reply.output, &listing->view, record);
        tb_query_flush(listing->query);
    }
}

static int list(struct listing *listing, tickbox_error *error)
{
    struct tb_query *const query = listing->query;
    tickbox_selector selector;
    int result = tb_read_selector(query->invocation, query, &selector, error);

    if (result < 0)
        return result;

    const bool is_limited = selector.limit > 0;
    const bool is_narrowed = selector.failed || selector.since != 0 || selector.key;

    if (!is_limited)
        selector.limit = DEFAULT_LIMIT;

    /* If this fails, the lines are only less well aligned. */
    if (!selector.job && !listing->timeline && !query->style.json)
        (void)tickbox_job_get_status(query->scheduler, NULL, fit_job, &listing->view, NULL);

    result = tickbox_get_history(query->scheduler, &selector, add_record, listing, error);
    if (result < 0)
        return result;

    if (listing->count == 0)
        (void)tb_query_say(query, TB_EXIT_OK, "there are no %s",
                           is_narrowed ? "such records" : "records yet");
    if (listing->count == selector.limit && !is_limited)
        (void)tb_query_say(query, TB_EXIT_OK,
                           "these are the newest %zu records; --limit asks for more",
                           selector.limit);
    return 0;
}

static enum tb_exit answer(struct tb_query *query)
{
    struct listing listing = {.query = query, .view.style = query->style};
    tickbox_error error;

    if (tb_flag_value(query->invocation, "svg", 0)) {
        listing.timeline = tb_timeline_new();
        if (!listing.timeline)
            return tb_query_say(query, TB_EXIT_FAILURE, "out of memory");
    }

    const int result = list(&listing, &error);

    if (result == 0 && listing.timeline)
        tb_timeline_draw(listing.timeline, query->style.zone, &query->reply.picture);
    tb_timeline_free(listing.timeline);
    return tb_query_result(query, result, &error);
}

const struct tb_command tb_command_history = {
    .name = "history",
    .operands = "[JOB]",
    .summary = "show the records of past firings",
    .flags = flags,
    .max_operands = 1,
    .run = tb_ask_with_selector,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
