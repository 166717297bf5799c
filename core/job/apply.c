/*
 * Adding, replacing and removing jobs and triggers: first all that can fail, then all that shows.
 */
#include "engine/executor.h"
#include "job/alerts.h"
#include "job/backend.h"
#include "job/lock.h"
#include "job/pause.h"
#include "job/plan.h"
#include "job/run_now.h"
#include "job/walk.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

/* What has been allocated for one spec. */
struct preparation {
    struct tb_job *job;
    struct tb_version *version; /* NULL if the job keeps its own */
    struct tb_link triggers;    /* those that it does not have yet, in the order of the spec */
};

static int prepare_triggers(const struct tb_job_spec *spec, struct preparation *preparation)
{
    struct tb_job *const job = preparation->job;

    for (size_t i = 0; i < spec->trigger_count; i++) {
        const char *const name = spec->triggers[i].name;

        if (tb_job_trigger(job, name))
            continue;

        struct tb_trigger *const trigger = calloc(1, sizeof *trigger + strlen(name) + 1);
        if (!trigger)
            return -ENOMEM;

        stpcpy(trigger->name, name);
        trigger->job = job;
        tb_list_append(&preparation->triggers, &trigger->link);
        if (job->jobs->backend->prepare_trigger(trigger) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int prepare_job(struct tb_jobs *jobs, const struct tb_job_spec *spec,
                       struct preparation *preparation)
{
    struct tb_job *const job = preparation->job = tb_job_obtain(jobs, spec->name);

    if (!job || jobs->backend->prepare_job(job, spec) < 0)
        return -ENOMEM;

    if (!job->spec || job->spec->task != spec->task || job->spec->executor != spec->executor ||
        job->spec->overlap_scope != spec->overlap_scope) {
        preparation->version = calloc(1, sizeof *preparation->version);
        if (!preparation->version)
            return -ENOMEM;
        preparation->version->references = 1;
    }
    return prepare_triggers(spec, preparation);
}

static int prepare_more_triggers(struct tb_jobs *jobs, const struct tb_job_spec *spec,
                                 struct preparation *preparation)
{
    preparation->job = tb_job_lookup(jobs, spec->name);
    return preparation->job && preparation->job->spec ? prepare_triggers(spec, preparation)
                                                      : -ENOENT;
}

static void abandon(struct preparation *preparation)
{
    TB_LIST_EACH (link, &preparation->triggers) {
        preparation->job->jobs->backend->forget_trigger(tb_trigger_at(link));
        tb_trigger_free(tb_trigger_at(link));
    }
    tb_version_release(preparation->version);
    if (preparation->job)
        tb_job_free_if_unused(preparation->job);
}

static void remove_trigger(struct tb_trigger *trigger, enum tb_removal removal)
{
    tb_announce_change(trigger->job->jobs, TICKBOX_DID_REMOVE, trigger->job->name, trigger->name,
                       NULL, NULL);
    trigger->job->jobs->backend->remove_trigger(trigger, removal);
    tb_trigger_free(trigger);
}

static void commit_triggers(struct tb_job_spec *spec, struct preparation *preparation)
{
    struct tb_job *const job = preparation->job;

    for (size_t i = 0; i < spec->trigger_count; i++) {
        struct tb_trigger *trigger = tb_job_trigger(job, spec->triggers[i].name);

        if (!trigger) {
            trigger = tb_trigger_at(tb_list_take(&preparation->triggers));
            tb_table_add(&job->triggers_by_name, &trigger->entry, trigger->name);
        }
        if (!trigger->spec || trigger->spec->fingerprint != spec->triggers[i].fingerprint ||
            tb_trigger_definition(trigger->spec) != tb_trigger_definition(&spec->triggers[i]))
            tb_announce_change(job->jobs, trigger->spec ? TICKBOX_DID_CHANGE : TICKBOX_DID_ADD,
                               job->name, trigger->name, NULL, NULL);
        tb_list_remove(&trigger->link);
        tb_list_append(&job->triggers, &trigger->link);

        tb_job_spec_ref(spec);
        tb_job_spec_release(job->jobs->scheduler, trigger->owner);
        trigger->owner = spec;
        trigger->spec = &spec->triggers[i];
        job->jobs->backend->define_trigger(trigger);
    }
}

/* They go before the new ones come, which may be the same under other names. */
static void remove_other_triggers(struct tb_job *job, const struct tb_job_spec *spec)
{
    struct tb_link kept;

    tb_list_init(&kept);
    for (size_t i = 0; i < spec->trigger_count; i++) {
        struct tb_trigger *const trigger = tb_job_trigger(job, spec->triggers[i].name);

        if (trigger) {
            tb_list_remove(&trigger->link);
            tb_list_append(&kept, &trigger->link);
        }
    }
    TB_LIST_EACH (link, &job->triggers)
        remove_trigger(tb_trigger_at(link), TB_REMOVAL_BY_FILE);
    tb_list_splice(&job->triggers, &kept);
}

static void commit_job(struct tb_job_spec *spec, struct preparation *preparation)
{
    struct tb_job *const job = preparation->job;
    struct tb_jobs *const jobs = job->jobs;
    const bool was_active = tb_job_is_active(job);
    const bool has_other_locks = job->spec && !tb_names_are_equal(job->spec->locks, spec->locks);

    if (!job->spec || preparation->version || job->spec->fingerprint != spec->fingerprint)
        tb_announce_change(jobs, job->spec ? TICKBOX_DID_CHANGE : TICKBOX_DID_ADD, job->name, NULL,
                           NULL, NULL);
    if (!job->spec) {
        tb_jobs_unlist(jobs, &job->link);
        tb_list_append(&jobs->all, &job->link);
    }
    if (!was_active)
        job->active_since = job->enabled_at = tb_jobs_now(jobs);
    if (preparation->version) {
        tb_version_release(job->version);
        job->version = preparation->version;
        job->running_old = job->running;
    }

    tb_job_spec_ref(spec);
    tb_job_spec_release(jobs->scheduler, job->spec);
    job->spec = spec;
    job->executor_name =
        spec->executor ? jobs->scheduler->executors[spec->executor->index].name : NULL;

    tb_pause_update(job);
    remove_other_triggers(job, spec);
    commit_triggers(spec, preparation);
    jobs->backend->define_job(job);

    if (!spec->enabled)
        tb_run_now_turn_away(job);
    if (has_other_locks)
        tb_locks_leave_all(job);
    if (preparation->version || was_active != spec->enabled || has_other_locks)
        tb_job_plan_waiting(job);
    tb_alerts_review(job);
}

static void remove_job(struct tb_jobs *jobs, const char *name, enum tb_removal removal)
{
    struct tb_job *const job = tb_job_lookup(jobs, name);

    if (!job || !job->spec)
        return;

    tb_job_spec_release(jobs->scheduler, job->spec);
    job->spec = NULL;
    TB_LIST_EACH (link, &job->triggers)
        remove_trigger(tb_trigger_at(link), TB_REMOVAL_WITH_JOB);
    job->removed_triggers = (struct tb_removed_triggers){0};
    tb_announce_change(jobs, TICKBOX_DID_REMOVE, job->name, NULL, NULL, NULL);
    tb_alerts_review(job);
    tb_run_now_turn_away(job);
    jobs->backend->remove_job(job, removal);
    tb_job_plan_all(job);
}

/* The two halves of a change to each of some jobs. */
struct steps {
    int (*prepare)(struct tb_jobs *jobs, const struct tb_job_spec *spec,
                   struct preparation *preparation);
    void (*commit)(struct tb_job_spec *spec, struct preparation *preparation);
};

static int apply(struct tb_jobs *jobs, struct steps steps, struct tb_job_spec *const *specs,
                 size_t count)
{
    struct preparation *const preparations = calloc(count + 1, sizeof *preparations);
    int result = jobs->scheduler->shutting_down ? -ESHUTDOWN : 0;

    if (!preparations)
        return -ENOMEM;

    for (size_t i = 0; i < count; i++) {
        tb_list_init(&preparations[i].triggers);
        if (result == 0)
            result = steps.prepare(jobs, specs[i], &preparations[i]);
    }
    jobs->changed_at = tb_jobs_now(jobs);
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            steps.commit(specs[i], &preparations[i]);
        else
            abandon(&preparations[i]);
    }
    free(preparations);
    return result;
}

static int finish(tickbox_scheduler *scheduler, int result, tickbox_error *error)
{
    tb_deferred_calls_run(scheduler);
    tb_unlock(scheduler);

    if (result == -ESHUTDOWN)
        return tb_fail(error, result, "the scheduler is shutting down");
    if (result == -ENOENT)
        return tb_fail(error, result, "there is no such job");
    return result < 0 ? tb_fail_memory(error) : 0;
}

int tb_jobs_apply(tickbox_scheduler *scheduler, struct tb_job_spec *const *specs, size_t spec_count,
                  const char *const *gone, size_t gone_count, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    tb_lock(scheduler);
    const int result = apply(jobs, (struct steps){prepare_job, commit_job}, specs, spec_count);

    for (size_t i = 0; i < gone_count && result == 0; i++)
        remove_job(jobs, gone[i], TB_REMOVAL_WITH_JOB);
    return finish(scheduler, result, error);
}

int tb_jobs_add_triggers(tickbox_scheduler *scheduler, struct tb_job_spec *const *specs,
                         size_t spec_count, tickbox_error *error)
{
    const struct steps steps = {prepare_more_triggers, commit_triggers};

    tb_lock(scheduler);
    return finish(scheduler, apply(tb_jobs_of(scheduler), steps, specs, spec_count), error);
}

/* What is added under the same name after a removal must find nothing of what was there. */
static int finish_removal(tickbox_scheduler *scheduler, tickbox_error *error)
{
    const int result = scheduler->shutting_down ? -ESHUTDOWN : 0;

    if (result == 0)
        tb_jobs_of(scheduler)->backend->settle(tb_jobs_of(scheduler), TICKBOX_FOREVER);
    return finish(scheduler, result, error);
}

int tb_jobs_remove(tickbox_scheduler *scheduler, const char *job, tickbox_error *error)
{
    tb_lock(scheduler);
    tb_jobs_of(scheduler)->changed_at = tickbox_scheduler_now(scheduler);
    if (!scheduler->shutting_down)
        remove_job(tb_jobs_of(scheduler), job, TB_REMOVAL_BY_CALL);
    return finish_removal(scheduler, error);
}

int tb_jobs_remove_trigger(tickbox_scheduler *scheduler, const char *const *jobs, size_t job_count,
                           const char *trigger, tickbox_error *error)
{
    tb_lock(scheduler);
    tb_jobs_of(scheduler)->changed_at = tickbox_scheduler_now(scheduler);
    for (size_t i = 0; i < job_count && !scheduler->shutting_down; i++) {
        const struct tb_job *const job = tb_job_lookup(tb_jobs_of(scheduler), jobs[i]);
        struct tb_trigger *const found = job ? tb_job_trigger(job, trigger) : NULL;

        if (found)
            remove_trigger(found, TB_REMOVAL_BY_CALL);
    }
    return finish_removal(scheduler, error);
}
