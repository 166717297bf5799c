/* The wheel against a plain search, and the slab's handles and memory. */
#include "engine/slab.h"
#include "engine/wheel.h"
#include "unit/harness.h"

#include <stdlib.h>

enum { NODES = 300, STEPS = 60000 };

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
    CHECK(tb_slab_take(slab, NULL) == early);
    CHECK(!tb_slab_find(slab, early_handle));

    tb_slab_trim(slab);
    CHECK(!slab->chunks[1]);
    CHECK(!tb_slab_find(slab, last_handle));
    CHECK(!tb_slab_find(slab, UINT64_MAX));
    tb_slab_free(slab);
    free(slab);
}

static void the_fullest_timer_takes_at_most_72_bytes(void)
{
    CHECK(sizeof(struct tb_chunk) <= (size_t)72 * TB_CHUNK_TIMERS);
}

TESTS(TEST(nodes_come_out_by_deadline_then_priority_then_insertion),
      TEST(a_slab_reuses_the_lowest_place_under_a_new_handle_and_unmaps_empty_chunks),
      TEST(the_fullest_timer_takes_at_most_72_bytes));
