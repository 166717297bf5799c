/* `tickbox retry`: runs again what failed for good. */
#include "cli/commands/selector_flags.h"
#include "cli/control/client.h"
#include "util/error.h"

static const struct tb_flag flags[] = {
    {"failed", NULL, "every run of the job that failed for good"},
    {"run", "ID", "only this run"},
    {"key", "KEY", "only the runs of this key"},
    {"trigger", "NAME", "only the runs of this trigger"},
    {NULL, NULL, NULL},
};

static int read_choice(const struct tb_invocation *invocation, tickbox_selector *selector,
                       tickbox_error *error)
{
    const int result = tb_read_selector(invocation, NULL, selector, error);

    if (result == 0 && !selector->failed && !selector->run && !selector->key && !selector->trigger)
        return tb_fail(error, -EINVAL,
                       "'retry' needs --failed, --run ID, --key KEY or --trigger NAME");
    return result;
}

static enum tb_exit answer(struct tb_query *query)
{
    tickbox_selector selector;
    tickbox_error error;
    int count = read_choice(query->invocation, &selector, &error);

    if (count == 0)
        count = tickbox_retry(query->scheduler, &selector, &error);
    if (count >= 0)
        tb_query_confirm(query, "retried", count, "run");
    if (count == 0)
        return tb_query_say(query, TB_EXIT_FAILURE,
                            "job '%s' has no such run that failed for good, or its key is pending "
                            "again; a schedule that cannot be read has no run, and goes on once it "
                            "can be; see 'tickbox why %s'",
                            selector.job, selector.job);
    return tb_query_result(query, count, &error);
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    tickbox_selector selector;
    tickbox_error error;

    if (read_choice(invocation, &selector, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon(invocation);
}

const struct tb_command tb_command_retry = {
    .name = "retry",
    .operands = "JOB",
    .summary = "run again what failed for good",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
    .writes_store = true,
};
