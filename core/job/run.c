/* The state machine of a named job's run. Every way out of it plans the item again. */
#include "job/run.h"

#include "job/backend.h"
#include "job/backfill.h"
#include "job/followers.h"
#include "job/held_start.h"
#include "job/lock.h"
#include "job/misfire.h"
#include "job/outcome.h"
#include "job/plan.h"
#include "job/prefetch.h"
#include "job/run_data.h"
#include "job/run_output.h"
#include "time/duration.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* On top of `kill_after`, for a process that was killed just then to be reaped. */
#define STUCK_MARGIN TICKBOX_SECOND

static void set_state(struct tb_job_run *run, enum tb_run_state state)
{
    static const unsigned successors[] = {
        [TB_RUN_NEW] = 1U << TB_RUN_QUEUED,
        [TB_RUN_QUEUED] =
            1U << TB_RUN_AWAITING_COMMIT | 1U << TB_RUN_RUNNING | 1U << TB_RUN_WITHDRAWN,
        [TB_RUN_AWAITING_COMMIT] = 1U << TB_RUN_RUNNING | 1U << TB_RUN_STOPPING,
        [TB_RUN_RUNNING] = 1U << TB_RUN_STOPPING | 1U << TB_RUN_ENDED,
        [TB_RUN_STOPPING] = 1U << TB_RUN_ENDED,
        [TB_RUN_ENDED] = 0,
        [TB_RUN_WITHDRAWN] = 0,
    };
    const enum tb_run_state old = run->state;

    tb_assert_locked(run->base.scheduler);
    assert(successors[old] & 1U << state);
    (void)successors;
    run->state = state;
    run->item->job->jobs->backend->run_changed(run, old);
}

static void free_run(tickbox_scheduler *scheduler, struct tb_job_run *run)
{
    tb_job_run_free_data(run);
    tb_version_release(run->version);
    tb_job_spec_release(scheduler, run->spec);
    if (run->progress || run->spare) {
        free(run->progress);
        free(run->spare);
    }
    tb_spares_give(&tb_jobs_of(scheduler)->spare_runs, run);
}

void tb_job_run_record(const struct tb_job_run *run, tickbox_record *record)
{
    tb_record_init(record, run->item, run->id.text);
    record->executor = run->spec->executor_name;
    record->planned = run->base.planned;
    record->started = tb_instant_of(run->base.scheduler, run->started);
    record->attempt = run->firing->attempts;
}

/* ---- Stopping ------------------------------------------------------------------------------ */

static struct tb_execution *execution_of(const struct tb_job_run *run)
{
    return run->base.run.node.out.execution;
}

static tb_elapsed stuck_from(const struct tb_job_run *run)
{
    const tb_elapsed asked = TB_MIN(run->asked_to_stop, execution_of(run)->deadline);

    return tb_add(tb_add(asked, run->kill_after), STUCK_MARGIN);
}

bool tb_job_run_is_stuck(const struct tb_job_run *run, tb_elapsed now)
{
    return now >= stuck_from(run);
}

void tb_job_run_stop(struct tb_job_run *run, enum tb_stop reason, const char *cause)
{
    tickbox_scheduler *const scheduler = run->base.scheduler;

    if (run->state == TB_RUN_STOPPING)
        return;

    run->asked_to_stop = tb_now(scheduler);
    if (execution_of(run)->stop == TB_STOP_NONE)
        run->stop_cause = cause;
    set_state(run, TB_RUN_STOPPING);
    tb_execution_stop(scheduler, execution_of(run), reason);
    tb_alarm_set(scheduler, &run->watchdog, stuck_from(run));
}

void tb_job_run_interrupt(struct tb_job_run *run)
{
    run->firing->was_interrupted = !run->is_taken_back;
    tb_job_run_stop(run, TB_STOP_CANCELLED, NULL);
    run->item->job->jobs->backend->item_changed(run->item);
}

void tb_jobs_lose_runs(const struct tb_jobs *jobs, const char *cause, tb_elapsed kill_by)
{
    const tb_elapsed now = tb_now(jobs->scheduler);

    TB_LIST_EACH (job, &jobs->all) {
        TB_LIST_EACH (link, &tb_job_at(job)->runs) {
            struct tb_job_run *const run = tb_job_run_at(link);
            const tb_elapsed asked = TB_MIN(run->asked_to_stop, now);

            /* The run reads this as soon as it is stopped. */
            if (tb_add(asked, run->kill_after) > kill_by)
                run->kill_after = TB_MAX(kill_by - asked, 0);
            tb_job_run_stop(run, TB_STOP_LOST, cause);
        }
    }
}

/* Rings at the time-out, and again if the run ignores a request to stop. */
static void watch(struct tb_alarm *alarm)
{
    struct tb_job_run *const run = TB_CONTAINER(alarm, struct tb_job_run, watchdog);

    if (run->state != TB_RUN_STOPPING)
        tb_job_run_stop(run, TB_STOP_TIMED_OUT, NULL);
    else
        tb_log(run->base.scheduler, TICKBOX_LOG_WARNING,
               "job '%s' is stuck: run %s was asked to stop more than %s ago; "
               "with isolate = yes it could be killed",
               run->base.job, run->id.text, tb_duration_format(run->kill_after).text);
}

/* ---- Beginning ----------------------------------------------------------------------------- */

static void leave_queue(struct tb_job_run *run)
{
    tb_list_remove(&run->link);
    run->item->queued = NULL;
    tb_item_set_state(run->item, TB_ITEM_RESTING);
}

void tb_job_run_withdraw(struct tb_item *item)
{
    struct tb_job_run *const run = item->queued;

    if (!run)
        return;

    const bool is_returned = tb_run_withdrawn(&run->base.run);

    if (item->cursor && tb_now(run->base.scheduler) - run->noticed >= TICKBOX_SECOND)
        item->job->queued_until = tb_jobs_now(item->job->jobs);
    leave_queue(run);
    set_state(run, TB_RUN_WITHDRAWN);
    run->item = NULL;
    if (is_returned)
        tb_run_discard(run->base.scheduler, &run->base.run);
}

/* Binds the run to a retry or to the next firing. Returns false if neither may start now. */
static bool choose_firing(struct tb_job_run *run, tickbox_instant now)
{
    struct tb_item *const item = run->item;

    if (item->cursor && tb_avoid_left_out_time(item, now))
        return false;

    run->is_suspect = tb_item_is_suspect(item);
    run->firing = tb_item_next_retry(item);
    run->is_repeat = run->firing != NULL;
    if (run->firing)
        return true;

    const uint64_t id = tb_item_next_id(item);

    if (item->cursor &&
        !tb_apply_misfire(item, tb_instant_of(run->base.scheduler, run->noticed), now))
        return false;

    run->firing = run->spare ? run->spare : &item->own_firing;
    run->spare = NULL;
    tb_item_open_firing(item, run->firing, id, now);
    return true;
}

/* The time-out counts from here, so that a slow store does not use it up. */
static void start_running(struct tb_job_run *run, struct tb_execution *execution, tb_elapsed now)
{
    struct tb_jobs *const jobs = run->item->job->jobs;

    run->started = now;
    execution->deadline = tb_add(now, run->spec->timeout);
    tb_alarm_set(jobs->scheduler, &run->watchdog, execution->deadline);
    if (run->locks)
        tb_locks_note_start(run->locks, tb_instant_of(jobs->scheduler, now));
    set_state(run, TB_RUN_RUNNING);

    if (jobs->listeners.wanted & TICKBOX_EVENT_START || run->spec->followers[TB_ON_START]) {
        tickbox_record record;

        tb_job_run_record(run, &record);
        record.thread = execution->worker;
        (void)tb_listeners_announce(&jobs->listeners, TICKBOX_EVENT_START, &record);
        if (run->firing->owes_on_start)
            tb_followers_start(run->spec, TB_ON_START, run->item, run->firing, run, &record);
    }
    run->firing->owes_on_start = false;
}

void tb_job_run_allow(struct tb_job_run *run)
{
    start_running(run, execution_of(run), tb_now(run->base.scheduler));
}

static void set_going(struct tb_job_run *run, struct tb_execution *execution, tb_elapsed now)
{
    struct tb_item *const item = run->item;
    struct tb_job *const job = item->job;

    leave_queue(run);
    run->firing->state = TB_FIRING_RUNNING;
    run->firing->attempts++;
    run->locks = item->lock_wait;
    item->lock_wait = NULL;
    tb_id_write(run->firing->id, &run->id);
    run->snapshot = tb_pairs_ref(job->data);
    atomic_store_explicit(&run->kill_after, run->spec->kill_after, memory_order_relaxed);
    tb_alarm_init(&run->watchdog, watch, 0);

    item->running++;
    job->running++;
    job->jobs->running++;
    job->jobs->running_suspects += run->is_suspect;
    job->last_started = tb_instant_of(run->base.scheduler, now);
    tb_list_append(&job->runs, &run->link);

    /* The backend compares the firing with the one that the run was submitted for. */
    run->needs_commit = job->jobs->backend->needs_commit(run);
    run->base.planned = run->firing->planned;
    if (run->needs_commit)
        set_state(run, TB_RUN_AWAITING_COMMIT);
    else
        start_running(run, execution, now);
}

static bool begin(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_job_run *const run = tb_job_run_of(execution->run);

    if (run->state == TB_RUN_WITHDRAWN)
        return false;

    struct tb_item *const item = run->item;
    const struct tb_job *const job = item->job;

    tb_prefetch_runs_behind(run, &job->jobs->queued_runs);

    const tb_elapsed now = tb_now(scheduler);
    const bool may_start =
        tb_item_may_start(item) && (!job->spec->locks || tb_locks_are_granted(item));

    /* A reload that keeps the version, and so the run, may still have changed the policies. */
    if (may_start && run->spec != job->spec) {
        tb_job_spec_release(scheduler, run->spec);
        run->spec = tb_job_spec_ref(job->spec);
        run->base.job = run->spec->name;
    }

    const bool starts = may_start && choose_firing(run, tb_instant_of(scheduler, now));

    if (starts)
        set_going(run, execution, now);
    else
        tb_job_run_withdraw(item);
    if (may_start)
        job->jobs->backend->item_changed(item);
    if (starts)
        tb_item_plan_beside_run(item, now);
    else
        tb_item_plan(item);
    return starts;
}

static void wrap_up(tickbox_run *handle, int result)
{
    tb_job_run_finish_output(tb_job_run_of(handle), result);
}

static int body(tickbox_run *handle)
{
    struct tb_job_run *const run = tb_job_run_of(handle);
    const struct tb_task *const task = run->spec->task;

    if (run->needs_commit) {
        tb_lock(run->base.scheduler);
        run->item->job->jobs->backend->await_commit(run);
        const bool has_started = run->started != TICKBOX_NEVER;
        tb_unlock(run->base.scheduler);

        if (!has_started)
            return -ECANCELED;
    }

    const int result = task ? task->run(handle, task->argument) : 0;

    if (!tb_run_is_detached(handle))
        wrap_up(handle, result);
    return result;
}

/* ---- Ending -------------------------------------------------------------------------------- */

static void end(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_job_run *const run = tb_job_run_of(execution->run);
    struct tb_item *const item = run->item;
    struct tb_job *const job = item->job;
    struct tb_jobs *const jobs = job->jobs;
    const bool was_last_of_version = run->version != job->version && --job->running_old == 0;
    const bool was_suspect = run->is_suspect;

    tb_alarm_set(scheduler, &run->watchdog, TICKBOX_NEVER);
    tb_list_remove(&run->link);
    item->running--;
    job->running--;
    jobs->running--;
    jobs->running_suspects -= was_suspect;
    job->last_ended = tb_instant_of(scheduler, execution->ended);
    set_state(run, TB_RUN_ENDED);
    if (run->locks)
        tb_locks_release(run->locks);
    else if (job->spec && job->spec->locks)
        tb_locks_admit_next(job);

    if (!jobs->backend->owns(item))
        tb_item_close_firing(item, run->firing);
    else if (run->is_taken_back)
        tb_held_start_take_back(run);
    else
        tb_job_run_conclude(run, execution);
    free_run(scheduler, run);

    jobs->backend->item_changed(item);
    tb_item_advance(item, execution->ended);
    if (was_last_of_version)
        tb_job_plan_blocked(job);
    tb_job_free_if_unused(job);

    if (was_suspect) {
        TB_LIST_EACH (link, &jobs->all)
            tb_job_plan_blocked(tb_job_at(link));
    }
}

static void discard(tickbox_scheduler *scheduler, tickbox_run *run)
{
    free_run(scheduler, tb_job_run_of(run));
}

#define CAUSE_OVERLAP "an earlier run had not finished (overlap = skip)"

static void skip(struct tb_item *item, tb_elapsed noticed, const char *cause)
{
    const struct tb_jobs *const jobs = item->job->jobs;
    const tickbox_instant now = tb_jobs_now(jobs);
    struct tb_open_firing *const retry = tb_item_next_retry(item);
    const uint64_t id = tb_item_next_id(item);

    if (retry) {
        tb_record_unstarted(item, retry->id, retry->planned, 1, TICKBOX_OUTCOME_SKIPPED, cause);
        tb_item_close_firing(item, retry);
        if (item->cursor)
            tb_cursor_conclude(item, now);
    } else if (!item->cursor) {
        tb_record_unstarted(item, id, item->due, 1, TICKBOX_OUTCOME_SKIPPED, cause);
        const tickbox_instant planned = item->due;

        item->due = TICKBOX_NEVER;
        tb_backfill_advance(item, planned);
    } else if (tb_apply_misfire(item, tb_instant_of(jobs->scheduler, noticed), now)) {
        tb_record_unstarted(item, id, item->due, 1, TICKBOX_OUTCOME_SKIPPED, cause);
        tb_cursor_consume(item, now, false);
    }
    jobs->backend->item_changed(item);
    tb_item_plan(item);
}

static void decline(tickbox_scheduler *scheduler, tickbox_run *handle)
{
    struct tb_job_run *const run = tb_job_run_of(handle);
    struct tb_item *const item = run->item;

    if (item) {
        tb_job_run_withdraw(item);
        skip(item, run->noticed,
             run->base.skippable  ? CAUSE_OVERLAP
             : run->base.executor ? "its executor declined it"
                                  : "the hook declined it");
    }
    free_run(scheduler, run);
}

/* ---- Submitting ---------------------------------------------------------------------------- */

static const struct tb_run_class job_run_class = {begin,   body,    end,    NULL,
                                                  decline, discard, wrap_up};

/* Whether a run that the firing would have overlapped ended while a backend fetched the item. */
static bool came_due_during_a_run(const struct tb_item *item)
{
    const struct tb_job *const job = item->job;
    const struct tb_event *const last = tb_job_last_record(job);
    const tickbox_instant noticed = tb_instant_of(job->jobs->scheduler, item->noticed);

    /* A firing that catches up waits for the one before it, and is not skipped for that. */
    if (item->cursor->catching_up && last && last->record.started != TICKBOX_NEVER &&
        last->record.trigger && strcmp(last->record.trigger, item->name) == 0)
        return false;
    return job->last_started < noticed && noticed <= job->last_ended && job->spec->executor;
}

static bool has_own_scope(const struct tb_item *item)
{
    return item->kind == TB_ITEM_KEY && item->job->spec->overlap_scope == TB_SCOPE_KEY;
}

static bool may_be_skipped(const struct tb_item *item)
{
    return item->cursor && item->job->spec->overlap == TB_OVERLAP_SKIP && !has_own_scope(item) &&
           !tb_item_next_retry(item);
}

bool tb_item_would_be_skipped(const struct tb_item *item)
{
    return may_be_skipped(item) && item->job->running + item->job->queued_count > 0 &&
           item->cursor->delay != TB_DELAY_IN_LINE;
}

/* A firing that is too late already must not make others skip while it is in the queue. */
static bool miss_if_too_late(struct tb_item *item, tb_elapsed noticed, tb_elapsed now)
{
    const struct tb_jobs *const jobs = item->job->jobs;
    const tickbox_instant instant = tb_instant_of(jobs->scheduler, now);

    if (!tb_backlog_is_too_late(item, instant))
        return false;

    (void)tb_apply_misfire(item, tb_instant_of(jobs->scheduler, noticed), instant);
    jobs->backend->item_changed(item);
    tb_item_plan(item);
    return true;
}

int tb_job_run_submit(struct tb_item *item, tb_elapsed now)
{
    struct tb_job *const job = item->job;
    struct tb_job_spec *const spec = job->spec;
    const struct tb_open_firing *const retry = tb_item_next_retry(item);
    const bool was_overlapped = may_be_skipped(item) && came_due_during_a_run(item);
    const tb_elapsed noticed = TB_MIN(item->noticed, now);

    item->noticed = TICKBOX_NEVER;
    if (was_overlapped) {
        skip(item, noticed, CAUSE_OVERLAP);
        return 0;
    }
    if (may_be_skipped(item) && miss_if_too_late(item, noticed, now))
        return 0;

    const bool needs_spare = !retry && tb_link_is_listed(&item->own_firing.link);
    struct tb_job_run *const run = tb_spares_take(&job->jobs->spare_runs, sizeof *run);
    struct tb_open_firing *const spare = needs_spare ? malloc(sizeof *spare) : NULL;

    if (!run || (needs_spare && !spare)) {
        free(run);
        free(spare);
        return -ENOMEM;
    }
    if (spare)
        tb_list_init(&spare->link);

    *run = (struct tb_job_run){
        .base =
            {
                .run.node.kind = TB_NODE_NAMED_RUN,
                .class = &job_run_class,
                .scheduler = job->jobs->scheduler,
                .executor = spec->executor,
                .job = spec->name,
                .scope = has_own_scope(item) ? NULL : &job->version->scope,
                .job_memory = &job->version->memory,
                .planned = retry ? retry->planned : item->due,
                .priority = item->alarm.priority,
                .skippable = tb_item_would_be_skipped(item),
            },
        .spec = tb_job_spec_ref(spec),
        .version = job->version,
        .item = item,
        .spare = spare,
        .noticed = noticed,
        .started = TICKBOX_NEVER,
        .asked_to_stop = TICKBOX_NEVER,
        .exit_status = -1,
    };
    job->version->references++;
    tb_list_append(&job->jobs->queued_runs, &run->link);
    item->queued = run;
    tb_item_set_state(item, TB_ITEM_QUEUED);
    set_state(run, TB_RUN_QUEUED);

    tb_run_submit(job->jobs->scheduler, &run->base.run);
    return 0;
}
