/* The set of named jobs, and how it follows the life of its scheduler. */
#include "job/jobs.h"

#include "job/alerts.h"
#include "job/lock.h"
#include "job/memory.h"
#include "job/plan.h"
#include "job/startup.h"
#include "job/stored_schedule.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static void plan_all(const struct tb_jobs *jobs)
{
    TB_LIST_EACH (link, &jobs->all) {
        tb_alerts_review(tb_job_at(link));
        tb_job_plan_all(tb_job_at(link));
    }
}

static void started(tickbox_scheduler *scheduler)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    jobs->up_since = jobs->served_since = tb_jobs_now(jobs);
    if (jobs->taken_over_at > 0)
        jobs->up_since = jobs->served_since = TB_MIN(jobs->taken_over_at, jobs->up_since);
    TB_LIST_EACH (link, &jobs->all)
        tb_job_at(link)->active_since = jobs->up_since;
    tb_announce_change(jobs, TICKBOX_DID_START, NULL, NULL, NULL, NULL);
    jobs->backend->start(jobs);
    tb_startup_fire(jobs);
    plan_all(jobs);
}

static void shutting_down(tickbox_scheduler *scheduler)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    if (scheduler->started)
        tb_announce_change(jobs, TICKBOX_DID_STOP, NULL, NULL, NULL, NULL);
    plan_all(jobs);
    jobs->backend->shut_down(jobs);
}

static void follow_clock(const struct tb_link *items, tickbox_duration step)
{
    TB_LIST_EACH (link, items) {
        struct tb_item *const item = tb_item_at(link);

        tb_item_follow_clock(item, step);
        item->job->jobs->backend->item_changed(item);
    }
}

static void clock_set(tickbox_scheduler *scheduler, tickbox_duration step)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    const tickbox_instant now = tb_jobs_now(jobs);

    jobs->clock_set_at = now;
    jobs->up_since = TB_MIN(jobs->up_since, now);
    jobs->served_since = TB_MIN(jobs->served_since, now);
    jobs->backend_healed_at = TB_MIN(jobs->backend_healed_at, now);
    TB_LIST_EACH (link, &jobs->all) {
        struct tb_job *const job = tb_job_at(link);

        job->active_since = tb_add(job->active_since, step);
        job->resumed_at = TB_MIN(job->resumed_at, now);
        job->lock_waited_until = TB_MIN(job->lock_waited_until, now);
        job->queued_until = TB_MIN(job->queued_until, now);
        job->enabled_at = TB_MIN(job->enabled_at, now);
        if (job->taken_until != TICKBOX_NEVER)
            job->taken_until = TB_MIN(job->taken_until, now);
        TB_LIST_EACH (each, &job->triggers)
            tb_trigger_at(each)->resumed_at = TB_MIN(tb_trigger_at(each)->resumed_at, now);
        job->last_started = TB_MIN(job->last_started, now);
        job->last_ended = TB_MIN(job->last_ended, now);
        follow_clock(&job->trigger_items, step);
        follow_clock(&job->one_shots, step);
    }
    tb_locks_follow_clock(jobs, step);
    plan_all(jobs);
    jobs->backend->follow_clock(jobs, step);
}

static const struct tb_engine_client client = {
    .started = started,
    .shutting_down = shutting_down,
    .clock_set = clock_set,
    .has_events = tb_listeners_need_loop,
    .deliver = tb_listeners_deliver,
    .quitting = tb_listeners_dismiss,
};

int tb_jobs_new(tickbox_scheduler *scheduler)
{
    char host[HOST_NAME_MAX + 1] = "";
    uint64_t seeds[2];

    if (gethostname(host, sizeof host - 1) < 0 || getentropy(seeds, sizeof seeds) < 0)
        return tb_errno();

    struct tb_jobs *const jobs = calloc(1, sizeof *jobs);
    if (!jobs)
        return -ENOMEM;

    jobs->scheduler = scheduler;
    jobs->node = strdup(host);
    if (!jobs->node || tb_memory_open(jobs) < 0) {
        free(jobs->node);
        free(jobs);
        return -ENOMEM;
    }

    jobs->next_id = seeds[0];
    jobs->process_id = seeds[1];
    tb_list_init(&jobs->all);
    tb_list_init(&jobs->queued_runs);
    tb_list_init(&jobs->walks);
    tb_list_init(&jobs->waiters);
    tb_list_init(&jobs->key_guards);
    tb_locks_init(jobs);
    tb_listeners_init(&jobs->listeners, scheduler);
    scheduler->layers.jobs = jobs;
    scheduler->client = &client;
    return 0;
}

void tb_jobs_free(tickbox_scheduler *scheduler)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    if (!jobs)
        return;

    /* A listener may look at the jobs until it is destroyed. */
    tb_listeners_free(&jobs->listeners);

    tb_lock(scheduler);
    scheduler->client = NULL;
    jobs->backend->close(jobs);
    TB_LIST_EACH (link, &jobs->all)
        tb_job_free(tb_job_at(link));
    tb_locks_free(jobs);
    tb_stored_schedules_forget(jobs);
    tb_spares_free(&jobs->spare_runs);
    tb_spares_free(&jobs->spare_items);
    scheduler->layers.jobs = NULL;
    scheduler->layers.listeners = NULL;
    tb_unlock(scheduler);

    if (jobs->schedule_reader.destroy)
        jobs->schedule_reader.destroy(jobs->schedule_reader.context);
    tb_owned_table_clear(&jobs->pauses);
    tb_table_clear(&jobs->by_name);
    tb_zone_unref(jobs->zone);
    free(jobs->node);
    free(jobs);
}

int tb_jobs_set_node(tickbox_scheduler *scheduler, const char *node)
{
    char *const copy = strdup(node);

    if (!copy)
        return -ENOMEM;

    tb_lock(scheduler);
    free(tb_jobs_of(scheduler)->node);
    tb_jobs_of(scheduler)->node = copy;
    tb_unlock(scheduler);
    return 0;
}

void tb_jobs_set_zone(tickbox_scheduler *scheduler, struct tb_zone *zone)
{
    tb_lock(scheduler);
    struct tb_zone *const old = tb_jobs_of(scheduler)->zone;
    tb_jobs_of(scheduler)->zone = tb_zone_ref(zone);
    tb_unlock(scheduler);
    tb_zone_unref(old);
}

void tb_jobs_skip_reboot(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_jobs_of(scheduler)->has_run_this_boot = true;
    tb_unlock(scheduler);
}

void tb_jobs_share_jitter(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_jobs_of(scheduler)->shares_jitter = true;
    tb_unlock(scheduler);
}

uint64_t tb_jobs_jitter_seed(tickbox_scheduler *scheduler, const char *job, const char *trigger)
{
    tb_lock(scheduler);
    const struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    const uint64_t seed = tb_jitter_seed(jobs->shares_jitter ? NULL : jobs->node, job, trigger);
    tb_unlock(scheduler);
    return seed;
}

bool tb_jobs_store_problem(tickbox_scheduler *scheduler, tickbox_error *problem)
{
    tb_lock(scheduler);
    const bool is_failing = tb_jobs_of(scheduler)->backend->problem(tb_jobs_of(scheduler), problem);
    tb_unlock(scheduler);
    return is_failing;
}

void tb_jobs_set_problem(tickbox_scheduler *scheduler, enum tb_problem_source source,
                         const char *sentence)
{
    tb_lock(scheduler);
    tb_error_set(&tb_jobs_of(scheduler)->problems[source], "%s", sentence ? sentence : "");
    tb_unlock(scheduler);
}

bool tb_jobs_get_problem(tickbox_scheduler *scheduler, enum tb_problem_source source,
                         tickbox_error *problem)
{
    tb_lock(scheduler);
    *problem = tb_jobs_of(scheduler)->problems[source];
    tb_unlock(scheduler);
    return *problem->message != '\0';
}

int tb_jobs_simulate_outage(tickbox_scheduler *scheduler, tickbox_duration duration)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    tb_lock(scheduler);
    jobs->down = true;
    jobs->down_since = tb_jobs_now(jobs);
    plan_all(jobs);
    tb_jobs_lose_runs(jobs, "its scheduler went away before it ended", TICKBOX_NEVER);
    tb_deadlines_expire(scheduler, tb_now(scheduler));
    tb_unlock(scheduler);

    const int result = tickbox_clock_jump(scheduler->clock, duration);

    tb_lock(scheduler);
    jobs->down = false;
    jobs->up_since = jobs->served_since = tb_jobs_now(jobs);
    tb_startup_fire(jobs);
    plan_all(jobs);
    tb_unlock(scheduler);
    return result;
}
