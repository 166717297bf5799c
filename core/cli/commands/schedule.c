/* `tickbox schedule`: adds or replaces the stored schedule of a key. */
#include "cli/commands/selector_flags.h"
#include "cli/control/client.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

static const struct tb_flag flags[] = {
    {"key", "KEY", "the schedule's key; what it has pending is replaced"},
    {NULL, NULL, NULL},
};

static int check(const struct tb_invocation *invocation, tickbox_selector *selector,
                 tickbox_error *error)
{
    if (tb_read_selector(invocation, NULL, selector, error) < 0)
        return -EINVAL;
    if (!selector->key)
        return tb_fail(error, -EINVAL, "'schedule' needs --key KEY");

    for (size_t i = 1; i < invocation->operand_count; i++) {
        const char *const setting = invocation->operands[i];

        if (*setting == '=' || !strchr(setting, '='))
            return tb_fail(error, -EINVAL,
                           "'%.100s' is not KEY=VALUE; put quotes around a value with spaces, as "
                           "in cron='0 8 * * *'",
                           setting);
    }
    return 0;
}

static int schedule(const struct tb_query *query, const tickbox_selector *selector,
                    tickbox_error *error)
{
    const size_t count = query->invocation->operand_count - 1;
    const char **const settings = calloc(count + 1, sizeof *settings);

    if (!settings)
        return tb_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        settings[i] = query->invocation->operands[i + 1];

    const int result =
        tickbox_job_schedule(query->scheduler, selector->job, selector->key, settings, error);

    free(settings);
    return result;
}

static enum tb_exit answer(struct tb_query *query)
{
    tickbox_selector selector;
    tickbox_error error;
    int result = check(query->invocation, &selector, &error);

    if (result == 0)
        result = schedule(query, &selector, &error);
    if (result >= 0)
        tb_query_confirm(query, "scheduled", 1, "key");
    return tb_query_result(query, result, &error);
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    tickbox_selector selector;
    tickbox_error error;

    if (check(invocation, &selector, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "%s", error.message);
    return tb_ask_daemon(invocation);
}

const struct tb_command tb_command_schedule = {
    .name = "schedule",
    .operands = "JOB KEY=VALUE...",
    .summary = "add a stored schedule under a key, or replace it",
    .flags = flags,
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .run = run,
    .answer = answer,
    .access = TB_ACCESS_SUBMIT,
    .writes_store = true,
    .is_routine = true,
};
