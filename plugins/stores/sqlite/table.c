/* A hash table with chains; see table.h. */
#include "table.h"

#include <stdlib.h>

enum { FIRST_BUCKETS = 16, GROWTH = 4 };

/* FNV-1a, over the text and its NUL. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

uint64_t hash_texts(const char *first, const char *second)
{
    const uint64_t hash = hash_text(hash_text(UINT64_C(0xcbf29ce484222325), first), second);

    /* The low bits are the ones in use, and FNV mixes only the high ones well. */
    return hash ^ (hash >> 32);
}

static struct table_entry **bucket_of(const struct table *table, uint64_t hash)
{
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static void link_entry(const struct table *table, struct table_entry *entry)
{
    struct table_entry **const bucket = bucket_of(table, entry->hash);

    entry->next = *bucket;
    *bucket = entry;
}

static bool grow(struct table *table)
{
    const size_t count = table->bucket_count ? GROWTH * table->bucket_count : FIRST_BUCKETS;
    const struct table grown = {calloc(count, sizeof(struct table_entry *)), count, table->count};

    if (!grown.buckets)
        return false;

    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct table_entry *entry = table->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(&grown, entry);
        }
    }
    free(table->buckets);
    *table = grown;
    return true;
}

bool table_add(struct table *table, struct table_entry *entry, uint64_t hash)
{
    if (table->count == table->bucket_count && !grow(table))
        return false;

    entry->hash = hash;
    link_entry(table, entry);
    table->count++;
    return true;
}

void table_remove(struct table *table, const struct table_entry *entry)
{
    struct table_entry **link = bucket_of(table, entry->hash);

    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    table->count--;
}

struct table_entry *table_find(const struct table *table, uint64_t hash,
                               const struct table_entry *after)
{
    if (table->count == 0)
        return NULL;

    struct table_entry *entry = after ? after->next : *bucket_of(table, hash);

    while (entry && entry->hash != hash)
        entry = entry->next;
    return entry;
}

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}
