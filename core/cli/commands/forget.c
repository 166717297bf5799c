/* `tickbox forget`: deletes what the store has of a job that is gone. */
#include "cli/control/client.h"

static void note_record(const tickbox_record *record, void *found)
{
    (void)record;
    *(bool *)found = true;
}

static void note_pending(const tickbox_pending *pending, void *found)
{
    (void)pending;
    *(bool *)found = true;
}

/* A read that fails finds nothing. If the store is the cause, forgetting fails too, and says so. */
static bool has_records_or_work(tickbox_scheduler *scheduler, const char *job)
{
    const tickbox_selector any = {.job = job, .limit = 1};
    const tickbox_selector failed = {.job = job, .limit = 1, .failed = true};
    bool found = false;

    (void)tickbox_get_history(scheduler, &any, note_record, &found, NULL);
    (void)tickbox_get_pending(scheduler, &any, note_pending, &found, NULL);
    (void)tickbox_get_pending(scheduler, &failed, note_pending, &found, NULL);
    return found;
}

static enum tb_exit answer(struct tb_query *query)
{
    const char *const job = tb_query_job(query);
    tickbox_error error;

    if (!tb_config_settings(query->scheduler).has_store)
        return tb_query_say(query, TB_EXIT_FAILURE, "there is no store, so nothing is kept");

    const bool was_known = has_records_or_work(query->scheduler, job);
    const int result = tickbox_job_forget(query->scheduler, job, &error);

    if (result < 0)
        return tb_query_result(query, result, &error);

    tb_query_confirm(query, "forgot", was_known, "job");
    if (!was_known)
        return tb_query_say(query, TB_EXIT_FAILURE, "the store had no records or work of job '%s'",
                            job);
    return TB_EXIT_OK;
}

const struct tb_command tb_command_forget = {
    .name = "forget",
    .operands = "JOB",
    .summary = "delete what the store has of a job that is gone",
    .min_operands = 1,
    .max_operands = 1,
    .run = tb_ask_daemon,
    .answer = answer,
    .access = TB_ACCESS_CONTROL,
    .writes_store = true,
};
