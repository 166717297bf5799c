/* A piece of work between its runs: what it waits for, and when it goes. */
#include "job/durable.h"
#include "job/job.h"

#include <stdlib.h>
#include <string.h>

#define OUT_OF_MEMORY_DELAY TICKBOX_SECOND

static void come_due(struct tb_alarm *alarm)
{
    struct tb_work *const work = TB_CONTAINER(alarm, struct tb_work, alarm);

    tb_work_proceed(work, tb_now(work->job->jobs->scheduler));
}

static size_t size_of(const char *string)
{
    return string ? strlen(string) + 1 : 0;
}

static const char *copy_to(char **place, const char *string)
{
    const char *const copy = string ? memcpy(*place, string, size_of(string)) : NULL;

    *place += size_of(string);
    return copy;
}

struct tb_work *tb_work_new(tickbox_item_kind kind, const char *name, const struct tb_firing *next)
{
    struct tb_work *const work =
        malloc(sizeof *work + size_of(name) + size_of(next->cause) + size_of(next->origin));

    if (!work)
        return NULL;

    *work = (struct tb_work){.kind = kind, .next = *next};
    tb_pairs_ref(next->data);
    tb_list_init(&work->link);
    tb_list_init(&work->attempts);
    tb_list_init(&work->dirty_link);
    tb_list_init(&work->licence_link);
    tb_alarm_init(&work->alarm, come_due, 0);

    char *place = work->name;
    copy_to(&place, name);
    work->next.cause = copy_to(&place, next->cause);
    work->next.origin = copy_to(&place, next->origin);
    return work;
}

static struct tb_table *table_of(const struct tb_work *work)
{
    return work->kind == TICKBOX_ITEM_TRIGGER ? &work->job->triggers_by_name : &work->job->keys;
}

void tb_work_attach(struct tb_work *work, struct tb_job *job)
{
    const bool is_trigger = work->kind == TICKBOX_ITEM_TRIGGER;

    work->job = job;
    job->one_shot_count += !is_trigger;
    tb_list_append(is_trigger ? &job->triggers : &job->one_shots, &work->link);
    if (work->kind != TICKBOX_ITEM_RUN)
        tb_table_add(table_of(work), &work->entry, work->name);
}

void tb_work_unname(struct tb_work *work)
{
    if (work->entry.name)
        tb_table_remove(table_of(work), &work->entry);
    work->entry.name = NULL;
}

void tb_work_retire(struct tb_work *work)
{
    tb_job_run_withdraw(work);
    tb_work_unname(work);
    work->trigger = NULL;
    work->next.due = TICKBOX_NEVER;
    work->next.phase_hash = 0;
    work->fresh = false;
    tb_durable_touch(work);
}

void tb_attempt_free(struct tb_attempt *attempt)
{
    tb_list_remove(&attempt->link);
    tb_pairs_unref(attempt->data);
    free(attempt);
}

void tb_work_free(struct tb_work *work)
{
    if (work->job) {
        tb_job_run_withdraw(work);
        tb_work_unname(work);
        tb_durable_let_go(work);
        tb_alarm_set(work->job->jobs->scheduler, &work->alarm, TICKBOX_NEVER);
        work->job->one_shot_count -= work->kind != TICKBOX_ITEM_TRIGGER;
    }
    for (struct tb_link *link; (link = tb_list_take(&work->attempts));)
        tb_attempt_free(tb_attempt_at(link));
    tb_list_remove(&work->link);
    tb_pairs_unref(work->next.data);
    free(work);
}

struct tb_attempt *tb_work_next_retry(const struct tb_work *work)
{
    struct tb_attempt *first = NULL;

    TB_LIST_EACH (link, &work->attempts) {
        struct tb_attempt *const attempt = tb_attempt_at(link);

        if (!attempt->running && (!first || attempt->due < first->due))
            first = attempt;
    }
    return first;
}

tickbox_instant tb_work_due(const struct tb_work *work)
{
    const struct tb_attempt *const retry = tb_work_next_retry(work);

    if (retry)
        return retry->due;
    return work->kind == TICKBOX_ITEM_TRIGGER && !work->trigger ? TICKBOX_NEVER : work->next.due;
}

/* Whether it is held up by something that may last, so that a store should have it back. */
static bool is_halted(const struct tb_work *work)
{
    const struct tb_job *const job = work->job;
    const struct tb_jobs *const jobs = job->jobs;

    return !jobs->scheduler->started || jobs->scheduler->shutting_down || jobs->down ||
           !tb_job_is_active(job) || (job->paused && !(work->next.flags & TICKBOX_ITEM_URGENT)) ||
           work->outdated || (work->held && !tb_durable_has_lease(jobs->durable));
}

bool tb_work_may_start(const struct tb_work *work)
{
    const bool one_at_a_time = work->kind != TICKBOX_ITEM_TRIGGER || work->catching_up;

    return !is_halted(work) && work->job->outdated == 0 && !(one_at_a_time && work->running > 0);
}

void tb_work_cancel_firing(struct tb_work *work, const char *cause)
{
    const tickbox_scheduler *const scheduler = work->job->jobs->scheduler;
    const tickbox_instant now = tickbox_scheduler_now(scheduler);
    const bool is_owed = work->kind != TICKBOX_ITEM_TRIGGER
                             ? work->next.due != TICKBOX_NEVER
                             : work->trigger && scheduler->started && work->next.due <= now &&
                                   tb_trigger_settle(work, work->next.due, now);

    /* Under `run-all`, the rest of the backlog goes with it. */
    if (is_owed)
        tb_work_give_up(work, tb_firing_id(work), work->next.due,
                        work->trigger ? tb_trigger_backlog(work, now) : 1,
                        TICKBOX_OUTCOME_CANCELLED, cause);
    work->next.due = TICKBOX_NEVER;
}

void tb_work_cancel_pending(struct tb_work *work, const char *cause)
{
    struct tb_link attempts;

    tb_list_init(&attempts);
    tb_list_splice(&attempts, &work->attempts);
    for (struct tb_link *link; (link = tb_list_take(&attempts));) {
        struct tb_attempt *const attempt = tb_attempt_at(link);

        if (attempt->running) {
            tb_list_append(&work->attempts, link);
            continue;
        }
        tb_work_give_up(work, attempt->id, attempt->planned, 1, TICKBOX_OUTCOME_CANCELLED, cause);
        tb_attempt_free(attempt);
    }
    tb_work_cancel_firing(work, cause);
}

/* Returns when the work should next be looked at; TICKBOX_NEVER may mean that it is gone. */
static tb_elapsed review(struct tb_work *work)
{
    const struct tb_job *const job = work->job;
    tickbox_scheduler *const scheduler = job->jobs->scheduler;

    if (work->queued && work->queued->version == job->version && tb_work_may_start(work))
        return TICKBOX_NEVER;
    tb_job_run_withdraw(work);
    tb_alarm_set(scheduler, &work->alarm, TICKBOX_NEVER);

    if (work->held && work->running == 0 && (!work->fresh || is_halted(work))) {
        work->fresh = false;
        tb_durable_touch(work);
        return TICKBOX_NEVER;
    }
    if (!work->held && (scheduler->shutting_down || job->removed))
        tb_work_cancel_pending(work,
                               job->removed ? "its job was removed" : "the scheduler shut down");

    const tickbox_instant due = tb_work_due(work);
    if (due == TICKBOX_NEVER && work->running == 0 && !work->trigger && !work->held) {
        tb_work_free(work);
        return TICKBOX_NEVER;
    }
    return tb_work_may_start(work) ? tb_elapsed_of(scheduler, due) : TICKBOX_NEVER;
}

static void wait_until(struct tb_work *work, tb_elapsed deadline)
{
    work->alarm.priority = work->trigger ? work->trigger->priority : 0;
    tb_alarm_set(work->job->jobs->scheduler, &work->alarm, deadline);
}

void tb_work_plan(struct tb_work *work)
{
    const tb_elapsed deadline = review(work);

    if (deadline != TICKBOX_NEVER)
        wait_until(work, deadline);
}

void tb_work_proceed(struct tb_work *work, tb_elapsed now)
{
    const tb_elapsed deadline = review(work);

    if (deadline == TICKBOX_NEVER)
        return;

    if (deadline > now) {
        wait_until(work, deadline);
    } else if (tb_job_run_submit(work, now) < 0) {
        tb_log(work->job->jobs->scheduler, TICKBOX_LOG_ERROR, "job '%s' is delayed: out of memory",
               work->job->name);
        wait_until(work, now + OUT_OF_MEMORY_DELAY);
    }
}

void tb_job_plan(struct tb_job *job)
{
    TB_LIST_EACH (link, &job->triggers)
        tb_work_plan(tb_work_at(link));
    TB_LIST_EACH (link, &job->one_shots)
        tb_work_plan(tb_work_at(link));
    tb_job_check_end(job);
}

void tb_work_follow_clock(struct tb_work *work, tickbox_duration step)
{
    tb_job_run_withdraw(work); /* it may no longer be due */

    TB_LIST_EACH (link, &work->attempts)
        tb_attempt_at(link)->due = tb_add(tb_attempt_at(link)->due, step);

    if (work->next.due == TICKBOX_NEVER || !(work->next.flags & TICKBOX_ITEM_RELATIVE))
        return;
    if (work->trigger)
        tb_trigger_follow_clock(work, step, tickbox_scheduler_now(work->job->jobs->scheduler));
    else
        work->next.due = tb_add(work->next.due, step);
}

void tb_id_format(uint64_t id, char text[TB_ID_SIZE])
{
    text[TB_ID_SIZE - 1] = '\0';
    for (size_t i = TB_ID_SIZE - 1; i-- > 0; id /= 16)
        text[i] = "0123456789abcdef"[id % 16];
}

tickbox_record tb_work_record(const struct tb_work *work, const char *id)
{
    return (tickbox_record){
        .id = id,
        .job = work->job->name,
        .key = work->kind == TICKBOX_ITEM_KEY ? work->name : NULL,
        .trigger = work->kind == TICKBOX_ITEM_TRIGGER ? work->name : work->next.origin,
        .executor = work->job->spec->executor_name,
        .node = work->job->jobs->node,
        .planned = TICKBOX_NEVER,
        .started = TICKBOX_NEVER,
        .ended = TICKBOX_NEVER,
        .count = 1,
        .attempt = 1,
        .exit_status = -1,
    };
}

void tb_work_give_up(const struct tb_work *work, uint64_t id, tickbox_instant planned,
                     uint64_t count, tickbox_outcome outcome, const char *cause)
{
    char text[TB_ID_SIZE];

    tb_id_format(id, text);

    tickbox_record record = tb_work_record(work, text);
    record.planned = planned;
    record.ended = tickbox_scheduler_now(work->job->jobs->scheduler);
    record.count = count;
    record.outcome = outcome;
    record.cause = cause;
    tb_record(work->job, &record, true);
}
