/* What an item does next: sleep, wait for something to change, get a run, or go to its backend. */
#ifndef TB_JOB_PLAN_H
#define TB_JOB_PLAN_H

#include "job/item.h"

/*
 * One of these must follow any change to an item. The backend may take the item, so it may be gone
 * when they return; its job is not. The first leaves even what is due to the item's alarm, which
 * keeps runs in order of time and priority. The second submits what is due by `now`.
 */
void tb_item_plan(struct tb_item *item);
void tb_item_advance(struct tb_item *item, tb_elapsed now);

/* As tb_item_plan(), when its run has just begun: what has to wait for that needs no alarm. */
void tb_item_plan_beside_run(struct tb_item *item, tb_elapsed now);

/* Whether nothing but its executor keeps its next run from starting, once that is due. */
bool tb_item_may_start(const struct tb_item *item);

/* Whether it is held up by something that may last, such as a pause. */
bool tb_item_is_halted(const struct tb_item *item);

/* Whether the next attempt is at a firing that has been in progress during several crashes. */
bool tb_item_is_suspect(const struct tb_item *item);

/* Plans the job's items that are blocked, after something that held them back has changed. */
void tb_job_plan_blocked(struct tb_job *job);

/* The same, and for those that are queued too. */
void tb_job_plan_waiting(struct tb_job *job);

/* Plans every item of the job, and frees the job if it is absent and that leaves nothing. */
void tb_job_plan_all(struct tb_job *job);

/* The one setter of an item's state. */
void tb_item_set_state(struct tb_item *item, enum tb_item_state state);

/* For item.c: the function of an item's alarm, and the end of its planning when it is freed. */
void tb_item_ring(struct tb_alarm *alarm);
void tb_item_leave_plan(struct tb_item *item);

#endif
