/*
 * Pausing and resuming. A pause touches no item: each finds out when it comes due or reaches a
 * worker, and is then blocked until a resume plans it again.
 */
#include "job/pause.h"

#include "job/one_shot.h"
#include "job/plan.h"
#include "job/selector.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME_LENGTH = 1024 };

struct pause {
    struct tb_entry entry;
    tickbox_instant since;
};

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

const char *tb_pause_key(const char *scope)
{
    return strncmp(scope, "key ", strlen("key ")) == 0 ? scope + strlen("key ") : NULL;
}

/* Pauses that overlap count as one. */
static void note_resume(struct tb_job *job, tickbox_instant paused_at)
{
    job->paused_at = paused_at <= job->resumed_at ? TB_MIN(job->paused_at, paused_at) : paused_at;
    job->resumed_at = tb_jobs_now(job->jobs);
    tb_job_plan_blocked(job);
}

/* A key has no place for the time, so planning notes the pause in a schedule that it holds up. */
static void note_resume_of_part(struct tb_job *job, const char *scope, tickbox_instant paused_at)
{
    struct tb_trigger *const trigger =
        *scope == 't' ? tb_job_trigger(job, strchr(scope, ' ') + 1) : NULL;

    if (trigger) {
        trigger->paused_at = paused_at;
        trigger->resumed_at = tb_jobs_now(job->jobs);
    }
    tb_job_plan_blocked(job);
}

/* `paused_at` is when the pause began that may have ended. */
static void update(struct tb_job *job, tickbox_instant paused_at)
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
        note_resume(job, paused_at);
}

void tb_pause_update(struct tb_job *job)
{
    update(job, tb_jobs_now(job->jobs));
}

static void announce(struct tb_jobs *jobs, const struct tb_job *job, const char *scope, bool paused)
{
    const char *const space = strchr(scope, ' ');
    const char *const name = space ? space + 1 : NULL;

    tb_announce_change(jobs, paused ? TICKBOX_DID_PAUSE : TICKBOX_DID_RESUME,
                       job ? job->name : NULL, *scope == 't' ? name : NULL,
                       *scope == 'k' ? name : NULL, *scope == 'g' ? name : NULL);
}

int tb_pause_apply(struct tb_jobs *jobs, struct tb_job *job, const char *scope, bool paused,
                   tickbox_instant since)
{
    struct tb_table *const pauses = job ? &job->pauses : &jobs->pauses;
    struct pause *pause = tb_owned_table_find(pauses, scope);

    if (paused == (pause != NULL))
        return 0;

    if (paused) {
        pause = tb_owned_table_add(pauses, scope, sizeof *pause);
        if (!pause)
            return -ENOMEM;
        pause->since = since;
    } else {
        since = pause->since;
        tb_table_remove(pauses, &pause->entry);
        free(pause);
    }

    announce(jobs, job, scope, paused);

    if (!job) {
        TB_LIST_EACH (link, &jobs->all)
            update(tb_job_at(link), since);
    } else if (*scope == '\0') {
        update(job, since);
    } else if (!paused) {
        note_resume_of_part(job, scope, since);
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

int tb_pause_request(struct tb_jobs *jobs, struct tb_job *job, const tickbox_selector *selector,
                     bool paused, struct tb_request *request)
{
    const struct scope scope = selector->group     ? scope_of("group", selector->group)
                               : selector->trigger ? scope_of("trigger", selector->trigger)
                               : selector->key     ? scope_of("key", selector->key)
                                                   : (struct scope){""};

    return jobs->backend->set_pause(jobs, job, scope.text, paused, request);
}

static int set_paused(struct tb_jobs *jobs, const tickbox_selector *selector, bool paused,
                      bool needs_a_job, tickbox_error *error)
{
    struct tb_request request = {0};
    struct tb_job *job = NULL;
    const int count = selector->job ? 1 : count_jobs(jobs, selector->group);
    int result = selector->job ? tb_job_find(jobs, selector->job, &job, error) : 0;

    if (result < 0)
        return result;
    if (selector->trigger && !tb_job_trigger(job, selector->trigger) &&
        !tb_name_is_paused(job, TB_ITEM_TRIGGER, selector->trigger))
        return tb_fail(error, -ENOENT, "job '%s' has no trigger '%s'", job->name,
                       selector->trigger);
    if (selector->group && needs_a_job && count == 0 &&
        !has(&jobs->pauses, "group", selector->group))
        return tb_fail(error, -ENOENT, "no job is in group '%s'", selector->group);

    result = tb_request_finish(jobs, &request,
                               tb_pause_request(jobs, job, selector, paused, &request), error);
    return result < 0 ? result : count;
}

static int change(tickbox_scheduler *scheduler, const tickbox_selector *selector, bool paused,
                  bool needs_a_job, tickbox_error *error)
{
    int result =
        tb_selector_check(selector, TB_BY_GROUP | TB_BY_JOB | TB_BY_TRIGGER | TB_BY_KEY, error);

    if (result < 0)
        return result;
    if ((selector->group && selector->job) || (selector->trigger && selector->key))
        return tb_fail(error, -EINVAL, "a pause has one scope: a group, a job, a trigger or a key");

    tb_lock(scheduler);
    result = set_paused(tb_jobs_of(scheduler), selector, paused, needs_a_job, error);
    tb_unlock(scheduler);
    return result;
}

int tickbox_pause(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                  tickbox_error *error)
{
    return change(scheduler, selector, true, false, error);
}

int tickbox_resume(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                   tickbox_error *error)
{
    return change(scheduler, selector, false, true, error);
}

static int change_selection(tickbox_scheduler *scheduler, tickbox_selection selection,
                            const char *name, bool paused, tickbox_error *error)
{
    const tickbox_selector selector = {.group = selection == TICKBOX_SELECT_GROUP ? name : NULL,
                                       .job = selection == TICKBOX_SELECT_JOB ? name : NULL};

    if (selection != TICKBOX_SELECT_ALL && !selector.group && !selector.job)
        return tb_fail(error, -EINVAL, "select a job, a group or everything");
    return change(scheduler, &selector, paused, true, error);
}

int tickbox_job_pause(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                      tickbox_error *error)
{
    return change_selection(scheduler, selection, name, true, error);
}

int tickbox_job_resume(tickbox_scheduler *scheduler, tickbox_selection selection, const char *name,
                       tickbox_error *error)
{
    return change_selection(scheduler, selection, name, false, error);
}

int tickbox_run_pause(tickbox_run *run, bool whole_job, tickbox_error *error)
{
    const tickbox_selector selector = {
        .job = tickbox_run_job(run),
        .trigger = whole_job ? NULL : tickbox_run_trigger(run),
        .key = whole_job ? NULL : tickbox_run_key(run),
    };

    if (!selector.job)
        return tb_fail(error, -ENOTSUP, "a timer cannot be paused");
    if (!whole_job && !selector.trigger && !selector.key)
        return tb_fail(error, -ENOENT, "the run has no trigger and no key");

    const int result = tickbox_pause(tickbox_run_scheduler(run), &selector, error);
    return TB_MIN(result, 0);
}
