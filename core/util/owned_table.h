/* A table that owns its items, each a struct that begins with a struct tb_entry. */
#ifndef TB_UTIL_OWNED_TABLE_H
#define TB_UTIL_OWNED_TABLE_H

#include "util/table.h"

/* Adds a zeroed item of `size` bytes under a copy of a name that is new. NULL without memory. */
void *tb_owned_table_add(struct tb_table *table, const char *name, size_t size);

/* The item, or NULL. */
void *tb_owned_table_find(const struct tb_table *table, const char *name);

/* Frees every item, and leaves the table empty. */
void tb_owned_table_clear(struct tb_table *table);

#endif
