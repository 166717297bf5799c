/* What a named job's run may ask and say while it is in progress. Most of it needs no lock. */
#include "job/durable.h"
#include "job/job.h"
#include "util/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CAUSE_SIZE = 4096 };

/* Both are NULL for a timer's run. */
static const struct tb_job_run *readable(const tickbox_run *run)
{
    return tb_named_run_of(run) ? TB_CONST_CONTAINER(run, struct tb_job_run, base.run) : NULL;
}

static struct tb_job_run *writable(tickbox_run *run)
{
    return tb_named_run_of(run) ? TB_CONTAINER(run, struct tb_job_run, base.run) : NULL;
}

const char *tickbox_run_id(const tickbox_run *run)
{
    return readable(run) ? readable(run)->id : NULL;
}

const char *tickbox_run_trigger(const tickbox_run *run)
{
    const struct tb_work *const work = readable(run) ? readable(run)->work : NULL;

    if (!work || work->kind == TICKBOX_ITEM_KEY)
        return NULL;
    return work->kind == TICKBOX_ITEM_TRIGGER ? work->name : work->next.origin;
}

const char *tickbox_run_key(const tickbox_run *run)
{
    const struct tb_work *const work = readable(run) ? readable(run)->work : NULL;

    return work && work->kind == TICKBOX_ITEM_KEY ? work->name : NULL;
}

const char *tickbox_run_cause(const tickbox_run *run)
{
    const struct tb_work *const work = readable(run) ? readable(run)->work : NULL;

    return work && work->kind == TICKBOX_ITEM_RUN ? work->next.cause : NULL;
}

unsigned tickbox_run_attempt(const tickbox_run *run)
{
    return readable(run) ? readable(run)->attempt->number : 0;
}

tickbox_duration tb_run_kill_after(const tickbox_run *run)
{
    return readable(run) ? readable(run)->spec->kill_after : 0;
}

void tb_run_mark_crashed(tickbox_run *run)
{
    if (writable(run))
        writable(run)->crashed = true;
}

int tb_run_report_exit(tickbox_run *run, int exit_status, const char *last_output)
{
    struct tb_job_run *const self = writable(run);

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
    struct tb_job_run *const self = writable(run);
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

const char *tickbox_run_planned_text(tickbox_run *run)
{
    struct tb_job_run *const self = writable(run);

    if (!self)
        return NULL;

    tb_lock(self->base.scheduler);
    const struct tb_trigger_spec *const trigger = self->work->trigger;
    const struct tb_zone *const zone =
        trigger ? tb_schedule_zone(trigger->schedule) : tb_jobs_of(self->base.scheduler)->zone;

    if (!self->planned_text.text[0])
        self->planned_text =
            tb_instant_format(self->base.planned - self->attempt->jitter, zone, TB_INSTANT_SECONDS);
    tb_unlock(self->base.scheduler);
    return self->planned_text.text;
}

int tb_jobs_announce_output(tickbox_scheduler *scheduler, const tickbox_record *record)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    tickbox_record event = *record;

    tb_lock(scheduler);
    tb_listeners_yield(jobs);
    event.node = jobs->node;
    event.ended = tickbox_scheduler_now(scheduler);

    const int result = tb_announce(jobs, TICKBOX_EVENT_OUTPUT, &event);
    tb_unlock(scheduler);
    return result;
}

static int announce_lines(const struct tb_job_run *run, tickbox_stream stream, char *text)
{
    tickbox_scheduler *const scheduler = run->base.scheduler;
    int result = 0;

    tb_lock(scheduler);
    tb_listeners_yield(tb_jobs_of(scheduler));

    tickbox_record record = tb_work_record(run->work, run->id);

    record.thread = run->base.run.node.out.execution->worker;
    record.planned = run->base.planned;
    record.started = tb_instant_of(scheduler, run->started);
    record.ended = tickbox_scheduler_now(scheduler);
    record.attempt = run->attempt->number;
    record.stream = stream;
    do {
        record.output = strsep(&text, "\n");
        result = tb_announce(tb_jobs_of(scheduler), TICKBOX_EVENT_OUTPUT, &record);
    } while (result == 0 && text && *text);
    tb_unlock(scheduler);
    return result;
}

TICKBOX_PRINTF(3, 0)
static int print_to(tickbox_run *run, tickbox_stream stream, const char *format, va_list arguments)
{
    const struct tb_job_run *const self = readable(run);
    struct tb_text text = {0};

    if (!self)
        return -ENOTSUP;
    if (stream != TICKBOX_STREAM_STDOUT && stream != TICKBOX_STREAM_STDERR)
        return -EINVAL;
    if (!(tb_jobs_of(self->base.scheduler)->events.wanted & TICKBOX_EVENT_OUTPUT))
        return 0;

    tb_text_vformat(&text, format, arguments);

    const int result = text.failed ? -ENOMEM : announce_lines(self, stream, text.bytes);
    tb_text_free(&text);
    return result;
}

int tickbox_run_print(tickbox_run *run, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = print_to(run, TICKBOX_STREAM_STDOUT, format, arguments);
    va_end(arguments);
    return result;
}

int tickbox_run_print_to(tickbox_run *run, tickbox_stream stream, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int result = print_to(run, stream, format, arguments);
    va_end(arguments);
    return result;
}

/* Replaces `*pairs` with what the changes make of it. */
static int change(struct tb_pairs **pairs, const char *const *changes)
{
    struct tb_pairs *changed;
    const int result = tb_pairs_new(*pairs, changes, &changed);

    if (result == 0) {
        tb_pairs_unref(*pairs);
        *pairs = changed;
    }
    return result;
}

static int make_view(struct tb_job_run *run)
{
    struct tb_pairs *const layers[] = {run->spec->data, run->snapshot, run->attempt->data};

    for (size_t i = 0; i < TB_COUNT(layers) && !run->has_view; i++) {
        int result = 0;

        if (!run->view)
            run->view = tb_pairs_ref(layers[i]);
        else if (layers[i])
            result = change(&run->view, tb_pairs_all(layers[i]));

        /* A job that found a value missing could do harm, so the run must not end `ok`. */
        if (result < 0)
            return run->data_error = result;
    }
    run->has_view = true;
    return 0;
}

const char *tickbox_run_data(tickbox_run *run, const char *name)
{
    struct tb_job_run *const self = writable(run);

    return self && name && make_view(self) == 0 ? tb_pairs_get(self->view, name) : NULL;
}

const char *tb_run_peek_data(const tickbox_run *run, const char *name)
{
    const struct tb_job_run *const self = readable(run);
    const struct tb_work *const work = self ? self->work : NULL;

    if (!work || !name)
        return NULL;

    const struct tb_attempt *const attempt =
        self->attempt ? self->attempt : tb_work_next_retry(work);
    const struct tb_pairs *const next = work->trigger ? work->trigger->data : work->next.data;
    const struct tb_pairs *const layers[] = {attempt && attempt->number > 0 ? attempt->data : next,
                                             work->job->data, self->spec->data};
    const char *value = NULL;

    for (size_t i = 0; i < TB_COUNT(layers) && !value; i++)
        value = tb_pairs_get(layers[i], name);
    return value;
}

const char *const *tickbox_run_all_data(tickbox_run *run)
{
    struct tb_job_run *const self = writable(run);

    return tb_pairs_all(self && make_view(self) == 0 ? self->view : NULL);
}

/* Takes `pair` on success. */
static int note_change(struct tb_job_run *run, char *pair)
{
    char **const changes = reallocarray(run->changes, run->change_count + 2, sizeof *changes);
    size_t place = 0;

    if (!changes)
        return -ENOMEM;
    run->changes = changes;
    changes[run->change_count] = NULL;

    const int result = change(&run->view, (const char *const[]){pair, NULL});
    if (result < 0)
        return result;

    while (changes[place] && tb_pair_compare(changes[place], pair) != 0)
        place++;
    run->change_count += place == run->change_count;
    free(changes[place]);
    changes[place] = pair;
    changes[run->change_count] = NULL;
    return 0;
}

int tickbox_run_set_data(tickbox_run *run, const char *name, const char *value)
{
    struct tb_job_run *const self = writable(run);
    char *pair;

    if (!self)
        return -ENOTSUP;
    if (!name || !*name || strchr(name, '='))
        return -EINVAL;

    int result = make_view(self);
    if (result < 0)
        return result;
    if (asprintf(&pair, "%s%s%s", name, value ? "=" : "", value ? value : "") < 0)
        return -ENOMEM;

    result = note_change(self, pair);
    if (result < 0)
        free(pair);
    return result;
}

int tb_job_run_commit_data(const struct tb_job_run *run)
{
    struct tb_job *const job = run->work->job;
    const char *const *const changes = (const char *const *)run->changes;
    struct tb_pairs *changed;

    if (run->data_error < 0 || run->change_count == 0)
        return run->data_error;

    int result = tb_pairs_new(job->data, changes, &changed);
    if (result < 0)
        return result;

    result = tb_durable_save_data(job, changes);
    tb_pairs_unref(result < 0 ? changed : job->data);
    if (result == 0)
        job->data = changed;
    return result;
}

void tb_job_run_free_data(struct tb_job_run *run)
{
    for (size_t i = 0; i < run->change_count; i++)
        free(run->changes[i]);
    free(run->changes);
    tb_pairs_unref(run->view);
    tb_pairs_unref(run->snapshot);
    free(run->cause);
    free(run->output);
}
