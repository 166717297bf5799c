/*
 * What the end of an attempt means: its record, a retry, followers. None of these plans the item.
 */
#ifndef TB_JOB_OUTCOME_H
#define TB_JOB_OUTCOME_H

#include "job/run.h"

void tb_job_run_conclude(struct tb_job_run *run, const struct tb_execution *execution);

/* Ends a firing that waits for its next attempt, with a `cancelled` record. */
void tb_item_interrupt_retry(struct tb_item *item, struct tb_open_firing *firing);

/* For an item whose last holder could begin a run unannounced: takes that run to be in progress. */
int tb_item_presume_begun(struct tb_item *item);

/*
 * Records as lost the runs that a scheduler which went away left in the item, and decides what
 * becomes of them as far as the job is known here. Returns whether that changed anything.
 */
bool tb_item_recover(struct tb_item *item);

#endif
