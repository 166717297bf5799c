/* A table that owns its items. An item and its name are one allocation. */
#include "util/owned_table.h"

#include <stdlib.h>
#include <string.h>

void *tb_owned_table_add(struct tb_table *table, const char *name, size_t size)
{
    const size_t name_size = strlen(name) + 1;
    void *const item = calloc(1, size + name_size);

    if (item)
        tb_table_add(table, item, memcpy((char *)item + size, name, name_size));
    return item;
}

void *tb_owned_table_find(const struct tb_table *table, const char *name)
{
    return tb_table_find(table, name);
}

void tb_owned_table_clear(struct tb_table *table)
{
    for (struct tb_entry *entry = tb_table_next(table, NULL), *next; entry; entry = next) {
        next = tb_table_next(table, entry);
        free(entry);
    }
    tb_table_clear(table);
}
