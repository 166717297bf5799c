/*
 * A zone as a table of every span in the range of instants, future ones included, so that a lookup
 * is one step through an index and evaluates no rule.
 */
#include "time/zone.h"

#include "time/civil.h"
#include "time/zone_data.h"
#include "util/basics.h"
#include "util/hash.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MARGIN      (INT64_C(31) * TB_DAY_SECONDS)
#define TABLE_START (TB_FIRST_SECOND - MARGIN)
#define HASHED_FROM INT64_C(1735689600) /* 2025-01-01 */
#define TABLE_END   (TB_END_SECOND + MARGIN)

enum {
    BUCKET_BITS = 24, /* 194 days, which rarely hold more than one change */
    BUCKET_COUNT = ((TABLE_END - TABLE_START) >> BUCKET_BITS) + 1,
    FIRST_CAPACITY = 64,
};

struct tb_zone {
    atomic_size_t references;
    char *name;
    uint64_t hash;
    size_t span_count;
    uint32_t buckets[BUCKET_COUNT]; /* the span that each begins in */
    struct tb_span spans[];
};

static bool make_room(struct tb_zone_changes *changes)
{
    if (changes->count < changes->capacity)
        return true;

    const size_t capacity = TB_MAX(changes->capacity * 2, (size_t)FIRST_CAPACITY);
    struct tb_zone_change *const all = reallocarray(changes->all, capacity, sizeof *all);

    if (!all) {
        changes->failed = true;
        return false;
    }
    changes->all = all;
    changes->capacity = capacity;
    return true;
}

void tb_zone_changes_add(struct tb_zone_changes *changes, int64_t second, int32_t offset)
{
    while (changes->count > 0 && changes->all[changes->count - 1].second >= second)
        changes->count--;
    if (second <= TABLE_START)
        changes->first_offset = offset;

    const size_t count = changes->count;
    const int32_t before = count > 0 ? changes->all[count - 1].offset : changes->first_offset;

    if (offset != before && second < TABLE_END && make_room(changes))
        changes->all[changes->count++] = (struct tb_zone_change){second, offset};
}

static struct tb_span endless_span(int32_t offset)
{
    return (struct tb_span){TABLE_START, TABLE_END, TABLE_START + offset, offset};
}

static void fill_spans(struct tb_zone *zone, const struct tb_zone_changes *changes)
{
    struct tb_span *span = zone->spans;

    *span = endless_span(changes->first_offset);
    for (size_t i = 0; i < changes->count; i++, span++) {
        const struct tb_zone_change change = changes->all[i];
        const int64_t unseen = TB_MAX(span->unseen, change.second + span->offset);

        span->end = change.second;
        span[1] = (struct tb_span){change.second, TABLE_END, unseen, change.offset};
    }
    zone->span_count = changes->count + 1;
}

static void fill_buckets(struct tb_zone *zone)
{
    uint32_t span = 0;

    for (int64_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        while (zone->spans[span].end <= TABLE_START + (bucket << BUCKET_BITS))
            span++;
        zone->buckets[bucket] = span;
    }
}

/* The name has no part in it: UTC has many, and the nodes of a cluster need not agree on one. */
static uint64_t hash_rules(const struct tb_zone *zone)
{
    uint64_t hash = tb_hash_number(0, (uint64_t)tb_zone_span(zone, HASHED_FROM).offset);

    for (size_t i = 0; i < zone->span_count; i++) {
        const struct tb_span *const span = &zone->spans[i];

        if (span->start > HASHED_FROM)
            hash =
                tb_hash_number(tb_hash_number(hash, (uint64_t)span->start), (uint64_t)span->offset);
    }
    return hash;
}

int tb_zone_new(const char *name, const struct tb_zone_changes *changes, struct tb_zone **zone)
{
    if (changes->failed)
        return -ENOMEM;

    const size_t size = sizeof **zone + (changes->count + 1) * sizeof(struct tb_span);
    struct tb_zone *const made = malloc(size + strlen(name) + 1);

    if (!made)
        return -ENOMEM;

    atomic_init(&made->references, 1);
    made->name = memcpy((char *)made + size, name, strlen(name) + 1);
    fill_spans(made, changes);
    fill_buckets(made);
    made->hash = hash_rules(made);
    *zone = made;
    return 0;
}

struct tb_zone *tb_zone_ref(struct tb_zone *zone)
{
    if (zone)
        atomic_fetch_add(&zone->references, 1);
    return zone;
}

void tb_zone_unref(struct tb_zone *zone)
{
    if (zone && atomic_fetch_sub(&zone->references, 1) == 1)
        free(zone);
}

const char *tb_zone_name(const struct tb_zone *zone)
{
    return zone ? zone->name : "UTC";
}

uint64_t tb_zone_hash(const struct tb_zone *zone)
{
    return zone ? zone->hash : tb_hash_number(0, 0);
}

struct tb_span tb_zone_span(const struct tb_zone *zone, int64_t second)
{
    if (!zone)
        return endless_span(0);

    second = TB_MIN(TB_MAX(second, TABLE_START), TABLE_END - 1);

    const struct tb_span *span = &zone->spans[zone->buckets[(second - TABLE_START) >> BUCKET_BITS]];

    while (span->end <= second)
        span++;
    return *span;
}

int64_t tb_zone_resolve(const struct tb_zone *zone, int64_t local)
{
    struct tb_span span = tb_zone_span(zone, local - TB_OFFSET_BOUND);

    while (span.end + span.offset <= local && span.end < TABLE_END)
        span = tb_zone_span(zone, span.end);
    return TB_MAX(span.start, local - span.offset);
}
