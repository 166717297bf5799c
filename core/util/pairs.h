/*
 * An immutable, shared map of names to values, kept as "name=value" strings in order of name. A
 * NULL map is empty. References may be taken and dropped on any thread.
 */
#ifndef TB_UTIL_PAIRS_H
#define TB_UTIL_PAIRS_H

#include <stddef.h>

enum { TB_PAIRS_MAX_BYTES = 1 << 20 };

struct tb_pairs;

/*
 * Makes the map that `changes` turn `base` into. They end with NULL, or are NULL; "name=value"
 * sets, a bare "name" removes, and the last change of a name wins. Fails with -EINVAL for an empty
 * name, -E2BIG past TB_PAIRS_MAX_BYTES, or -ENOMEM.
 */
int tb_pairs_new(const struct tb_pairs *base, const char *const *changes, struct tb_pairs **pairs);

/* The next two functions for a map that is not NULL. Most maps are NULL. */
void tb_pairs_retain(struct tb_pairs *pairs);
void tb_pairs_release(struct tb_pairs *pairs);

static inline struct tb_pairs *tb_pairs_ref(struct tb_pairs *pairs)
{
    if (pairs)
        tb_pairs_retain(pairs);
    return pairs;
}

static inline void tb_pairs_unref(struct tb_pairs *pairs)
{
    if (pairs)
        tb_pairs_release(pairs);
}

/* The value, or NULL. */
const char *tb_pairs_get(const struct tb_pairs *pairs, const char *name);

/* All the strings and then NULL; never NULL itself. */
const char *const *tb_pairs_all(const struct tb_pairs *pairs);

/* Orders two pairs, or bare names, by name. */
int tb_pair_compare(const char *a, const char *b);

#endif
