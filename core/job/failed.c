/* Keeping, retrying and forgetting work that is over. */
#include "job/failed.h"

#include "job/followers.h"
#include "job/one_shot.h"
#include "job/selector.h"
#include "util/error.h"

/* Of one stored schedule, so that what a store keeps of it stays small. */
enum { MOST_OPEN_FIRINGS = 100 };

static bool add_retry(struct tb_item *item, const struct tb_open_firing *model, tickbox_instant due)
{
    struct tb_open_firing *const firing = tb_item_add_firing(item);

    if (!firing)
        return false;

    firing->id = model->id;
    firing->data = tb_pairs_ref(model->data);
    firing->planned = model->planned;
    firing->jitter = model->jitter;
    firing->attempts = model->attempts;
    firing->state = TB_FIRING_RETRYING;
    firing->due = due;
    return true;
}

/* Makes an item whose one firing is retried at `due`. */
static struct tb_item *new_retry(enum tb_item_kind kind, const char *name,
                                 const struct tb_open_firing *model, tickbox_instant due)
{
    struct tb_item *const item = tb_item_new(kind, name, false);

    if (!item)
        return NULL;

    /* An item has room for its first firing. */
    (void)add_retry(item, model, due);
    item->id = model->id;
    item->data = tb_pairs_ref(model->data);
    return item;
}

void tb_failed_keep(const struct tb_item *item, const struct tb_open_firing *firing,
                    const tickbox_record *record)
{
    const struct tb_instant_text planned = tb_firing_planned_text(item, firing);
    const struct tb_origin *const old = item->origin;
    const bool is_of_schedule =
        tb_item_is_stored_schedule(item) || (old && old->kind == TB_ORIGIN_SCHEDULE);
    struct tb_item *const failed = new_retry(TB_ITEM_RUN, "", firing, record->ended);

    if (failed)
        failed->origin = tb_origin_new(&(struct tb_origin){
            .kind = is_of_schedule ? TB_ORIGIN_SCHEDULE : TB_ORIGIN_PLAIN,
            .cause = old ? old->cause : NULL,
            .trigger = record->trigger,
            .key = record->key,
            .planned = planned.text,
            .parent = old ? old->parent : NULL,
        });
    if (failed && failed->origin) {
        failed->has_failed = true;
        item->job->jobs->backend->keep_failed(item->job, failed);
        return;
    }

    tb_item_free(failed);
    tb_log(item->job->jobs->scheduler, TICKBOX_LOG_ERROR,
           "out of memory: run %s of job '%s' is not kept for a retry", record->id, record->job);
}

bool tb_failed_is_selected(const struct tb_item *failed, const tickbox_selector *selector)
{
    const tickbox_id id = tb_id_format(failed->id);
    const tickbox_record record = {
        .id = id.text,
        .job = selector->job,
        .key = tb_item_key(failed),
        .trigger = tb_item_trigger_name(failed),
        .ended = tb_item_due(failed),
        .outcome = TICKBOX_OUTCOME_FAILED,
    };

    return failed->origin && tb_item_next_retry(failed) && tb_selector_matches(selector, &record);
}

struct tb_item *tb_failed_revive(const struct tb_item *failed, tickbox_instant now)
{
    const char *const key = failed->origin->key;
    struct tb_item *const item =
        new_retry(key ? TB_ITEM_KEY : TB_ITEM_RUN, key ? key : "", tb_item_next_retry(failed), now);

    if (item)
        item->origin = tb_origin_ref(failed->origin);
    return item;
}

const char *tb_failed_schedule_key(const struct tb_item *failed)
{
    return failed->origin->kind == TB_ORIGIN_SCHEDULE ? failed->origin->key : NULL;
}

int tb_failed_rejoin(const struct tb_item *failed, struct tb_item *schedule, tickbox_instant now)
{
    size_t open = 0;

    TB_LIST_EACH (link, &schedule->firings)
        open++;
    if (!schedule->cursor || schedule->cursor->state > TB_CURSOR_ACTIVE ||
        open >= MOST_OPEN_FIRINGS)
        return 0;

    tb_job_run_withdraw(schedule);
    return add_retry(schedule, tb_item_next_retry(failed), TB_MIN(now, tb_item_due(schedule)) - 1)
               ? 1
               : -ENOMEM;
}

int tickbox_retry(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                  tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct tb_job *job;
    int result = tb_selector_check(
        selector, TB_BY_JOB | TB_BY_TRIGGER | TB_BY_KEY | TB_BY_RUN | TB_BY_FAILED, error);

    if (result < 0)
        return result;

    tb_lock(scheduler);
    result = tb_job_find_enabled(jobs, selector->job, &job, error);
    if (result == 0)
        result = jobs->backend->retry(jobs, selector, error);
    tb_unlock(scheduler);
    return result;
}

static int forget(struct tb_jobs *jobs, const char *name, tickbox_error *error)
{
    struct tb_request request = {0};

    jobs->backend->settle(jobs, TICKBOX_FOREVER);

    struct tb_job *const job = tb_job_obtain(jobs, name);
    if (!job)
        return tb_fail_memory(error);
    if (job->spec)
        return tb_fail(error, -EBUSY,
                       "job '%s' is still in the configuration; remove it there first", name);

    const int result = job->running > 0 ? -EBUSY : jobs->backend->forget(job, &request);

    tb_job_free_if_unused(job);
    if (result == -EBUSY)
        return tb_fail(error, result, "a running scheduler still has job '%s', or a run of it",
                       name);
    return tb_request_finish(jobs, &request, result, error);
}

int tickbox_job_forget(tickbox_scheduler *scheduler, const char *job, tickbox_error *error)
{
    if (!job || !*job)
        return tb_fail(error, -EINVAL, "a job's name is needed");

    tb_lock(scheduler);
    const int result = forget(tb_jobs_of(scheduler), job, error);
    tb_unlock(scheduler);
    return result;
}
