/* Making, finding and freeing one job. */
#include "job/job.h"

#include "engine/executor.h"
#include "job/alerts.h"
#include "job/item.h"
#include "job/walk.h"
#include "util/error.h"
#include "util/nearest.h"
#include "util/owned_table.h"

#include <stdlib.h>
#include <string.h>

struct tb_job *tb_job_lookup(const struct tb_jobs *jobs, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&jobs->by_name, name);

    tb_assert_locked(jobs->scheduler);
    return entry ? TB_CONTAINER(entry, struct tb_job, entry) : NULL;
}

struct tb_job *tb_job_obtain(struct tb_jobs *jobs, const char *name)
{
    struct tb_job *job = tb_job_lookup(jobs, name);

    if (job)
        return job;

    const size_t size = strlen(name) + 1;
    job = calloc(1, sizeof *job + size);
    if (!job)
        return NULL;

    memcpy(job->name, name, size);
    job->jobs = jobs;
    job->last_success = TICKBOX_NEVER;
    tb_list_init(&job->triggers);
    tb_list_init(&job->trigger_items);
    tb_list_init(&job->one_shots);
    tb_list_init(&job->queued);
    tb_list_init(&job->blocked);
    tb_list_init(&job->runs);
    tb_list_init(&job->failed);
    tb_alarm_init(&job->overdue_alarm, tb_alerts_ring, 0);
    tb_table_add(&jobs->by_name, &job->entry, job->name);
    tb_list_append(&jobs->all, &job->link);
    return job;
}

int tb_job_find(const struct tb_jobs *jobs, const char *name, struct tb_job **job,
                tickbox_error *error)
{
    *job = NULL;
    if (!name)
        return tb_fail(error, -EINVAL, "a job's name is needed");

    *job = tb_job_lookup(jobs, name);
    if (*job && (*job)->spec)
        return 0;
    if (!error)
        return -ENOENT;

    struct tb_nearest nearest = {.typed = name};
    TB_LIST_EACH (link, &jobs->all) {
        if (tb_job_at(link)->spec)
            tb_nearest_offer(&nearest, tb_job_at(link)->name);
    }
    return tb_job_fail_unknown(name, nearest.name, error);
}

int tb_job_fail_unknown(const char *name, const char *suggestion, tickbox_error *error)
{
    if (suggestion)
        return tb_fail(error, -ENOENT, "there is no job '%s'; did you mean '%s'?", name,
                       suggestion);
    return tb_fail(error, -ENOENT, "there is no job '%s'", name);
}

struct tb_trigger *tb_job_trigger(const struct tb_job *job, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&job->triggers_by_name, name);

    return entry ? TB_CONTAINER(entry, struct tb_trigger, entry) : NULL;
}

bool tb_job_is_exclusive(const struct tb_job *job)
{
    return !job->spec->executor || job->spec->executor->traits.exclusive;
}

void tb_version_release(struct tb_version *version)
{
    if (version && --version->references == 0)
        free(version);
}

void tb_trigger_free(struct tb_trigger *trigger)
{
    if (trigger->entry.name)
        tb_table_remove(&trigger->job->triggers_by_name, &trigger->entry);
    tb_list_remove(&trigger->link);
    tb_job_spec_release(trigger->job->jobs->scheduler, trigger->owner);
    free(trigger);
}

void tb_job_free(struct tb_job *job)
{
    struct tb_jobs *const jobs = job->jobs;

    assert(job->running == 0);
    TB_LIST_EACH (link, &job->trigger_items)
        tb_item_free(tb_item_at(link));
    TB_LIST_EACH (link, &job->one_shots)
        tb_item_free(tb_item_at(link));
    TB_LIST_EACH (link, &job->failed) {
        tb_jobs_unlist(jobs, link);
        tb_item_free(tb_item_at(link));
    }
    tb_alarm_set(jobs->scheduler, &job->overdue_alarm, TICKBOX_NEVER);
    TB_LIST_EACH (link, &job->triggers)
        tb_trigger_free(tb_trigger_at(link));
    tb_table_clear(&job->triggers_by_name);
    tb_table_clear(&job->trigger_items_by_name);
    tb_table_clear(&job->keys);
    tb_owned_table_clear(&job->pauses);

    for (size_t i = 0; i < TB_RECENT_RECORDS; i++)
        tb_event_unref(job->recent[i]);
    tb_table_remove(&jobs->by_name, &job->entry);
    tb_jobs_unlist(jobs, &job->link);
    tb_job_spec_release(jobs->scheduler, job->spec);
    tb_version_release(job->version);
    tb_pairs_unref(job->data);
    free(job);
}

void tb_job_free_if_unused(struct tb_job *job)
{
    if (!job->spec && !job->kept && tb_list_is_empty(&job->trigger_items) &&
        tb_list_is_empty(&job->one_shots))
        tb_job_free(job);
}
