/* A binary heap that knows the smallest of many numbers. All zero is an empty one. */
#ifndef TB_UTIL_HEAP_H
#define TB_UTIL_HEAP_H

#include "util/arena.h"

#include <stdint.h>

struct tb_heap {
    struct tb_array slots;
};

/*
 * The heap keeps `*place` up to date, as a handle for the number; it is 0 while the number is not
 * in the heap. Without memory, the number stays out.
 */
void tb_heap_add(struct tb_heap *heap, int64_t number, size_t *place);
void tb_heap_remove(struct tb_heap *heap, size_t *place);

/* INT64_MAX if it is empty. */
int64_t tb_heap_smallest(const struct tb_heap *heap);

#endif
