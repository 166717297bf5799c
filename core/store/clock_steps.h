/*
 * Keeping the distance to what is stored when the clock is set. Items follow the steps of a node
 * that has no peers; in a cluster, one node's clock is no reason to move what all of them share.
 *
 * If the store has a clock too, a long step is held back until an exchange shows that the two
 * agree. The node claims nothing meanwhile, and saves items by the time before the step.
 *
 * These facts are of the whole scheduler:
 *
 *     clock    a time of day at which the store was written to, which reveals a step in an outage
 *     steps    the sum of the steps that items have followed
 */
#ifndef TB_STORE_CLOCK_STEPS_H
#define TB_STORE_CLOCK_STEPS_H

#include "store/node.h"

/* This node's clock has been set, and the items in memory have followed it. */
void tb_clock_steps_add(struct tb_store *store, tickbox_duration step);

/* An exchange has told of the store's clock and of the peers: settles a step that is held back. */
void tb_clock_steps_confirm(struct tb_store *store);

/* Steps of sealing: the first of all, and one that comes after the batch has its items. */
int tb_clock_steps_notice(struct tb_store *store);
int tb_clock_steps_seal(struct tb_store *store);

/* How far this node's clock has been set since the time by which the store has its items. */
static inline tickbox_duration tb_clock_steps_pending(const struct tb_store *store)
{
    return tb_add(store->clock_step, store->held_step);
}

/* The fact "steps" and those. A stored schedule has yet to follow the difference from its own. */
tickbox_duration tb_clock_steps_sum(const struct tb_store *store);

#endif
