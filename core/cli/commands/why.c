/* `tickbox why`: what a job is doing, what became of its last firings, and what happens next. */
#include "cli/control/client.h"
#include "cli/daemon/service.h"

static enum tb_exit answer(struct tb_query *query)
{
    tickbox_error error;
    const int result = tickbox_job_explain(query->scheduler, tb_query_job(query),
                                           tb_query_add_sentence, query, &error);

    /* Also for a job that is unknown, which may be just the one that has been added. */
    if (query->service && tb_service_is_outdated(query->service))
        tb_query_add_sentence(TB_OUTDATED_REMARK, query);
    return tb_query_result(query, result, &error);
}

const struct tb_command tb_command_why = {
    .name = "why",
    .operands = "JOB",
    .summary = "explain why a job did or did not run, and what happens next",
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_daemon_or_store,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
