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
    uint32_t chunk_count;
    uint32_t open_word;          /* the first in that chunk with a free place */
    struct tb_chunk *open_chunk; /* the first with a free place, or NULL if that is not known */
    uint64_t full_chunks[TB_MAX_CHUNKS / 64];
    struct tb_chunk *_Atomic chunks[TB_MAX_CHUNKS]; /* read without the lock only to prefetch */
};

/* The rare parts of tb_slab_take() and tb_slab_give_back(). The first is false without memory. */
bool tb_slab_find_open_word(struct tb_slab *slab, tickbox_scheduler *scheduler);
void tb_slab_mark_full(struct tb_slab *slab);
void tb_slab_mark_open(struct tb_slab *slab, struct tb_chunk *chunk, size_t word);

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

/*
 * Takes the lowest free place, which keeps timers dense. Sets only `serial`. NULL without memory.
 */
static inline struct tb_timer *tb_slab_take(struct tb_slab *slab, tickbox_scheduler *scheduler)
{
    if (!slab->open_chunk && !tb_slab_find_open_word(slab, scheduler))
        return NULL;

    struct tb_chunk *const chunk = slab->open_chunk;
    uint64_t *const word = &chunk->taken[slab->open_word];
    struct tb_timer *const timer =
        &chunk->timers[slab->open_word * 64 + (unsigned)__builtin_ctzll(~*word)];

    *word |= *word + 1;
    chunk->used++;
    if (*word == UINT64_MAX)
        tb_slab_mark_full(slab);

    if (++slab->serial == 0)
        slab->serial = 1;
    timer->run.node.serial = slab->serial;
    return timer;
}

/* Returns whether that left a chunk for tb_slab_trim() to unmap. */
static inline bool tb_slab_give_back(struct tb_slab *slab, struct tb_timer *timer)
{
    struct tb_chunk *const chunk = tb_chunk_of(timer);
    const size_t place = tb_place_of(timer);

    if (chunk->taken[place / 64] == UINT64_MAX)
        tb_slab_mark_open(slab, chunk, place / 64);
    chunk->taken[place / 64] &= ~(UINT64_C(1) << place % 64);
    timer->run.node.serial = 0;
    return --chunk->used == 0 && chunk->number > 0;
}

static inline tickbox_timer tb_slab_handle(const struct tb_timer *timer)
{
    return (uint64_t)timer->run.node.serial << 32 | tb_chunk_of(timer)->number << TB_PLACE_BITS |
           tb_place_of(timer);
}

/* The place that a handle names, whoever has it now; or NULL. */
static inline struct tb_timer *tb_slab_place(const struct tb_slab *slab, tickbox_timer handle)
{
    const uint32_t number = (uint32_t)handle >> TB_PLACE_BITS;
    const uint32_t place = handle & ((1 << TB_PLACE_BITS) - 1);

    if (number >= TB_MAX_CHUNKS || place >= TB_CHUNK_TIMERS)
        return NULL;

    struct tb_chunk *const chunk =
        atomic_load_explicit(&slab->chunks[number], memory_order_relaxed);
    return chunk ? &chunk->timers[place] : NULL;
}

static inline struct tb_timer *tb_slab_find(const struct tb_slab *slab, tickbox_timer handle)
{
    struct tb_timer *const timer = tb_slab_place(slab, handle);
    const uint32_t serial = (uint32_t)(handle >> 32);

    return timer && serial != 0 && timer->run.node.serial == serial ? timer : NULL;
}

/*
 * Lets the cache miss of tb_slab_find() pass while the caller reads the clock and takes the lock.
 */
__attribute__((always_inline)) static inline void tb_slab_prefetch(const struct tb_slab *slab,
                                                                   tickbox_timer handle)
{
    const struct tb_timer *const timer = tb_slab_place(slab, handle);

    if (timer) {
        __builtin_prefetch(&timer->run.node.link, 1);
        __builtin_prefetch(&timer->run.node.serial, 1);
    }
}

#endif
