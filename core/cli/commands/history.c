/* `tickbox history`: the newest records, as lines or as a picture. */
#include "cli/control/client.h"
#include "render/record.h"
#include "render/timeline.h"
#include "util/error.h"

#include <ctype.h>
#include <stdlib.h>

enum { DEFAULT_LIMIT = 1000, MAX_LIMIT = 1000000, DECIMAL = 10 };

static const struct tb_flag flags[] = {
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

static int read_limit(const struct tb_invocation *invocation, size_t *limit, tickbox_error *error)
{
    const char *const given = tb_flag_value(invocation, "limit", 0);
    char *end = NULL;

    *limit = given ? strtoul(given, &end, DECIMAL) : DEFAULT_LIMIT;
    if (given && (!isdigit((unsigned char)*given) || *end || *limit < 1 || *limit > MAX_LIMIT))
        return tb_fail(error, -EINVAL, "--limit: '%s' is not a number from 1 to %d", given,
                       MAX_LIMIT);
    return 0;
}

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
    const char *const job = tb_query_job(query);
    size_t limit;
    int result = read_limit(query->invocation, &limit, error);

    if (result < 0)
        return result;

    /* If this fails, the lines are only less well aligned. */
    if (!job && !listing->timeline && !query->style.json)
        (void)tickbox_job_get_status(query->scheduler, NULL, fit_job, &listing->view, NULL);

    result = tickbox_job_get_history(query->scheduler, job, limit, add_record, listing, error);
    if (result < 0)
        return result;

    if (listing->count == 0)
        (void)tb_query_say(query, TB_EXIT_OK, "there are no records yet");
    if (listing->count == limit && !tb_flag_value(query->invocation, "limit", 0))
        (void)tb_query_say(query, TB_EXIT_OK,
                           "these are the newest %zu records; --limit asks for more", limit);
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

static enum tb_exit run(const struct tb_invocation *invocation)
{
    tickbox_error error;
    size_t limit;

    if (read_limit(invocation, &limit, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon_or_store(invocation);
}

const struct tb_command tb_command_history = {
    .name = "history",
    .operands = "[JOB]",
    .summary = "show the records of past firings",
    .flags = flags,
    .max_operands = 1,
    .run = run,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
