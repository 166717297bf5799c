/* What a cron expression means: the days on which it matches. */
#include "schedule/cron.h"

#include "schedule/bits.h"
#include "util/basics.h"
#include "util/hash.h"

#include <string.h>

static bool has_year(const struct tb_cron *cron, int year)
{
    const int index = year - TB_CRON_FIRST_YEAR;

    if (cron->any_year)
        return true;
    return index >= 0 && year <= TB_LAST_YEAR && tb_has_bit(cron->years[index / 64], index % 64);
}

int64_t tb_cron_day_after_years(const struct tb_cron *cron)
{
    for (int word = TB_CRON_YEAR_WORDS - 1; word >= 0 && !cron->any_year; word--) {
        if (cron->years[word]) {
            const int last = TB_CRON_FIRST_YEAR + word * 64 + tb_highest_bit(cron->years[word]);

            return tb_day_of((struct tb_date){last + 1, 1, 1});
        }
    }
    return 0;
}

bool tb_cron_has_every_date(const struct tb_cron *cron)
{
    return cron->dates == tb_bits_below(TB_LONGEST_MONTH);
}

bool tb_cron_has_every_second(const struct tb_cron *cron)
{
    return (cron->seconds & cron->minutes) == TB_WHOLE_MINUTE &&
           cron->hours == tb_bits_below(TB_DAY_HOURS);
}

void tb_cron_normalize(struct tb_cron *cron)
{
    int years = 0;

    if (cron->either_day && (tb_cron_has_every_date(cron) || cron->weekdays == TB_WHOLE_WEEK)) {
        cron->dates = (uint32_t)tb_bits_below(TB_LONGEST_MONTH);
        cron->weekdays = (uint8_t)TB_WHOLE_WEEK;
        cron->either_day = false;
    }
    if (tb_cron_has_every_date(cron))
        cron->from_last = cron->near_dates = cron->near_from_last = 0;

    cron->last_weekdays &= (uint8_t)~cron->weekdays;
    for (size_t i = 0; i < TB_MONTH_WEEKS; i++)
        cron->nth_weekdays[i] &= (uint8_t)~cron->weekdays;

    for (size_t i = 0; i < TB_CRON_YEAR_WORDS; i++)
        years += tb_count_bits(cron->years[i]);
    cron->any_year = years == 0 || years == TB_LAST_YEAR - TB_CRON_FIRST_YEAR + 1;
    if (cron->any_year)
        memset(cron->years, 0, sizeof cron->years);
}

/* Moves each of `days` that is on a weekend to the nearest weekday of the same month. */
static uint64_t nearest_weekdays(uint64_t days, const struct tb_month *month)
{
    const uint64_t last = tb_bit(month->length - 1);
    const uint64_t present = days & tb_bits_below(month->length);
    const uint64_t saturdays = present & tb_days_on(tb_bit(TB_SATURDAY), month);
    const uint64_t sundays = present & tb_days_on(tb_bit(TB_SUNDAY), month);

    return (present & ~saturdays & ~sundays) | saturdays >> 1 | (saturdays & 1) << 2 |
           (sundays & ~last) << 1 | (sundays & last) >> 2;
}

static uint64_t days_by_date(const struct tb_cron *cron, const struct tb_month *month)
{
    const uint64_t days = cron->dates | tb_days_from_last(cron->from_last, month);
    const uint64_t near = cron->near_dates | tb_days_from_last(cron->near_from_last, month);

    return near ? days | nearest_weekdays(near, month) : days;
}

static uint64_t days_by_weekday(const struct tb_cron *cron, const struct tb_month *month)
{
    const uint64_t last_week = TB_WHOLE_WEEK << (month->length - TB_WEEK_DAYS);
    uint64_t days = tb_days_on(cron->weekdays, month);

    if (cron->weekdays == TB_WHOLE_WEEK)
        return days;

    for (int week = 0; week < TB_MONTH_WEEKS; week++) {
        const uint64_t nth_week = TB_WHOLE_WEEK << week * TB_WEEK_DAYS;

        if (cron->nth_weekdays[week])
            days |= tb_days_on(cron->nth_weekdays[week], month) & nth_week;
    }
    return days | (tb_days_on(cron->last_weekdays, month) & last_week);
}

uint64_t tb_cron_days(const struct tb_cron *cron, const struct tb_month *month)
{
    if (!tb_has_bit(cron->months, month->number - 1) || !has_year(cron, month->year))
        return 0;

    const uint64_t by_date = days_by_date(cron, month);
    const uint64_t by_weekday = days_by_weekday(cron, month);

    return (cron->either_day ? by_date | by_weekday : by_date & by_weekday) &
           tb_bits_below(month->length);
}

uint64_t tb_cron_hash(uint64_t hash, const struct tb_cron *cron)
{
    const uint64_t sets[] = {
        cron->seconds,  cron->minutes,       cron->hours,      cron->months,
        cron->dates,    cron->from_last,     cron->near_dates, cron->near_from_last,
        cron->weekdays, cron->last_weekdays, cron->either_day, cron->is_wildcard,
    };

    for (size_t i = 0; i < TB_COUNT(sets); i++)
        hash = tb_hash_number(hash, sets[i]);
    for (size_t i = 0; i < TB_MONTH_WEEKS; i++)
        hash = tb_hash_number(hash, cron->nth_weekdays[i]);
    for (size_t i = 0; i < TB_CRON_YEAR_WORDS; i++)
        hash = tb_hash_number(hash, cron->years[i]);
    return hash;
}
