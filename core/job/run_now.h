/* Ending the wait of those who asked for a run and for its record. */
#ifndef TB_JOB_RUN_NOW_H
#define TB_JOB_RUN_NOW_H

#include "job/job.h"

/* Answers whoever waits for this record or, for NULL, tells all of them that none will come. */
void tb_run_now_answer(struct tb_jobs *jobs, struct tb_event *record);

/* Tells those who wait for a run of this job, if that is not in progress, that it will not come. */
void tb_run_now_turn_away(const struct tb_job *job);

/* Ends the selected run if it is in memory and waits for its next attempt. Returns whether so. */
bool tb_job_interrupt_retry(struct tb_job *job, const tickbox_selector *selector);

#endif
