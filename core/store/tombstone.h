/*
 * What a shared store remembers of a trigger that the files of all live nodes have dropped. A node
 * that was away may come back with an old file, and the trigger must then not begin afresh.
 */
#ifndef TB_STORE_TOMBSTONE_H
#define TB_STORE_TOMBSTONE_H

#include "store/triggers.h"

/* As the trigger's facts are deleted. */
int tb_tombstone_leave(const struct tb_stored_trigger *trigger);

/*
 * The item for a trigger that the store lacks: as it was dropped, if this node has missed that, and
 * otherwise a new one. NULL without memory.
 */
struct tb_item *tb_tombstone_revive(const struct tb_stored_trigger *trigger);

/* For the table in facts.c. */
int tb_tombstone_changed(struct tb_fact *fact);

#endif
