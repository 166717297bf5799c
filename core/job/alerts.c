/* Noticing that a job is overdue, or has recovered. */
#include "job/alerts.h"

#include "job/backend.h"

/* A job that has nobody to tell needs no alarm, so an idle scheduler sleeps on. */
static bool is_watched(const struct tb_job *job)
{
    const struct tb_jobs *const jobs = job->jobs;

    return tb_job_is_active(job) &&
           (job->spec->followers[TB_ON_OVERDUE] || job->spec->followers[TB_ON_RECOVERY]) &&
           jobs->scheduler->started && !jobs->scheduler->shutting_down && !jobs->down;
}

tickbox_instant tb_job_overdue_after(const struct tb_job *job)
{
    if (!tb_job_is_active(job))
        return TICKBOX_NEVER;
    return tb_add(job->last_success != TICKBOX_NEVER ? job->last_success : job->active_since,
                  job->spec->expect_success_every);
}

bool tb_alerts_next(const struct tb_job *job, struct tb_trouble *next, enum tb_occasion *occasion)
{
    const struct tb_trouble *const trouble = &job->trouble;

    if (!is_watched(job))
        return false;

    if (trouble->since == 0 && job->unnoted_failure != 0) {
        *next = (struct tb_trouble){job->unnoted_failure, false};
        *occasion = TB_OCCASIONS;
    } else if (trouble->since != 0 && job->last_success != TICKBOX_NEVER &&
               job->last_success > trouble->since) {
        *next = (struct tb_trouble){0};
        *occasion = TB_ON_RECOVERY;
    } else if (!trouble->is_overdue && tb_jobs_now(job->jobs) > tb_job_overdue_after(job)) {
        *next = (struct tb_trouble){
            trouble->since != 0 ? trouble->since : tb_job_overdue_after(job), true};
        *occasion = TB_ON_OVERDUE;
    } else {
        return false;
    }
    return true;
}

static void set_alarm(struct tb_job *job)
{
    tickbox_scheduler *const scheduler = job->jobs->scheduler;
    const tickbox_instant overdue = is_watched(job) && !job->trouble.is_overdue
                                        ? tb_add(tb_job_overdue_after(job), 1)
                                        : TICKBOX_NEVER;

    /* If that is past, the backend has been asked. */
    tb_alarm_set(scheduler, &job->overdue_alarm,
                 overdue == TICKBOX_NEVER || overdue <= tb_jobs_now(job->jobs)
                     ? TICKBOX_NEVER
                     : tb_elapsed_of(scheduler, overdue));
}

void tb_alerts_set(struct tb_job *job, struct tb_trouble trouble)
{
    job->trouble = trouble;
    if (trouble.since != 0)
        job->unnoted_failure = 0;
    set_alarm(job);
}

void tb_alerts_review(struct tb_job *job)
{
    struct tb_trouble next;
    enum tb_occasion occasion;

    set_alarm(job);
    if (tb_alerts_next(job, &next, &occasion))
        job->jobs->backend->decide_alerts(job);
}

void tb_alerts_note(struct tb_job *job, bool has_failed)
{
    if (!is_watched(job))
        return;

    /* The trouble begins after the last success, and before the next, even at the same instant. */
    if (has_failed && job->trouble.since == 0 && job->unnoted_failure == 0)
        job->unnoted_failure = TB_MAX(tb_jobs_now(job->jobs) - 1,
                                      job->last_success == TICKBOX_NEVER ? 0 : job->last_success);
    tb_alerts_review(job);
}

bool tb_alerts_key_recovers(const struct tb_item *item)
{
    const struct tb_job *const job = item->job;

    return tb_item_is_stored_schedule(item) && item->cursor->failing && job->trouble.since == 0 &&
           job->unnoted_failure == 0;
}

void tb_alerts_ring(struct tb_alarm *alarm)
{
    tb_alerts_review(TB_CONTAINER(alarm, struct tb_job, overdue_alarm));
}
