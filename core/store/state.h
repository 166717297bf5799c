/* An item as the state that a store keeps for it. Every later release must read this text. */
#ifndef TB_STORE_STATE_H
#define TB_STORE_STATE_H

#include "job/item.h"
#include "store/fields.h"

/* Adds nothing for a one-shot that the fields of tickbox_item describe in full. */
void tb_state_write(struct tb_text *text, const struct tb_item *item);

/*
 * Fills in an item that belongs to no job, and so needs no lock. Fails with -EINVAL for a state
 * that cannot be read. `presumed` is set if the state itself says that a run may have begun.
 */
int tb_state_read(const char *state, struct tb_item *item, bool *presumed);

#endif
