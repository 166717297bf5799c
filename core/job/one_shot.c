/* Submitting and cancelling one-shots. */
#include "job/one_shot.h"

#include "job/backfill.h"
#include "job/pause.h"
#include "job/prefetch.h"
#include "util/error.h"

#include <string.h>

enum {
    MAX_KEY_LENGTH = 1024,
    SUBMIT_BATCH = 2048, /* one-shots under one hold of the lock, and in one transaction */
};

void tb_single_run_add(struct tb_job *job, tickbox_instant due, enum tb_urgency urgency,
                       struct tb_pairs *data, struct tb_origin *origin)
{
    struct tb_item *const item = origin ? tb_item_new(TB_ITEM_RUN, "", false) : NULL;

    if (item) {
        item->due = due;
        item->relative = true;
        item->id = tb_id_new(job, due);
        item->urgency = urgency;
        item->data = tb_pairs_ref(data);
        item->origin = tb_origin_ref(origin);
    }
    if (!item || job->jobs->backend->submit(job, item, NULL) == -ENOMEM)
        tb_log(job->jobs->scheduler, TICKBOX_LOG_ERROR, "out of memory: job '%s' loses a run",
               job->name);
}

int tb_job_find_enabled(const struct tb_jobs *jobs, const char *name, struct tb_job **job,
                        tickbox_error *error)
{
    const int result = tb_job_find(jobs, name, job, error);

    if (result == 0 && !(*job)->spec->enabled)
        return tb_fail(error, -EPERM, "job '%s' is disabled (enabled = no)", name);
    return result;
}

int tb_request_finish(struct tb_jobs *jobs, struct tb_request *request, int result,
                      tickbox_error *error)
{
    const int kept = jobs->backend->await(jobs, request, error);

    if (result == -ESHUTDOWN)
        return tb_fail(error, result, "the scheduler is shutting down");
    return result < 0 ? tb_fail_memory(error) : kept;
}

int tb_check_key(const char *key, tickbox_error *error)
{
    if (!key || !*key)
        return tb_fail(error, -EINVAL, "a key must not be empty");
    if (strnlen(key, MAX_KEY_LENGTH + 1) > MAX_KEY_LENGTH)
        return tb_fail(error, -EINVAL, "a key can have at most %d bytes", MAX_KEY_LENGTH);
    return 0;
}

bool tb_are_pairs(const char *const *strings)
{
    for (; strings && *strings; strings++) {
        if (**strings == '=' || !strchr(*strings, '='))
            return false;
    }
    return true;
}

static int check_one_shot(const tickbox_one_shot *one_shot, tickbox_error *error)
{
    const int result = tb_check_key(one_shot->key, error);

    if (result < 0)
        return result;
    if (one_shot->reserved[0] || one_shot->reserved[1])
        return tb_fail(error, -EINVAL, "the reserved fields of a one-shot must be zero");
    if (one_shot->delay < 0 || (one_shot->delay > 0 && one_shot->at != 0))
        return tb_fail(error, -EINVAL, "key '%s' needs an instant, or a delay that is not negative",
                       one_shot->key);

    if (!tb_are_pairs(one_shot->data))
        return tb_fail(error, -EINVAL, "the data of key '%s' must have the form NAME=VALUE",
                       one_shot->key);
    return 0;
}

static tickbox_instant due_of(const tickbox_one_shot *one_shot, tickbox_instant now)
{
    return one_shot->at != 0 ? one_shot->at : tb_add(now, one_shot->delay);
}

/* Checks its time and copies its data. Needs no lock. */
static int prepare(const tickbox_one_shot *one_shot, tickbox_instant now, struct tb_pairs **data,
                   tickbox_error *error)
{
    const tickbox_instant due = due_of(one_shot, now);

    *data = NULL;
    if (due == TICKBOX_NEVER || due < 0)
        return tb_fail(error, -EINVAL, "key '%s' must be due between the years 1970 and 2262",
                       one_shot->key);

    const int result = one_shot->data ? tb_pairs_new(NULL, one_shot->data, data) : 0;

    if (result == -E2BIG)
        return tb_fail(error, result, "key '%s' has more than 1 MiB of data", one_shot->key);
    return result < 0 ? tb_fail_memory(error) : 0;
}

static int submit_one(struct tb_job *job, const tickbox_one_shot *one_shot, struct tb_pairs *data,
                      struct tb_request *request)
{
    struct tb_item *const item = tb_item_new_one_shot(job->jobs, one_shot->key);

    if (!item)
        return -ENOMEM;

    item->due = due_of(one_shot, request->now);
    item->relative = one_shot->at == 0;
    item->data = tb_pairs_ref(data);
    item->id = tb_id_new(job, item->due);
    return job->jobs->backend->submit(job, item, request);
}

static int submit_batch(tickbox_scheduler *scheduler, const char *name,
                        const tickbox_one_shot *one_shots, size_t count, tickbox_error *error)
{
    struct tb_request request = {.now = tickbox_scheduler_now(scheduler)};
    struct tb_pairs *data[SUBMIT_BATCH];
    size_t prepared = 0;
    int result = 0;

    for (; prepared < count && result == 0; prepared++)
        result = prepare(&one_shots[prepared], request.now, &data[prepared], error);

    if (result == 0) {
        tb_lock(scheduler);
        struct tb_jobs *const jobs = tb_jobs_of(scheduler);
        struct tb_job *job;

        tb_prefetch_job(jobs, name);
        result = tb_job_find_enabled(jobs, name, &job, error);
        if (result == 0) {
            for (size_t i = 0; i < count && result == 0; i++)
                result = submit_one(job, &one_shots[i], data[i], &request);
            result = tb_request_finish(jobs, &request, result, error);
        }
        tb_unlock(scheduler);
    }
    while (prepared > 0)
        tb_pairs_unref(data[--prepared]);
    return result;
}

int tickbox_job_submit(tickbox_scheduler *scheduler, const char *job,
                       const tickbox_one_shot *one_shots, size_t count, tickbox_error *error)
{
    struct tb_key_guard guard = {0};
    int result = 0;
    size_t done = 0;

    if (!one_shots && count > 0)
        return tb_fail(error, -EINVAL, "the one-shots are missing");
    for (size_t i = 0; i < count && result == 0; i++) {
        result = check_one_shot(&one_shots[i], error);
        if (result == 0)
            result =
                tb_backfill_guard_key(tb_jobs_of(scheduler), job, one_shots[i].key, &guard, error);
    }

    while (result == 0) {
        const size_t batch = TB_MIN(count - done, (size_t)SUBMIT_BATCH);

        result = submit_batch(scheduler, job, batch > 0 ? &one_shots[done] : NULL, batch, error);
        done += batch;
        if (done == count)
            break;
    }
    tb_backfill_end_guard(tb_jobs_of(scheduler), &guard);
    return result;
}

static int cancel(struct tb_jobs *jobs, const char *name, const char *key, tickbox_error *error)
{
    struct tb_request request = {0};
    struct tb_job *job;
    const int found = tb_job_find(jobs, name, &job, error);

    if (!name || !*name)
        return found;

    /* A store may have keys of a job that is absent, and this is the way to be rid of them. */
    job = tb_job_obtain(jobs, name);
    if (!job)
        return tb_fail_memory(error);

    int result = jobs->backend->cancel(job, key, &request);

    /* A later schedule under the key must not be born paused. */
    if (result == 0 && tb_name_is_paused(job, TB_ITEM_KEY, key))
        result = tb_pause_request(jobs, job, &(tickbox_selector){.key = key}, false, &request);

    tb_job_free_if_unused(job);
    result = tb_request_finish(jobs, &request, result, error);
    return result < 0 ? result : request.effective > 0 ? 1 : found;
}

int tickbox_job_cancel(tickbox_scheduler *scheduler, const char *job, const char *key,
                       tickbox_error *error)
{
    int result = tb_check_key(key, error);

    if (result < 0)
        return result;

    /* To a backend, a backfill looks like a one-shot with nothing to come while it is running. */
    const bool ends_backfill =
        strcmp(key, TB_BACKFILL_KEY) == 0 && tb_backfill_is_pending(tb_jobs_of(scheduler), job);

    tb_lock(scheduler);
    result = cancel(tb_jobs_of(scheduler), job, key, error);
    if (result == 1 || (result == 0 && ends_backfill))
        tb_announce_change(tb_jobs_of(scheduler), TICKBOX_DID_REMOVE, job, NULL, key, NULL);
    tb_unlock(scheduler);
    return result == 0 ? ends_backfill : result;
}
