/* `tickbox why`: what a job or key is doing, what became of its runs, and what happens next. */
#include "cli/commands/selector_flags.h"
#include "cli/daemon/service.h"

static const struct tb_flag flags[] = {
    {"key", "KEY", "tell of this one-shot or stored schedule"},
    {NULL, NULL, NULL},
};

static enum tb_exit answer(struct tb_query *query)
{
    const char *const job = tb_query_job(query);
    const char *const key = tb_flag_value(query->invocation, "key", 0);
    tickbox_error error;
    const int result =
        key ? tickbox_job_explain_key(query->scheduler, job, key, tb_query_add_sentence, query,
                                      &error)
            : tickbox_job_explain(query->scheduler, job, tb_query_add_sentence, query, &error);

    /* Also for a job that is unknown, which may be just the one that has been added. */
    if (query->service && tb_service_is_outdated(query->service))
        tb_query_add_sentence(TB_OUTDATED_REMARK, query);
    return tb_query_result(query, result, &error);
}

const struct tb_command tb_command_why = {
    .name = "why",
    .operands = "JOB",
    .summary = "explain why a job did or did not run, and what happens next",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_with_selector,
    .answer = answer,
    .access = TB_ACCESS_READ,
};
