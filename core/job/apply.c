/* Adding, replacing and removing jobs: first all that can fail, then all that shows. */
#include "job/durable.h"
#include "job/job.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

/* What has been allocated for one spec. */
struct preparation {
    struct tb_job *job;
    bool is_new;
    struct tb_version *version; /* NULL if the job keeps its own */
    struct tb_link triggers;
};

static struct tb_job *new_job(struct tb_jobs *jobs, const char *name)
{
    const size_t size = strlen(name) + 1;
    struct tb_job *const job = calloc(1, sizeof *job + size);

    if (!job)
        return NULL;
    memcpy(job->name, name, size);
    job->jobs = jobs;
    job->last_success = TICKBOX_NEVER;
    tb_list_init(&job->triggers);
    tb_list_init(&job->one_shots);
    tb_list_init(&job->runs);
    tb_list_init(&job->offer_link);
    return job;
}

static int prepare(struct tb_jobs *jobs, const struct tb_job_spec *spec, tickbox_instant now,
                   struct preparation *preparation)
{
    struct tb_job *job = tb_job_lookup(jobs, spec->name);

    preparation->is_new = !job;
    preparation->job = job = job ? job : new_job(jobs, spec->name);
    if (!job)
        return -ENOMEM;

    if (preparation->is_new || job->removed || job->spec->task != spec->task ||
        job->spec->executor != spec->executor || job->spec->overlap_scope != spec->overlap_scope) {
        preparation->version = calloc(1, sizeof *preparation->version);
        if (!preparation->version)
            return -ENOMEM;
        preparation->version->references = 1;
    }

    /* With a store, triggers come into memory by being claimed. */
    for (size_t i = 0; i < spec->trigger_count && spec->enabled && !jobs->durable; i++) {
        const struct tb_trigger_spec *const trigger = &spec->triggers[i];

        if (tb_job_trigger(job, trigger->name))
            continue;

        const struct tb_firing first = tb_trigger_first(spec->name, trigger, now);
        struct tb_work *const work = tb_work_new(TICKBOX_ITEM_TRIGGER, trigger->name, &first);
        if (!work)
            return -ENOMEM;
        work->trigger = trigger;
        tb_list_append(&preparation->triggers, &work->link);
    }
    return 0;
}

static void abandon(struct preparation *preparation)
{
    TB_LIST_EACH (link, &preparation->triggers)
        tb_work_free(tb_work_at(link));
    tb_version_release(preparation->version);
    if (preparation->is_new)
        free(preparation->job);
}

static void carry_over(struct tb_work *work, const struct tb_trigger_spec *trigger, bool is_offered)
{
    const bool changed = tb_trigger_definition(work->trigger) != tb_trigger_definition(trigger);

    /* Only the old schedule can count the firings that are dropped with it. */
    if (changed && work->next.phase_hash != tb_schedule_phase_hash(trigger->schedule))
        tb_work_cancel_firing(work, TB_CAUSE_EDITED);
    work->trigger = trigger;
    if (changed) {
        tb_trigger_revise(work, tickbox_scheduler_now(work->job->jobs->scheduler));
        work->outdated = work->outdated || !is_offered;
        tb_durable_revise(work);
    }
}

/* Points the triggers that carry on at `spec`, which may be NULL, and retires the others. */
static void carry_triggers_over(struct tb_job *job, const struct tb_job_spec *spec)
{
    struct tb_link kept;

    tb_list_init(&kept);
    for (size_t i = 0; spec && i < spec->trigger_count; i++) {
        struct tb_work *const work = tb_job_trigger(job, spec->triggers[i].name);

        if (work && (spec->enabled || work->held)) {
            carry_over(work, &spec->triggers[i], spec->enabled);
            tb_list_remove(&work->link);
            tb_list_append(&kept, &work->link);
        }
    }
    TB_LIST_EACH (link, &job->triggers) {
        if (tb_work_at(link)->trigger) {
            tb_work_cancel_firing(tb_work_at(link), TB_CAUSE_EDITED);
            tb_work_retire(tb_work_at(link));
        }
    }
    tb_list_splice(&job->triggers, &kept);
}

static void commit(struct preparation *preparation, struct tb_job_spec *spec, tickbox_instant now)
{
    struct tb_job *const job = preparation->job;
    struct tb_jobs *const jobs = job->jobs;

    if (preparation->is_new) {
        tb_table_add(&jobs->by_name, &job->entry, job->name);
        tb_list_append(&jobs->all, &job->link);
    }
    if (preparation->is_new || !tb_job_is_active(job))
        job->added_at = now;
    if (preparation->version) {
        tb_version_release(job->version);
        job->version = preparation->version;
        job->outdated = job->running;
    }

    carry_triggers_over(job, spec);
    for (struct tb_link *link; (link = tb_list_take(&preparation->triggers));)
        tb_work_attach(tb_work_at(link), job);

    tb_job_spec_ref(spec);
    tb_job_spec_release(jobs->scheduler, job->spec);
    job->spec = spec;
    job->removed = false;

    tb_durable_offer(job);
    tb_pause_inherit(job);
    if (!spec->enabled)
        tb_one_shot_turn_away(job);
    tb_job_plan(job);
}

static void remove_job(struct tb_job *job)
{
    job->removed = true;
    if (!job->jobs->durable) {
        carry_triggers_over(job, NULL);
        tb_pairs_unref(job->data);
        job->data = NULL;
        job->paused = false;
        (void)tb_pause_set(job->jobs, job->name, false); /* resuming needs no memory */
    }
    tb_durable_offer(job);
    tb_one_shot_turn_away(job);
    tb_job_plan(job);
}

static int apply(struct tb_jobs *jobs, struct tb_job_spec *const *specs, size_t count,
                 struct preparation *preparations)
{
    const tickbox_instant now = tickbox_scheduler_now(jobs->scheduler);
    int result = 0;

    for (size_t i = 0; i < count; i++) {
        tb_list_init(&preparations[i].triggers);
        if (result == 0)
            result = prepare(jobs, specs[i], now, &preparations[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            commit(&preparations[i], specs[i], now);
        else
            abandon(&preparations[i]);
    }
    return result;
}

int tb_jobs_apply(tickbox_scheduler *scheduler, struct tb_job_spec *const *specs, size_t spec_count,
                  const char *const *removed, size_t removed_count, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct preparation *const preparations = calloc(spec_count + 1, sizeof *preparations);

    if (!preparations)
        return tb_fail_memory(error);

    tb_lock(scheduler);
    const int result =
        scheduler->shutting_down ? -ESHUTDOWN : apply(jobs, specs, spec_count, preparations);

    for (size_t i = 0; i < removed_count && result == 0; i++) {
        struct tb_job *const job = tb_job_lookup(jobs, removed[i]);

        if (job && !job->removed)
            remove_job(job);
    }
    tb_deferred_calls_run(scheduler);
    tb_unlock(scheduler);

    free(preparations);
    if (result == -ESHUTDOWN)
        return tb_fail(error, result, "the scheduler is shutting down");
    return result < 0 ? tb_fail_memory(error) : 0;
}
