/* The memory of timers: chunks, and the bitmaps that find the lowest group with a free place. */
#include "engine/slab.h"

#include <sys/mman.h>

_Static_assert(offsetof(struct tb_chunk, destructors) <= TB_CHUNK_ALIGNMENT,
               "a timer's address, rounded down, is that of its chunk");
_Static_assert(sizeof(void *) < 8 || offsetof(struct tb_chunk, destructors) == TB_CHUNK_ALIGNMENT,
               "with 64-bit pointers, the timers of a chunk fill one huge page");
_Static_assert(TB_CHUNK_TIMERS <= 1 << TB_PLACE_BITS, "a place fits its part of a handle");

/* A multiple of every page size, and too small for the arrays to get a huge page of their own. */
enum { MAPPED_BYTES = TB_CHUNK_ALIGNMENT + TB_CHUNK_ALIGNMENT / 2 };
_Static_assert(sizeof(struct tb_chunk) <= MAPPED_BYTES, "a chunk fits its mapping");

static void set_bit(uint64_t *words, size_t bit)
{
    words[bit / 64] |= UINT64_C(1) << bit % 64;
}

static void clear_bit(uint64_t *words, size_t bit)
{
    words[bit / 64] &= ~(UINT64_C(1) << bit % 64);
}

/* Returns count * 64 if all are set. */
static size_t first_clear_bit(const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (~words[i])
            return i * 64 + (size_t)__builtin_ctzll(~words[i]);
    }
    return count * 64;
}

/* TB_CHUNK_GROUPS if all are full. */
static uint32_t first_open_group(const struct tb_chunk *chunk)
{
    return (uint32_t)first_clear_bit(chunk->full_groups, TB_COUNT(chunk->full_groups));
}

static struct tb_chunk *map_chunk(tickbox_scheduler *scheduler, size_t number)
{
    char *const area = mmap(NULL, MAPPED_BYTES + TB_CHUNK_ALIGNMENT, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;

    /* Were trimming or advice to fail, the chunk would work all the same. */
    const size_t lead = -(uintptr_t)area % TB_CHUNK_ALIGNMENT;
    if (lead > 0)
        (void)munmap(area, lead);
    (void)munmap(area + lead + MAPPED_BYTES, TB_CHUNK_ALIGNMENT - lead);

    /* Huge pages spare a large slab most TLB misses, but a few timers should not pay for one. */
    struct tb_chunk *const chunk = (struct tb_chunk *)(void *)(area + lead);
    (void)madvise(chunk, MAPPED_BYTES, number == 0 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);

    chunk->scheduler = scheduler;
    chunk->number = (uint32_t)number;
    return chunk;
}

/* It opens the lowest group with a free place, which keeps timers dense. */
bool tb_slab_open_group(struct tb_slab *slab, tickbox_scheduler *scheduler)
{
    const size_t number = first_clear_bit(slab->full_chunks, TB_COUNT(slab->full_chunks));

    if (number == TB_MAX_CHUNKS)
        return false;
    if (!slab->chunks[number]) {
        slab->chunks[number] = map_chunk(scheduler, number);
        slab->chunk_count += slab->chunks[number] != NULL;
    }

    struct tb_chunk *const chunk = slab->chunks[number];
    if (!chunk)
        return false;

    slab->open_chunk = chunk;
    slab->open_group = first_open_group(chunk);
    if (++slab->serial == 0)
        slab->serial = 1;

    struct tb_group *const group = &chunk->groups[slab->open_group];

    group->serial = slab->serial;
    group->plain = 0;
    slab->open_places = ~group->taken;
    return true;
}

void tb_slab_mark_full(struct tb_slab *slab)
{
    struct tb_chunk *const chunk = slab->open_chunk;

    set_bit(chunk->full_groups, slab->open_group);
    if (first_open_group(chunk) == TB_CHUNK_GROUPS)
        set_bit(slab->full_chunks, chunk->number);
}

void tb_slab_mark_not_full(struct tb_slab *slab, struct tb_chunk *chunk, size_t group)
{
    clear_bit(chunk->full_groups, group);
    clear_bit(slab->full_chunks, chunk->number);
}

static void unmap_chunk(struct tb_slab *slab, size_t number)
{
    slab->open_places = 0;
    if (munmap(slab->chunks[number], MAPPED_BYTES) == 0) {
        slab->chunks[number] = NULL;
        slab->chunk_count--;
    }
}

void tb_slab_trim(struct tb_slab *slab)
{
    for (size_t number = 1; number < TB_MAX_CHUNKS; number++) {
        if (slab->chunks[number] && slab->chunks[number]->used_groups == 0)
            unmap_chunk(slab, number);
    }
}

void tb_slab_free(struct tb_slab *slab)
{
    for (size_t number = 0; number < TB_MAX_CHUNKS; number++) {
        if (slab->chunks[number])
            unmap_chunk(slab, number);
    }
}

struct tb_timer *tb_slab_next(const struct tb_slab *slab, uint32_t *cursor)
{
    uint32_t place = *cursor & ((1 << TB_PLACE_BITS) - 1);

    for (uint32_t number = *cursor >> TB_PLACE_BITS; number < TB_MAX_CHUNKS; number++, place = 0) {
        struct tb_chunk *const chunk = slab->chunks[number];

        for (; chunk && place < TB_CHUNK_TIMERS; place = (place | 63) + 1) {
            const struct tb_group *const group = &chunk->groups[place / 64];
            const uint64_t rest = (group->taken & ~group->dropped) >> place % 64;

            if (rest) {
                place += (uint32_t)__builtin_ctzll(rest);
                *cursor = (number << TB_PLACE_BITS) + place + 1;
                return &chunk->timers[place];
            }
        }
    }
    return NULL;
}
