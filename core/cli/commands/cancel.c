/* `tickbox cancel`: removes what a key has pending. */
#include "cli/control/client.h"

#include <string.h>

#define KEY_NEEDED "'cancel' needs --key KEY; a run without one is ended by 'interrupt --run ID'"

static const struct tb_flag flags[] = {
    {"key", "KEY", "the key of a one-shot or stored schedule, or 'backfill'"},
    {NULL, NULL, NULL},
};

/* `pending` shows a run that has no key under its id. */
static bool looks_like_an_id(const char *key)
{
    return strlen(key) == sizeof(tickbox_id) - 1 && key[strspn(key, "0123456789abcdef")] == '\0';
}

static enum tb_exit answer(struct tb_query *query)
{
    const char *const job = tb_query_job(query);
    const char *const key = tb_flag_value(query->invocation, "key", 0);
    tickbox_error error;

    if (!key)
        return tb_query_say(query, TB_EXIT_USAGE, KEY_NEEDED);

    const int count = tickbox_job_cancel(query->scheduler, job, key, &error);

    if (count >= 0)
        tb_query_confirm(query, "cancelled", count, "key");
    if (count == 0)
        return tb_query_say(
            query, TB_EXIT_FAILURE, "job '%s' has nothing pending with the key '%s'%s", job, key,
            looks_like_an_id(key) ? "; 'interrupt --run ID' ends a run by its id" : "");
    return tb_query_result(query, count, &error);
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    if (!tb_flag_value(invocation, "key", 0))
        return tb_complain(TB_EXIT_USAGE, KEY_NEEDED);
    return tb_ask_daemon(invocation);
}

const struct tb_command tb_command_cancel = {
    .name = "cancel",
    .operands = "JOB",
    .summary = "remove a key's one-shot, retry or stored schedule",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
    .answer = answer,
    .access = TB_ACCESS_SUBMIT,
    .writes_store = true,
};
