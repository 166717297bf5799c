/* Single runs that somebody asks for: keyed one-shots, run-now, follow-ups. And interrupting. */
#include "engine/thread.h"
#include "job/durable.h"
#include "job/job.h"
#include "util/error.h"
#include "util/hash.h"

#include <string.h>

enum {
    MAX_KEY_LENGTH = 1024,
    SUBMIT_BATCH = 2048, /* one-shots under one hold of the lock, and in one transaction */
};

/* For a caller in the midst of other work, which a run that is declined on the spot would upset. */
#define NOT_AT_ONCE INT64_MIN

struct waiter {
    struct tb_link link; /* until it is answered */
    const char *job;
    char id[TB_ID_SIZE];
    struct tb_event *record;
    pthread_cond_t answered;
};

static uint64_t new_id(struct tb_job *job, tickbox_instant due)
{
    struct tb_jobs *const jobs = job->jobs;

    /* A simulation gives the same ids each time. */
    if (jobs->scheduler->run_time_model)
        return tb_hash_number(tb_hash_text(jobs->events.record_count, job->name), (uint64_t)due);
    return tb_hash_number(0, jobs->next_id++);
}

/* Forgets what the key has pending, a retry included. Returns whether there was anything. */
static bool clear_pending(struct tb_work *work, tickbox_instant next_due)
{
    const bool had_any = tb_work_due(work) != TICKBOX_NEVER;
    struct tb_attempt *const retry = tb_work_next_retry(work);

    /* A run that is withdrawn takes memory until a worker gets to it, so one that will do stays. */
    if (retry || next_due > tickbox_scheduler_now(work->job->jobs->scheduler))
        tb_job_run_withdraw(work);
    if (retry)
        tb_attempt_free(retry);
    tb_pairs_unref(work->next.data);
    work->next.data = NULL;
    work->next.due = TICKBOX_NEVER;
    return had_any;
}

/* With a store, the one-shot joins `request`, and is added when that is answered. */
static int add(struct tb_job *job, tickbox_item_kind kind, const char *name,
               const struct tb_firing *firing, tickbox_instant now, struct tb_request *request)
{
    if (job->jobs->durable)
        return tb_request_add_submit(request, job->name, kind, name, firing);

    struct tb_work *work = kind == TICKBOX_ITEM_KEY ? tb_job_key(job, name) : NULL;
    if (work) {
        clear_pending(work, firing->due);
        work->next = *firing;
        tb_pairs_ref(firing->data);
    } else {
        work = tb_work_new(kind, name, firing);
        if (!work)
            return -ENOMEM;
        tb_work_attach(work, job);
    }

    /* What is due, and has nothing to overtake, need not wait for somebody to look at the wheel. */
    const tickbox_scheduler *const scheduler = job->jobs->scheduler;
    const tb_elapsed due = tb_elapsed_of(scheduler, firing->due);

    if (firing->due <= now && tb_wheel_next(&scheduler->wheel) > due)
        tb_work_proceed(work, tb_elapsed_of(scheduler, now));
    else
        tb_work_plan(work);
    return 0;
}

void tb_one_shot_add(struct tb_job *job, const char *name, struct tb_firing firing)
{
    struct tb_request request = {0};
    char id[TB_ID_SIZE];

    firing.id = new_id(job, firing.due);
    tb_id_format(firing.id, id);
    if (add(job, TICKBOX_ITEM_RUN, name ? name : id, &firing, NOT_AT_ONCE, &request) < 0)
        tb_log(job->jobs->scheduler, TICKBOX_LOG_ERROR, "out of memory: job '%s' loses a run",
               job->name);
    tb_request_post(job->jobs, &request);
}

static int find_open_job(const struct tb_jobs *jobs, const char *name, struct tb_job **job,
                         tickbox_error *error)
{
    const int result = tb_job_find(jobs, name, job, error);

    if (result < 0)
        return result;
    if (!(*job)->spec->enabled)
        return tb_fail(error, -EPERM, "job '%s' is disabled (enabled = no)", name);

    /* A store keeps what a run submits while the scheduler drains. */
    if (jobs->scheduler->shutting_down && !jobs->durable)
        return tb_fail(error, -ESHUTDOWN, "the scheduler is shutting down");
    return 0;
}

static int check_key(const char *key, tickbox_error *error)
{
    if (!key || !*key)
        return tb_fail(error, -EINVAL, "a key must not be empty");
    if (strnlen(key, MAX_KEY_LENGTH + 1) > MAX_KEY_LENGTH)
        return tb_fail(error, -EINVAL, "a key can have at most %d bytes", MAX_KEY_LENGTH);
    return 0;
}

static int check_one_shot(const tickbox_one_shot *one_shot, tickbox_error *error)
{
    const int result = check_key(one_shot->key, error);

    if (result < 0)
        return result;
    if (one_shot->reserved[0] || one_shot->reserved[1])
        return tb_fail(error, -EINVAL, "the reserved fields of a one-shot must be zero");
    if (one_shot->delay < 0 || (one_shot->delay > 0 && one_shot->at != 0))
        return tb_fail(error, -EINVAL, "key '%s' needs an instant, or a delay that is not negative",
                       one_shot->key);

    for (const char *const *pair = one_shot->data; pair && *pair; pair++) {
        if (**pair == '=' || !strchr(*pair, '='))
            return tb_fail(error, -EINVAL, "the data of key '%s' must have the form NAME=VALUE",
                           one_shot->key);
    }
    return 0;
}

static int submit_one(struct tb_job *job, const tickbox_one_shot *one_shot, tickbox_instant now,
                      struct tb_request *request, tickbox_error *error)
{
    struct tb_firing firing = {
        .due = one_shot->at != 0 ? one_shot->at : tb_add(now, one_shot->delay),
        .flags = one_shot->at != 0 ? 0 : TICKBOX_ITEM_RELATIVE,
    };

    if (firing.due == TICKBOX_NEVER || firing.due < 0)
        return tb_fail(error, -EINVAL, "key '%s' must be due between the years 1970 and 2262",
                       one_shot->key);
    firing.id = new_id(job, firing.due);

    int result = tb_pairs_new(NULL, one_shot->data, &firing.data);
    if (result == -E2BIG)
        return tb_fail(error, result, "key '%s' has more than 1 MiB of data", one_shot->key);
    if (result == 0)
        result = add(job, TICKBOX_ITEM_KEY, one_shot->key, &firing, now, request);
    tb_pairs_unref(firing.data);
    return result < 0 ? tb_fail_memory(error) : 0;
}

static int submit_batch(tickbox_scheduler *scheduler, const char *name,
                        const tickbox_one_shot *one_shots, size_t count, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct tb_request request = {0};
    struct tb_job *job;

    tb_lock(scheduler);
    const tickbox_instant now = tickbox_scheduler_now(scheduler);
    int result = find_open_job(jobs, name, &job, error);

    for (size_t i = 0; i < count && result == 0; i++)
        result = submit_one(job, &one_shots[i], now, &request, error);
    result = tb_request_finish(jobs, &request, result, error);
    tb_unlock(scheduler);
    return result;
}

int tickbox_job_submit(tickbox_scheduler *scheduler, const char *job,
                       const tickbox_one_shot *one_shots, size_t count, tickbox_error *error)
{
    int result = 0;
    size_t done = 0;

    if (!one_shots && count > 0)
        return tb_fail(error, -EINVAL, "the one-shots are missing");
    for (size_t i = 0; i < count && result == 0; i++)
        result = check_one_shot(&one_shots[i], error);

    while (result == 0) {
        const size_t batch = TB_MIN(count - done, (size_t)SUBMIT_BATCH);

        result = submit_batch(scheduler, job, batch > 0 ? &one_shots[done] : NULL, batch, error);
        done += batch;
        if (done == count)
            break;
    }
    return result;
}

static int cancel(struct tb_jobs *jobs, const char *name, const char *key, tickbox_error *error)
{
    struct tb_job *job;
    int result = tb_job_find(jobs, name, &job, error);

    /* A store may have keys of a job that is gone, and this is the way to be rid of them. */
    if (jobs->durable && name) {
        struct tb_request request = {0};
        const int added = tb_request_add(&request, TICKBOX_CHANGE_CANCEL, name, key);
        const int stored =
            tb_request_finish(jobs, &request, added < 0 ? tb_fail_memory(error) : 0, error);

        return stored < 0 ? stored : request.removed ? 1 : result;
    }

    struct tb_work *const work = result == 0 ? tb_job_key(job, key) : NULL;
    if (work) {
        result = clear_pending(work, TICKBOX_NEVER);
        tb_work_plan(work);
    }
    return result;
}

int tickbox_job_cancel(tickbox_scheduler *scheduler, const char *job, const char *key,
                       tickbox_error *error)
{
    int result = check_key(key, error);

    if (result == 0) {
        tb_lock(scheduler);
        result = cancel(tb_jobs_of(scheduler), job, key, error);
        tb_unlock(scheduler);
    }
    return result;
}

static void answer(struct waiter *waiter, struct tb_event *record)
{
    waiter->record = tb_event_ref(record);
    tb_list_remove(&waiter->link);
    (void)pthread_cond_signal(&waiter->answered);
}

static bool is_running(const struct tb_job *job, const char *id)
{
    TB_LIST_EACH (link, &job->runs) {
        if (strcmp(tb_job_run_at(link)->id, id) == 0)
            return true;
    }
    return false;
}

void tb_one_shot_turn_away(const struct tb_job *job)
{
    TB_LIST_EACH (link, &job->jobs->waiters) {
        struct waiter *const waiter = TB_CONTAINER(link, struct waiter, link);

        if (strcmp(waiter->job, job->name) == 0 && !is_running(job, waiter->id))
            answer(waiter, NULL);
    }
}

void tb_one_shot_answer(struct tb_jobs *jobs, struct tb_event *record)
{
    TB_LIST_EACH (link, &jobs->waiters) {
        struct waiter *const waiter = TB_CONTAINER(link, struct waiter, link);

        if (!record || strcmp(waiter->id, record->record.id) == 0)
            answer(waiter, record);
    }
}

static int run_now(struct tb_jobs *jobs, const char *name, struct waiter *waiter, bool waits,
                   tickbox_error *error)
{
    struct tb_request request = {0};
    struct tb_job *job;
    int result = find_open_job(jobs, name, &job, error);

    if (result < 0)
        return result;
    if (jobs->scheduler->shutting_down)
        return tb_fail(error, -ESHUTDOWN, "the scheduler is shutting down");
    if (waits && tb_engine_is_inside(jobs->scheduler))
        return tb_fail(error, -EDEADLK, "a run or a listener must not wait for another run");

    struct tb_firing firing = {
        .due = tickbox_scheduler_now(jobs->scheduler),
        .flags = TICKBOX_ITEM_URGENT | TICKBOX_ITEM_RELATIVE | (waits ? TICKBOX_ITEM_LOCAL : 0U),
    };
    firing.id = new_id(job, firing.due);
    tb_id_format(firing.id, waiter->id);
    if (waits)
        tb_list_append(&jobs->waiters, &waiter->link);

    result = add(job, TICKBOX_ITEM_RUN, waiter->id, &firing, firing.due, &request);
    return tb_request_finish(jobs, &request, result < 0 ? tb_fail_memory(error) : 0, error);
}

int tickbox_job_run_now(tickbox_scheduler *scheduler, const char *job,
                        tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    struct waiter waiter = {.job = job, .answered = PTHREAD_COND_INITIALIZER};

    tb_list_init(&waiter.link);
    tb_lock(scheduler);
    int result = run_now(tb_jobs_of(scheduler), job, &waiter, visit != NULL, error);

    while (result == 0 && tb_link_is_listed(&waiter.link))
        tb_wait(scheduler, &waiter.answered, TICKBOX_NEVER);
    tb_list_remove(&waiter.link);
    tb_unlock(scheduler);

    if (result == 0 && visit && waiter.record)
        visit(&waiter.record->record, argument);
    else if (result == 0 && visit)
        result = tb_fail(error, -ECANCELED, "the run of job '%s' did not end here", job);
    tb_event_unref(waiter.record);
    (void)pthread_cond_destroy(&waiter.answered);
    return result;
}

int tickbox_job_interrupt(tickbox_scheduler *scheduler, const char *job, tickbox_error *error)
{
    struct tb_job *found;

    tb_lock(scheduler);
    int result = tb_job_find(tb_jobs_of(scheduler), job, &found, error);
    if (result == 0) {
        result = (int)found->running;
        TB_LIST_EACH (link, &found->runs)
            tb_job_run_stop(tb_job_run_at(link), TB_STOP_CANCELLED);
    }
    tb_unlock(scheduler);
    return result;
}
