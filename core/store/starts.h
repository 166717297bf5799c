/*
 * The starts that count against a lock's rate, as nodes tell each other of them.
 *
 * They are on the store's clock, so that no node's own clock matters: each is written as the latest
 * that it can have been, and is compared with the earliest that it can be now. For a store that
 * has no clock, that is the time of day less the steps that items have followed.
 *
 * A node's share has only its last few. The others are in facts of the whole scheduler that never
 * change, so a start costs the same however many came before it:
 *
 *     starts PROCESS-NUMBER LOCK
 */
#ifndef TB_STORE_STARTS_H
#define TB_STORE_STARTS_H

#include "job/lock_room.h"
#include "store/facts.h"

/* Of the store's clock over this node's time of day. */
struct tb_lead tb_starts_lead(const struct tb_store *store);

/*
 * The latest that another scheduler can have started a run. If they take turns at the store, a
 * later start only shows that the clock went back in between, and counts as of this time.
 */
tickbox_instant tb_starts_latest_of_others(const struct tb_store *store);

/* Saves this node's new starts, and leaves in its share those that are to be written with it. */
int tb_starts_save(struct tb_store *store, struct tb_named_lock *lock, struct tb_lock_share *share);

/*
 * Gives the starts in other schedulers' facts as one share, which lasts until the next call, and
 * deletes the facts that no longer count.
 */
int tb_starts_read(struct tb_store *store, struct tb_named_lock *lock, struct tb_lock_share *share);

/* Whether a start, on the store's clock, no longer counts in a period. */
bool tb_start_has_expired(const struct tb_store *store, tickbox_instant start,
                          tickbox_duration period);

/* For the table in facts.c. */
int tb_starts_changed(struct tb_fact *fact);

/* After the facts have been freed. */
void tb_starts_free(struct tb_store *store);

#endif
