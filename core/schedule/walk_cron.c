/* The firings of a cron expression: by spans of the zone, then months, days and minutes. */
#include "schedule/walk.h"

#include "schedule/bits.h"
#include "util/basics.h"

static void take_seconds(struct tb_walk *walk, uint64_t seconds, tickbox_instant minute)
{
    if (walk->room >= TB_MINUTE_SECONDS) {
        tb_walk_take(walk, (uint64_t)tb_count_bits(seconds),
                     minute + tb_highest_bit(seconds) * TICKBOX_SECOND);
        return;
    }
    for (; seconds && walk->room > 0; seconds = tb_without_lowest(seconds))
        tb_walk_take(walk, 1, minute + tb_lowest_bit(seconds) * TICKBOX_SECOND);
}

/* The first minute of the day from `minute` on that matches, or TB_DAY_MINUTES. */
static int next_minute(const struct tb_cron *cron, int minute)
{
    const int hour = minute / TB_HOUR_MINUTES;
    const uint64_t this_hour = cron->minutes >> minute % TB_HOUR_MINUTES;
    const uint64_t later_hours = cron->hours & ~tb_bits_below(hour + 1);

    if (tb_has_bit(cron->hours, hour) && this_hour)
        return minute + tb_lowest_bit(this_hour);
    if (later_hours)
        return tb_lowest_bit(later_hours) * TB_HOUR_MINUTES + tb_lowest_bit(cron->minutes);
    return TB_DAY_MINUTES;
}

static void comb(struct tb_walk *walk, const struct tb_day_part *stretch, tickbox_instant midnight)
{
    const struct tb_schedule *const schedule = walk->schedule;
    const int from = (int)(stretch->from / TICKBOX_SECOND);
    const int to = (int)(stretch->to / TICKBOX_SECOND);

    for (int minute = from / TB_MINUTE_SECONDS; !tb_walk_is_over(walk); minute++) {
        minute = next_minute(&schedule->cron, minute);

        const int start = minute * TB_MINUTE_SECONDS;

        if (start >= to)
            return;

        uint64_t seconds = schedule->cron.seconds & ~tb_bits_below(TB_MAX(from - start, 0)) &
                           tb_bits_below(TB_MIN(to - start, TB_MINUTE_SECONDS));

        if (schedule->exclusions.count > 0)
            seconds &= ~tb_exclusions_seconds(&schedule->exclusions, stretch->filter, minute);
        if (seconds)
            take_seconds(walk, seconds, midnight + start * TICKBOX_SECOND);
        else
            walk->patience--;
    }
}

/* Local seconds, without `to`, on clocks that stand at `offset`. */
struct local_range {
    int64_t from;
    int64_t to;
    int32_t offset;
};

static void walk_day(struct tb_walk *walk, const struct local_range *range,
                     const struct tb_month *month, int64_t day)
{
    const struct tb_exclusions *const exclusions = &walk->schedule->exclusions;
    const int64_t midnight = day * TB_DAY_SECONDS;
    struct tb_day_part stretch = {
        .from = TB_MAX(range->from - midnight, 0) * TICKBOX_SECOND,
        .to = TB_MIN(range->to - midnight, TB_DAY_SECONDS) * TICKBOX_SECOND,
    };

    if (exclusions->count > 0)
        stretch.filter = tb_exclusions_filter(exclusions, month, day);
    tb_walk_stretch(walk, &stretch, (midnight - range->offset) * TICKBOX_SECOND, comb);
}

static uint64_t open_days(const struct tb_schedule *schedule, const struct tb_month *month)
{
    const uint64_t days = tb_cron_days(&schedule->cron, month);

    if (days == 0 || schedule->exclusions.count == 0)
        return days;
    return days & ~tb_exclusions_days(&schedule->exclusions, month);
}

/* The days that match and are not left out, from some day on. */
struct days {
    struct tb_month month;
    uint64_t ahead;
};

/*
 * Takes the next one. It may give any day past the local second `horizon` if there is none before.
 */
static int64_t next_day(const struct tb_schedule *schedule, struct days *days, int64_t horizon)
{
    const uint64_t two_years = schedule->cron.months | schedule->cron.months << TB_YEAR_MONTHS;

    while (days->ahead == 0) {
        tb_month_advance(&days->month, tb_lowest_bit(two_years >> days->month.number) + 1);
        if (days->month.first_day * TB_DAY_SECONDS > horizon)
            return days->month.first_day;
        days->ahead = open_days(schedule, &days->month);
    }

    const int64_t day = days->month.first_day + tb_lowest_bit(days->ahead);

    days->ahead = tb_without_lowest(days->ahead);
    return day;
}

/* Returns a local second before which nothing from the range on matches. It may lie far past it. */
static int64_t walk_range(struct tb_walk *walk, const struct local_range *range)
{
    if (range->from >= range->to)
        return range->from;

    const int64_t today = tb_floor_divide(range->from, TB_DAY_SECONDS);
    struct days days = {.month = tb_month_of(today)};

    days.ahead =
        open_days(walk->schedule, &days.month) & ~tb_bits_below(today - days.month.first_day);

    const int64_t first =
        next_day(walk->schedule, &days, tb_second_of(walk->until) + TB_OFFSET_BOUND);

    for (int64_t day = first; day * TB_DAY_SECONDS < range->to;
         day = next_day(walk->schedule, &days, range->to)) {
        walk_day(walk, range, &days.month, day);
        if (tb_walk_is_over(walk))
            break;
    }
    return first * TB_DAY_SECONDS;
}

/* Whether it would have fired in the local time that the clocks skipped to begin `span`. */
static bool has_skipped_time(struct tb_walk *walk, const struct tb_span *span)
{
    const struct local_range skipped = {span->unseen, span->start + span->offset, span->offset};
    const uint64_t room = walk->room;
    const tickbox_instant last = walk->last;

    walk->room = 1;
    walk_range(walk, &skipped);

    const bool found = walk->room == 0;

    walk->room = room;
    walk->last = last;
    return found;
}

void tb_walk_cron(struct tb_walk *walk)
{
    const bool is_fixed = !walk->schedule->cron.is_wildcard;
    const int64_t end = tb_second_of(walk->until) + 1;

    for (int64_t second = tb_second_of(walk->from - 1) + 1; second < end;) {
        const struct tb_span span = tb_zone_span(walk->schedule->zone, second);
        struct local_range range = {second + span.offset, TB_MIN(span.end, end) + span.offset,
                                    span.offset};

        /* Fixed times that were skipped become one firing, and those that come again none. */
        if (is_fixed && second == span.start && has_skipped_time(walk, &span)) {
            tb_walk_offer(walk, second * TICKBOX_SECOND);
            range.from++;
        }
        if (is_fixed)
            range.from = TB_MAX(range.from, span.unseen);

        const int64_t first_match = walk_range(walk, &range);

        if (tb_walk_is_over(walk))
            return;

        /*
         * Spans without a match are jumped, unless one might repeat times from before this range.
         */
        const bool may_jump = span.end - second >= 2 * TB_OFFSET_BOUND;

        second = may_jump ? TB_MAX(span.end, first_match - TB_OFFSET_BOUND) : span.end;
    }
}
