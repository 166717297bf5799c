/*
 * Every node watches each trigger's facts, and from those alone works out what it should do next:
 * wait for its time, claim it, create it, bring it up to date, or delete it. So no step depends on
 * having seen an earlier one, and whatever one node leaves half done another finishes.
 */
#ifndef TB_STORE_TRIGGER_STEPS_H
#define TB_STORE_TRIGGER_STEPS_H

#include "store/triggers.h"

/* Works out what to do about it next. Frees it if nothing is left of it. */
void tb_stored_trigger_review(struct tb_stored_trigger *trigger);

/* While a batch is being sealed: claims one that is due; saves one that is claimed. */
int tb_stored_trigger_claim(struct tb_stored_trigger *trigger, bool has_permit);
int tb_stored_trigger_save(struct tb_stored_trigger *trigger, bool is_kept);

/* A step of sealing, and its counterpart for when the batch is over. */
int tb_stored_triggers_settle(struct tb_store *store);
void tb_stored_triggers_unseal(struct tb_store *store);

#endif
