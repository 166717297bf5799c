/* `tickbox interrupt`: cancels runs of a job that are in progress, on every node. */
#include "cli/commands/selector_flags.h"
#include "cli/control/client.h"

static const struct tb_flag flags[] = {
    {"run", "ID", "only this run, also if it waits to try again"},
    {"key", "KEY", "only the run of this key"},
    {"trigger", "NAME", "only the runs of this trigger"},
    {NULL, NULL, NULL},
};

static enum tb_exit answer(struct tb_query *query)
{
    tickbox_selector selector;
    tickbox_error error;
    int count = tb_read_selector(query->invocation, query, &selector, &error);

    if (count == 0)
        count = tickbox_interrupt(query->scheduler, &selector, &error);
    if (count >= 0)
        tb_query_confirm(query, "interrupted", count, "run");
    if (count == 0)
        return tb_query_say(query, TB_EXIT_FAILURE, "job '%s' %s", selector.job,
                            selector.run ? "has no such run in progress or waiting to try again"
                            : selector.key || selector.trigger ? "has no such run in progress"
                                                               : "is not running");
    return tb_query_result(query, count, &error);
}

const struct tb_command tb_command_interrupt = {
    .name = "interrupt",
    .operands = "JOB",
    .summary = "cancel a job's runs in progress",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_daemon,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
};
