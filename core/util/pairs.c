/* An immutable map in one allocation: a header, the sorted pointers, and the strings. */
#include "util/pairs.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct tb_pairs {
    atomic_size_t references;
    size_t count;
    const char *strings[];
};

struct candidate {
    const char *string;
    size_t age; /* the highest of a name wins */
};

int tb_pair_compare(const char *a, const char *b)
{
    for (;; a++, b++) {
        const int left = *a == '=' ? 0 : (unsigned char)*a;
        const int right = *b == '=' ? 0 : (unsigned char)*b;

        if (left != right || left == 0)
            return left - right;
    }
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *const a = left;
    const struct candidate *const b = right;
    const int order = tb_pair_compare(a->string, b->string);

    return order != 0 ? order : (a->age > b->age) - (a->age < b->age);
}

/* Sorts the candidates, moves those that remain to the front, and returns their number. */
static size_t keep_winners(struct candidate *candidates, size_t count)
{
    size_t kept = 0;

    qsort(candidates, count, sizeof *candidates, compare_candidates);
    for (size_t i = 0; i < count; i++) {
        const bool replaced =
            i + 1 < count && tb_pair_compare(candidates[i].string, candidates[i + 1].string) == 0;

        if (!replaced && strchr(candidates[i].string, '='))
            candidates[kept++] = candidates[i];
    }
    return kept;
}

static int pack(const struct candidate *candidates, size_t count, struct tb_pairs **result)
{
    size_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += strlen(candidates[i].string) + 1;
    if (bytes > TB_PAIRS_MAX_BYTES)
        return -E2BIG;

    struct tb_pairs *const pairs = malloc(sizeof *pairs + (count + 1) * sizeof(char *) + bytes);
    if (!pairs)
        return -ENOMEM;

    char *place = (char *)&pairs->strings[count + 1];
    for (size_t i = 0; i < count; i++) {
        pairs->strings[i] = place;
        place = stpcpy(place, candidates[i].string) + 1;
    }
    pairs->strings[count] = NULL;
    pairs->count = count;
    atomic_init(&pairs->references, 1);
    *result = pairs;
    return 0;
}

int tb_pairs_new(const struct tb_pairs *base, const char *const *changes, struct tb_pairs **pairs)
{
    const size_t inherited = base ? base->count : 0;
    size_t count = inherited;

    for (const char *const *change = changes; change && *change; change++, count++) {
        if (**change == '\0' || **change == '=')
            return -EINVAL;
    }
    if (count == 0) {
        *pairs = NULL;
        return 0;
    }

    struct candidate *const candidates = calloc(count, sizeof *candidates);
    if (!candidates)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        candidates[i] =
            (struct candidate){i < inherited ? base->strings[i] : changes[i - inherited], i};

    const int result = pack(candidates, keep_winners(candidates, count), pairs);
    free(candidates);
    return result;
}

void tb_pairs_retain(struct tb_pairs *pairs)
{
    atomic_fetch_add(&pairs->references, 1);
}

void tb_pairs_release(struct tb_pairs *pairs)
{
    if (atomic_fetch_sub(&pairs->references, 1) == 1)
        free(pairs);
}

static int compare_with_name(const void *name, const void *pair)
{
    return tb_pair_compare(name, *(const char *const *)pair);
}

const char *tb_pairs_get(const struct tb_pairs *pairs, const char *name)
{
    if (!pairs || strchr(name, '='))
        return NULL;

    const char *const *const found =
        bsearch(name, pairs->strings, pairs->count, sizeof(char *), compare_with_name);
    return found ? *found + strlen(name) + 1 : NULL;
}

const char *const *tb_pairs_all(const struct tb_pairs *pairs)
{
    static const char *const none[] = {NULL};

    return pairs ? pairs->strings : none;
}
