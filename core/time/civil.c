/* The Gregorian calendar. */
#include "time/civil.h"

#include "time/scan.h"

/* The arithmetic begins years in March, which puts the leap day last, and counts from year 0. */
enum {
    DAYS_BEFORE_1970 = 719468,
    DAYS_IN_400_YEARS = 146097,
    DAYS_IN_4_YEARS = 1461,
    DAYS_IN_5_MONTHS = 153, /* from March on, lengths repeat as 31, 30, 31, 30, 31 */
    MARCH = 3,
    SHORTEST_NAME = 3,
};

static const char *const month_names[TB_YEAR_MONTHS] = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December",
};

static const char *const weekday_names[TB_WEEK_DAYS] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
};

int tb_month_length(int year, int month)
{
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    return lengths[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

static uint32_t days_from_march(uint32_t months)
{
    return (DAYS_IN_5_MONTHS * months + 2) / 5;
}

int64_t tb_day_of(struct tb_date date)
{
    const int64_t year = date.year - (date.month < MARCH);
    const int months = (date.month - MARCH + TB_YEAR_MONTHS) % TB_YEAR_MONTHS;
    const int64_t first_of_march = year * 365 + year / 4 - year / 100 + year / 400;

    return first_of_march + days_from_march((uint32_t)months) + date.day - 1 - DAYS_BEFORE_1970;
}

struct tb_date tb_date_of(int64_t day)
{
    /* In quarters of a day, centuries are all of one length, and so are the years of a century. */
    const uint32_t quarters = (uint32_t)(day + DAYS_BEFORE_1970) * 4 + 3;
    const uint32_t quarters_in_century = quarters % DAYS_IN_400_YEARS | 3;
    const uint32_t year =
        quarters / DAYS_IN_400_YEARS * 100 + quarters_in_century / DAYS_IN_4_YEARS;
    const uint32_t days = quarters_in_century % DAYS_IN_4_YEARS / 4;
    const uint32_t months = (5 * days + 2) / DAYS_IN_5_MONTHS;
    const bool next_year = months + MARCH > TB_YEAR_MONTHS;

    return (struct tb_date){
        .year = (int)year + next_year,
        .month = (int)months + MARCH - (next_year ? TB_YEAR_MONTHS : 0),
        .day = (int)(days - days_from_march(months)) + 1,
    };
}

struct tb_month tb_month_of(int64_t day)
{
    const struct tb_date date = tb_date_of(day);
    const int64_t first_day = day - date.day + 1;

    return (struct tb_month){
        .first_day = first_day,
        .year = date.year,
        .number = date.month,
        .length = tb_month_length(date.year, date.month),
        .first_weekday = tb_weekday_of(first_day),
    };
}

void tb_month_advance(struct tb_month *month, int count)
{
    month->number += count;
    if (month->number > TB_YEAR_MONTHS) {
        month->number -= TB_YEAR_MONTHS;
        month->year++;
    }
    month->first_day = count == 1 ? month->first_day + month->length
                                  : tb_day_of((struct tb_date){month->year, month->number, 1});
    month->first_weekday = tb_weekday_of(month->first_day);
    month->length = tb_month_length(month->year, month->number);
}

const char *tb_month_name(int month)
{
    return month_names[month - 1];
}

const char *tb_weekday_name(int weekday)
{
    return weekday_names[weekday];
}

/* Takes as much of a name as is there, so that what follows may be a letter, as in "FRIL". */
static int scan_name(const char **cursor, const char *const *names, int count)
{
    for (int i = 0; i < count; i++) {
        size_t length = 0;

        while (names[i][length] && tb_lower((*cursor)[length]) == tb_lower(names[i][length]))
            length++;
        if (length >= SHORTEST_NAME) {
            *cursor += length;
            return i;
        }
    }
    return -1;
}

bool tb_scan_month(const char **cursor, int *month)
{
    *month = scan_name(cursor, month_names, TB_YEAR_MONTHS) + 1;
    return *month > 0;
}

bool tb_scan_weekday(const char **cursor, int *weekday)
{
    *weekday = scan_name(cursor, weekday_names, TB_WEEK_DAYS);
    return *weekday >= 0;
}
