/*
 * The Gregorian calendar. A "day" counts from 1970-01-01, and a "local second" from the midnight
 * that began it, as if no clock had ever been changed.
 */
#ifndef TB_TIME_CIVIL_H
#define TB_TIME_CIVIL_H

#include <tickbox/tickbox.h>

enum {
    TB_MINUTE_SECONDS = 60,
    TB_HOUR_SECONDS = 3600,
    TB_DAY_SECONDS = 86400,
    TB_HOUR_MINUTES = 60,
    TB_DAY_MINUTES = 1440,
    TB_DAY_HOURS = 24,
    TB_WEEK_DAYS = 7,
    TB_YEAR_MONTHS = 12,
    TB_LONGEST_MONTH = 31,
};

#define TB_DAY (24 * TICKBOX_HOUR)

/*
 * The whole years that fit into an instant. Three months are left over at each end, so that adding
 * an offset or a few days to an instant in this range cannot overflow.
 */
enum { TB_FIRST_YEAR = 1678, TB_LAST_YEAR = 2261 };

#define TB_FIRST_SECOND  INT64_C(-9214560000)
#define TB_END_SECOND    INT64_C(9214646400)
#define TB_FIRST_INSTANT (TB_FIRST_SECOND * TICKBOX_SECOND)
#define TB_LAST_INSTANT  (TB_END_SECOND * TICKBOX_SECOND - 1)

enum tb_weekday {
    TB_SUNDAY,
    TB_MONDAY,
    TB_TUESDAY,
    TB_WEDNESDAY,
    TB_THURSDAY,
    TB_FRIDAY,
    TB_SATURDAY,
};

struct tb_date {
    int year;
    int month; /* 1 to 12 */
    int day;   /* 1 to 31 */
};

struct tb_month {
    int64_t first_day;
    int year;
    int number; /* 1 to 12 */
    int length;
    int first_weekday;
};

/* Division that rounds down, also before 1970. The divisor is positive. */
static inline int64_t tb_floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static inline int64_t tb_floor_remainder(int64_t number, int64_t divisor)
{
    const int64_t remainder = number % divisor;

    return remainder < 0 ? remainder + divisor : remainder;
}

static inline int64_t tb_second_of(tickbox_instant instant)
{
    return tb_floor_divide(instant, TICKBOX_SECOND);
}

static inline int tb_weekday_of(int64_t day)
{
    return (int)tb_floor_remainder(day + TB_THURSDAY, TB_WEEK_DAYS);
}

/* These work from the year 1 to the year 1,000,000. */
int tb_month_length(int year, int month);
int64_t tb_day_of(struct tb_date date);
struct tb_date tb_date_of(int64_t day);
struct tb_month tb_month_of(int64_t day);

/* Goes on by 1 to 12 months. */
void tb_month_advance(struct tb_month *month, int count);

/* In English: months from 1, weekdays from TB_SUNDAY. */
const char *tb_month_name(int month);
const char *tb_weekday_name(int weekday);

/* Accept a name, or its first three letters or more, in any letter case. */
bool tb_scan_month(const char **cursor, int *month);
bool tb_scan_weekday(const char **cursor, int *weekday);

#endif
