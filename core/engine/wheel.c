/*
 * The timing wheel.
 *
 * A deadline is read as a number in base 64. A node's level is the highest digit in which it
 * differs from the wheel's position, and its slot is that digit. So the lowest occupied slot of the
 * lowest occupied level holds the first deadline, and equal deadlines always share a slot.
 *
 * Nodes mostly arrive in order, and a slot that is in order is served as it is, on any level. Only
 * a disordered one is spread over the levels below, once its first node is due.
 */
#include "engine/wheel.h"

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

void tb_wheel_init(struct tb_wheel *wheel, tb_elapsed now)
{
    *wheel = (struct tb_wheel){.position = now};
    for (size_t i = 0; i < TB_COUNT(wheel->slots); i++)
        tb_list_init(&wheel->slots[i].nodes);
}

void tb_wheel_add(struct tb_wheel *wheel, struct tb_node *node)
{
    /* What is already behind the position shares the position's own slot. */
    const uint64_t key = (uint64_t)TB_MAX(node->deadline, wheel->position);
    const uint64_t difference = key ^ (uint64_t)wheel->position;
    const unsigned level = (unsigned)(63 - __builtin_clzll(difference | 1)) / TB_WHEEL_BITS;
    const unsigned digit = (unsigned)(key >> (level * TB_WHEEL_BITS)) % TB_WHEEL_SLOTS;
    struct tb_slot *const slot = &wheel->slots[level * TB_WHEEL_SLOTS + digit];

    if (tb_list_is_empty(&slot->nodes)) {
        wheel->occupied_levels |= 1U << level;
        wheel->occupied[level] |= UINT64_C(1) << digit;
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

static void mark_empty(struct tb_wheel *wheel, const struct tb_slot *slot)
{
    const size_t index = (size_t)(slot - wheel->slots);
    const size_t level = index / TB_WHEEL_SLOTS;

    wheel->occupied[level] &= ~(UINT64_C(1) << index % TB_WHEEL_SLOTS);
    if (!wheel->occupied[level])
        wheel->occupied_levels &= ~(1U << level);
}

void tb_wheel_remove(struct tb_wheel *wheel, struct tb_node *node)
{
    struct tb_link *const previous = node->link.previous;
    struct tb_link *const next = node->link.next;

    previous->next = next;
    next->previous = previous;
    if (previous == next)
        mark_empty(wheel, TB_CONTAINER(next, struct tb_slot, nodes));
}

/* The wheel must not be empty. */
static size_t first_slot(const struct tb_wheel *wheel)
{
    const size_t level = (size_t)__builtin_ctz(wheel->occupied_levels);

    return level * TB_WHEEL_SLOTS + (size_t)__builtin_ctzll(wheel->occupied[level]);
}

static tb_elapsed first_deadline(const struct tb_slot *slot)
{
    return slot->disordered ? slot->earliest : node_of(slot->nodes.next)->deadline;
}

tb_elapsed tb_wheel_next(const struct tb_wheel *wheel)
{
    if (!wheel->occupied_levels)
        return TICKBOX_NEVER;
    return first_deadline(&wheel->slots[first_slot(wheel)]);
}

/* Moves the position into the first slot, which sends each of its nodes to a lower level. */
static void cascade(struct tb_wheel *wheel, struct tb_slot *slot)
{
    struct tb_link nodes;

    tb_list_init(&nodes);
    tb_list_splice(&nodes, &slot->nodes);
    mark_empty(wheel, slot);
    wheel->position = slot->earliest;

    TB_LIST_EACH (link, &nodes)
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
        const size_t index = first_slot(wheel);
        struct tb_slot *const slot = &wheel->slots[index];

        if (first_deadline(slot) > now)
            break;

        if (!slot->disordered) {
            struct tb_node *const node = node_of(slot->nodes.next);

            tb_wheel_remove(wheel, node);
            return node;
        }
        if (index < TB_WHEEL_SLOTS)
            sort(slot);
        else
            cascade(wheel, slot);
    }
    return NULL;
}
