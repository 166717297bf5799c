/* Finding a moment at which a scheduler can be replaced without loss. */
#include "job/handover.h"

#include "job/plan.h"
#include "job/run.h"

#include <stdio.h>

static void add_job(struct tb_unfinished *unfinished, const struct tb_job *job)
{
    const tb_elapsed now = tb_now(job->jobs->scheduler);

    /* A run that awaits its commit has not started yet. */
    const tickbox_duration age =
        job->running > 0 ? now - TB_MIN(tb_job_run_at(job->runs.next)->started, now) : 0;

    if (job->running > 0 && age >= unfinished->longest_run) {
        unfinished->longest_run = age;
        (void)snprintf(unfinished->longest_job, sizeof unfinished->longest_job, "%s", job->name);
    }
    unfinished->pending += job->pending_keys + job->retrying;
    unfinished->pauses += job->pauses.count;

    if (!tb_job_is_active(job))
        return;
    if (!tb_list_is_empty(&job->one_shots))
        unfinished->first_due = 0;
    TB_LIST_EACH (link, &job->trigger_items)
        unfinished->first_due = TB_MIN(unfinished->first_due, tb_item_due(tb_item_at(link)));
}

struct tb_unfinished tb_jobs_unfinished(tickbox_scheduler *scheduler)
{
    const struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct tb_unfinished unfinished = {.first_due = TICKBOX_NEVER};

    tb_lock(scheduler);
    unfinished.running = jobs->running;
    unfinished.pauses = jobs->pauses.count;
    TB_LIST_EACH (link, &jobs->all)
        add_job(&unfinished, tb_job_at(link));
    tb_unlock(scheduler);
    return unfinished;
}

static tickbox_instant set_down(tickbox_scheduler *scheduler, bool down)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    tb_lock(scheduler);
    const tickbox_instant now = tb_jobs_now(jobs);

    jobs->down = down;
    TB_LIST_EACH (link, &jobs->all)
        tb_job_plan_waiting(tb_job_at(link));
    tb_unlock(scheduler);
    return now;
}

tickbox_instant tb_jobs_hold(tickbox_scheduler *scheduler)
{
    return set_down(scheduler, true);
}

void tb_jobs_release(tickbox_scheduler *scheduler)
{
    (void)set_down(scheduler, false);
}

void tb_jobs_take_over(tickbox_scheduler *scheduler, tickbox_instant held_at)
{
    tb_lock(scheduler);
    tb_jobs_of(scheduler)->taken_over_at = held_at;
    tb_unlock(scheduler);
}
