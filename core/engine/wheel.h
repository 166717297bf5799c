/*
 * A hierarchical timing wheel without a tick, exact to the nanosecond. Nodes come out in order of
 * deadline, then priority, then insertion. Adding and removing take constant time, a node moves
 * down at most once for each level, and no call moves more than TB_WHEEL_CROWD nodes down one
 * level.
 */
#ifndef TB_ENGINE_WHEEL_H
#define TB_ENGINE_WHEEL_H

#include "engine/node.h"

enum {
    TB_WHEEL_BITS = 6,
    TB_WHEEL_SLOTS = 1 << TB_WHEEL_BITS,
    TB_WHEEL_LEVELS = (64 + TB_WHEEL_BITS - 1) / TB_WHEEL_BITS,
    TB_WHEEL_CROWD = 1024, /* a slot is split before it has more nodes than this */
};

struct tb_slot {
    struct tb_link nodes;   /* empty if it is split */
    struct tb_level *parts; /* a level of its own, if it is split */
    tb_elapsed earliest;    /* no node's deadline is before it */
    uint32_t most;          /* a bound on `nodes`, unless a split lacked memory */
    uint8_t digit;          /* its place in its level */
    bool disordered;        /* its nodes may not be in the order that they come out in */
};

struct tb_level {
    uint64_t occupied;     /* a bit for each slot with a node */
    struct tb_slot *whole; /* the slot that it has the parts of, or NULL */
    struct tb_slot slots[TB_WHEEL_SLOTS];
};

struct tb_wheel {
    tb_elapsed position;      /* a moment in the past that deadlines are placed relative to */
    unsigned occupied_levels; /* a bit for each level with a node */
    struct tb_level levels[TB_WHEEL_LEVELS];
};

/* Here and below, `now` is not negative and never goes back. */
void tb_wheel_init(struct tb_wheel *wheel, tb_elapsed now);

/* Forgets the nodes that are left, without touching them. */
void tb_wheel_free(struct tb_wheel *wheel);

/* Cannot fail: without memory, a crowded slot stays whole. */
void tb_wheel_add(struct tb_wheel *wheel, struct tb_node *node);

/* Fetches the neighbours that removing the node will write to. */
__attribute__((always_inline)) static inline void tb_wheel_prefetch(const struct tb_node *node)
{
    __builtin_prefetch(node->link.next, 1);
    __builtin_prefetch(node->link.previous, 1);
}

/* The rare part of the next function. */
void tb_wheel_mark_empty(struct tb_wheel *wheel, struct tb_slot *slot);

/*
 * Leaves the node's link undefined. It does not look for the node's slot, which may then have to
 * count its nodes again after some more have been added.
 */
static inline void tb_wheel_unlink(struct tb_wheel *wheel, const struct tb_node *node)
{
    struct tb_link *const previous = node->link.previous;
    struct tb_link *const next = node->link.next;

    previous->next = next;
    next->previous = previous;
    if (previous == next)
        tb_wheel_mark_empty(wheel, TB_CONTAINER(next, struct tb_slot, nodes));
}

/* The same without that recount. The node must have the deadline that it was added with. */
void tb_wheel_remove(struct tb_wheel *wheel, const struct tb_node *node);

static inline tb_elapsed tb_slot_first_deadline(const struct tb_slot *slot)
{
    if (slot->disordered)
        return slot->earliest;
    return TB_CONST_CONTAINER(slot->nodes.next, struct tb_node, link)->deadline;
}

/* The first deadline, or TICKBOX_NEVER. After a removal it may be too early, but never too late. */
static inline tb_elapsed tb_wheel_next(const struct tb_wheel *wheel)
{
    if (!wheel->occupied_levels)
        return TICKBOX_NEVER;

    const struct tb_level *const level = &wheel->levels[__builtin_ctz(wheel->occupied_levels)];
    return tb_slot_first_deadline(&level->slots[__builtin_ctzll(level->occupied)]);
}

/* Removes and returns the first node if it is due; otherwise NULL. */
struct tb_node *tb_wheel_take(struct tb_wheel *wheel, tb_elapsed now);

#endif
