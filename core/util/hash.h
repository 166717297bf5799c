/* 64-bit hashes. Run ids, jitter and stored definitions rest on them: they must never change. */
#ifndef TB_UTIL_HASH_H
#define TB_UTIL_HASH_H

#include <stdint.h>

/* Folds a number into `hash`, with the SplitMix64 finaliser. */
static inline uint64_t tb_hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ (hash >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ (hash >> 27)) * UINT64_C(0x94d049bb133111eb);
    return hash ^ (hash >> 31);
}

/* Folds a string, which may be NULL, into `hash`, with FNV-1a. */
static inline uint64_t tb_hash_text(uint64_t hash, const char *text)
{
    uint64_t bytes = UINT64_C(0xcbf29ce484222325);

    if (!text)
        return tb_hash_number(hash, 0);
    for (; *text; text++)
        bytes = (bytes ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return tb_hash_number(hash, bytes);
}

#endif
