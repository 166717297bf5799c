/*
 * A hierarchical timing wheel without a tick, exact to the nanosecond. Nodes come out in order of
 * deadline, then priority, then insertion. Nothing allocates; adding and removing take constant
 * time, and a node moves down at most once for each level.
 */
#ifndef TB_ENGINE_WHEEL_H
#define TB_ENGINE_WHEEL_H

#include "engine/node.h"

enum {
    TB_WHEEL_BITS = 6,
    TB_WHEEL_SLOTS = 1 << TB_WHEEL_BITS,
    TB_WHEEL_LEVELS = (64 + TB_WHEEL_BITS - 1) / TB_WHEEL_BITS,
};

struct tb_slot {
    struct tb_link nodes;
    tb_elapsed earliest; /* no node's deadline is before it */
    bool disordered;     /* its nodes may not be in the order that they come out in */
};

struct tb_wheel {
    tb_elapsed position;      /* a moment in the past that deadlines are placed relative to */
    unsigned occupied_levels; /* a bit for each level with a node */
    uint64_t occupied[TB_WHEEL_LEVELS];
    struct tb_slot slots[TB_WHEEL_LEVELS * TB_WHEEL_SLOTS];
};

/* Here and below, `now` is not negative and never goes back. */
void tb_wheel_init(struct tb_wheel *wheel, tb_elapsed now);

void tb_wheel_add(struct tb_wheel *wheel, struct tb_node *node);

/* Leaves the node's link undefined. */
void tb_wheel_remove(struct tb_wheel *wheel, struct tb_node *node);

/* The first deadline, or TICKBOX_NEVER. After a removal it may be too early, but never too late. */
tb_elapsed tb_wheel_next(const struct tb_wheel *wheel);

/* Removes and returns the first node if it is due; otherwise NULL. */
struct tb_node *tb_wheel_take(struct tb_wheel *wheel, tb_elapsed now);

#endif
