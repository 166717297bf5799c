/* `tickbox why`: what a job is doing, what became of its last firings, and what happens next. */
#include "cli/control/client.h"

static enum tb_exit answer(struct tb_request *request)
{
    tickbox_error error;
    const int result = tickbox_job_explain(request->scheduler, tb_request_job(request),
                                           tb_request_add_sentence, request, &error);

    return tb_request_result(request, result, &error);
}

const struct tb_command tb_command_why = {
    .name = "why",
    .operands = "JOB",
    .summary = "explain why a job did or did not run, and what happens next",
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_daemon_or_store,
    .answer = answer,
};
