/*
 * The state machine of a named job's run.
 *
 *     submitted -+-> begun -> ended        outcome.c records it, and may leave a retry
 *                +-> declined              a `skipped` record
 *                +-> found too late        a `missed` record
 *                `-> withdrawn             no record: the firing stays with its work
 *
 * Every way out plans the work again and frees the run.
 */
#include "job/durable.h"
#include "job/job.h"
#include "time/duration.h"

#include <errno.h>
#include <stdlib.h>

/* On top of `kill_after`, for a process that was killed just then to be reaped. */
#define STUCK_MARGIN TICKBOX_SECOND

static struct tb_job_run *job_run_of(tickbox_run *run)
{
    return TB_CONTAINER(run, struct tb_job_run, base.run);
}

static void free_run(tickbox_scheduler *scheduler, struct tb_job_run *run)
{
    tb_job_run_free_data(run);
    tb_version_release(run->version);
    tb_job_spec_release(scheduler, run->spec);
    free(run);
}

/* The run no longer waits, as far as its work is concerned. */
static void leave_queue(struct tb_job_run *run)
{
    run->work->queued = NULL;
    run->work->job->queued--;
    tb_durable_count_waiting(run, false);
}

void tb_job_run_withdraw(struct tb_work *work)
{
    struct tb_job_run *const run = work->queued;

    if (!run)
        return;

    const bool returned = tb_run_withdrawn(&run->base.run);

    leave_queue(run);
    free(run->attempt);
    run->attempt = NULL;
    run->work = NULL;
    if (returned)
        tb_run_discard(run->base.scheduler, &run->base.run);
}

static tb_elapsed stuck_from(const struct tb_job_run *run)
{
    const tb_elapsed asked = TB_MIN(run->asked_to_stop, run->base.run.node.out.execution->deadline);

    return tb_add(tb_add(asked, run->spec->kill_after), STUCK_MARGIN);
}

bool tb_job_run_is_stuck(const struct tb_job_run *run, tb_elapsed now)
{
    return now >= stuck_from(run);
}

void tb_job_run_stop(struct tb_job_run *run, enum tb_stop reason)
{
    tickbox_scheduler *const scheduler = run->base.scheduler;

    if (run->asked_to_stop != TICKBOX_NEVER)
        return;
    run->asked_to_stop = tb_now(scheduler);
    tb_execution_stop(scheduler, run->base.run.node.out.execution, reason);
    tb_alarm_set(scheduler, &run->watchdog, stuck_from(run));
}

void tb_jobs_stop_runs(const struct tb_jobs *jobs, enum tb_stop reason)
{
    TB_LIST_EACH (job, &jobs->all) {
        TB_LIST_EACH (run, &tb_job_at(job)->runs)
            tb_job_run_stop(tb_job_run_at(run), reason);
    }
}

/* Rings at the time-out, and again if the run ignores a request to stop. */
static void watch(struct tb_alarm *alarm)
{
    struct tb_job_run *const run = TB_CONTAINER(alarm, struct tb_job_run, watchdog);

    if (run->asked_to_stop == TICKBOX_NEVER)
        tb_job_run_stop(run, TB_STOP_TIMED_OUT);
    else
        tb_log(run->base.scheduler, TICKBOX_LOG_WARNING,
               "job '%s' is stuck: run %s was asked to stop more than %s ago; "
               "with isolate = yes it could be killed",
               run->base.job, run->id, tb_duration_format(run->spec->kill_after).text);
}

void tb_attempt_open(struct tb_work *work, struct tb_attempt *attempt, uint64_t id,
                     tickbox_instant now)
{
    attempt->id = id;
    attempt->planned = work->next.due;
    attempt->jitter = work->trigger ? work->next.due - work->next.nominal : 0;
    attempt->data = tb_pairs_ref(work->trigger ? work->trigger->data : work->next.data);
    tb_list_append(&work->attempts, &attempt->link);
    tb_firing_consume(work, now, true);
}

/* Binds the run to a retry or to the next firing. Returns false if the latter is too late. */
static bool choose_attempt(struct tb_job_run *run, tickbox_instant now)
{
    struct tb_work *const work = run->work;

    if (!run->attempt) {
        run->attempt = tb_work_next_retry(work);
        return true;
    }

    const uint64_t id = tb_firing_id(work);
    const tickbox_instant submitted = tb_instant_of(run->base.scheduler, run->submitted);

    if (work->trigger && !tb_trigger_settle(work, submitted, now))
        return false;
    tb_attempt_open(work, run->attempt, id, now);
    return true;
}

static void announce_start(const struct tb_job_run *run, const struct tb_execution *execution)
{
    tickbox_record record = tb_work_record(run->work, run->id);

    record.thread = execution->worker;
    record.planned = run->base.planned;
    record.started = tb_instant_of(run->base.scheduler, run->started);
    record.attempt = run->attempt->number;
    (void)tb_announce(run->work->job->jobs, TICKBOX_EVENT_START, &record); /* counted if lost */
}

static void start_timeout(struct tb_job_run *run, struct tb_execution *execution, tb_elapsed now)
{
    run->started = now;
    execution->deadline = tb_add(now, run->spec->timeout);
    tb_alarm_set(run->base.scheduler, &run->watchdog, execution->deadline);
}

static void set_going(struct tb_job_run *run, struct tb_execution *execution, tb_elapsed now)
{
    struct tb_work *const work = run->work;
    struct tb_job *const job = work->job;

    run->attempt->running = true;
    run->attempt->number++;
    run->base.planned = run->attempt->planned;
    run->started = now;
    run->asked_to_stop = TICKBOX_NEVER;
    run->exit_status = -1;
    run->snapshot = tb_pairs_ref(job->data);
    tb_id_format(run->attempt->id, run->id);

    work->running++;
    job->running++;
    job->jobs->running++;
    tb_list_append(&job->runs, &run->link);

    tb_alarm_init(&run->watchdog, watch, 0);
    tb_durable_note_start(run, now);
    if (run->needs_exchange == 0)
        start_timeout(run, execution, now);
    if (job->jobs->events.wanted & TICKBOX_EVENT_START)
        announce_start(run, execution);
}

/* After a long wait all of this is out of the cache, and each would lead to the next one's miss. */
static void prefetch(const struct tb_job_run *run)
{
    tb_prefetch(run, sizeof *run);
    tb_prefetch(run->work, sizeof *run->work);
    tb_prefetch(run->job, sizeof *run->job);
    tb_prefetch(run->spec, sizeof *run->spec);
    __builtin_prefetch(run->version, 1);
    __builtin_prefetch(run->attempt, 1);
    __builtin_prefetch(run->spec->triggers);
    __builtin_prefetch(run->spec->task);
    __builtin_prefetch(run->job->recent[run->job->record_count % TB_RECENT_RECORDS], 1);
}

static bool begin(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_job_run *const run = job_run_of(execution->run);
    struct tb_work *const work = run->work;

    if (!work)
        return false;
    prefetch(run);

    /* A reload that keeps the version, and so the run, may still have changed the policies. */
    if (run->spec != work->job->spec) {
        tb_job_spec_release(scheduler, run->spec);
        run->spec = tb_job_spec_ref(work->job->spec);
        run->base.job = run->spec->name;
    }

    const tb_elapsed now = tb_now(scheduler);
    const bool starts =
        tb_work_may_start(work) && choose_attempt(run, tb_instant_of(scheduler, now));

    work->fresh = false;
    if (starts) {
        leave_queue(run);
        set_going(run, execution, now);
    } else {
        tb_job_run_withdraw(work);
    }
    tb_durable_touch(work);
    tb_work_plan(work);
    return starts;
}

/* The time-out is the job's: a slow store must not use it up. False if the run is stopped first. */
static bool await_commit(struct tb_job_run *run)
{
    tickbox_scheduler *const scheduler = run->base.scheduler;

    tb_lock(scheduler);
    const bool may_start = tb_durable_await_start(run);
    if (may_start)
        start_timeout(run, run->base.run.node.out.execution, tb_now(scheduler));
    tb_unlock(scheduler);
    return may_start;
}

static int body(tickbox_run *handle)
{
    struct tb_job_run *const run = job_run_of(handle);
    const struct tb_task *const task = run->spec->task;

    if (run->needs_exchange > 0 && !await_commit(run))
        return -ECANCELED;
    return task ? task->run(handle, task->argument) : 0;
}

static void end(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_job_run *const run = job_run_of(execution->run);
    struct tb_work *const work = run->work;
    struct tb_job *const job = work->job;
    const tb_elapsed now = execution->ended;
    const bool unblocks = run->version != job->version && --job->outdated == 0;

    tb_alarm_set(scheduler, &run->watchdog, TICKBOX_NEVER);
    tb_list_remove(&run->link);
    work->running--;
    job->running--;
    job->jobs->running--;
    job->last_ended = tb_instant_of(scheduler, now);
    run->attempt->running = false;

    tb_job_run_conclude(run, execution, now);
    tb_durable_note_end(run, now);
    free_run(scheduler, run);

    tb_work_proceed(work, now);
    if (unblocks)
        tb_job_plan(job);
    else
        tb_job_check_end(job);
}

static void discard(tickbox_scheduler *scheduler, tickbox_run *run)
{
    free_run(scheduler, job_run_of(run));
}

static void skip(const struct tb_job_run *run, struct tb_work *work, tickbox_instant now)
{
    const char *const cause = run->base.skippable
                                  ? "an earlier run had not finished (overlap = skip)"
                              : run->base.executor ? "its executor declined it"
                                                   : "the hook declined it";
    struct tb_attempt *const retry = tb_work_next_retry(work);
    const uint64_t id = tb_firing_id(work);

    if (retry) {
        tb_work_give_up(work, retry->id, retry->planned, 1, TICKBOX_OUTCOME_SKIPPED, cause);
        tb_attempt_free(retry);
        tb_firing_conclude(work, now);
    } else if (!work->trigger ||
               tb_trigger_settle(work, tb_instant_of(run->base.scheduler, run->submitted), now)) {
        tb_work_give_up(work, id, work->next.due, 1, TICKBOX_OUTCOME_SKIPPED, cause);
        tb_firing_consume(work, now, false);
    }
}

static void decline(tickbox_scheduler *scheduler, tickbox_run *handle)
{
    struct tb_job_run *const run = job_run_of(handle);
    struct tb_work *const work = run->work;

    if (work) {
        tb_job_run_withdraw(work);
        skip(run, work, tickbox_scheduler_now(scheduler));
        work->fresh = false;
        tb_durable_touch(work);
        tb_work_plan(work);
    }
    free_run(scheduler, run);
}

static const struct tb_run_class job_run_class = {begin, body, end, NULL, decline, discard};

int tb_job_run_submit(struct tb_work *work, tb_elapsed now)
{
    struct tb_job *const job = work->job;
    struct tb_job_spec *const spec = job->spec;
    const struct tb_attempt *const retry = tb_work_next_retry(work);
    const bool own_scope = work->kind == TICKBOX_ITEM_KEY && spec->overlap_scope == TB_SCOPE_KEY;

    /* A withdrawn run may still take up the scope, and is no reason to skip. */
    const bool skippable = work->trigger && !retry && spec->overlap == TB_OVERLAP_SKIP &&
                           job->running + job->queued > 0;

    /* A new firing brings its attempt along, so that nothing can fail when it begins. */
    struct tb_job_run *const run = malloc(sizeof *run);
    struct tb_attempt *const attempt = retry ? NULL : malloc(sizeof *attempt);
    if (!run || (!retry && !attempt)) {
        free(run);
        free(attempt);
        return -ENOMEM;
    }

    if (attempt)
        *attempt = (struct tb_attempt){0};
    *run = (struct tb_job_run){
        .base =
            {
                .run.node.kind = TB_NODE_NAMED_RUN,
                .class = &job_run_class,
                .scheduler = job->jobs->scheduler,
                .executor = spec->executor,
                .job = spec->name,
                .scope = own_scope ? NULL : &job->version->scope, /* a key never overlaps itself */
                .job_memory = &job->version->memory,
                .planned = retry ? retry->planned : work->next.due,
                .priority = work->trigger ? work->trigger->priority : 0,
                .skippable = skippable,
            },
        .spec = tb_job_spec_ref(spec),
        .version = job->version,
        .job = job,
        .work = work,
        .attempt = attempt,
        .submitted = now,
    };
    job->version->references++;
    job->queued++;
    work->queued = run;
    tb_durable_count_waiting(run, true);

    tb_run_submit(job->jobs->scheduler, &run->base.run);
    return 0;
}
