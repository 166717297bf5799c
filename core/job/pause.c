/*
 * Pausing. What is paused is a set of names: of jobs, and made-up ones for a group and for
 * everything, which are there so that jobs added later are paused too. Resuming a part of a whole
 * ends that for the whole, so a made-up name always means that all of its jobs are paused.
 */
#include "job/durable.h"
#include "job/job.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EVERYTHING   "[all]"
#define GROUP_PREFIX "[group] "

struct name {
    struct tb_entry entry;
    char text[];
};

int tb_pause_add_name(struct tb_table *names, const char *text)
{
    const size_t size = strlen(text) + 1;

    if (tb_table_find(names, text))
        return 0;

    struct name *const name = malloc(sizeof *name + size);
    if (!name)
        return -ENOMEM;
    memcpy(name->text, text, size);
    tb_table_add(names, &name->entry, name->text);
    return 0; /* NOLINT(clang-analyzer-unix.Malloc): the table has it */
}

void tb_pause_free_names(struct tb_table *names)
{
    for (struct tb_entry *entry = tb_table_next(names, NULL), *next; entry; entry = next) {
        next = tb_table_next(names, entry);
        free(TB_CONTAINER(entry, struct name, entry));
    }
    tb_table_clear(names);
}

static void set_job(struct tb_job *job, bool paused)
{
    if (job->paused == paused)
        return;
    job->paused = paused;
    job->resumed_at = tickbox_scheduler_now(job->jobs->scheduler);
    tb_job_plan(job);
}

int tb_pause_set(struct tb_jobs *jobs, const char *name, bool paused)
{
    struct tb_job *const job = tb_job_lookup(jobs, name);
    struct tb_entry *const entry = tb_table_find(&jobs->paused, name);

    if (paused && tb_pause_add_name(&jobs->paused, name) < 0)
        return -ENOMEM;
    if (!paused && entry) {
        tb_table_remove(&jobs->paused, entry);
        free(TB_CONTAINER(entry, struct name, entry));
    }
    if (job)
        set_job(job, paused);
    return 0;
}

void tb_pause_replace(struct tb_jobs *jobs, struct tb_table *names)
{
    const bool any = jobs->paused.count > 0 || names->count > 0;

    tb_pause_free_names(&jobs->paused);
    jobs->paused = *names;
    *names = (struct tb_table){0};
    if (!any)
        return;

    TB_LIST_EACH (link, &jobs->all)
        set_job(tb_job_at(link), tb_table_find(&jobs->paused, tb_job_at(link)->name) != NULL);
}

/* With a store, the change joins `request`, and shows when that is answered. */
static int change(struct tb_jobs *jobs, const char *name, bool paused, struct tb_request *request)
{
    if (!jobs->durable)
        return tb_pause_set(jobs, name, paused);
    return tb_request_add(request, paused ? TICKBOX_CHANGE_PAUSE : TICKBOX_CHANGE_RESUME, name, "");
}

/* The made-up name, to free; NULL without memory. */
static char *name_of_group(const char *group)
{
    char *name;

    return asprintf(&name, GROUP_PREFIX "%s", group) < 0 ? NULL : name;
}

static int change_group(struct tb_jobs *jobs, const char *group, bool paused,
                        struct tb_request *request)
{
    char *const name = name_of_group(group);
    const int result = name ? change(jobs, name, paused, request) : -ENOMEM;

    free(name);
    return result;
}

static bool is_group_paused(const struct tb_jobs *jobs, const char *group)
{
    char *const name = group && jobs->paused.count > 0 ? name_of_group(group) : NULL;
    const bool paused = name && tb_table_find(&jobs->paused, name);

    free(name);
    return paused;
}

void tb_pause_inherit(struct tb_job *job)
{
    struct tb_jobs *const jobs = job->jobs;
    struct tb_request request = {0};

    job->paused = tb_table_find(&jobs->paused, job->name) != NULL;
    if (job->paused ||
        !(tb_table_find(&jobs->paused, EVERYTHING) || is_group_paused(jobs, job->spec->group)))
        return;

    job->paused = true;
    if (change(jobs, job->name, true, &request) < 0)
        tb_log(jobs->scheduler, TICKBOX_LOG_ERROR, "out of memory: job '%s' may not stay paused",
               job->name);
    tb_request_post(jobs, &request);
}

static int change_job(const struct tb_job *job, bool paused, struct tb_request *request)
{
    const int result = change(job->jobs, job->name, paused, request);

    if (result < 0 || paused || !is_group_paused(job->jobs, job->spec->group))
        return result;
    return change_group(job->jobs, job->spec->group, false, request);
}

/* Changes the jobs of `group`, or all for NULL, and counts them. */
static int change_many(struct tb_jobs *jobs, const char *group, bool paused,
                       struct tb_request *request)
{
    int count = 0;

    TB_LIST_EACH (link, &jobs->all) {
        const struct tb_job *const job = tb_job_at(link);

        if (job->removed || (group && (!job->spec->group || strcmp(job->spec->group, group) != 0)))
            continue;
        if (change_job(job, paused, request) < 0)
            return -ENOMEM;
        count++;
    }
    return count;
}

/* Also of groups and jobs that have gone, which would otherwise come back paused. */
static int resume_every_name(struct tb_jobs *jobs, struct tb_request *request)
{
    int result = 0;

    for (struct tb_entry *entry = tb_table_next(&jobs->paused, NULL), *next; entry && result == 0;
         entry = next) {
        next = tb_table_next(&jobs->paused, entry);
        result = change(jobs, entry->name, false, request);
    }
    return result;
}

static int select_and_change(struct tb_jobs *jobs, tickbox_selection selection, const char *name,
                             bool paused, struct tb_request *request, tickbox_error *error)
{
    struct tb_job *job;
    int result;

    if (selection == TICKBOX_SELECT_JOB) {
        result = tb_job_find(jobs, name, &job, error);
        if (result < 0)
            return result;
        result = change_job(job, paused, request) < 0 ? -ENOMEM : 1;
    } else if (selection == TICKBOX_SELECT_GROUP && name) {
        result = change_many(jobs, name, paused, request);
        if (result == 0)
            return tb_fail(error, -ENOENT, "no job is in group '%s'", name);
        if (result > 0 && paused && change_group(jobs, name, true, request) < 0)
            result = -ENOMEM;
    } else if (selection == TICKBOX_SELECT_ALL) {
        result = change_many(jobs, NULL, paused, request);
        if (result >= 0 && !paused && resume_every_name(jobs, request) < 0)
            result = -ENOMEM;
    } else {
        return tb_fail(error, -EINVAL, "select a job, a group or everything");
    }

    const bool concerns_everything = selection == TICKBOX_SELECT_ALL || !paused;
    if (result < 0 || (concerns_everything && change(jobs, EVERYTHING, paused, request) < 0))
        return tb_fail_memory(error);
    return result;
}

static int set_paused(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                      bool paused, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct tb_request request = {0};

    tb_lock(scheduler);
    const int count = select_and_change(jobs, selection, name, paused, &request, error);
    const int result = tb_request_finish(jobs, &request, TB_MIN(count, 0), error);
    tb_unlock(scheduler);
    return result < 0 ? result : count;
}

int tickbox_job_pause(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                      tickbox_error *error)
{
    return set_paused(scheduler, selection, name, true, error);
}

int tickbox_job_resume(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                       tickbox_error *error)
{
    return set_paused(scheduler, selection, name, false, error);
}
