/*
 * Late firings: which of them still run, when, and why they were late. None of these plans the
 * item.
 */
#ifndef TB_JOB_MISFIRE_H
#define TB_JOB_MISFIRE_H

#include "job/item.h"

/* The number of firings that are past, with the next one, which must be. */
uint64_t tb_backlog(const struct tb_item *item, tickbox_instant now);

/* Whether `misfire = skip` would leave none of those to run. */
bool tb_backlog_is_too_late(const struct tb_item *item, tickbox_instant now);

/*
 * Applies the misfire policy to what is past, and returns whether that leaves a firing to run now,
 * which is then the item's next. The scheduler saw it come due at `noticed`.
 */
bool tb_apply_misfire(struct tb_item *item, tickbox_instant noticed, tickbox_instant now);

/* Puts off a run that is due but would start in time that its trigger leaves out, and says so. */
bool tb_avoid_left_out_time(struct tb_item *item, tickbox_instant now);

/* The same for a catch-up of a trigger with jitter, so that not every host catches up at once. */
bool tb_jitter_catch_up(struct tb_item *item, tickbox_instant noticed);

/* Whether those rules would keep an open firing of the item from starting its attempt now. */
bool tb_start_is_out_of_time(const struct tb_item *item, const struct tb_open_firing *firing,
                             bool is_repeat, tickbox_instant now);

#endif
