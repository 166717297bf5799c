/* The [store] section. */
#ifndef TB_CONFIG_SECTIONS_STORE_H
#define TB_CONFIG_SECTIONS_STORE_H

#include "config/change.h"

void tb_change_check_store(struct tb_change *change);

/* Names the node, and opens the store if there is a new one. */
void tb_change_open_store(struct tb_change *change);

#endif
