/* `tickbox interrupt`: cancels the runs of a job that are in progress. */
#include "cli/control/client.h"

static enum tb_exit answer(struct tb_request *request)
{
    tickbox_error error;
    const int count = tickbox_job_interrupt(request->scheduler, tb_request_job(request), &error);

    if (count >= 0)
        tb_request_confirm(request, "interrupted", count, "run");
    if (count == 0)
        return tb_request_say(request, TB_EXIT_FAILURE, "job '%s' is not running on this node",
                              tb_request_job(request));
    return tb_request_result(request, count, &error);
}

const struct tb_command tb_command_interrupt = {
    .name = "interrupt",
    .operands = "JOB",
    .summary = "cancel a job's runs in progress",
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_daemon,
    .answer = answer,
};
