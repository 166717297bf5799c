/* Running a job at once, and interrupting it. */
#include "job/run_now.h"

#include "engine/thread.h"
#include "job/one_shot.h"
#include "job/outcome.h"
#include "job/plan.h"
#include "job/selector.h"
#include "util/error.h"

#include <string.h>

/* How long an interrupt waits to hear which runs other nodes have in progress. */
#define PATIENCE TICKBOX_SECOND

struct waiter {
    struct tb_link link; /* until it is answered */
    const char *job;
    tickbox_id id;
    struct tb_event *record;
    pthread_cond_t answered;
};

static void answer(struct waiter *waiter, struct tb_event *record)
{
    waiter->record = tb_event_ref(record);
    tb_list_remove(&waiter->link);
    (void)pthread_cond_signal(&waiter->answered);
}

static bool is_running(const struct tb_job *job, const char *id)
{
    TB_LIST_EACH (link, &job->runs) {
        if (strcmp(tb_job_run_at(link)->id.text, id) == 0)
            return true;
    }
    return false;
}

void tb_run_now_turn_away(const struct tb_job *job)
{
    TB_LIST_EACH (link, &job->jobs->waiters) {
        struct waiter *const waiter = TB_CONTAINER(link, struct waiter, link);

        if (strcmp(waiter->job, job->name) == 0 && !is_running(job, waiter->id.text))
            answer(waiter, NULL);
    }
}

void tb_run_now_answer(struct tb_jobs *jobs, struct tb_event *record)
{
    TB_LIST_EACH (link, &jobs->waiters) {
        struct waiter *const waiter = TB_CONTAINER(link, struct waiter, link);

        if (!record || strcmp(waiter->id.text, record->record.id) == 0)
            answer(waiter, record);
    }
}

static int submit(struct tb_job *job, struct tb_pairs *data, struct waiter *waiter, bool waits,
                  struct tb_request *request)
{
    struct tb_jobs *const jobs = job->jobs;
    struct tb_item *const item = tb_item_new(TB_ITEM_RUN, "", false);

    if (!item)
        return -ENOMEM;

    item->due = request->now;
    item->relative = true;
    item->data = tb_pairs_ref(data);
    item->urgency = TB_URGENCY_URGENT;
    item->id = tb_id_new(job, item->due);
    waiter->id = tb_id_format(item->id);

    if (waits && jobs->backend->watch_run(job, waiter->id.text, true) < 0) {
        tb_item_free(item);
        return -ENOMEM;
    }
    if (waits)
        tb_list_append(&jobs->waiters, &waiter->link);
    return jobs->backend->submit(job, item, request);
}

static int run_now(struct tb_jobs *jobs, struct tb_pairs *data, struct waiter *waiter, bool waits,
                   tickbox_error *error)
{
    struct tb_request request = {.now = tb_jobs_now(jobs)};
    struct tb_job *job;
    int result = tb_job_find_enabled(jobs, waiter->job, &job, error);

    if (result < 0)
        return result;
    if (jobs->scheduler->shutting_down)
        return tb_fail(error, -ESHUTDOWN, "the scheduler is shutting down");
    if (waits && tb_engine_is_inside(jobs->scheduler))
        return tb_fail(error, -EDEADLK, "a run or a listener must not wait for another run");

    result = tb_request_finish(jobs, &request, submit(job, data, waiter, waits, &request), error);
    while (result == 0 && tb_link_is_listed(&waiter->link))
        tb_wait(jobs->scheduler, &waiter->answered, TICKBOX_NEVER);
    tb_list_remove(&waiter->link);

    /* The job may have gone while the lock was dropped. */
    job = waits ? tb_job_lookup(jobs, waiter->job) : NULL;
    if (job)
        (void)jobs->backend->watch_run(job, waiter->id.text, false);
    return result;
}

int tickbox_job_run_with(tickbox_scheduler *scheduler, const char *job, const char *const *data,
                         tickbox_id *id, tickbox_record_visitor *visit, void *argument,
                         tickbox_error *error)
{
    struct waiter waiter = {.job = job, .answered = PTHREAD_COND_INITIALIZER};
    struct tb_pairs *pairs;

    if (!tb_are_pairs(data))
        return tb_fail(error, -EINVAL, "a run's data must have the form NAME=VALUE");

    int result = tb_pairs_new(NULL, data, &pairs);
    if (result < 0)
        return result == -E2BIG ? tb_fail(error, result, "the run has more than 1 MiB of data")
                                : tb_fail_memory(error);

    tb_list_init(&waiter.link);
    tb_lock(scheduler);
    result = run_now(tb_jobs_of(scheduler), pairs, &waiter, visit != NULL, error);
    tb_unlock(scheduler);
    tb_pairs_unref(pairs);

    if (id)
        *id = waiter.id;
    if (result == 0 && visit && waiter.record)
        visit(&waiter.record->record, argument);
    else if (result == 0 && visit)
        result = tb_fail(error, -ECANCELED, "the run of job '%s' did not end here", job);
    tb_event_unref(waiter.record);
    (void)pthread_cond_destroy(&waiter.answered);
    return result;
}

int tickbox_job_run_now(tickbox_scheduler *scheduler, const char *job,
                        tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    return tickbox_job_run_with(scheduler, job, NULL, NULL, visit, argument, error);
}

static bool interrupt_retry_in(const struct tb_link *items, const tickbox_selector *selector)
{
    TB_LIST_EACH (link, items) {
        struct tb_item *const item = tb_item_at(link);
        struct tb_open_firing *const firing = tb_selector_find_firing(selector, item);
        const struct tb_backend *const backend = item->job->jobs->backend;

        if (firing && firing->state == TB_FIRING_RETRYING && backend->owns(item)) {
            tb_item_interrupt_retry(item, firing);
            backend->item_changed(item);
            tb_item_plan(item);
            return true;
        }
    }
    return false;
}

bool tb_job_interrupt_retry(struct tb_job *job, const tickbox_selector *selector)
{
    return interrupt_retry_in(&job->trigger_items, selector) ||
           interrupt_retry_in(&job->one_shots, selector);
}

static int interrupt(struct tb_jobs *jobs, const tickbox_selector *selector, tickbox_error *error)
{
    struct tb_request request = {0};
    struct tb_job *job;

    jobs->backend->settle(jobs, PATIENCE);

    /* A job that is absent here may still be running, here or on another node. */
    const int found = tb_job_find(jobs, selector->job, &job, error);
    if (!job)
        return found;

    int here = 0;
    TB_LIST_EACH (link, &job->runs) {
        tickbox_record record;

        tb_job_run_record(tb_job_run_at(link), &record);
        if (tb_selector_matches(selector, &record)) {
            tb_job_run_interrupt(tb_job_run_at(link));
            here++;
        }
    }

    const int elsewhere = jobs->backend->interrupt(job, selector, &request);
    const int result = tb_request_finish(jobs, &request, TB_MIN(elsewhere, 0), error);

    if (result < 0 || here + elsewhere > 0)
        return result < 0 ? result : here + elsewhere;

    const int waiting = selector->run ? jobs->backend->interrupt_retry(jobs, selector, error) : 0;

    /* With a store, the run ends in the exchanges that follow the request. */
    if (waiting > 0)
        jobs->backend->settle(jobs, PATIENCE);
    return waiting != 0 ? waiting : found;
}

int tickbox_interrupt(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                      tickbox_error *error)
{
    int result =
        tb_selector_check(selector, TB_BY_JOB | TB_BY_TRIGGER | TB_BY_KEY | TB_BY_RUN, error);

    if (result == 0) {
        tb_lock(scheduler);
        result = interrupt(tb_jobs_of(scheduler), selector, error);
        tb_unlock(scheduler);
    }
    return result;
}

int tickbox_job_interrupt(tickbox_scheduler *scheduler, const char *job, tickbox_error *error)
{
    return tickbox_interrupt(scheduler, &(tickbox_selector){.job = job}, error);
}
