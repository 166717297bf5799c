/*
 * The timing wheel.
 *
 * A deadline is read as a number in base 64. A node's level is the highest digit in which it
 * differs from the wheel's position, and its slot is that digit. So the lowest occupied slot of the
 * lowest occupied level holds the first deadline, and equal deadlines always share a slot.
 *
 * Nodes mostly arrive in order, and a slot that is in order is served as it is, on any level. Only
 * a disordered one is spread over the levels below, once its first node is due.
 *
 * Spreading a million nodes would hold up every deadline for milliseconds. So a slot that becomes
 * crowded is split by the next digit, into a level of its own, and later nodes go straight to their
 * part. When its time comes, the parts become the slots of the level below without a node moving.
 */
#include "engine/wheel.h"

#include <stdlib.h>

static struct tb_node *node_of(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_node, link);
}

static int priority_of(const struct tb_node *node)
{
    if (node->kind != TB_NODE_ALARM)
        return 0;
    return TB_CONST_CONTAINER(node, struct tb_alarm, node)->priority;
}

static bool goes_before(const struct tb_node *a, const struct tb_node *b)
{
    if (a->deadline != b->deadline)
        return a->deadline < b->deadline;
    return priority_of(a) > priority_of(b);
}

/* What is already behind the position shares the position's own slot. */
static tb_elapsed key_of(const struct tb_wheel *wheel, const struct tb_node *node)
{
    return TB_MAX(node->deadline, wheel->position);
}

static unsigned height_of(const struct tb_wheel *wheel, tb_elapsed key)
{
    const uint64_t difference = (uint64_t)key ^ (uint64_t)wheel->position;

    return (unsigned)(63 - __builtin_clzll(difference | 1)) / TB_WHEEL_BITS;
}

static unsigned digit_of(tb_elapsed time, unsigned height)
{
    return (unsigned)((uint64_t)time >> (height * TB_WHEEL_BITS)) % TB_WHEEL_SLOTS;
}

static void init_level(struct tb_level *level, struct tb_slot *whole)
{
    level->occupied = 0;
    level->whole = whole;
    for (size_t digit = 0; digit < TB_WHEEL_SLOTS; digit++) {
        level->slots[digit] = (struct tb_slot){.digit = (uint8_t)digit};
        tb_list_init(&level->slots[digit].nodes);
    }
}

void tb_wheel_init(struct tb_wheel *wheel, tb_elapsed now)
{
    wheel->position = now;
    wheel->occupied_levels = 0;
    for (size_t height = 0; height < TB_WHEEL_LEVELS; height++)
        init_level(&wheel->levels[height], NULL);
}

/* ---- Adding -------------------------------------------------------------------------------- */

/* The slot must not be split. */
static inline void append(struct tb_level *level, struct tb_slot *slot, struct tb_node *node)
{
    slot->most++;
    if (tb_list_is_empty(&slot->nodes)) {
        level->occupied |= UINT64_C(1) << slot->digit;
        slot->most = 1;
        slot->earliest = node->deadline;
        slot->disordered = false;
    } else if (slot->disordered) {
        slot->earliest = TB_MIN(slot->earliest, node->deadline);
    } else if (goes_before(node, node_of(slot->nodes.previous))) {
        slot->earliest = TB_MIN(node_of(slot->nodes.next)->deadline, node->deadline);
        slot->disordered = true;
    }
    tb_list_append(&slot->nodes, &node->link);
}

__attribute__((noinline)) static void split_if_crowded(struct tb_slot *slot, unsigned height)
{
    slot->most = 0;
    TB_LIST_EACH (link, &slot->nodes)
        slot->most++;

    /* Half is enough, so that counting is paid for by as many nodes that were added. */
    struct tb_level *const parts = slot->most >= TB_WHEEL_CROWD / 2 ? malloc(sizeof *parts) : NULL;

    if (!parts) {
        slot->most = TB_MIN(slot->most, (uint32_t)TB_WHEEL_CROWD / 2);
        return;
    }

    init_level(parts, slot);
    TB_LIST_EACH (link, &slot->nodes)
        append(parts, &parts->slots[digit_of(node_of(link)->deadline, height - 1)], node_of(link));
    tb_list_init(&slot->nodes);
    slot->parts = parts;
    slot->disordered = true;
}

void tb_wheel_add(struct tb_wheel *wheel, struct tb_node *node)
{
    const tb_elapsed key = key_of(wheel, node);
    unsigned height = height_of(wheel, key);
    struct tb_level *level = &wheel->levels[height];
    struct tb_slot *slot = &level->slots[digit_of(key, height)];

    wheel->occupied_levels |= 1U << height;
    while (slot->parts) {
        slot->earliest = TB_MIN(slot->earliest, key);
        level = slot->parts;
        slot = &level->slots[digit_of(key, --height)];
    }
    append(level, slot, node);
    if (slot->most >= TB_WHEEL_CROWD && height > 0)
        split_if_crowded(slot, height);
}

/* ---- Removing ------------------------------------------------------------------------------ */

/* The last part to become empty takes the slot that was split along. */
void tb_wheel_mark_empty(struct tb_wheel *wheel, struct tb_slot *slot)
{
    for (;;) {
        struct tb_level *const level = TB_CONTAINER(slot - slot->digit, struct tb_level, slots);

        level->occupied &= ~(UINT64_C(1) << slot->digit);
        if (level->occupied)
            return;
        if (!level->whole) {
            wheel->occupied_levels &= ~(1U << (level - wheel->levels));
            return;
        }
        slot = level->whole;
        slot->parts = NULL;
        free(level);
    }
}

void tb_wheel_remove(struct tb_wheel *wheel, const struct tb_node *node)
{
    const tb_elapsed key = key_of(wheel, node);
    unsigned height = height_of(wheel, key);
    struct tb_slot *slot = &wheel->levels[height].slots[digit_of(key, height)];

    while (slot->parts)
        slot = &slot->parts->slots[digit_of(key, --height)];
    slot->most--;
    tb_wheel_unlink(wheel, node);
}

/* ---- Taking -------------------------------------------------------------------------------- */

/* These two are for a wheel or level that is not empty. */
static unsigned first_height(const struct tb_wheel *wheel)
{
    return (unsigned)__builtin_ctz(wheel->occupied_levels);
}

static unsigned first_digit(const struct tb_level *level)
{
    return (unsigned)__builtin_ctzll(level->occupied);
}

/* Hands all that one slot has to another, which must be empty. */
static void move_slot(struct tb_slot *to, struct tb_slot *from)
{
    *to = *from;
    tb_list_init(&to->nodes);
    tb_list_splice(&to->nodes, &from->nodes);
    if (to->parts)
        to->parts->whole = to;
    from->parts = NULL;
}

/*
 * Makes the parts of `rest` the slots of the level at `height`, which is empty. The part that the
 * position is in belongs lower still, and is left in `rest`.
 */
static void adopt_parts(struct tb_wheel *wheel, struct tb_slot *rest, unsigned height)
{
    struct tb_level *const parts = rest->parts;
    struct tb_level *const level = &wheel->levels[height];

    rest->parts = NULL;
    for (; parts->occupied; parts->occupied &= parts->occupied - 1) {
        const unsigned digit = first_digit(parts);

        if (height > 0 && digit == digit_of(wheel->position, height)) {
            move_slot(rest, &parts->slots[digit]);
        } else {
            move_slot(&level->slots[digit], &parts->slots[digit]);
            level->occupied |= UINT64_C(1) << digit;
            wheel->occupied_levels |= 1U << height;
        }
    }
    free(parts);
}

/* Moves the position into the first slot, which sends each of its nodes to a lower level. */
static void cascade(struct tb_wheel *wheel, struct tb_slot *slot, unsigned height)
{
    struct tb_slot rest;

    wheel->position = slot->earliest;
    move_slot(&rest, slot);
    tb_wheel_mark_empty(wheel, slot);
    while (rest.parts)
        adopt_parts(wheel, &rest, --height);
    TB_LIST_EACH (link, &rest.nodes)
        tb_wheel_add(wheel, node_of(link));
}

/* Moves the nodes of `later` into `list`. Both are in order, and `list` wins a tie. */
static void merge(struct tb_link *list, struct tb_link *later)
{
    struct tb_link *place = list->next;

    for (struct tb_link *link; (link = tb_list_take(later));) {
        while (place != list && !goes_before(node_of(link), node_of(place)))
            place = place->next;
        tb_list_append(place, link); /* which puts it just before `place` */
    }
}

/* A stable merge sort, for the lowest level, where nodes differ only in priority or are overdue. */
static void sort(struct tb_slot *slot)
{
    struct tb_link sorted[32]; /* each is empty or has 2^index nodes, older than those below it */
    struct tb_link carry;

    tb_list_init(&carry);
    for (size_t i = 0; i < TB_COUNT(sorted); i++)
        tb_list_init(&sorted[i]);

    for (struct tb_link *link; (link = tb_list_take(&slot->nodes));) {
        size_t i = 0;

        tb_list_append(&carry, link);
        for (; i + 1 < TB_COUNT(sorted) && !tb_list_is_empty(&sorted[i]); i++) {
            merge(&sorted[i], &carry);
            tb_list_splice(&carry, &sorted[i]);
        }
        merge(&sorted[i], &carry);
    }
    for (size_t i = TB_COUNT(sorted); i-- > 0;)
        merge(&slot->nodes, &sorted[i]);
    slot->disordered = false;
}

struct tb_node *tb_wheel_take(struct tb_wheel *wheel, tb_elapsed now)
{
    while (wheel->occupied_levels) {
        const unsigned height = first_height(wheel);
        struct tb_level *const level = &wheel->levels[height];
        struct tb_slot *const slot = &level->slots[first_digit(level)];

        if (tb_slot_first_deadline(slot) > now)
            break;

        if (!slot->disordered) {
            struct tb_node *const node = node_of(slot->nodes.next);

            slot->most--;
            tb_wheel_unlink(wheel, node);
            return node;
        }
        if (height == 0)
            sort(slot);
        else
            cascade(wheel, slot, height);
    }
    return NULL;
}

void tb_wheel_free(struct tb_wheel *wheel)
{
    while (wheel->occupied_levels) {
        struct tb_level *level = &wheel->levels[first_height(wheel)];

        while (level->slots[first_digit(level)].parts)
            level = level->slots[first_digit(level)].parts;
        tb_wheel_mark_empty(wheel, &level->slots[first_digit(level)]);
    }
}
