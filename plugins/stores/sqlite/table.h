/* A hash table of entries that are part of the structs which it finds. */
#ifndef STORES_SQLITE_TABLE_H
#define STORES_SQLITE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONTAINER(pointer, type, field) ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

struct table_entry {
    struct table_entry *next;
    uint64_t hash;
};

/* All zero is empty. */
struct table {
    struct table_entry **buckets;
    size_t bucket_count;
    size_t count;
};

/* Databases keep parts of these hashes, so the function must never change. */
uint64_t hash_texts(const char *first, const char *second);

/* Returns false if there is no memory. */
bool table_add(struct table *table, struct table_entry *entry, uint64_t hash);
void table_remove(struct table *table, const struct table_entry *entry);

/* The next entry with this hash, or for NULL the first. NULL if there is none. */
struct table_entry *table_find(const struct table *table, uint64_t hash,
                               const struct table_entry *after);

/* Leaves it empty. The entries are not freed. */
void table_free(struct table *table);

#endif
