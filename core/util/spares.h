/*
 * Blocks of one size that are kept for reuse. Where one thread makes what another frees, malloc()
 * passes each block through its shared bins, and finds it in the other processor's cache.
 */
#ifndef TB_UTIL_SPARES_H
#define TB_UTIL_SPARES_H

#include "util/basics.h"

#include <stdlib.h>

/* AddressSanitizer sees a use after free() only of a block that was really freed. */
#ifdef __SANITIZE_ADDRESS__
enum { TB_MOST_SPARES = 0 };
#else
enum { TB_MOST_SPARES = 2048 };
#endif

/* All zero is empty. */
struct tb_spares {
    void **first; /* each block begins with the address of the next */
    int count;
};

/* Like malloc(), and its result may go to free(). `size` is the same each time. */
static inline void *tb_spares_take(struct tb_spares *spares, size_t size)
{
    void **const block = spares->first;

    if (!block)
        return malloc(size);
    spares->first = *block;
    spares->count--;
    if (spares->first)
        tb_prefetch(spares->first, size);
    return block;
}

/* Like free(), for a block of that size. */
static inline void tb_spares_give(struct tb_spares *spares, void *block)
{
    if (spares->count >= TB_MOST_SPARES) {
        free(block);
        return;
    }
    *(void **)block = spares->first;
    spares->first = block;
    spares->count++;
}

static inline void tb_spares_free(struct tb_spares *spares)
{
    while (spares->first)
        free(tb_spares_take(spares, 1));
}

#endif
