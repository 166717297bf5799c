/*
 * The memory of timers, in chunks that are mapped on demand. A handle is a timer's place and its
 * serial number, so a stale one finds nothing.
 *
 * What not every timer needs is kept in arrays of its own, whose pages cost nothing until they are
 * touched: a plain one-shot takes 48 bytes, and a counted, repeating timer with a destructor 68.
 */
#ifndef TB_ENGINE_SLAB_H
#define TB_ENGINE_SLAB_H

#include "engine/node.h"

enum {
    TB_CHUNK_ALIGNMENT = 2 << 20, /* a huge page, which the header and the timers fill */
    TB_CHUNK_WORDS = 680,
    TB_CHUNK_TIMERS = TB_CHUNK_WORDS * 64,
    TB_MAX_CHUNKS = 4096,
    TB_PLACE_BITS = 16, /* of a handle, for the place in a chunk; the next 16 are the chunk's */
};

struct tb_chunk {
    tickbox_scheduler *scheduler;
    uint32_t number;
    uint32_t used;
    uint64_t full_words[(TB_CHUNK_WORDS + 63) / 64];
    uint64_t taken[TB_CHUNK_WORDS];
    _Alignas(64) struct tb_timer timers[TB_CHUNK_TIMERS];
    _Alignas(TB_CHUNK_ALIGNMENT / 512) tickbox_destructor *destructors[TB_CHUNK_TIMERS];
    tickbox_duration periods[TB_CHUNK_TIMERS];
    uint32_t counts[TB_CHUNK_TIMERS];
};

/* All zero is an empty slab. */
struct tb_slab {
    uint32_t serial;
    uint64_t full_chunks[TB_MAX_CHUNKS / 64];
    struct tb_chunk *chunks[TB_MAX_CHUNKS];
};

/*
 * Takes the lowest free place, which keeps timers dense. Sets only
 * `serial`. NULL without memory.
 */
struct tb_timer *tb_slab_take(struct tb_slab *slab, tickbox_scheduler *scheduler);

/* Returns whether that left a chunk for tb_slab_trim() to unmap. */
bool tb_slab_give_back(struct tb_slab *slab, struct tb_timer *timer);

/* Unmaps the empty chunks, but for the first. */
void tb_slab_trim(struct tb_slab *slab);
void tb_slab_free(struct tb_slab *slab);

/* The first timer at `*cursor` or beyond, or NULL. Start with 0; it moves past the timer. */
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

static inline tickbox_timer tb_slab_handle(const struct tb_timer *timer)
{
    return (uint64_t)timer->run.node.serial << 32 | tb_chunk_of(timer)->number << TB_PLACE_BITS |
           tb_place_of(timer);
}

static inline struct tb_timer *tb_slab_find(const struct tb_slab *slab, tickbox_timer handle)
{
    const uint32_t serial = (uint32_t)(handle >> 32);
    const uint32_t number = (uint32_t)handle >> TB_PLACE_BITS;
    const uint32_t place = handle & ((1 << TB_PLACE_BITS) - 1);

    if (serial == 0 || number >= TB_MAX_CHUNKS || place >= TB_CHUNK_TIMERS || !slab->chunks[number])
        return NULL;

    struct tb_timer *const timer = &slab->chunks[number]->timers[place];
    return timer->run.node.serial == serial ? timer : NULL;
}

#endif
