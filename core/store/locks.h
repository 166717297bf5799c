/*
 * Named locks across nodes and restarts. These facts belong to the whole scheduler.
 *
 *     share NODE LOCK    what that node has of the lock; see starts.h for its starts
 *     lock LOCK          written in the group of each grant, so that of two at once one is refused
 */
#ifndef TB_STORE_LOCKS_H
#define TB_STORE_LOCKS_H

#include "store/facts.h"

/* A step of sealing: proposes what can be granted, and saves this node's shares. */
int tb_store_locks_seal(struct tb_store *store);

/* For the table in facts.c. */
int tb_store_locks_share_changed(struct tb_fact *fact);

/* Has every lock looked at again, as a node may have gone. */
void tb_store_locks_review(struct tb_store *store);

#endif
