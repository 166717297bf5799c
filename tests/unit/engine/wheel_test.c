/* The wheel against a plain search, and the slab's handles and memory. */
#include "engine/slab.h"
#include "engine/wheel.h"
#include "unit/harness.h"

#include <stdlib.h>

enum { NODES = 300, STEPS = 60000, CROWD_NODES = 12 * TB_WHEEL_CROWD, CROWD_ROUNDS = 150 };

struct entry {
    struct tb_alarm alarm;
    uint64_t order; /* of insertion; 0 while it is not in the wheel */
};

static const struct entry *naive_first(const struct entry *entries)
{
    const struct entry *first = NULL;

    for (const struct entry *entry = entries; entry < entries + NODES; entry++) {
        if (entry->order == 0)
            continue;

        const struct tb_alarm *const a = &entry->alarm;
        const struct tb_alarm *const b = first ? &first->alarm : NULL;

        if (!b || a->node.deadline < b->node.deadline ||
            (a->node.deadline == b->node.deadline &&
             (a->priority != b->priority ? a->priority > b->priority
                                         : entry->order < first->order)))
            first = entry;
    }
    return first;
}

/* Of every size from nanoseconds to years, often equal, and sometimes past. */
static tb_elapsed random_deadline(uint64_t *seed, tb_elapsed now)
{
    const int64_t span = INT64_C(1) << random_below(seed, 56);
    const int64_t distance = (int64_t)random_below(seed, (uint64_t)span);

    switch (random_below(seed, 4)) {
    case 0:
        return now - distance;
    case 1:
        return (now / span + 1) * span;
    default:
        return now + distance;
    }
}

static bool take_agrees(struct tb_wheel *wheel, struct entry *entries, tb_elapsed now)
{
    const struct entry *const first = naive_first(entries);
    const bool is_due = first && first->alarm.node.deadline <= now;

    if (tb_wheel_next(wheel) > (first ? first->alarm.node.deadline : TICKBOX_NEVER) ||
        tb_wheel_take(wheel, now) != (is_due ? &first->alarm.node : NULL))
        return false;
    if (is_due)
        entries[first - entries].order = 0;
    return is_due || tb_wheel_next(wheel) > now;
}

static void nodes_come_out_by_deadline_then_priority_then_insertion(void)
{
    static struct tb_wheel wheel;
    static struct entry entries[NODES];
    uint64_t seed = 7;
    tb_elapsed now = 12345;

    tb_wheel_init(&wheel, now);
    for (uint64_t step = 1; step <= STEPS; step++) {
        struct entry *const entry = &entries[random_below(&seed, NODES)];

        if (entry->order == 0) {
            entry->alarm = (struct tb_alarm){
                .node = {.kind = TB_NODE_ALARM, .deadline = random_deadline(&seed, now)},
                .priority = (int)random_below(&seed, 3) - 1,
            };
            entry->order = step;
            tb_wheel_add(&wheel, &entry->alarm.node);
        } else if (random_below(&seed, 4) == 0) {
            tb_wheel_remove(&wheel, &entry->alarm.node);
            entry->order = 0;
        } else {
            now += (int64_t)random_below(&seed, UINT64_C(1) << random_below(&seed, 48));
            if (!take_agrees(&wheel, entries, now)) {
                FAIL("the wheel disagrees at step %llu", (unsigned long long)step);
                return;
            }
        }
    }
    CHECK(now > INT64_C(1) << 50);
}

static bool comes_before(const struct entry *a, const struct entry *b)
{
    if (a->alarm.node.deadline != b->alarm.node.deadline)
        return a->alarm.node.deadline < b->alarm.node.deadline;
    if (a->alarm.priority != b->alarm.priority)
        return a->alarm.priority > b->alarm.priority;
    return a->order < b->order;
}

/* Takes all that is due. Returns whether that came in order, and nothing that is due was left. */
static bool drains_in_order(struct tb_wheel *wheel, struct entry *entries, tb_elapsed now)
{
    struct entry last = {.alarm.node.deadline = INT64_MIN};

    for (struct tb_node *node; (node = tb_wheel_take(wheel, now));) {
        struct entry *const entry = TB_CONTAINER(node, struct entry, alarm.node);

        if (entry->order == 0 || node->deadline > now || !comes_before(&last, entry))
            return false;
        last = *entry;
        entry->order = 0;
    }

    const tb_elapsed next = tb_wheel_next(wheel);

    for (size_t i = 0; i < CROWD_NODES; i++) {
        if (entries[i].order != 0 && entries[i].alarm.node.deadline < next)
            return false;
    }
    return next > now;
}

static void crowds_come_out_in_order_while_nodes_are_added_and_removed(void)
{
    static struct tb_wheel wheel;
    static struct entry entries[CROWD_NODES];
    uint64_t seed = 11;
    uint64_t order = 0;
    tb_elapsed now = 12345;

    tb_wheel_init(&wheel, now);
    for (int round = 0; round < CROWD_ROUNDS; round++) {
        const uint64_t distance = 1 + random_below(&seed, UINT64_C(1) << random_below(&seed, 40));
        const uint64_t width = UINT64_C(1) << random_below(&seed, 32);

        for (int i = 0; i < CROWD_NODES / 3; i++) {
            struct entry *const entry = &entries[random_below(&seed, CROWD_NODES)];

            if (entry->order != 0)
                tb_wheel_remove(&wheel, &entry->alarm.node);
            entry->alarm.node.kind = TB_NODE_ALARM;
            entry->alarm.node.deadline = now + (int64_t)(distance + random_below(&seed, width));
            entry->alarm.priority = random_below(&seed, 100) == 0;
            entry->order = ++order;
            tb_wheel_add(&wheel, &entry->alarm.node);
        }
        now += (int64_t)((round % 2 ? distance : 0) + random_below(&seed, width));
        if (!drains_in_order(&wheel, entries, now)) {
            FAIL("the wheel disagrees in round %d", round);
            break;
        }
    }
    tb_wheel_free(&wheel);
    CHECK(tb_wheel_next(&wheel) == TICKBOX_NEVER);
}

static void taking_a_node_from_a_crowd_moves_few_others(void)
{
    static struct tb_wheel wheel;
    static struct tb_node nodes[CROWD_NODES];
    static struct tb_link before[CROWD_NODES];
    uint64_t seed = 13;
    size_t relinked = 0;

    tb_wheel_init(&wheel, 0);
    for (size_t i = 0; i < CROWD_NODES; i++) {
        nodes[i].deadline = (INT64_C(1) << 31) + (int64_t)random_below(&seed, 1 << 24);
        tb_wheel_add(&wheel, &nodes[i]);
    }
    for (size_t i = 0; i < CROWD_NODES; i++)
        before[i] = nodes[i].link;

    CHECK(tb_wheel_take(&wheel, TICKBOX_HOUR) != NULL);
    for (size_t i = 0; i < CROWD_NODES; i++)
        relinked += nodes[i].link.next != before[i].next;
    CHECK(relinked < TB_WHEEL_CROWD);
    tb_wheel_free(&wheel);
}

static void moving_nodes_to_and_fro_never_has_their_slot_counted_again(void)
{
    static struct tb_wheel moved;
    static struct tb_node nodes[TB_WHEEL_CROWD / 4];
    const struct tb_slot *const slot = &moved.levels[1].slots[1];

    tb_wheel_init(&moved, 0);
    for (size_t i = 0; i < TB_COUNT(nodes); i++) {
        nodes[i].deadline = TB_WHEEL_SLOTS;
        tb_wheel_add(&moved, &nodes[i]);
    }
    for (size_t i = 0; i < TB_COUNT(nodes); i++) {
        tb_wheel_remove(&moved, &nodes[i]);
        tb_wheel_add(&moved, &nodes[i]);
    }
    CHECK_INT(slot->most, TB_COUNT(nodes));

    /* After unlinking, the slot counts, and finds that it need not be split. */
    for (size_t i = 0; i < (size_t)2 * TB_WHEEL_CROWD; i++) {
        tb_wheel_unlink(&moved, &nodes[0]);
        tb_wheel_add(&moved, &nodes[0]);
    }
    CHECK(!slot->parts && slot->most >= TB_COUNT(nodes) && slot->most < TB_WHEEL_CROWD);
    tb_wheel_free(&moved);
}

static void a_slab_reuses_the_lowest_place_under_a_new_handle_and_unmaps_empty_chunks(void)
{
    struct tb_slab *const slab = calloc(1, sizeof *slab);
    struct tb_timer *timer = NULL;
    uint32_t cursor = 0;
    size_t visited = 0;

    REQUIRE(slab);
    for (size_t i = 0; i <= TB_CHUNK_TIMERS; i++)
        timer = tb_slab_take(slab, NULL);
    REQUIRE(timer && slab->chunks[1]);
    while (tb_slab_next(slab, &cursor))
        visited++;
    CHECK_INT(visited, TB_CHUNK_TIMERS + 1);

    struct tb_timer *const early = &slab->chunks[0]->timers[70];
    const tickbox_timer early_handle = tb_slab_handle(early);
    const tickbox_timer last_handle = tb_slab_handle(timer);

    CHECK(tb_slab_find(slab, early_handle) == early);
    CHECK(!tb_slab_give_back(slab, early));
    CHECK(tb_slab_give_back(slab, timer));

    /* The open group is used up first. */
    for (size_t i = 1; i < 64; i++)
        REQUIRE((timer = tb_slab_take(slab, NULL)) && tb_slab_give_back(slab, timer));
    CHECK(tb_slab_take(slab, NULL) == early);
    CHECK(!tb_slab_find(slab, early_handle));

    tb_slab_trim(slab);
    CHECK(!slab->chunks[1]);
    CHECK(!tb_slab_find(slab, last_handle));
    CHECK(!tb_slab_find(slab, UINT64_MAX));
    tb_slab_free(slab);
    free(slab);
}

static void a_group_vouches_only_for_the_plain_timers_of_its_last_opening(void)
{
    struct tb_slab *const slab = calloc(1, sizeof *slab);
    struct tb_timer *timers[64];
    tickbox_timer handles[64];

    REQUIRE(slab);
    for (size_t i = 0; i < 64; i++) {
        REQUIRE((timers[i] = tb_slab_take(slab, NULL)));
        handles[i] = tb_slab_handle(timers[i]);
        if (i > 0)
            tb_slab_mark_plain(timers[i]);
    }
    CHECK(!tb_slab_find_plain(slab, handles[0]));
    CHECK(tb_slab_find_plain(slab, handles[1]) == timers[1]);

    tb_slab_drop(timers[1]);
    CHECK(!tb_slab_find_plain(slab, handles[1]));
    CHECK(!tb_slab_find(slab, handles[1]));
    CHECK(!tb_slab_give_back(slab, timers[1]));

    REQUIRE(tb_slab_take(slab, NULL) == timers[1]);
    tb_slab_mark_plain(timers[1]);
    tb_slab_mark_plain(timers[2]);
    CHECK(!tb_slab_find_plain(slab, handles[1]));
    CHECK(tb_slab_find_plain(slab, tb_slab_handle(timers[1])) == timers[1]);
    CHECK(!tb_slab_find_plain(slab, handles[2]));
    CHECK(!tb_slab_find_plain(slab, tb_slab_handle(timers[1]) + 1));
    CHECK(tb_slab_find(slab, handles[2]) == timers[2]);
    tb_slab_free(slab);
    free(slab);
}

static void the_fullest_timer_takes_at_most_72_bytes(void)
{
    CHECK(sizeof(struct tb_chunk) <= (size_t)72 * TB_CHUNK_TIMERS);
}

TESTS(TEST(nodes_come_out_by_deadline_then_priority_then_insertion),
      TEST(crowds_come_out_in_order_while_nodes_are_added_and_removed),
      TEST(taking_a_node_from_a_crowd_moves_few_others),
      TEST(moving_nodes_to_and_fro_never_has_their_slot_counted_again),
      TEST(a_slab_reuses_the_lowest_place_under_a_new_handle_and_unmaps_empty_chunks),
      TEST(a_group_vouches_only_for_the_plain_timers_of_its_last_opening),
      TEST(the_fullest_timer_takes_at_most_72_bytes));
