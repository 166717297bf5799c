/* The firings of the rules that have one fixed time on some days: calendar units and nth days. */
#include "schedule/walk.h"

#include "util/basics.h"

#include <stdlib.h>

/* Offers the firing for a local time, and returns whether the walk goes on. */
static bool offer_local(struct tb_walk *walk, int64_t local, tickbox_duration fraction)
{
    if (local - TB_OFFSET_BOUND > tb_second_of(walk->until))
        return false;
    if (tb_walk_leaves_out_second(walk, local))
        return true;

    const struct tb_zone *const zone = walk->schedule->zone;
    const int64_t second = tb_zone_resolve(zone, local);
    const bool is_skipped = second + tb_zone_span(zone, second).offset != local;

    if (second >= TB_FIRST_SECOND)
        tb_walk_offer(walk, second * TICKBOX_SECOND + (is_skipped ? 0 : fraction));
    return !tb_walk_is_over(walk);
}

static int64_t months_of(struct tb_date date)
{
    return (int64_t)date.year * TB_YEAR_MONTHS + date.month - 1;
}

/* Each is counted from the origin and not from the last, so that a short month shifts no other. */
static int64_t day_after_periods(const struct tb_period *period, int64_t origin, int64_t count)
{
    if (period->months == 0)
        return origin + count * period->days;

    const struct tb_date first = tb_date_of(origin);
    const int64_t months = months_of(first) + count * period->months;
    const int year = (int)(months / TB_YEAR_MONTHS);
    const int month = (int)(months % TB_YEAR_MONTHS) + 1;
    const int length = tb_month_length(year, month);

    return tb_day_of((struct tb_date){year, month, TB_MIN(first.day, length)});
}

static int64_t periods_between(const struct tb_period *period, int64_t origin, int64_t day)
{
    if (period->months == 0)
        return (day - origin) / period->days;
    return (months_of(tb_date_of(day)) - months_of(tb_date_of(origin))) / period->months;
}

void tb_walk_calendar(struct tb_walk *walk)
{
    const struct tb_schedule *const schedule = walk->schedule;
    const tickbox_instant first = schedule->has_start ? schedule->start : walk->anchor;
    const int64_t second = tb_second_of(first);
    const int64_t local = schedule->has_start
                              ? schedule->start_local
                              : second + tb_zone_span(schedule->zone, second).offset;
    const int64_t origin = tb_floor_divide(local, TB_DAY_SECONDS);
    const int64_t passed = periods_between(&schedule->period, origin, tb_earliest_day(walk->from));

    /* The first is an instant, which may lie in the second pass of a repeated hour. */
    tb_walk_offer(walk, first);
    if (tb_walk_is_over(walk))
        return;

    for (int64_t count = TB_MAX(passed, 1);; count++) {
        const int64_t days = day_after_periods(&schedule->period, origin, count) - origin;

        if (!offer_local(walk, local + days * TB_DAY_SECONDS,
                         tb_floor_remainder(first, TICKBOX_SECOND)))
            return;
    }
}

/* The week, month or year that has `day` in it. Weeks begin on Monday. */
static struct tb_day_range cycle_around(enum tb_cycle cycle, int64_t day)
{
    if (cycle == TB_CYCLE_WEEK) {
        const int64_t monday = day - tb_weekday_of(day - TB_MONDAY);

        return (struct tb_day_range){monday, monday + TB_WEEK_DAYS - 1};
    }

    const struct tb_month month = tb_month_of(day);

    if (cycle == TB_CYCLE_MONTH)
        return (struct tb_day_range){month.first_day, month.first_day + month.length - 1};
    return (struct tb_day_range){tb_day_of((struct tb_date){month.year, 1, 1}),
                                 tb_day_of((struct tb_date){month.year + 1, 1, 1}) - 1};
}

static bool find_nth_day(struct tb_walk *walk, struct tb_day_range days, int64_t *day)
{
    const int number = walk->schedule->nth_day.number;
    int wanted = abs(number);

    for (int64_t i = 0; i <= days.last - days.first; i++) {
        *day = number > 0 ? days.first + i : days.last - i;
        if (!tb_walk_leaves_out_day(walk, *day) && --wanted == 0)
            return true;
    }
    return false;
}

void tb_walk_nth_day(struct tb_walk *walk)
{
    const struct tb_nth_day *const rule = &walk->schedule->nth_day;
    const int64_t latest = tb_second_of(walk->until) + TB_OFFSET_BOUND;
    struct tb_day_range days = cycle_around(rule->cycle, tb_earliest_day(walk->from));

    for (; days.first * TB_DAY_SECONDS <= latest; days = cycle_around(rule->cycle, days.last + 1)) {
        int64_t day;

        if (find_nth_day(walk, days, &day) &&
            !offer_local(walk, day * TB_DAY_SECONDS + rule->second, 0))
            return;
    }
}
