/*
 * The state machine of an item between its runs. Planning takes it from any state to resting, and
 * from there to one of the others:
 *
 *     resting -+-> sleeping    its next run is not due yet
 *              +-> blocked     it is due, and paused or behind another run
 *              `-> queued      it is due, and its run has been submitted
 */
#include "job/plan.h"

#include "job/backend.h"
#include "job/lock.h"
#include "job/misfire.h"
#include "job/pause.h"
#include "job/run.h"
#include "job/stored_schedule.h"
#include "job/walk.h"

/* A firing that was in progress during this many crashes in a row may be their cause. */
enum { CRASHES_OF_A_SUSPECT = 2 };

#define OUT_OF_MEMORY_DELAY TICKBOX_SECOND

void tb_item_set_state(struct tb_item *item, enum tb_item_state state)
{
    struct tb_job *const job = item->job;

    assert(state == TB_ITEM_RESTING || item->state == TB_ITEM_RESTING);
    switch (item->state) {
    case TB_ITEM_RESTING:
        break;
    case TB_ITEM_SLEEPING:
        tb_alarm_set(job->jobs->scheduler, &item->alarm, TICKBOX_NEVER);
        tb_heap_remove(&job->sleeping, &item->heap_place);
        break;
    case TB_ITEM_BLOCKED:
        tb_list_remove(&item->wait_link);
        job->blocked_count--;
        break;
    case TB_ITEM_QUEUED:
        tb_list_remove(&item->wait_link);
        job->queued_count--;
        break;
    }

    item->state = state;
    if (state == TB_ITEM_BLOCKED) {
        tb_list_append(&job->blocked, &item->wait_link);
        job->blocked_count++;
    } else if (state == TB_ITEM_QUEUED) {
        tb_list_append(&job->queued, &item->wait_link);
        job->queued_count++;
    }
}

/* Keeps the job's counts in step with the item, so that its status needs no walk. */
static void count(struct tb_item *item, bool is_pending_key, bool is_retrying, bool is_failing)
{
    item->job->failing += (size_t)is_failing - (size_t)item->counts_as_failing;
    item->counts_as_failing = is_failing;
    item->job->pending_keys += (size_t)is_pending_key - (size_t)item->counts_as_key;
    item->job->retrying += (size_t)is_retrying - (size_t)item->counts_as_retry;
    item->counts_as_key = is_pending_key;
    item->counts_as_retry = is_retrying;
}

void tb_item_leave_plan(struct tb_item *item)
{
    tb_job_run_withdraw(item);
    tb_item_set_state(item, TB_ITEM_RESTING);
    tb_locks_leave(item);
    count(item, false, false, false);
}

bool tb_item_is_halted(const struct tb_item *item)
{
    const struct tb_jobs *const jobs = item->job->jobs;

    return !jobs->scheduler->started || jobs->scheduler->shutting_down || jobs->down ||
           !tb_job_is_active(item->job) || tb_item_is_paused(item) || !jobs->backend->may_run(item);
}

bool tb_item_is_suspect(const struct tb_item *item)
{
    const struct tb_open_firing *const retry = tb_item_next_retry(item);

    return retry && retry->crashes >= CRASHES_OF_A_SUSPECT;
}

/* Whether its next run has to wait for another of its own. A key never overlaps itself. */
static bool waits_for_itself(const struct tb_item *item)
{
    if (item->predecessor)
        return true;
    if (item->running == 0)
        return false;
    if (!item->cursor || item->cursor->catching_up)
        return true;

    /* A stored schedule's firing is submitted beside its run only for the executor to skip it. */
    const struct tb_job_spec *const spec = item->job->spec;
    return item->kind == TB_ITEM_KEY &&
           !(spec && spec->overlap == TB_OVERLAP_SKIP && spec->overlap_scope == TB_SCOPE_JOB &&
             tb_job_is_exclusive(item->job));
}

bool tb_item_may_start(const struct tb_item *item)
{
    if (item->job->running_old > 0 || waits_for_itself(item) || tb_item_is_halted(item))
        return false;

    /* Suspects run one at a time, so that the next crash singles out the one that causes it. */
    return item->job->jobs->running_suspects == 0 || !tb_item_is_suspect(item);
}

static void sleep_until(struct tb_item *item, tickbox_instant due)
{
    tickbox_scheduler *const scheduler = item->job->jobs->scheduler;

    tb_item_set_state(item, TB_ITEM_SLEEPING);
    tb_alarm_set(scheduler, &item->alarm, tb_elapsed_of(scheduler, due));
    if (item->kind != TB_ITEM_TRIGGER)
        tb_heap_add(&item->job->sleeping, due, &item->heap_place);
}

static void note_pause_of_key(struct tb_item *item)
{
    if (item->cursor->delay == TB_DELAY_NONE &&
        tb_name_is_paused(item->job, TB_ITEM_KEY, item->name) &&
        item->due <= tb_jobs_now(item->job->jobs))
        item->cursor->delay = TB_DELAY_PAUSED;
}

/* Brings it to rest, and returns when its next run is due. If that is never, it may be gone. */
static tickbox_instant rest(struct tb_item *item)
{
    const struct tb_job *const job = item->job;

    tb_assert_locked(job->jobs->scheduler);
    if (item->queued && item->queued->version == job->version && tb_item_may_start(item))
        return TICKBOX_NEVER;

    if (item->queued)
        tb_job_run_withdraw(item);
    else if (item->state != TB_ITEM_RESTING)
        tb_item_set_state(item, TB_ITEM_RESTING);

    const tickbox_instant due = tb_item_due(item);

    count(item, item->kind == TB_ITEM_KEY && due != TICKBOX_NEVER, tb_item_next_retry(item) != NULL,
          item->kind == TB_ITEM_KEY && item->cursor && item->cursor->failing);
    if (item->cursor && item->kind == TB_ITEM_KEY)
        note_pause_of_key(item);
    if (item->lock_wait && (due > item->lock_wait->since || !tb_item_may_start(item)))
        tb_locks_leave(item);
    return job->jobs->backend->keeps_in_memory(item) ? due : TICKBOX_NEVER;
}

void tb_item_plan(struct tb_item *item)
{
    const tickbox_instant due = rest(item);

    if (due != TICKBOX_NEVER)
        sleep_until(item, due);
}

void tb_item_plan_beside_run(struct tb_item *item, tb_elapsed now)
{
    const tickbox_instant due = rest(item);

    if (due == TICKBOX_NEVER)
        return;
    if (tb_elapsed_of(item->job->jobs->scheduler, due) <= now && waits_for_itself(item))
        tb_item_set_state(item, TB_ITEM_BLOCKED);
    else
        sleep_until(item, due);
}

static bool is_put_off(struct tb_item *item, tb_elapsed now)
{
    const tickbox_scheduler *const scheduler = item->job->jobs->scheduler;

    return item->cursor &&
           (tb_stored_schedule_put_off(item) ||
            tb_avoid_left_out_time(item, tb_instant_of(scheduler, now)) ||
            tb_jitter_catch_up(item, tb_instant_of(scheduler, TB_MIN(item->noticed, now))));
}

/* Returns whether the item has all the locks that it needs. A firing to be skipped needs none. */
static bool take_locks(struct tb_item *item)
{
    const struct tb_job_spec *const spec = item->job->spec;

    if (!spec->locks || tb_item_would_be_skipped(item) || tb_locks_acquire(item))
        return true;

    /* It is behind a run of its job that has yet to start, and will not be skipped for that one. */
    if (!item->lock_wait && item->cursor && item->cursor->delay == TB_DELAY_NONE &&
        spec->overlap == TB_OVERLAP_SKIP && !tb_item_next_retry(item))
        item->cursor->delay = TB_DELAY_IN_LINE;
    return false;
}

void tb_item_advance(struct tb_item *item, tb_elapsed now)
{
    const struct tb_jobs *const jobs = item->job->jobs;
    const tickbox_instant due = rest(item);

    if (due == TICKBOX_NEVER)
        return;

    if (tb_elapsed_of(jobs->scheduler, due) > now) {
        sleep_until(item, due);
        return;
    }

    const bool may_start = tb_item_may_start(item);

    if (may_start && is_put_off(item, now)) {
        jobs->backend->item_changed(item);
        tb_item_plan(item);
    } else if (!may_start || !take_locks(item)) {
        tb_item_set_state(item, TB_ITEM_BLOCKED);
    } else if (tb_job_run_submit(item, now) < 0) {
        tb_log(jobs->scheduler, TICKBOX_LOG_ERROR, "job '%s' is delayed: out of memory",
               item->job->name);
        sleep_until(item, tb_instant_of(jobs->scheduler, now + OUT_OF_MEMORY_DELAY));
    }
}

void tb_item_ring(struct tb_alarm *alarm)
{
    struct tb_item *const item = TB_CONTAINER(alarm, struct tb_item, alarm);
    struct tb_job *const job = item->job;

    tb_item_advance(item, tb_now(job->jobs->scheduler));
    tb_job_free_if_unused(job);
}

void tb_job_plan_blocked(struct tb_job *job)
{
    /* Planning takes each out of the list, and never blocks one. */
    while (!tb_list_is_empty(&job->blocked))
        tb_item_plan(tb_waiting_item_at(job->blocked.next));
}

void tb_job_plan_waiting(struct tb_job *job)
{
    TB_LIST_EACH (link, &job->queued)
        tb_item_plan(tb_waiting_item_at(link));
    tb_job_plan_blocked(job);
}

/* Planning an item may free it, and with it plan and free its successor. */
static void plan_each(struct tb_jobs *jobs, const struct tb_link *items)
{
    struct tb_walk walk;

    tb_walk_begin(&walk, jobs, items);
    for (struct tb_link *link; (link = tb_walk_step(&walk));)
        tb_item_plan(tb_item_at(link));
    tb_walk_end(&walk);
}

void tb_job_plan_all(struct tb_job *job)
{
    plan_each(job->jobs, &job->trigger_items);
    plan_each(job->jobs, &job->one_shots);
    tb_job_free_if_unused(job);
}
