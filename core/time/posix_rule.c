/* Reading a POSIX time zone rule, from the footer of a TZif file or from the TZ variable. */
#include "time/zone_data.h"

#include "time/civil.h"
#include "time/scan.h"
#include "util/basics.h"

#include <stdlib.h>
#include <string.h>

enum { SHORTEST_NAME = 3, MOST_HOURS = 167, LAST_WEEK = 5, FIRST_OF_MARCH = 60 };

/* When in each year the clocks change. */
struct moment {
    enum { WEEKDAY_OF_MONTH, DAY_WITHOUT_LEAP, DAY_FROM_ZERO } form; /* "M3.5.0", "J60", "59" */
    int month;
    int week;
    int day;
    int32_t time; /* on the clocks before the change; it may lie outside the day */
};

struct rule {
    int32_t standard;
    int32_t daylight;
    struct moment begins;
    struct moment ends;
};

static bool scan_between(const char **cursor, int least, int most, int *value)
{
    int64_t number;

    if (!tb_scan_number(cursor, &number) || number < least || number > most)
        return false;
    *value = (int)number;
    return true;
}

static bool scan_abbreviation(const char **cursor)
{
    if (!tb_scan_literal(cursor, "<"))
        return tb_scan_word(cursor).length >= SHORTEST_NAME;

    *cursor += strcspn(*cursor, ">");
    return tb_scan_literal(cursor, ">");
}

static bool scan_time(const char **cursor, int32_t *time)
{
    const bool is_negative = !tb_scan_literal(cursor, "+") && tb_scan_literal(cursor, "-");
    int hours;
    int minutes = 0;
    int seconds = 0;

    if (!scan_between(cursor, 0, MOST_HOURS, &hours) ||
        (tb_scan_literal(cursor, ":") && !scan_between(cursor, 0, 59, &minutes)) ||
        (tb_scan_literal(cursor, ":") && !scan_between(cursor, 0, 59, &seconds)))
        return false;

    *time = hours * TB_HOUR_SECONDS + minutes * TB_MINUTE_SECONDS + seconds;
    if (is_negative)
        *time = -*time;
    return true;
}

/* POSIX counts offsets westwards. */
static bool scan_offset(const char **cursor, int32_t *offset)
{
    if (!scan_time(cursor, offset))
        return false;
    *offset = -*offset;
    return abs(*offset) < TB_OFFSET_BOUND - TB_HOUR_SECONDS;
}

static bool scan_day(const char **cursor, struct moment *moment)
{
    if (tb_scan_literal(cursor, "M")) {
        moment->form = WEEKDAY_OF_MONTH;
        return scan_between(cursor, 1, TB_YEAR_MONTHS, &moment->month) &&
               tb_scan_literal(cursor, ".") && scan_between(cursor, 1, LAST_WEEK, &moment->week) &&
               tb_scan_literal(cursor, ".") &&
               scan_between(cursor, TB_SUNDAY, TB_SATURDAY, &moment->day);
    }
    moment->form = tb_scan_literal(cursor, "J") ? DAY_WITHOUT_LEAP : DAY_FROM_ZERO;
    return scan_between(cursor, moment->form == DAY_WITHOUT_LEAP, 365, &moment->day);
}

static bool scan_moment(const char **cursor, struct moment *moment)
{
    moment->time = 2 * TB_HOUR_SECONDS;
    return tb_scan_literal(cursor, ",") && scan_day(cursor, moment) &&
           (!tb_scan_literal(cursor, "/") || scan_time(cursor, &moment->time));
}

static bool read_rule(const char *text, struct rule *rule)
{
    if (!scan_abbreviation(&text) || !scan_offset(&text, &rule->standard))
        return false;

    rule->daylight = rule->standard;
    if (*text == '\0')
        return true;

    rule->daylight += TB_HOUR_SECONDS;
    if (!scan_abbreviation(&text) ||
        (*text && *text != ',' && !scan_offset(&text, &rule->daylight)))
        return false;

    /* Without dates, C libraries take those of the United States. */
    if (*text == '\0')
        text = ",M3.2.0,M11.1.0";
    return scan_moment(&text, &rule->begins) && scan_moment(&text, &rule->ends) && *text == '\0';
}

static int64_t day_in_year(const struct moment *moment, int year)
{
    if (moment->form == DAY_FROM_ZERO)
        return tb_day_of((struct tb_date){year, 1, 1}) + moment->day;
    if (moment->form == DAY_WITHOUT_LEAP && moment->day < FIRST_OF_MARCH)
        return tb_day_of((struct tb_date){year, 1, 1}) + moment->day - 1;
    if (moment->form == DAY_WITHOUT_LEAP)
        return tb_day_of((struct tb_date){year, 3, 1}) + moment->day - FIRST_OF_MARCH;

    const int64_t first = tb_day_of((struct tb_date){year, moment->month, 1});
    const int days = (moment->day - tb_weekday_of(first) + TB_WEEK_DAYS) % TB_WEEK_DAYS +
                     (moment->week - 1) * TB_WEEK_DAYS;

    return first + (days < tb_month_length(year, moment->month) ? days : days - TB_WEEK_DAYS);
}

static int64_t second_in_year(const struct moment *moment, int year, int32_t offset_before)
{
    return day_in_year(moment, year) * TB_DAY_SECONDS + moment->time - offset_before;
}

static void add_year(const struct rule *rule, int year, int64_t from,
                     struct tb_zone_changes *changes)
{
    const struct tb_zone_change pair[] = {
        {second_in_year(&rule->begins, year, rule->standard), rule->daylight},
        {second_in_year(&rule->ends, year, rule->daylight), rule->standard},
    };
    const size_t first = pair[1].second < pair[0].second; /* as south of the equator */

    for (size_t i = 0; i < TB_COUNT(pair); i++) {
        const struct tb_zone_change change = pair[i ^ first];

        if (change.second > from)
            tb_zone_changes_add(changes, change.second, change.offset);
    }
}

bool tb_posix_rule_read(const char *text, int64_t from, struct tb_zone_changes *changes)
{
    struct rule rule = {0};

    if (!read_rule(text, &rule))
        return false;

    if (from == INT64_MIN)
        tb_zone_changes_add(changes, from, rule.standard);
    if (rule.daylight == rule.standard)
        return true;

    for (int year = TB_FIRST_YEAR - 1; year <= TB_LAST_YEAR + 1; year++)
        add_year(&rule, year, from, changes);
    return true;
}
