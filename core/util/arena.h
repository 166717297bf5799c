/*
 * Memory for many small things that are freed together, and arrays that grow. All zero is an empty
 * one of either.
 */
#ifndef TB_UTIL_ARENA_H
#define TB_UTIL_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Running out of memory is remembered in `failed`, so that a writer can check once. */
struct tb_arena {
    struct tb_arena_block *blocks;
    char *next;
    size_t room;
    bool failed;
};

/* Aligned for any type. NULL without memory. */
void *tb_arena_allocate(struct tb_arena *arena, size_t size);

/* Copy a string, or an array of strings that ends with NULL. NULL gives NULL. */
const char *tb_arena_string(struct tb_arena *arena, const char *string);
const char *const *tb_arena_strings(struct tb_arena *arena, const char *const *strings);

void tb_arena_free(struct tb_arena *arena);

struct tb_array {
    void *elements;
    size_t count;
    size_t capacity;
};

/* Adds an element of `size` bytes, which is not initialised, and may move the others. Or NULL. */
void *tb_array_add(struct tb_array *array, size_t size);

void tb_array_free(struct tb_array *array);

#endif
