/*
 * When a job becomes overdue, and when it recovers. Each change starts its followers once, on one
 * node, so the backend decides when a change that policy proposes is made.
 */
#ifndef TB_JOB_ALERTS_H
#define TB_JOB_ALERTS_H

#include "job/item.h"

/* When it is overdue if it has not succeeded by then; or TICKBOX_NEVER. */
tickbox_instant tb_job_overdue_after(const struct tb_job *job);

/* Looks again, after anything that bears on it may have changed. */
void tb_alerts_review(struct tb_job *job);

/* A run has succeeded, or failed for good. `has_failed` is false for a stored schedule's run. */
void tb_alerts_note(struct tb_job *job, bool has_failed);

/*
 * A stored schedule fails and recovers by itself, whatever other keys do, and only the node that
 * holds it can see that change. This says whether a success of the item is such a recovery, and not
 * also the whole job's, which is told as that.
 */
bool tb_alerts_key_recovers(const struct tb_item *item);

/*
 * For the backend: whether the job's trouble should change, to what, and which followers hear of
 * it.
 */
bool tb_alerts_next(const struct tb_job *job, struct tb_trouble *next, enum tb_occasion *occasion);
void tb_alerts_set(struct tb_job *job, struct tb_trouble trouble);

/* The function of a job's `overdue_alarm`. */
void tb_alerts_ring(struct tb_alarm *alarm);

#endif
