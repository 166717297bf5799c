/* Reading the states that version 1 of the schemas had, which a store's migration passes on. */
#ifndef TB_STORE_STATE_1_H
#define TB_STORE_STATE_1_H

#include "store/state.h"

/* The first field of such a state. */
enum { TB_STATE_1_ENVELOPE = 0 };

/* Reads what follows that field. */
void tb_state_1_read(struct tb_reader *reader, struct tb_item *item, bool *presumed);

#endif
