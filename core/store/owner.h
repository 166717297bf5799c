/*
 * An exclusive job runs on the node that its fact "owner" names. A node sets that fact in the group
 * of its first claims, and deletes it when it has none left.
 */
#ifndef TB_STORE_OWNER_H
#define TB_STORE_OWNER_H

#include "store/facts.h"

/* Whether the job's items of this kind run only on its owner. */
bool tb_owner_is_needed(const struct tb_job *job, enum tb_item_kind kind);

/* Whether they need no owner, or this node is it. The second also if this node could become it. */
bool tb_owner_allows_run(const struct tb_stored_job *stored, enum tb_item_kind kind);
bool tb_owner_allows_claim(const struct tb_stored_job *stored, enum tb_item_kind kind);

/* Before a claim of this kind. Gives the group that it must be in, or 0. */
int tb_owner_claim(struct tb_stored_job *stored, enum tb_item_kind kind, size_t *group);

/* Whether this node is the owner and no longer needs to be. A step of sealing then gives it up. */
bool tb_owner_is_idle(const struct tb_stored_job *stored);
int tb_owner_seal(struct tb_stored_job *stored);

/* For the table in facts.c. */
int tb_owner_changed(struct tb_fact *fact);

#endif
