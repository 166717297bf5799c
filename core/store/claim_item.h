/* Between the items of a store's lanes and the claimed items in memory. */
#ifndef TB_STORE_CLAIM_ITEM_H
#define TB_STORE_CLAIM_ITEM_H

#include "store/claim.h"

/* Makes a claim and its item, which belong to no job. Needs no lock. NULL without memory. */
struct tb_claim *tb_claim_of_item(const tickbox_claim *reported);

/* Takes such a claim on. */
void tb_claim_accept_item(struct tb_claim *claim, struct tb_job *job);

/* Adds an update of it to the batch. */
int tb_claim_save_item(struct tb_claim *claim, tickbox_update_kind kind);

/* Describes an item, in the batch's memory. `claim` is NULL for one that is being submitted. */
int tb_claim_describe(struct tb_stored_job *stored, const struct tb_item *item,
                      const struct tb_claim *claim, tickbox_item *description);

#endif
