/* [listener] sections. */
#ifndef TB_CONFIG_SECTIONS_LISTENERS_H
#define TB_CONFIG_SECTIONS_LISTENERS_H

#include "config/change.h"

void tb_change_check_listeners(struct tb_change *change);

/* Replaces the listeners that change. After a failure, undoing brings the old ones back. */
void tb_change_start_listeners(struct tb_change *change);
void tb_change_commit_listeners(struct tb_change *change);
void tb_change_undo_listeners(struct tb_change *change);

/* Allows NULL. */
void tb_relay_unref(struct tb_relay *relay);

#endif
