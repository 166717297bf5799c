/*
 * Pausing and resuming. A pause touches no item: each finds out when it comes due or reaches a
 * worker, and is then blocked until a resume plans it again.
 */
#include "job/pause.h"

#include "job/one_shot.h"
#include "job/plan.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME_LENGTH = 1024 };

struct scope {
    char text[sizeof "trigger " + MAX_NAME_LENGTH];
};

static struct scope scope_of(const char *word, const char *name)
{
    struct scope scope;

    (void)snprintf(scope.text, sizeof scope.text, "%s %s", word, name);
    return scope;
}

static bool has(const struct tb_table *pauses, const char *word, const char *name)
{
    return pauses->count > 0 && name && tb_table_find(pauses, scope_of(word, name).text);
}

bool tb_job_is_paused(const struct tb_job *job, enum tb_urgency urgency)
{
    static const unsigned ignored[] = {
        [TB_URGENCY_NORMAL] = 0,
        [TB_URGENCY_ALERT] = 1U << TICKBOX_SELECT_ALL,
        [TB_URGENCY_URGENT] = ~0U,
    };

    return (job->paused_by & ~ignored[urgency]) != 0;
}

bool tb_name_is_paused(const struct tb_job *job, enum tb_item_kind kind, const char *name)
{
    return kind != TB_ITEM_RUN && has(&job->pauses, kind == TB_ITEM_KEY ? "key" : "trigger", name);
}

static void note_resume(struct tb_job *job)
{
    job->resumed_at = tb_jobs_now(job->jobs);
    tb_job_plan_blocked(job);
}

void tb_pause_update(struct tb_job *job)
{
    const struct tb_table *const pauses = &job->jobs->pauses;
    const unsigned old = job->paused_by;

    job->paused_by = 0;
    if (job->pauses.count > 0 && tb_table_find(&job->pauses, ""))
        job->paused_by |= 1U << TICKBOX_SELECT_JOB;
    if (job->spec && has(pauses, "group", job->spec->group))
        job->paused_by |= 1U << TICKBOX_SELECT_GROUP;
    if (pauses->count > 0 && tb_table_find(pauses, ""))
        job->paused_by |= 1U << TICKBOX_SELECT_ALL;

    if (old & ~job->paused_by)
        note_resume(job);
}

int tb_pause_apply(struct tb_jobs *jobs, struct tb_job *job, const char *scope, bool paused)
{
    struct tb_table *const pauses = job ? &job->pauses : &jobs->pauses;
    struct tb_entry *const entry = tb_table_find(pauses, scope);

    if (paused == (entry != NULL))
        return 0;
    if (paused && !tb_owned_table_add(pauses, scope, sizeof(struct tb_entry)))
        return -ENOMEM;
    if (!paused) {
        tb_table_remove(pauses, entry);
        free(entry);
    }

    if (!job) {
        TB_LIST_EACH (link, &jobs->all)
            tb_pause_update(tb_job_at(link));
    } else if (*scope == '\0') {
        tb_pause_update(job);
    } else if (!paused) {
        note_resume(job);
    }
    return 0;
}

/* The jobs of `group`, or all for NULL. */
static int count_jobs(const struct tb_jobs *jobs, const char *group)
{
    int count = 0;

    TB_LIST_EACH (link, &jobs->all) {
        const struct tb_job_spec *const spec = tb_job_at(link)->spec;

        count += spec && (!group || (spec->group && strcmp(spec->group, group) == 0));
    }
    return count;
}

static int set_paused(struct tb_jobs *jobs, tickbox_selection selection, const char *name,
                      bool paused, tickbox_error *error)
{
    struct tb_request request = {0};
    struct scope scope = {""};
    struct tb_job *job = NULL;
    int count = 1;

    if (selection == TICKBOX_SELECT_JOB) {
        const int found = tb_job_find(jobs, name, &job, error);

        if (found < 0)
            return found;
    } else if (selection == TICKBOX_SELECT_GROUP && name) {
        count = count_jobs(jobs, name);
        if (count == 0 && !has(&jobs->pauses, "group", name))
            return tb_fail(error, -ENOENT, "no job is in group '%s'", name);
        scope = scope_of("group", name);
    } else if (selection == TICKBOX_SELECT_ALL) {
        count = count_jobs(jobs, NULL);
    } else {
        return tb_fail(error, -EINVAL, "select a job, a group or everything");
    }

    const int result = tb_request_finish(
        jobs, &request, jobs->backend->set_pause(jobs, job, scope.text, paused, &request), error);
    return result < 0 ? result : count;
}

int tickbox_job_pause(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                      tickbox_error *error)
{
    tb_lock(scheduler);
    const int result = set_paused(tb_jobs_of(scheduler), selection, name, true, error);
    tb_unlock(scheduler);
    return result;
}

int tickbox_job_resume(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                       tickbox_error *error)
{
    tb_lock(scheduler);
    const int result = set_paused(tb_jobs_of(scheduler), selection, name, false, error);
    tb_unlock(scheduler);
    return result;
}
