/* The set of named jobs, and how it follows the life of its scheduler. */
#include "job/durable.h"
#include "job/job.h"
#include "util/error.h"
#include "util/nearest.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

struct tb_job *tb_job_lookup(const struct tb_jobs *jobs, const char *name)
{
    struct tb_entry *const entry = tb_table_find(&jobs->by_name, name);

    return entry ? TB_CONTAINER(entry, struct tb_job, entry) : NULL;
}

int tb_job_find(const struct tb_jobs *jobs, const char *name, struct tb_job **job,
                tickbox_error *error)
{
    if (!name)
        return tb_fail(error, -EINVAL, "a job's name is needed");

    *job = tb_job_lookup(jobs, name);
    if (*job && !(*job)->removed)
        return 0;

    struct tb_nearest nearest = {.typed = name};
    TB_LIST_EACH (link, &jobs->all) {
        if (error && !tb_job_at(link)->removed)
            tb_nearest_offer(&nearest, tb_job_at(link)->name);
    }
    if (nearest.name)
        return tb_fail(error, -ENOENT, "there is no job '%s'; did you mean '%s'?", name,
                       nearest.name);
    return tb_fail(error, -ENOENT, "there is no job '%s'", name);
}

bool tb_job_is_exclusive(const struct tb_job *job)
{
    return !job->spec->executor || job->spec->executor->traits.exclusive;
}

static struct tb_work *find_work(const struct tb_table *table, const char *name)
{
    struct tb_entry *const entry = tb_table_find(table, name);

    return entry ? TB_CONTAINER(entry, struct tb_work, entry) : NULL;
}

struct tb_work *tb_job_key(const struct tb_job *job, const char *key)
{
    return find_work(&job->keys, key);
}

struct tb_work *tb_job_trigger(const struct tb_job *job, const char *name)
{
    return find_work(&job->triggers_by_name, name);
}

void tb_version_release(struct tb_version *version)
{
    if (version && --version->references == 0)
        free(version);
}

static void free_job(struct tb_job *job)
{
    struct tb_jobs *const jobs = job->jobs;

    TB_LIST_EACH (link, &job->triggers)
        tb_work_free(tb_work_at(link));
    TB_LIST_EACH (link, &job->one_shots)
        tb_work_free(tb_work_at(link));
    tb_table_clear(&job->triggers_by_name);
    tb_table_clear(&job->keys);

    for (size_t i = 0; i < TB_RECENT_RECORDS; i++)
        tb_event_unref(job->recent[i]);
    tb_table_remove(&jobs->by_name, &job->entry);
    tb_list_remove(&job->link);
    tb_list_remove(&job->offer_link);
    tb_job_spec_release(jobs->scheduler, job->spec);
    tb_version_release(job->version);
    tb_pairs_unref(job->data);
    free(job);
}

void tb_job_check_end(struct tb_job *job)
{
    if (job->removed && tb_list_is_empty(&job->triggers) && tb_list_is_empty(&job->one_shots) &&
        !tb_link_is_listed(&job->offer_link))
        free_job(job);
}

static void plan_all(tickbox_scheduler *scheduler)
{
    TB_LIST_EACH (link, &tb_jobs_of(scheduler)->all)
        tb_job_plan(tb_job_at(link));
}

/* Each node does this for itself, so it is a one-shot, named so that a restart replaces it. */
static void fire_at_reboot(struct tb_job *job, const struct tb_trigger_spec *trigger)
{
    const tickbox_instant start = job->jobs->up_since;
    struct tb_text name = {0};

    tb_text_format(&name, "@reboot [%s] %s", trigger->name, job->jobs->node);
    tb_one_shot_add(job, name.failed ? NULL : name.bytes,
                    (struct tb_firing){
                        .due = tb_trigger_planned(job->name, trigger, start, start),
                        .flags = TICKBOX_ITEM_LOCAL | TICKBOX_ITEM_RELATIVE,
                        .data = trigger->data,
                        .origin = trigger->name,
                    });
    tb_text_free(&name);
}

bool tb_is_reboot_of_another_node(const struct tb_work *work, const char *name)
{
    if (!(work->next.flags & TICKBOX_ITEM_LOCAL) || !work->next.origin)
        return false;

    const size_t head = strlen("@reboot [] ") + strlen(work->next.origin);
    return strlen(name) > head && strcmp(name + head, work->job->jobs->node) != 0;
}

static void come_up(struct tb_jobs *jobs)
{
    TB_LIST_EACH (link, &jobs->all) {
        struct tb_job *const job = tb_job_at(link);

        for (size_t i = 0; tb_job_is_active(job) && i < job->spec->trigger_count; i++) {
            if (tb_schedule_timing(job->spec->triggers[i].schedule) == TB_TIMING_REBOOT)
                fire_at_reboot(job, &job->spec->triggers[i]);
        }
    }
    plan_all(jobs->scheduler);
}

static void started(tickbox_scheduler *scheduler)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    jobs->up_since = tickbox_scheduler_now(scheduler);
    TB_LIST_EACH (link, &jobs->all) {
        struct tb_job *const job = tb_job_at(link);

        job->added_at = jobs->up_since;
        TB_LIST_EACH (trigger, &job->triggers) {
            struct tb_work *const work = tb_work_at(trigger);

            work->next = tb_trigger_first(job->name, work->trigger, jobs->up_since);
        }
    }
    come_up(jobs);
    if (jobs->durable)
        tb_durable_wake(jobs->durable);
}

static void shutting_down(tickbox_scheduler *scheduler)
{
    plan_all(scheduler);
    if (tb_jobs_of(scheduler)->durable)
        tb_durable_wake(tb_jobs_of(scheduler)->durable);
}

static void clock_set(tickbox_scheduler *scheduler, tickbox_duration step)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    jobs->clock_set_at = tickbox_scheduler_now(scheduler);
    jobs->up_since = TB_MIN(jobs->up_since, jobs->clock_set_at);
    TB_LIST_EACH (link, &jobs->all) {
        struct tb_job *const job = tb_job_at(link);

        job->added_at = tb_add(job->added_at, step);
        TB_LIST_EACH (work, &job->triggers)
            tb_work_follow_clock(tb_work_at(work), step);
        TB_LIST_EACH (work, &job->one_shots)
            tb_work_follow_clock(tb_work_at(work), step);
    }
    plan_all(scheduler);
    if (jobs->durable)
        tb_durable_follow_clock(jobs->durable, step);
}

static void quitting(tickbox_scheduler *scheduler)
{
    tb_listeners_dismiss(tb_jobs_of(scheduler));
}

static const struct tb_engine_client client = {
    started, shutting_down, clock_set, tb_listeners_need_loop, tb_listeners_deliver, quitting,
};

int tb_jobs_new(tickbox_scheduler *scheduler)
{
    char host[HOST_NAME_MAX + 1] = "";
    uint64_t seed;

    if (gethostname(host, sizeof host - 1) < 0 || getentropy(&seed, sizeof seed) < 0)
        return tb_errno();

    struct tb_jobs *const jobs = calloc(1, sizeof *jobs);
    char *const node = strdup(host);
    if (!jobs || !node) {
        free(jobs);
        free(node);
        return -ENOMEM;
    }

    jobs->scheduler = scheduler;
    jobs->node = node;
    jobs->next_id = seed;
    jobs->events.delivered = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    tb_list_init(&jobs->all);
    tb_list_init(&jobs->waiters);
    tb_list_init(&jobs->events.listeners);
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
    tb_listeners_free(jobs);

    tb_lock(scheduler);
    TB_LIST_EACH (link, &jobs->all)
        free_job(tb_job_at(link));
    scheduler->client = NULL;
    scheduler->layers.jobs = NULL;
    tb_unlock(scheduler);

    tb_durable_free(jobs->durable);
    for (size_t i = 0; jobs->events.history && i < TB_HISTORY_RECORDS; i++)
        tb_event_unref(jobs->events.history[i]);
    free(jobs->events.history);
    (void)pthread_cond_destroy(&jobs->events.delivered);
    tb_pause_free_names(&jobs->paused);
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

void tb_jobs_set_problem(tickbox_scheduler *scheduler, const char *sentence)
{
    tb_lock(scheduler);
    tb_error_set(&tb_jobs_of(scheduler)->problem, "%s", sentence ? sentence : "");
    tb_unlock(scheduler);
}

bool tb_jobs_get_problem(tickbox_scheduler *scheduler, tickbox_error *problem)
{
    tb_lock(scheduler);
    *problem = tb_jobs_of(scheduler)->problem;
    tb_unlock(scheduler);
    return *problem->message != '\0';
}

int tb_jobs_simulate_outage(tickbox_scheduler *scheduler, tickbox_duration duration)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    tb_lock(scheduler);
    jobs->down = true;
    plan_all(scheduler);
    tb_jobs_stop_runs(jobs, TB_STOP_LOST);
    tb_deadlines_expire(scheduler, tb_now(scheduler));
    tb_unlock(scheduler);

    const int result = tickbox_clock_jump(scheduler->clock, duration);

    tb_lock(scheduler);
    jobs->down = false;
    jobs->up_since = tickbox_scheduler_now(scheduler);
    come_up(jobs);
    tb_unlock(scheduler);
    return result;
}
