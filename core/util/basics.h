/* The few macros and bits of arithmetic that every layer uses. */
#ifndef TB_UTIL_BASICS_H
#define TB_UTIL_BASICS_H

#include <stddef.h>
#include <stdint.h>

#define TB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TB_MIN(a, b)    ((a) < (b) ? (a) : (b))
#define TB_MAX(a, b)    ((a) > (b) ? (a) : (b))

/* The struct of type `type` whose `member` is at `pointer`. */
#define TB_CONTAINER(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define TB_CONST_CONTAINER(pointer, type, member)                                                  \
    ((const type *)(const void *)((const char *)(pointer)-offsetof(type, member)))

/* Starts loading an object that is about to be used, so that its cache misses overlap. */
static inline void tb_prefetch(const void *object, size_t size)
{
#pragma GCC unroll 16
    for (size_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch((const char *)object + offset, 1);
    __builtin_prefetch((const char *)object + size - 1, 1);
}

/* Adds times without overflow, so that "never" plus anything that is not negative stays "never". */
static inline int64_t tb_add(int64_t a, int64_t b)
{
    int64_t sum;

    if (__builtin_add_overflow(a, b, &sum))
        return b > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

#endif
