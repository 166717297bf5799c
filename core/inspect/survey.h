/*
 * A snapshot of each job, taken under the lock for a few jobs at a time and looked at without it.
 * No lock may be held.
 */
#ifndef TB_INSPECT_SURVEY_H
#define TB_INSPECT_SURVEY_H

#include "job/spec.h"

/* All of it lives until the visitor returns. */
struct tb_job_view {
    tickbox_job_status status;      /* without `schedule`, which is costly */
    const struct tb_job_spec *spec; /* NULL for an orphan; its own triggers do not count */
    const struct tb_trigger_spec *const *triggers;
    size_t trigger_count;

    /* The trigger whose run has waited longest, paused time aside; or NULL. */
    const struct tb_trigger_spec *longest_waiting;
    tickbox_instant waiting_since;
    tickbox_instant triggers_due; /* the earliest of its triggers, paused or not */

    const char *executor_reason; /* why its executor holds back its first run; or NULL */
    const char *lock_reason;     /* the lock that a run waits for, and why; or NULL */
    tickbox_instant lock_until;  /* when that reason ends, if it is a rate; or TICKBOX_NEVER */
    unsigned paused_by;          /* a bit for each tickbox_selection */
    size_t paused_names;         /* triggers and keys that have a pause of their own */
    bool is_unserved;            /* one-shots are due, and no live node has the job */
    bool differs;                /* another node's triggers are in force, and not these */
};

/* What holds for all jobs. */
struct tb_survey {
    const struct tb_zone *zone;
    tickbox_instant now;
    bool down; /* the store is only looked at, and no scheduler is running */
};

typedef void tb_view_visitor(const struct tb_survey *survey, const struct tb_job_view *view,
                             void *argument);

/* Shows one job or, for NULL, all. Fails with -ENOENT or -ENOMEM. */
int tb_survey_jobs(tickbox_scheduler *scheduler, const char *job, tb_view_visitor *visit,
                   void *argument, tickbox_error *error);

/* Whether a trigger's run has waited for the job's `max_wait`, left-out time aside. */
bool tb_view_has_waited_too_long(const struct tb_job_view *view, tickbox_instant now);

/* Lets a store catch up with recent changes, unless it is slow to. A survey does this itself. */
void tb_survey_settle(tickbox_scheduler *scheduler);

/* A reference to the zone of times in sentences. */
struct tb_zone *tb_survey_zone(tickbox_scheduler *scheduler);

#endif
