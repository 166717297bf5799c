/* Asking the calendars of a schedule what they leave out. */
#include "schedule/exclusions.h"

#include "schedule/bits.h"
#include "util/basics.h"

/* The index of the first range that does not end before `day`. */
static size_t find_range(const struct tb_calendar *calendar, int64_t day)
{
    size_t low = 0;
    size_t high = calendar->date_count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (calendar->dates[middle].last < day)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t dated_days(const struct tb_calendar *calendar, const struct tb_month *month)
{
    uint64_t days = 0;

    for (size_t i = find_range(calendar, month->first_day); i < calendar->date_count; i++) {
        const int64_t first = calendar->dates[i].first - month->first_day;
        const int64_t end = calendar->dates[i].last - month->first_day + 1;

        if (first >= month->length)
            break;
        days |= tb_bits_below(TB_MIN(end, month->length)) & ~tb_bits_below(TB_MAX(first, 0));
    }
    return days;
}

uint64_t tb_exclusions_days(const struct tb_exclusions *exclusions, const struct tb_month *month)
{
    uint64_t days = 0;

    for (size_t i = 0; i < exclusions->count; i++) {
        const struct tb_calendar *const calendar = exclusions->calendars[i];

        days |= tb_days_on(calendar->weekdays, month) | calendar->monthly |
                tb_days_from_last(calendar->monthly_from_last, month) |
                calendar->yearly[month->number - 1] | dated_days(calendar, month);
        if (tb_cron_has_every_second(&calendar->cron))
            days |= tb_cron_days(&calendar->cron, month);
    }
    return days;
}

struct tb_day_filter tb_exclusions_filter(const struct tb_exclusions *exclusions,
                                          const struct tb_month *month, int64_t day)
{
    struct tb_day_filter filter = {0, 0};

    for (size_t i = 0; i < exclusions->count; i++) {
        const struct tb_calendar *const calendar = exclusions->calendars[i];

        if (calendar->hours)
            filter.hours |= tb_bit((int64_t)i);
        if (tb_has_bit(tb_cron_days(&calendar->cron, month), day - month->first_day))
            filter.crons |= tb_bit((int64_t)i);
    }
    return filter;
}

uint64_t tb_exclusions_seconds(const struct tb_exclusions *exclusions, struct tb_day_filter filter,
                               int64_t minute_of_day)
{
    uint64_t seconds = 0;

    for (uint64_t rest = filter.hours; rest; rest = tb_without_lowest(rest))
        seconds |= exclusions->calendars[tb_lowest_bit(rest)]->hours[minute_of_day];

    for (uint64_t rest = filter.crons; rest; rest = tb_without_lowest(rest)) {
        const struct tb_cron *const cron = &exclusions->calendars[tb_lowest_bit(rest)]->cron;

        if (tb_has_bit(cron->hours, minute_of_day / TB_HOUR_MINUTES) &&
            tb_has_bit(cron->minutes, minute_of_day % TB_HOUR_MINUTES))
            seconds |= cron->seconds;
    }
    return seconds;
}

int64_t tb_exclusions_day_after_dates(const struct tb_exclusions *exclusions)
{
    int64_t day = 0;

    for (size_t i = 0; i < exclusions->count; i++) {
        const struct tb_calendar *const calendar = exclusions->calendars[i];
        const int64_t after_years = tb_cron_day_after_years(&calendar->cron);

        day = TB_MAX(day, after_years);
        if (calendar->date_count > 0)
            day = TB_MAX(day, calendar->dates[calendar->date_count - 1].last + 1);
    }
    return day;
}

uint64_t tb_exclusions_hash(const struct tb_exclusions *exclusions)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < exclusions->count; i++)
        sum += exclusions->calendars[i]->hash;
    return sum;
}
