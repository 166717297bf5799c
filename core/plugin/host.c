/* The host table. Most of its entries are the library's own functions. */
#include "plugin/host.h"

#include "inspect/survey.h"
#include "job/jobs.h"
#include "util/basics.h"

#include <stdio.h>

static tickbox_scheduler *scheduler_of(const tickbox_host *host)
{
    return TB_CONST_CONTAINER(host, struct tb_host, table)->scheduler;
}

TICKBOX_PRINTF(3, 4)
static void host_log(const tickbox_host *host, tickbox_log_level level, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tb_vlog(scheduler_of(host), TB_MIN(level, TICKBOX_LOG_INFO), format, arguments);
    va_end(arguments);
}

static tickbox_instant host_now(const tickbox_host *host)
{
    return tickbox_scheduler_now(scheduler_of(host));
}

static int host_submit(tickbox_run *run, const char *job, const tickbox_one_shot *one_shot,
                       tickbox_error *error)
{
    return tickbox_job_submit(tickbox_run_scheduler(run), job, one_shot, 1, error);
}

static int host_cancel(tickbox_run *run, const char *job, const char *key, tickbox_error *error)
{
    return tickbox_job_cancel(tickbox_run_scheduler(run), job, key, error);
}

static int host_get_status(const tickbox_host *host, const char *job, tickbox_status_visitor *visit,
                           void *argument, tickbox_error *error)
{
    return tickbox_job_get_status(scheduler_of(host), job, visit, argument, error);
}

static int host_get_health(const tickbox_host *host, tickbox_sentence_visitor *visit,
                           void *argument)
{
    return tickbox_scheduler_get_health(scheduler_of(host), visit, argument);
}

static int host_read_log(const tickbox_host *host, const char *job, tickbox_log_cursor *cursor,
                         size_t limit, tickbox_log_visitor *visit, void *argument,
                         tickbox_error *error)
{
    return tickbox_job_read_log(scheduler_of(host), job, cursor, limit, visit, argument, error);
}

static int host_get_history(const tickbox_host *host, const tickbox_selector *selector,
                            tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    return tickbox_get_history(scheduler_of(host), selector, visit, argument, error);
}

static int host_get_pending(const tickbox_host *host, const tickbox_selector *selector,
                            tickbox_pending_visitor *visit, void *argument, tickbox_error *error)
{
    return tickbox_get_pending(scheduler_of(host), selector, visit, argument, error);
}

static int host_get_runs(const tickbox_host *host, const tickbox_selector *selector,
                         tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    return tickbox_get_runs(scheduler_of(host), selector, visit, argument, error);
}

static int host_explain(const tickbox_host *host, const char *job, tickbox_sentence_visitor *visit,
                        void *argument, tickbox_error *error)
{
    return tickbox_job_explain(scheduler_of(host), job, visit, argument, error);
}

static int host_get_timezone(const tickbox_host *host, char *name, size_t size)
{
    struct tb_zone *const zone = tb_survey_zone(scheduler_of(host));
    const int length = snprintf(name, size, "%s", tb_zone_name(zone));

    tb_zone_unref(zone);
    return length;
}

static int64_t host_count(const tickbox_host *host, tickbox_counter counter)
{
    return tickbox_scheduler_count(scheduler_of(host), counter);
}

void tb_host_init(struct tb_host *host, tickbox_scheduler *scheduler)
{
    host->scheduler = scheduler;
    host->table = (tickbox_host){
        .abi_version = TICKBOX_ABI_VERSION,
        .size = sizeof(tickbox_host),
        .log = host_log,
        .now = host_now,
        .job = tickbox_run_job,
        .planned = tickbox_run_planned,
        .id = tickbox_run_id,
        .trigger = tickbox_run_trigger,
        .key = tickbox_run_key,
        .cause = tickbox_run_cause,
        .attempt = tickbox_run_attempt,
        .cancelled = tickbox_run_cancelled,
        .sleep = tickbox_run_sleep,
        .cancel_fd = tickbox_run_cancel_fd,
        .print = tickbox_run_print,
        .fail = tickbox_run_fail,
        .data = tickbox_run_data,
        .all_data = tickbox_run_all_data,
        .set_data = tickbox_run_set_data,
        .kill_after = tb_run_kill_after,
        .report_exit = tb_run_report_exit,
        .submit = host_submit,
        .cancel = host_cancel,
        .link = tb_run_link,
        .scope = tb_run_scope,
        .skippable = tb_run_skippable,
        .priority = tb_run_priority,
        .execute = tickbox_run_execute,
        .decline = tickbox_run_decline,
        .get_status = host_get_status,
        .get_health = host_get_health,
        .count = host_count,
        .outcome_name = tickbox_outcome_name,
        .planned_text = tickbox_run_planned_text,
        .print_to = tickbox_run_print_to,
        .fail_for_good = tickbox_run_fail_for_good,
        .skip = tickbox_run_skip,
        .postpone = tickbox_run_postpone,
        .retry_after = tickbox_run_retry_after,
        .parent = tickbox_run_parent,
        .checkpoint = tickbox_run_checkpoint,
        .progress = tickbox_run_progress,
        .pause = tickbox_run_pause,
        .adopt_output = tb_run_adopt_output,
        .run_memory = tb_run_memory,
        .job_memory = tb_run_job_memory,
        .read_log = host_read_log,
        .write = tickbox_run_write,
        .get_history = host_get_history,
        .get_pending = host_get_pending,
        .get_runs = host_get_runs,
        .explain = host_explain,
        .get_timezone = host_get_timezone,
    };
}
