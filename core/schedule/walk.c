/* What the walks of all rules share. */
#include "schedule/walk.h"

#include "schedule/bits.h"
#include "util/basics.h"

static const struct tb_memory *recall(const struct tb_walk *walk, const struct tb_day_part *stretch)
{
    for (size_t i = 0; i < TB_MIN(walk->remembered, (size_t)TB_WALK_MEMORY); i++) {
        const struct tb_day_part *const known = &walk->memories[i].stretch;

        if (known->from == stretch->from && known->to == stretch->to &&
            known->filter.crons == stretch->filter.crons)
            return &walk->memories[i];
    }
    return NULL;
}

void tb_walk_stretch(struct tb_walk *walk, const struct tb_day_part *stretch,
                     tickbox_instant midnight, tb_comb *comb)
{
    const struct tb_memory *const memory = recall(walk, stretch);
    const uint64_t room = walk->room;

    if (memory && memory->count <= room) {
        if (memory->count > 0)
            tb_walk_take(walk, memory->count, midnight + memory->last);
        return;
    }

    comb(walk, stretch, midnight);
    if (tb_walk_is_over(walk))
        return;

    const uint64_t count = room - walk->room;

    walk->memories[walk->remembered++ % TB_WALK_MEMORY] =
        (struct tb_memory){*stretch, count, count > 0 ? walk->last - midnight : 0};
}

bool tb_walk_leaves_out_day(struct tb_walk *walk, int64_t day)
{
    if (day < walk->month.first_day || day >= walk->month.first_day + walk->month.length) {
        walk->month = tb_month_of(day);
        walk->days_left_out = tb_exclusions_days(&walk->schedule->exclusions, &walk->month);
    }
    return tb_has_bit(walk->days_left_out, day - walk->month.first_day);
}

bool tb_walk_leaves_out_second(struct tb_walk *walk, int64_t local)
{
    const struct tb_exclusions *const exclusions = &walk->schedule->exclusions;
    const int64_t day = tb_floor_divide(local, TB_DAY_SECONDS);
    const int64_t second = local - day * TB_DAY_SECONDS;

    if (exclusions->count == 0)
        return false;
    if (tb_walk_leaves_out_day(walk, day))
        return true;

    const struct tb_day_filter filter = tb_exclusions_filter(exclusions, &walk->month, day);

    return tb_has_bit(tb_exclusions_seconds(exclusions, filter, second / TB_MINUTE_SECONDS),
                      second % TB_MINUTE_SECONDS);
}

void tb_walk_offer(struct tb_walk *walk, tickbox_instant instant)
{
    if (instant < walk->from || instant > walk->until || instant <= walk->last)
        return;

    const int64_t second = tb_second_of(instant);

    if (!tb_walk_leaves_out_second(walk,
                                   second + tb_zone_span(walk->schedule->zone, second).offset))
        tb_walk_take(walk, 1, instant);
}
