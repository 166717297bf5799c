/* Arenas, and arrays that grow. */
#include "util/arena.h"

#include "util/basics.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK_SIZE = 1000, BLOCK_SIZE = 32000, FIRST_CAPACITY = 4 };

struct tb_arena_block {
    struct tb_arena_block *next;
    alignas(max_align_t) char bytes[];
};

void *tb_arena_allocate(struct tb_arena *arena, size_t size)
{
    const size_t rounded = (size / alignof(max_align_t) + 1) * alignof(max_align_t);

    if (rounded > arena->room) {
        const size_t room =
            TB_MAX(rounded, (size_t)(arena->blocks ? BLOCK_SIZE : FIRST_BLOCK_SIZE));
        struct tb_arena_block *const block = malloc(sizeof *block + room);

        if (!block) {
            arena->failed = true;
            return NULL;
        }
        block->next = arena->blocks;
        arena->blocks = block;
        arena->next = block->bytes;
        arena->room = room;
    }
    arena->next += rounded;
    arena->room -= rounded;
    return arena->next - rounded;
}

const char *tb_arena_string(struct tb_arena *arena, const char *string)
{
    if (!string)
        return NULL;

    const size_t size = strlen(string) + 1;
    char *const copy = tb_arena_allocate(arena, size);

    return copy ? memcpy(copy, string, size) : NULL;
}

const char *const *tb_arena_strings(struct tb_arena *arena, const char *const *strings)
{
    size_t count = 0;

    if (!strings)
        return NULL;
    while (strings[count])
        count++;

    const char **const copy = tb_arena_allocate(arena, (count + 1) * sizeof *copy);
    for (size_t i = 0; copy && i <= count; i++)
        copy[i] = tb_arena_string(arena, strings[i]);
    return copy;
}

void tb_arena_free(struct tb_arena *arena)
{
    for (struct tb_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct tb_arena){0};
}

void *tb_array_add(struct tb_array *array, size_t size)
{
    if (array->count == array->capacity) {
        const size_t capacity = TB_MAX(array->capacity * 2, (size_t)FIRST_CAPACITY);
        void *const elements = reallocarray(array->elements, capacity, size);

        if (!elements)
            return NULL;
        array->elements = elements;
        array->capacity = capacity;
    }
    return (char *)array->elements + array->count++ * size;
}

void tb_array_free(struct tb_array *array)
{
    free(array->elements);
    *array = (struct tb_array){0};
}
