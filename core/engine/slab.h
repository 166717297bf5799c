/*
 * The memory of timers, in chunks that are mapped on demand. A handle is a timer's place and its
 * serial number, so a stale one finds nothing.
 *
 * What not every timer needs is kept in arrays of its own, whose pages cost nothing until they are
 * touched: a plain one-shot takes 48 bytes, and a counted, repeating timer with a destructor 68.
 *
 * Places come in groups of 64. The slab opens one group at a time, and gives out the places that
 * are free just then under one serial number. So the group alone can vouch for the handles of its
 * newest timers, and the groups of a million timers stay in the cache where the timers do not.
 */
#ifndef TB_ENGINE_SLAB_H
#define TB_ENGINE_SLAB_H

#include "engine/node.h"

enum {
    TB_CHUNK_ALIGNMENT = 2 << 20, /* a huge page, which the header and the timers fill */
    TB_CHUNK_GROUPS = 675,
    TB_CHUNK_TIMERS = TB_CHUNK_GROUPS * 64,
    TB_MAX_CHUNKS = 4160,
    TB_PLACE_BITS = 16, /* of a handle, for the place in a chunk; the next 16 are the chunk's */
};

/* Each set has a bit for each place. */
struct tb_group {
    uint64_t taken;
    uint64_t dropped; /* of those, the ones whose handles find nothing any more */
    uint64_t plain;   /* the ones with this serial number that tb_slab_mark_plain() has marked */
    uint32_t serial;  /* of its last opening */
};

struct tb_chunk {
    tickbox_scheduler *scheduler;
    uint32_t number;
    uint32_t used_groups;
    uint64_t full_groups[(TB_CHUNK_GROUPS + 63) / 64];
    _Alignas(64) struct tb_group groups[TB_CHUNK_GROUPS];
    _Alignas(64) struct tb_timer timers[TB_CHUNK_TIMERS];
    _Alignas(TB_CHUNK_ALIGNMENT / 512) tickbox_destructor *destructors[TB_CHUNK_TIMERS];
    tickbox_duration periods[TB_CHUNK_TIMERS];
    uint32_t counts[TB_CHUNK_TIMERS];
};

/* All zero is an empty slab. */
struct tb_slab {
    uint32_t serial;
    uint32_t chunk_count;
    uint64_t open_places; /* that are left to give out in the open group */
    uint32_t open_group;
    struct tb_chunk *open_chunk;
    uint64_t full_chunks[TB_MAX_CHUNKS / 64];
    struct tb_chunk *_Atomic chunks[TB_MAX_CHUNKS]; /* read without the lock only to prefetch */
};

/* What a handle says. `chunk` is NULL if it names no place that is mapped. */
struct tb_handle {
    struct tb_chunk *chunk;
    uint32_t index;
    uint32_t serial;
};

/* The rare parts of tb_slab_take() and tb_slab_give_back(). The first is false without memory. */
bool tb_slab_open_group(struct tb_slab *slab, tickbox_scheduler *scheduler);
void tb_slab_mark_full(struct tb_slab *slab);
void tb_slab_mark_not_full(struct tb_slab *slab, struct tb_chunk *chunk, size_t group);

/* Unmaps the empty chunks, but for the first. */
void tb_slab_trim(struct tb_slab *slab);
void tb_slab_free(struct tb_slab *slab);

/*
 * The first timer at `*cursor` or beyond that is not dropped, or NULL. Start with 0; it moves past
 * the timer.
 */
struct tb_timer *tb_slab_next(const struct tb_slab *slab, uint32_t *cursor);

static inline struct tb_chunk *tb_chunk_of(const struct tb_timer *timer)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): saves each timer a pointer */
    return (struct tb_chunk *)((uintptr_t)timer & ~(uintptr_t)(TB_CHUNK_ALIGNMENT - 1));
}

static inline size_t tb_place_of(const struct tb_timer *timer)
{
    return (size_t)(timer - tb_chunk_of(timer)->timers);
}

/* A timer's element of one of its chunk's arrays. */
#define TB_TIMER_EXTRA(timer, array) (tb_chunk_of(timer)->array[tb_place_of(timer)])

static inline struct tb_group *tb_group_of(const struct tb_timer *timer)
{
    return &tb_chunk_of(timer)->groups[tb_place_of(timer) / 64];
}

static inline uint64_t tb_bit_of(const struct tb_timer *timer)
{
    return UINT64_C(1) << tb_place_of(timer) % 64;
}

/* Takes a free place, and sets only the timer's `serial`. Returns NULL without memory. */
static inline struct tb_timer *tb_slab_take(struct tb_slab *slab, tickbox_scheduler *scheduler)
{
    if (!slab->open_places && !tb_slab_open_group(slab, scheduler))
        return NULL;

    struct tb_chunk *const chunk = slab->open_chunk;
    struct tb_group *const group = &chunk->groups[slab->open_group];
    const unsigned index = (unsigned)__builtin_ctzll(slab->open_places);
    struct tb_timer *const timer = &chunk->timers[slab->open_group * 64 + index];

    slab->open_places &= slab->open_places - 1;
    if (!group->taken)
        chunk->used_groups++;
    group->taken |= UINT64_C(1) << index;
    if (group->taken == UINT64_MAX)
        tb_slab_mark_full(slab);
    timer->run.node.serial = slab->serial;
    return timer;
}

/* Returns whether that left a chunk for tb_slab_trim() to unmap. It must not be marked as plain. */
static inline bool tb_slab_give_back(struct tb_slab *slab, const struct tb_timer *timer)
{
    struct tb_chunk *const chunk = tb_chunk_of(timer);
    struct tb_group *const group = tb_group_of(timer);

    if (group->taken == UINT64_MAX)
        tb_slab_mark_not_full(slab, chunk, tb_place_of(timer) / 64);
    group->taken &= ~tb_bit_of(timer);
    group->dropped &= group->taken;
    return !group->taken && --chunk->used_groups == 0 && chunk->number > 0;
}

/* Lets tb_slab_find_plain() find the timer, for as long as its group can vouch for it. */
static inline void tb_slab_mark_plain(const struct tb_timer *timer)
{
    if (tb_group_of(timer)->serial == timer->run.node.serial)
        tb_group_of(timer)->plain |= tb_bit_of(timer);
}

static inline void tb_slab_unmark_plain(const struct tb_timer *timer)
{
    tb_group_of(timer)->plain &= ~tb_bit_of(timer);
}

/* Ends its handle, without touching the timer. It keeps its place until that is given back. */
static inline void tb_slab_drop(const struct tb_timer *timer)
{
    tb_slab_unmark_plain(timer);
    tb_group_of(timer)->dropped |= tb_bit_of(timer);
}

static inline tickbox_timer tb_slab_handle(const struct tb_timer *timer)
{
    return (uint64_t)timer->run.node.serial << 32 | tb_chunk_of(timer)->number << TB_PLACE_BITS |
           tb_place_of(timer);
}

static inline struct tb_handle tb_slab_read_handle(const struct tb_slab *slab, tickbox_timer handle)
{
    const uint32_t number = (uint32_t)handle >> TB_PLACE_BITS;
    struct tb_handle place = {NULL, handle & ((1 << TB_PLACE_BITS) - 1), (uint32_t)(handle >> 32)};

    if (number < TB_MAX_CHUNKS && place.index < TB_CHUNK_TIMERS)
        place.chunk = atomic_load_explicit(&slab->chunks[number], memory_order_relaxed);
    return place;
}

static inline struct tb_timer *tb_slab_find(const struct tb_slab *slab, tickbox_timer handle)
{
    const struct tb_handle place = tb_slab_read_handle(slab, handle);

    if (!place.chunk)
        return NULL;

    const struct tb_group *const group = &place.chunk->groups[place.index / 64];
    struct tb_timer *const timer = &place.chunk->timers[place.index];
    const bool is_live = (group->taken & ~group->dropped) >> place.index % 64 & 1;

    return is_live && timer->run.node.serial == place.serial ? timer : NULL;
}

/* The same without touching the timer. It finds only plain ones, and not all of those. */
static inline struct tb_timer *tb_slab_find_plain(const struct tb_slab *slab, tickbox_timer handle)
{
    const struct tb_handle place = tb_slab_read_handle(slab, handle);

    if (!place.chunk)
        return NULL;

    const struct tb_group *const group = &place.chunk->groups[place.index / 64];
    const bool is_plain = group->plain >> place.index % 64 & 1;

    return is_plain && group->serial == place.serial ? &place.chunk->timers[place.index] : NULL;
}

/* Lets the cache misses for a handle pass while the caller reads the clock and takes the lock. */
__attribute__((always_inline)) static inline void tb_slab_prefetch(const struct tb_slab *slab,
                                                                   tickbox_timer handle)
{
    const struct tb_handle place = tb_slab_read_handle(slab, handle);

    if (place.chunk) {
        __builtin_prefetch(&place.chunk->groups[place.index / 64], 1);
        __builtin_prefetch(&place.chunk->timers[place.index].run.node.link, 1);
    }
}

#endif
