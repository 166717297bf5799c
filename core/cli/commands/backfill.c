/* `tickbox backfill`: one run for each firing of a range in the past. */
#include "job/backfill.h"
#include "cli/commands/selector_flags.h"
#include "cli/control/client.h"
#include "util/error.h"

#include <string.h>

static const struct tb_flag flags[] = {
    {"from", "TIME", "the first instant of the range, or how long ago that is"},
    {"to", "TIME", "the instant that the range ends before, or how long ago that is"},
    {NULL, NULL, NULL},
};

struct range {
    tickbox_instant from;
    tickbox_instant to;
};

static int read_range(const struct tb_invocation *invocation, const struct tb_query *query,
                      struct range *range, tickbox_error *error)
{
    if (!tb_flag_value(invocation, "from", 0) || !tb_flag_value(invocation, "to", 0))
        return tb_fail(error, -EINVAL, "'backfill' needs --from TIME and --to TIME");

    const int result = tb_read_past_instant(invocation, query, "from", &range->from, error);

    return result < 0 ? result : tb_read_past_instant(invocation, query, "to", &range->to, error);
}

static void note_backfill(const tickbox_pending *pending, void *found)
{
    *(bool *)found |= strcmp(pending->kind, "backfill") == 0 && pending->next != TICKBOX_NEVER;
}

static enum tb_exit answer(struct tb_query *query)
{
    const tickbox_selector earlier = {.job = tb_query_job(query), .key = TB_BACKFILL_KEY};
    bool replaces = false;
    struct range range;
    tickbox_error error;
    int count = read_range(query->invocation, query, &range, &error);

    if (count == 0)
        count = tickbox_get_pending(query->scheduler, &earlier, note_backfill, &replaces, &error);
    if (count == 0)
        count = tickbox_job_backfill(query->scheduler, earlier.job, range.from, range.to, &error);
    if (count < 0)
        return tb_query_result(query, count, &error);

    tb_query_confirm(query, "queued", count, "run");
    if (count == 0)
        return tb_query_say(query, TB_EXIT_FAILURE, "no trigger of job '%s' fires in that range",
                            earlier.job);
    if (replaces)
        return tb_query_say(query, TB_EXIT_OK, "this replaces a backfill that had not finished");
    return TB_EXIT_OK;
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    struct range range;
    tickbox_error error;

    if (read_range(invocation, NULL, &range, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon(invocation);
}

const struct tb_command tb_command_backfill = {
    .name = "backfill",
    .operands = "JOB",
    .summary = "run a job for each of its firings in a range of the past",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
    .writes_store = true,
};
