/* Judging the schedules that applications have put into the store themselves. */
#ifndef TB_STORE_PROPOSALS_H
#define TB_STORE_PROPOSALS_H

#include "store/claim.h"

/* Takes the claim of a proposal, which never becomes an item of its job. */
void tb_proposals_add(struct tb_stored_job *stored, struct tb_claim *claim);

/* A step of sealing. A verdict is committed together with the record and the alerts for it. */
int tb_proposals_seal(struct tb_store *store);

/* Leaves them to the node that adopts them. */
void tb_proposals_discard(struct tb_store *store);

#endif
