/* Stored schedules: keyed items whose cursor follows settings that they carry themselves. */
#ifndef TB_JOB_STORED_SCHEDULE_H
#define TB_JOB_STORED_SCHEDULE_H

#include "job/item.h"

/* Gives a new item with a cursor its settings, and the data among them. Needs no lock. */
int tb_stored_schedule_set(struct tb_item *item, const char *const *settings);

/*
 * Plans the first firing of such an item, which belongs to no job, or says what is wrong with it.
 */
int tb_stored_schedule_plan(struct tb_job *job, struct tb_item *item, tickbox_instant now,
                            tickbox_error *error);

/* For one that is wrong, if whoever asked for it cannot be told: records a failure, and alerts. */
void tb_stored_schedule_reject(struct tb_job *job, struct tb_item *item, tickbox_instant asked_at,
                               const tickbox_error *error);

/*
 * Has an attached item follow its settings as they read now. `stored_due` is when its backend had
 * it due. Returns whether that has changed. It does not plan the item.
 */
bool tb_stored_schedule_take_on(struct tb_item *item, tickbox_instant stored_due);

/*
 * For a due item with a cursor. If its settings could not be read, it must not fire by what they
 * once meant: they are read again, or it gets a record and rests. Returns whether to plan it again.
 */
bool tb_stored_schedule_put_off(struct tb_item *item);

/* Drops what is remembered of settings that have been read. */
void tb_stored_schedules_forget(struct tb_jobs *jobs);

#endif
