/* Starting the jobs that a job's `on_` keys name. */
#ifndef TB_JOB_FOLLOWERS_H
#define TB_JOB_FOLLOWERS_H

#include "job/run.h"

/*
 * Gives each of them a run that knows `record` as its parent. `run` is NULL if the parent was
 * another scheduler's. What cannot be started for want of memory is logged.
 */
void tb_followers_start(const struct tb_job_spec *spec, enum tb_occasion occasion,
                        const struct tb_item *item, const struct tb_open_firing *firing,
                        struct tb_job_run *run, const tickbox_record *record);

/* The same for TB_ON_OVERDUE and TB_ON_RECOVERY, whose parent is the job's newest record. */
void tb_followers_alert(struct tb_job *job, enum tb_occasion occasion);

/* The firing's planned time without jitter, in the zone of its trigger or of the scheduler. */
struct tb_instant_text tb_firing_planned_text(const struct tb_item *item,
                                              const struct tb_open_firing *firing);

#endif
