/* An intrusive hash table of things with names. All zero is an empty table. */
#ifndef TB_UTIL_TABLE_H
#define TB_UTIL_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct tb_entry {
    struct tb_entry *next;
    const char *name; /* owned by whatever holds the entry */
    uint64_t hash;
};

struct tb_table {
    struct tb_entry **buckets; /* NULL while `only` is the one bucket */
    struct tb_entry *only;
    size_t mask;
    size_t count;
};

struct tb_entry *tb_table_find(const struct tb_table *table, const char *name);

/* Adds a name that is not there yet. It cannot fail: without memory to grow, chains get longer. */
void tb_table_add(struct tb_table *table, struct tb_entry *entry, const char *name);

void tb_table_remove(struct tb_table *table, struct tb_entry *entry);

/* For prefetching: the entry that tb_table_find() would try first, or NULL. It reads no entry. */
const struct tb_entry *tb_table_guess(const struct tb_table *table, const char *name);

/* Starts loading what removing the entry will touch. */
static inline void tb_table_prefetch(const struct tb_table *table, const struct tb_entry *entry)
{
    if (table->buckets)
        __builtin_prefetch(&table->buckets[entry->hash & table->mask], 1);
}

/* The entry after `entry` in no particular order, or the first for NULL; NULL at the end. */
struct tb_entry *tb_table_next(const struct tb_table *table, const struct tb_entry *entry);

/* Empties the table. The entries are the caller's to free. */
void tb_table_clear(struct tb_table *table);

#endif
