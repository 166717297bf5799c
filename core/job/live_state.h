/* Where a scheduler's triggers have got to, and what is paused, for a simulation to go on from. */
#ifndef TB_JOB_LIVE_STATE_H
#define TB_JOB_LIVE_STATE_H

#include "job/item.h"
#include "util/arena.h"

/* All zero is an empty one. */
struct tb_live_state {
    struct tb_array triggers;
    struct tb_array pauses;
    struct tb_arena names;
};

/*
 * With the lock held: copies a trigger's cursor, without its references, and the time of its next
 * firing, wherever they are kept. Returns false if it has none yet.
 */
bool tb_trigger_copy_cursor(const struct tb_trigger *trigger, struct tb_cursor *cursor,
                            tickbox_instant *due);

/* The rest are called without the lock, and fail only with -ENOMEM. Free the state in any case. */
int tb_live_state_take(struct tb_live_state *state, tickbox_scheduler *scheduler);

/*
 * For a scheduler without a store that has started and has not run anything: leaves it as if it had
 * been in that state and had then been reloaded. Runs that were in progress are taken to have
 * ended.
 */
int tb_live_state_apply(const struct tb_live_state *state, tickbox_scheduler *scheduler);

/* For the same: gives a stored schedule that has just been made the phase that `next` shows. */
void tb_live_state_set_phase(tickbox_scheduler *scheduler, const char *job, const char *key,
                             tickbox_instant next);

void tb_live_state_free(struct tb_live_state *state);

#endif
