/* The backend without a store. */
#include "job/memory.h"

#include "job/alerts.h"
#include "job/failed.h"
#include "job/followers.h"
#include "job/lock.h"
#include "job/memory_reads.h"
#include "job/pause.h"
#include "job/plan.h"
#include "job/run_now.h"
#include "job/stored_schedule.h"
#include "job/walk.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FAILED = 1000,  /* of a job; past that the oldest goes */
    BURST_ITEMS = 50000, /* after so many have gone, their memory goes back to the system */
};

#define TRIM_DELAY TICKBOX_SECOND

#define CAUSE_SHUTDOWN "the scheduler shut down"

struct memory {
    struct tb_memory_history history; /* comes first */
    tickbox_scheduler *scheduler;
    size_t one_shots;
    size_t most_one_shots; /* since the last trim */
    struct tb_alarm trim_alarm;
    struct tb_deferred_call trim;
};

static struct memory *memory_of(const struct tb_jobs *jobs)
{
    return jobs->kept;
}

/* ---- Giving memory back ---- */

static void trim(struct tb_deferred_call *call)
{
    (void)call;
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}

static void plan_trim(struct tb_alarm *alarm)
{
    struct memory *const memory = TB_CONTAINER(alarm, struct memory, trim_alarm);

    if (!tb_link_is_listed(&memory->trim.link))
        tb_defer(memory->scheduler, &memory->trim, trim);
}

static void free_item(struct tb_item *item)
{
    struct memory *const memory = memory_of(item->job->jobs);

    memory->one_shots -= item->kind != TB_ITEM_TRIGGER;
    tb_item_free(item);
    if (memory->most_one_shots - memory->one_shots >= BURST_ITEMS &&
        memory->one_shots < memory->most_one_shots / 4) {
        memory->most_one_shots = memory->one_shots;
        tb_alarm_set(memory->scheduler, &memory->trim_alarm,
                     tb_now(memory->scheduler) + TRIM_DELAY);
    }
}

static struct tb_item *take_failed(struct tb_job *job, struct tb_link *link)
{
    tb_jobs_unlist(job->jobs, link);
    job->failed_count--;
    return tb_item_at(link);
}

/* ---- Definitions ---- */

static int prepare_job(struct tb_job *job, const struct tb_job_spec *spec)
{
    (void)job;
    (void)spec;
    return 0;
}

static int prepare_trigger(struct tb_trigger *trigger)
{
    trigger->kept = tb_item_new(TB_ITEM_TRIGGER, trigger->name, true);
    return trigger->kept ? 0 : -ENOMEM;
}

static void forget_trigger(struct tb_trigger *trigger)
{
    tb_item_free(trigger->kept);
    trigger->kept = NULL;
}

static void define_trigger(struct tb_trigger *trigger)
{
    struct tb_job *const job = trigger->job;
    const tickbox_instant now = job->jobs->changed_at;
    struct tb_item *item = tb_item_find(job, TB_ITEM_TRIGGER, trigger->name);

    /* The item of a trigger that was removed lasts as long as its runs, and is used again. */
    if (!item) {
        item = trigger->kept;
        trigger->kept = NULL;
        tb_item_attach(item, job);
    }
    forget_trigger(trigger);

    if (job->spec->enabled)
        tb_cursor_follow(item, trigger->owner, trigger->spec, now);
    else if (item->cursor->state == TB_CURSOR_ACTIVE)
        tb_cursor_retire(item, TB_CURSOR_DORMANT, now);
    else if (item->cursor->state != TB_CURSOR_DORMANT)
        item->cursor->state = TB_CURSOR_NEW;
    tb_item_plan(item);
}

static void define_job(struct tb_job *job)
{
    (void)job;
}

static void remove_trigger(struct tb_trigger *trigger, enum tb_removal removal)
{
    struct tb_item *const item = tb_item_find(trigger->job, TB_ITEM_TRIGGER, trigger->name);

    tb_cursor_retire(item, removal == TB_REMOVAL_BY_FILE ? TB_CURSOR_DROPPED : TB_CURSOR_REMOVED,
                     trigger->job->jobs->changed_at);
    tb_item_plan(item);
}

static void remove_job(struct tb_job *job, enum tb_removal removal)
{
    (void)removal;
    TB_LIST_EACH (link, &job->one_shots)
        tb_item_cancel(tb_item_at(link), "its job was removed");
    while (job->failed_count > 0)
        tb_item_free(take_failed(job, job->failed.next));
    job->trouble = (struct tb_trouble){0};
    tb_pairs_unref(job->data);
    job->data = NULL;
    tb_owned_table_clear(&job->pauses);
}

/* ---- The scheduler's life ---- */

/* A first firing counts from the start, and not from when its trigger was added. */
static void start(struct tb_jobs *jobs)
{
    TB_LIST_EACH (link, &jobs->all) {
        struct tb_job *const job = tb_job_at(link);

        TB_LIST_EACH (each, &job->trigger_items) {
            struct tb_item *const item = tb_item_at(each);
            struct tb_cursor *const cursor = item->cursor;
            const bool is_active = cursor->state == TB_CURSOR_ACTIVE;

            cursor->state = TB_CURSOR_NEW;
            if (is_active)
                tb_cursor_follow(item, cursor->owner, cursor->trigger, jobs->up_since);
        }
    }
}

static void shut_down(struct tb_jobs *jobs)
{
    (void)jobs;
}

static void follow_clock(struct tb_jobs *jobs, tickbox_duration step)
{
    (void)jobs;
    (void)step;
}

static bool note_boot(struct tb_jobs *jobs, const char *boot)
{
    (void)jobs;
    (void)boot;
    return true;
}

static void close_backend(struct tb_jobs *jobs)
{
    struct memory *const memory = memory_of(jobs);

    tb_alarm_set(jobs->scheduler, &memory->trim_alarm, TICKBOX_NEVER);
    tb_memory_history_free(&memory->history);
    free(memory);
}

/* ---- Requests ---- */

/* Ends all that the key has pending. Returns whether there was anything. */
static bool clear_key(struct tb_item *item)
{
    const bool had_successor = item->successor != NULL;

    if (had_successor)
        free_item(item->successor);
    return tb_item_cancel(item, NULL) || had_successor;
}

static int submit(struct tb_job *job, struct tb_item *item, struct tb_request *request)
{
    struct memory *const memory = memory_of(job->jobs);
    const tickbox_scheduler *const scheduler = job->jobs->scheduler;
    struct tb_item *const old =
        item->kind == TB_ITEM_KEY ? tb_item_find(job, TB_ITEM_KEY, item->name) : NULL;

    if (scheduler->shutting_down && request) {
        tb_item_free(item);
        return -ESHUTDOWN;
    }

    if (old) {
        clear_key(old);
        if (old->running == 0) {
            free_item(old);
        } else {
            tb_item_plan(old);
            old->successor = item;
            item->predecessor = old;
        }
    }
    tb_item_attach(item, job);
    memory->most_one_shots = TB_MAX(memory->most_one_shots, memory->one_shots + 1);
    if (item->cursor)
        tb_stored_schedule_take_on(item, item->due);
    memory->one_shots++;

    /*
     * What is due, and has nothing to overtake, need not wait for somebody to look at the wheel. A
     * caller that has no request is in the midst of other work, which a declined run would upset.
     */
    const tb_elapsed due = tb_elapsed_of(scheduler, item->due);

    if (request && item->due <= request->now && tb_deadlines_next(scheduler) > due)
        tb_item_advance(item, tb_elapsed_of(scheduler, request->now));
    else
        tb_item_plan(item);
    return 0;
}

static int cancel(struct tb_job *job, const char *key, struct tb_request *request)
{
    struct tb_item *const item = tb_item_find(job, TB_ITEM_KEY, key);

    if (item) {
        request->effective += clear_key(item);
        tb_item_plan(item);
    }
    return 0;
}

static int set_pause(struct tb_jobs *jobs, struct tb_job *job, const char *scope, bool paused,
                     struct tb_request *request)
{
    (void)request;
    return tb_pause_apply(jobs, job, scope, paused, tb_jobs_now(jobs));
}

static int save_data(struct tb_job *job, const char *const *changes, struct tb_request *request)
{
    (void)job;
    (void)changes;
    (void)request;
    return 0;
}

static int interrupt(struct tb_job *job, const tickbox_selector *selector,
                     struct tb_request *request)
{
    (void)job;
    (void)selector;
    (void)request;
    return 0;
}

static int interrupt_retry(struct tb_jobs *jobs, const tickbox_selector *selector,
                           tickbox_error *error)
{
    struct tb_job *const job = tb_job_lookup(jobs, selector->job);

    (void)error;
    return job && job->retrying > 0 && tb_job_interrupt_retry(job, selector);
}

static void keep_failed(struct tb_job *job, struct tb_item *item)
{
    tb_list_append(&job->failed, &item->link);
    if (++job->failed_count > MOST_FAILED)
        tb_item_free(take_failed(job, job->failed.next));
}

/* Returns whether it planned a run, or -ENOMEM. */
static int retry_one(struct tb_job *job, const struct tb_item *failed)
{
    const tickbox_instant now = tb_jobs_now(job->jobs);
    const char *const key = tb_item_key(failed);
    struct tb_item *const taken = key ? tb_item_find(job, TB_ITEM_KEY, key) : NULL;

    if (!taken) {
        struct tb_item *const item = tb_failed_revive(failed, now);

        return item ? submit(job, item, NULL) == 0 : -ENOMEM;
    }

    struct tb_item *const newest = taken->successor ? taken->successor : taken;
    const int result = tb_failed_schedule_key(failed) ? tb_failed_rejoin(failed, newest, now) : 0;

    if (result != 0)
        tb_item_plan(newest);
    return result;
}

static int retry(struct tb_jobs *jobs, const tickbox_selector *selector, tickbox_error *error)
{
    struct tb_job *const job = tb_job_lookup(jobs, selector->job);
    int count = 0;

    if (jobs->scheduler->shutting_down)
        return tb_fail(error, -ESHUTDOWN, "the scheduler is shutting down");

    /* The newest goes first, as of several one-shots with one key only one can be pending. */
    for (struct tb_link *link = job->failed.previous, *older; link != &job->failed; link = older) {
        const struct tb_item *const failed = tb_item_at(link);

        older = link->previous;
        if (!tb_failed_is_selected(failed, selector))
            continue;

        const int result = retry_one(job, failed);

        if (result < 0)
            return tb_fail_memory(error);
        if (result > 0)
            tb_item_free(take_failed(job, link));
        count += result;
    }
    return count;
}

static int forget(struct tb_job *job, struct tb_request *request)
{
    (void)job;
    (void)request;
    return 0;
}

static void reread_schedules(struct tb_jobs *jobs)
{
    TB_LIST_EACH (job, &jobs->all) {
        TB_LIST_EACH (link, &tb_job_at(job)->one_shots) {
            struct tb_item *const item = tb_item_at(link);

            if (item->cursor && tb_stored_schedule_take_on(item, tb_jobs_now(jobs)))
                tb_item_plan(item);
        }
    }
}

static void decide_alerts(struct tb_job *job)
{
    struct tb_trouble next;

    for (enum tb_occasion occasion; tb_alerts_next(job, &next, &occasion);) {
        tb_alerts_set(job, next);
        if (occasion != TB_OCCASIONS)
            tb_followers_alert(job, occasion);
    }
}

static void decide_locks(struct tb_jobs *jobs)
{
    struct tb_link granted;

    tb_list_init(&granted);
    tb_locks_grant(jobs, &granted, NULL);
    tb_locks_confirm(&granted, true);
}

static int watch_run(struct tb_job *job, const char *id, bool watches)
{
    (void)job;
    (void)id;
    (void)watches;
    return 0;
}

static int await(struct tb_jobs *jobs, struct tb_request *request, tickbox_error *error)
{
    (void)jobs;
    (void)request;
    (void)error;
    return 0;
}

/* ---- Items and runs ---- */

static bool keeps_in_memory(struct tb_item *item)
{
    const bool is_shutting_down = item->job->jobs->scheduler->shutting_down;

    if (is_shutting_down && item->running == 0)
        tb_item_cancel(item, CAUSE_SHUTDOWN);
    else if (is_shutting_down && item->cursor)
        tb_cursor_stop(item, TB_CURSOR_REMOVED, tb_jobs_now(item->job->jobs), CAUSE_SHUTDOWN);

    const bool has_trigger = item->kind == TB_ITEM_TRIGGER &&
                             (is_shutting_down || item->cursor->state < TB_CURSOR_DROPPED);

    if (item->running > 0 || has_trigger || tb_item_due(item) != TICKBOX_NEVER)
        return !is_shutting_down;

    struct tb_item *const successor = item->successor;

    free_item(item);
    if (successor)
        tb_item_plan(successor);
    return false;
}

static void item_changed(struct tb_item *item)
{
    (void)item;
}

static bool always(const struct tb_item *item)
{
    (void)item;
    return true;
}

static void run_changed(struct tb_job_run *run, enum tb_run_state old)
{
    (void)run;
    (void)old;
}

static void run_progressed(struct tb_job_run *run)
{
    (void)run;
}

static bool needs_commit(struct tb_job_run *run)
{
    (void)run;
    return false;
}

static int save_record(struct tb_job *job, struct tb_event *record)
{
    tb_memory_history_add(&memory_of(job->jobs)->history, record);
    tb_record_publish(job->jobs, record);
    return 0;
}

/* ---- Looking ---- */

static void settle(struct tb_jobs *jobs, tickbox_duration patience)
{
    (void)jobs;
    (void)patience;
}

static bool problem(const struct tb_jobs *jobs, tickbox_error *error)
{
    (void)jobs;
    (void)error;
    return false;
}

static bool is_down(const struct tb_jobs *jobs)
{
    (void)jobs;
    return false;
}

static void summarize(const struct tb_job *job, struct tb_summary *summary)
{
    (void)job;
    (void)summary;
}

static int each_remote_run(const struct tb_job *job, tickbox_record_visitor *visit, void *argument)
{
    (void)job;
    (void)visit;
    (void)argument;
    return 0;
}

static int read_nodes(struct tb_jobs *jobs, tickbox_node_visitor *visit, void *argument)
{
    (void)jobs;
    (void)visit;
    (void)argument;
    return 0;
}

static const struct tb_backend backend = {
    .outcome_at_shutdown = TICKBOX_OUTCOME_CANCELLED,
    .start = start,
    .shut_down = shut_down,
    .follow_clock = follow_clock,
    .note_boot = note_boot,
    .close = close_backend,
    .prepare_job = prepare_job,
    .prepare_trigger = prepare_trigger,
    .forget_trigger = forget_trigger,
    .define_trigger = define_trigger,
    .define_job = define_job,
    .remove_trigger = remove_trigger,
    .remove_job = remove_job,
    .submit = submit,
    .cancel = cancel,
    .set_pause = set_pause,
    .save_data = save_data,
    .interrupt = interrupt,
    .interrupt_retry = interrupt_retry,
    .keep_failed = keep_failed,
    .retry = retry,
    .forget = forget,
    .reread_schedules = reread_schedules,
    .decide_alerts = decide_alerts,
    .decide_locks = decide_locks,
    .watch_run = watch_run,
    .await = await,
    .keeps_in_memory = keeps_in_memory,
    .item_changed = item_changed,
    .may_run = always,
    .owns = always,
    .run_changed = run_changed,
    .run_progressed = run_progressed,
    .needs_commit = needs_commit,
    .save_record = save_record,
    .settle = settle,
    .problem = problem,
    .is_down = is_down,
    .summarize = summarize,
    .each_remote_run = each_remote_run,
    .read_records = tb_memory_read_records,
    .read_items = tb_memory_read_items,
    .read_nodes = read_nodes,
};

int tb_memory_open(struct tb_jobs *jobs)
{
    struct memory *const memory = calloc(1, sizeof *memory);

    if (!memory)
        return -ENOMEM;

    memory->scheduler = jobs->scheduler;
    tb_list_init(&memory->trim.link);
    tb_alarm_init(&memory->trim_alarm, plan_trim, 0);
    jobs->backend = &backend;
    jobs->kept = memory;
    return 0;
}
