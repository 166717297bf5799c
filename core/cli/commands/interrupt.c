/* `tickbox interrupt`: cancels the runs of a job that are in progress. */
#include "cli/control/client.h"

static enum tb_exit answer(struct tb_query *query)
{
    tickbox_error error;
    const int count = tickbox_job_interrupt(query->scheduler, tb_query_job(query), &error);

    if (count >= 0)
        tb_query_confirm(query, "interrupted", count, "run");
    if (count == 0)
        return tb_query_say(query, TB_EXIT_FAILURE, "job '%s' is not running on this node",
                            tb_query_job(query));
    return tb_query_result(query, count, &error);
}

const struct tb_command tb_command_interrupt = {
    .name = "interrupt",
    .operands = "JOB",
    .summary = "cancel a job's runs in progress",
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_daemon,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
};
