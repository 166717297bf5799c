/* An intrusive hash table with chaining. */
#include "util/table.h"

#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    GROWTH = 4,
    KEPT_BUCKETS = 16384, /* a larger table gives its memory back when it is empty */
};

static struct tb_entry *first_in(const struct tb_table *table, uint64_t hash)
{
    return table->buckets ? table->buckets[hash & table->mask] : table->only;
}

static struct tb_entry **bucket_for(struct tb_table *table, uint64_t hash)
{
    return table->buckets ? &table->buckets[hash & table->mask] : &table->only;
}

static void link_entry(struct tb_table *table, struct tb_entry *entry)
{
    struct tb_entry **const bucket = bucket_for(table, entry->hash);

    entry->next = *bucket;
    *bucket = entry;
    table->count++;
}

static void grow(struct tb_table *table)
{
    const size_t size = (table->mask + 1) * GROWTH;
    struct tb_table larger = {.buckets = calloc(size, sizeof(struct tb_entry *)), .mask = size - 1};

    if (!larger.buckets)
        return;

    for (struct tb_entry *entry = tb_table_next(table, NULL), *next; entry; entry = next) {
        next = tb_table_next(table, entry);
        link_entry(&larger, entry);
    }
    free(table->buckets);
    *table = larger;
}

struct tb_entry *tb_table_find(const struct tb_table *table, const char *name)
{
    const uint64_t hash = tb_hash_text(0, name);

    for (struct tb_entry *entry = first_in(table, hash); entry; entry = entry->next) {
        if (entry->hash == hash && strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

const struct tb_entry *tb_table_guess(const struct tb_table *table, const char *name)
{
    return first_in(table, tb_hash_text(0, name));
}

void tb_table_add(struct tb_table *table, struct tb_entry *entry, const char *name)
{
    if (table->count > table->mask / 2)
        grow(table);

    entry->name = name;
    entry->hash = tb_hash_text(0, name);
    link_entry(table, entry);
}

void tb_table_remove(struct tb_table *table, struct tb_entry *entry)
{
    struct tb_entry **place = bucket_for(table, entry->hash);

    while (*place != entry)
        place = &(*place)->next;
    *place = entry->next;
    if (--table->count == 0 && table->mask >= KEPT_BUCKETS)
        tb_table_clear(table);
}

struct tb_entry *tb_table_next(const struct tb_table *table, const struct tb_entry *entry)
{
    if (entry && entry->next)
        return entry->next;

    for (size_t index = entry ? (size_t)(entry->hash & table->mask) + 1 : 0; index <= table->mask;
         index++) {
        if (first_in(table, index))
            return first_in(table, index);
    }
    return NULL;
}

void tb_table_clear(struct tb_table *table)
{
    free(table->buckets);
    *table = (struct tb_table){0};
}
