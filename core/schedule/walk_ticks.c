/* The firings of an elapsed period, alone or in a daily window. They are counted by division. */
#include "schedule/walk.h"

#include "schedule/bits.h"
#include "util/basics.h"

/* Instants can lie further apart than a duration holds. */
static uint64_t distance(tickbox_instant from, tickbox_instant to)
{
    return (uint64_t)to - (uint64_t)from;
}

tickbox_instant tb_first_tick(tickbox_instant anchor, tickbox_duration period, tickbox_instant from)
{
    if (anchor >= from)
        return anchor;

    const tickbox_duration past = (tickbox_duration)(distance(anchor, from) % (uint64_t)period);

    return past == 0 ? from : tb_add(from, period - past);
}

/* Takes the ticks from `tick` up to `until`, which is not before it. */
static void take_ticks(struct tb_walk *walk, tickbox_instant tick, tickbox_instant until)
{
    const uint64_t period = (uint64_t)walk->schedule->period.elapsed;
    const uint64_t more = TB_MIN(distance(tick, until) / period, walk->room - 1);

    tb_walk_take(walk, more + 1, (tickbox_instant)((uint64_t)tick + more * period));
}

/* Goes by runs of seconds that are all left out or all left in. The stretch begins on a tick. */
static void comb(struct tb_walk *walk, const struct tb_day_part *stretch, tickbox_instant midnight)
{
    const struct tb_schedule *const schedule = walk->schedule;

    for (tickbox_duration tick = stretch->from; tick < stretch->to && !tb_walk_is_over(walk);) {
        const int64_t second = tick / TICKBOX_SECOND;
        const int64_t into_minute = tb_floor_remainder(second, TB_MINUTE_SECONDS);
        const uint64_t left_out = tb_exclusions_seconds(&schedule->exclusions, stretch->filter,
                                                        second / TB_MINUTE_SECONDS);
        const bool is_left_out = tb_has_bit(left_out, into_minute);
        const uint64_t run_ends = (is_left_out ? ~left_out : left_out) | ~TB_WHOLE_MINUTE;
        const int run = tb_lowest_bit(run_ends >> into_minute);
        const tickbox_duration run_end = TB_MIN((second + run) * TICKBOX_SECOND, stretch->to);

        if (is_left_out)
            walk->patience--;
        else
            take_ticks(walk, midnight + tick, midnight + run_end - 1);
        tick = tb_first_tick(tick, schedule->period.elapsed, run_end);
    }
}

static bool leaves_out_whole_day(const struct tb_walk *walk, struct tb_day_filter filter)
{
    for (int minute = 0; minute < TB_DAY_MINUTES; minute++) {
        if (tb_exclusions_seconds(&walk->schedule->exclusions, filter, minute) != TB_WHOLE_MINUTE)
            return false;
    }
    return true;
}

/* A period that is out of step with the day makes no two stretches alike, so none is remembered. */
static void walk_filtered(struct tb_walk *walk, const struct tb_day_part *stretch,
                          tickbox_instant midnight)
{
    const int patience = walk->patience;

    if (walk->knows_closed_day && (walk->closed_day.crons & ~stretch->filter.crons) == 0)
        return;

    tb_walk_stretch(walk, stretch, midnight, comb);

    if (walk->patience < patience && leaves_out_whole_day(walk, stretch->filter)) {
        walk->closed_day = stretch->filter;
        walk->knows_closed_day = true;
    }
}

/* Deals with the ticks from `tick` on that share its day and offset. Returns where it got to. */
static tickbox_instant walk_day(struct tb_walk *walk, tickbox_instant tick, tickbox_instant until)
{
    const struct tb_span span = tb_zone_span(walk->schedule->zone, tb_second_of(tick));
    const int64_t day = tb_floor_divide(tb_second_of(tick) + span.offset, TB_DAY_SECONDS);
    const tickbox_instant midnight = (day * TB_DAY_SECONDS - span.offset) * TICKBOX_SECOND;
    const tickbox_instant limit = TB_MIN(span.end * TICKBOX_SECOND, until + 1);

    if (tb_walk_leaves_out_day(walk, day)) {
        const uint64_t left_out = walk->days_left_out & tb_bits_below(walk->month.length);
        const int days = tb_lowest_bit(~(left_out >> (day - walk->month.first_day)));

        return TB_MIN(midnight + days * TB_DAY, limit);
    }

    const tickbox_instant end = TB_MIN(midnight + TB_DAY, limit);
    const struct tb_day_part stretch = {
        tick - midnight, end - midnight,
        tb_exclusions_filter(&walk->schedule->exclusions, &walk->month, day)};

    if (stretch.filter.hours || stretch.filter.crons)
        walk_filtered(walk, &stretch, midnight);
    else
        take_ticks(walk, tick, end - 1);
    return end;
}

static void walk_ticks(struct tb_walk *walk, tickbox_instant anchor, tickbox_instant until)
{
    const tickbox_duration period = walk->schedule->period.elapsed;

    if (until < walk->from)
        return;

    tickbox_instant tick = tb_first_tick(anchor, period, walk->from);

    if (walk->schedule->exclusions.count > 0) {
        while (tick <= until && !tb_walk_is_over(walk))
            tick = tb_first_tick(tick, period, walk_day(walk, tick, until));
    } else if (tick <= until) {
        take_ticks(walk, tick, until);
    }
}

void tb_walk_elapsed(struct tb_walk *walk)
{
    walk_ticks(walk, walk->anchor, walk->until);
}

static tickbox_instant fixed_time(const struct tb_walk *walk, int64_t day, int32_t second)
{
    return tb_zone_resolve(walk->schedule->zone, day * TB_DAY_SECONDS + second) * TICKBOX_SECOND;
}

/* A window opens and closes at fixed times, and ticks in real time between them. */
void tb_walk_window(struct tb_walk *walk)
{
    const struct tb_window window = walk->schedule->window;
    int64_t day = tb_earliest_day(walk->from) - 1; /* that day's window may still be open */
    tickbox_instant opens = fixed_time(walk, day, window.opens);

    for (; opens <= walk->until && !tb_walk_is_over(walk); day++) {
        const tickbox_instant opens_again = fixed_time(walk, day + 1, window.opens);
        const tickbox_instant closes = fixed_time(walk, day, window.closes);

        walk_ticks(walk, opens, TB_MIN(TB_MIN(closes, opens_again - 1), walk->until));
        opens = opens_again;
    }
}
