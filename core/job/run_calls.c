/* What a named job's run may ask about itself, and say about its end. Most of it needs no lock. */
#include "job/backend.h"
#include "job/followers.h"
#include "job/run.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CAUSE_SIZE = 4096, MAX_PROGRESS_SIZE = 256 };

/* NULL for a timer's run, and for one that is withdrawn. */
static const struct tb_item *item_of(const tickbox_run *run)
{
    return tb_const_job_run_of(run) ? tb_const_job_run_of(run)->item : NULL;
}

static const struct tb_origin *origin_of(const tickbox_run *run)
{
    return item_of(run) ? item_of(run)->origin : NULL;
}

const char *tickbox_run_id(const tickbox_run *run)
{
    return tb_const_job_run_of(run) ? tb_const_job_run_of(run)->id.text : NULL;
}

const char *tickbox_run_trigger(const tickbox_run *run)
{
    return item_of(run) ? tb_item_trigger_name(item_of(run)) : NULL;
}

const char *tickbox_run_key(const tickbox_run *run)
{
    return item_of(run) ? tb_item_key(item_of(run)) : NULL;
}

const char *tickbox_run_cause(const tickbox_run *run)
{
    return origin_of(run) ? origin_of(run)->cause : NULL;
}

const tickbox_record *tickbox_run_parent(const tickbox_run *run)
{
    return origin_of(run) && origin_of(run)->parent ? &origin_of(run)->parent->record : NULL;
}

unsigned tickbox_run_attempt(const tickbox_run *run)
{
    const struct tb_job_run *const self = tb_const_job_run_of(run);

    return self && self->firing ? self->firing->attempts : 0;
}

tickbox_duration tb_run_kill_after(const tickbox_run *run)
{
    return tb_const_job_run_of(run) ? tb_const_job_run_of(run)->kill_after : 0;
}

void tb_run_mark_crashed(tickbox_run *run)
{
    if (tb_job_run_of(run))
        tb_job_run_of(run)->crashed = true;
}

int tb_run_report_exit(tickbox_run *run, int exit_status, const char *last_output)
{
    struct tb_job_run *const self = tb_job_run_of(run);

    if (!self)
        return -ENOTSUP;

    free(self->output);
    self->output = last_output ? strdup(last_output) : NULL;
    self->exit_status = exit_status;
    return last_output && !self->output ? -ENOMEM : 0;
}

TICKBOX_PRINTF(3, 0)
static int give_verdict(tickbox_run *run, enum tb_verdict verdict, const char *format,
                        va_list arguments)
{
    struct tb_job_run *const self = tb_job_run_of(run);
    char cause[MAX_CAUSE_SIZE];

    if (!self)
        return -ENOTSUP;

    const int length = vsnprintf(cause, sizeof cause, format, arguments);

    free(self->cause);
    self->cause = length < 0 ? NULL : strdup(cause); /* The verdict stands without its cause. */
    self->verdict = verdict;
    return 1;
}

int tb_run_give_verdict(tickbox_run *run, enum tb_verdict verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = give_verdict(run, verdict, format, arguments);
    va_end(arguments);
    return result;
}

int tickbox_run_fail(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = give_verdict(run, TB_VERDICT_FAILED, format, arguments);
    va_end(arguments);
    return result;
}

int tickbox_run_fail_for_good(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = give_verdict(run, TB_VERDICT_FAILED_FOR_GOOD, format, arguments);
    va_end(arguments);
    return result;
}

int tickbox_run_skip(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = give_verdict(run, TB_VERDICT_SKIPPED, format, arguments);
    va_end(arguments);
    return result;
}

int tickbox_run_retry_after(tickbox_run *run, tickbox_duration delay)
{
    if (!tb_job_run_of(run))
        return -ENOTSUP;
    if (delay < 0 || delay == TICKBOX_FOREVER) {
        /* This is the cause for a job that returns the error, unless it gives one of its own. */
        if (!tb_job_run_of(run)->cause)
            (void)tickbox_run_fail(run, "it asked to come back after %s",
                                   delay < 0 ? "a negative delay"
                                             : "TICKBOX_FOREVER, but the delay must be finite");
        return -EINVAL;
    }
    tb_job_run_of(run)->retry_after = delay;
    return 0;
}

int tickbox_run_postpone(tickbox_run *run, tickbox_duration delay, const char *format, ...)
{
    va_list arguments;
    int result = tickbox_run_retry_after(run, delay);

    if (result == 0) {
        va_start(arguments, format);
        result = give_verdict(run, TB_VERDICT_POSTPONED, format, arguments);
        va_end(arguments);
    }
    return result;
}

const char *tickbox_run_planned_text(tickbox_run *run)
{
    struct tb_job_run *const self = tb_job_run_of(run);

    if (!self || !self->firing)
        return NULL;

    tb_lock(self->base.scheduler);
    if (!self->planned_text.text[0])
        self->planned_text = tb_firing_planned_text(self->item, self->firing);
    tb_unlock(self->base.scheduler);
    return self->planned_text.text;
}

int tickbox_run_progress(tickbox_run *run, const char *format, ...)
{
    struct tb_job_run *const self = tb_job_run_of(run);
    char text[MAX_PROGRESS_SIZE];
    va_list arguments;

    if (!self)
        return -ENOTSUP;

    va_start(arguments, format);
    const int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char *const progress = length < 0 ? NULL : strdup(text);
    if (!progress)
        return -ENOMEM;

    tb_lock(self->base.scheduler);
    free(self->progress);
    self->progress = progress;
    self->item->job->jobs->backend->run_progressed(self);
    tb_unlock(self->base.scheduler);
    return 0;
}
