/* Instants as ISO 8601 text. */
#include "time/instant.h"

#include "time/civil.h"
#include "time/scan.h"
#include "util/error.h"

#include <stdlib.h>

/* An instant as it was written. */
struct fields {
    struct tb_date date;
    int32_t second; /* of the day */
    int32_t offset;
    int64_t nanoseconds;
    bool has_time;
    bool has_offset;
};

static bool scan_digits(const char **cursor, size_t fewest, size_t most, int *value)
{
    int64_t number;
    const size_t digits = tb_scan_number(cursor, &number);

    if (digits < fewest || digits > most)
        return false;
    *value = (int)number;
    return true;
}

static bool scan_date_fields(const char **cursor, struct tb_date *date)
{
    return scan_digits(cursor, 4, 4, &date->year) && tb_scan_literal(cursor, "-") &&
           scan_digits(cursor, 1, 2, &date->month) && tb_scan_literal(cursor, "-") &&
           scan_digits(cursor, 1, 2, &date->day);
}

static bool date_exists(struct tb_date date)
{
    return date.year > 0 && date.month >= 1 && date.month <= TB_YEAR_MONTHS && date.day >= 1 &&
           date.day <= tb_month_length(date.year, date.month);
}

bool tb_scan_date(const char **cursor, int64_t *day)
{
    const char *text = *cursor;
    struct tb_date date;

    if (!scan_date_fields(&text, &date) || !date_exists(date))
        return false;
    *day = tb_day_of(date);
    *cursor = text;
    return true;
}

/* Accepts ":MM" or ":SS" if a colon is there. */
static bool scan_sixtieths(const char **cursor, int *value)
{
    *value = 0;
    return !tb_scan_literal(cursor, ":") || (scan_digits(cursor, 2, 2, value) && *value < 60);
}

bool tb_scan_time_of_day(const char **cursor, int32_t *second)
{
    const char *text = *cursor;
    int hours;
    int minutes;
    int seconds;

    if (!scan_digits(&text, 1, 2, &hours) || !scan_sixtieths(&text, &minutes) ||
        !scan_sixtieths(&text, &seconds))
        return false;

    *second = hours * TB_HOUR_SECONDS + minutes * TB_MINUTE_SECONDS + seconds;
    if (*second > TB_DAY_SECONDS)
        return false;
    *cursor = text;
    return true;
}

/* Accepts "+01", "+01:00" or "+0100". */
static bool scan_offset(const char **cursor, int32_t *offset)
{
    const int sign = **cursor == '-' ? -1 : 1;
    int compact;

    if (!tb_scan_literal(cursor, "+") && !tb_scan_literal(cursor, "-"))
        return false;

    if (!tb_scan_time_of_day(cursor, offset)) {
        if (!scan_digits(cursor, 4, 4, &compact) || compact % 100 >= 60)
            return false;
        *offset = compact / 100 * TB_HOUR_SECONDS + compact % 100 * TB_MINUTE_SECONDS;
    }
    *offset *= sign;
    return abs(*offset) < TB_DAY_SECONDS;
}

static int read_time(const char **cursor, struct fields *fields, tickbox_error *error)
{
    const char *const start = *cursor;

    if (!tb_scan_time_of_day(cursor, &fields->second))
        return tb_fail(error, -EINVAL, "write the time as 09:30 or 09:30:00, on a 24-hour clock");

    /* After anything but seconds, a fraction would be one of an hour or a minute. */
    const bool has_seconds = *cursor - start >= (ptrdiff_t)sizeof "0:00:00" - 1;

    if (has_seconds && (**cursor == '.' || **cursor == ',') && tb_is_digit((*cursor)[1])) {
        ++*cursor;
        fields->nanoseconds = tb_scan_fraction(cursor, TICKBOX_SECOND);
    }
    fields->has_time = true;
    return 0;
}

static int read_fields(const char *text, struct fields *fields, tickbox_error *error)
{
    tb_scan_space(&text);
    if (!scan_date_fields(&text, &fields->date))
        return tb_fail(error, -EINVAL, "write it as 2027-03-14 09:30 or 2027-03-14T09:30:00+01:00");
    if (!date_exists(fields->date))
        return tb_fail(error, -EINVAL, "there is no such date; the order is year, month, day");
    if (tb_scan_end(&text))
        return 0;

    tb_scan_literal(&text, "T");

    const int result = read_time(&text, fields, error);

    if (result < 0 || tb_scan_end(&text))
        return result;

    const char *const rest = text;

    fields->has_offset = tb_scan_literal(&text, "Z") || tb_scan_literal(&text, "UTC") ||
                         scan_offset(&text, &fields->offset);
    if (!fields->has_offset || !tb_scan_end(&text))
        return tb_fail(error, -EINVAL, TB_QUOTED " is not an offset such as Z or +01:00", rest);
    return 0;
}

static int place(const struct fields *fields, const struct tb_zone *zone,
                 struct tb_typed_instant *typed, tickbox_error *error)
{
    const int64_t local = tb_day_of(fields->date) * TB_DAY_SECONDS + fields->second;
    const int64_t second =
        fields->has_offset ? local - fields->offset : tb_zone_resolve(zone, local);

    if (second < TB_FIRST_SECOND || second >= TB_END_SECOND)
        return tb_fail(error, -EINVAL, "it must lie in the years %d to %d", TB_FIRST_YEAR,
                       TB_LAST_YEAR);

    const int64_t shown = second + tb_zone_span(zone, second).offset;
    const bool is_skipped = !fields->has_offset && shown != local;

    *typed = (struct tb_typed_instant){
        .instant = second * TICKBOX_SECOND + (is_skipped ? 0 : fields->nanoseconds),
        .local = is_skipped ? local : shown,
        .has_time = fields->has_time,
    };
    return 0;
}

int tb_instant_parse_typed(const char *text, const struct tb_zone *zone,
                           struct tb_typed_instant *typed, tickbox_error *error)
{
    struct fields fields = {0};
    int result = read_fields(text, &fields, error);

    if (result == 0)
        result = place(&fields, zone, typed, error);
    if (result < 0)
        tb_error_prefix(error, TB_QUOTED " is not an instant", text);
    return result;
}

int tb_instant_parse(const char *text, const struct tb_zone *zone, tickbox_instant *instant,
                     tickbox_error *error)
{
    struct tb_typed_instant typed;
    const int result = tb_instant_parse_typed(text, zone, &typed, error);

    if (result == 0)
        *instant = typed.instant;
    return result;
}

/* Every record has three instants, and this is several times as fast as snprintf(). */
static char *put(char *end, char before, int64_t number, int digits)
{
    if (before)
        *end++ = before;
    for (int i = digits - 1; i >= 0; i--, number /= 10)
        end[i] = (char)('0' + number % 10);
    return end + digits;
}

static char *put_hours_and_minutes(char *end, char before, int64_t seconds)
{
    end = put(end, before, seconds / TB_HOUR_SECONDS, 2);
    return put(end, ':', seconds % TB_HOUR_SECONDS / TB_MINUTE_SECONDS, 2);
}

struct tb_instant_text tb_instant_format(tickbox_instant instant, const struct tb_zone *zone,
                                         enum tb_instant_style style)
{
    if (instant == TICKBOX_NEVER)
        return (struct tb_instant_text){"never"};

    const int32_t offset = tb_zone_span(zone, tb_second_of(instant)).offset;
    const int64_t local = tb_second_of(instant) + offset;
    const int64_t second = tb_floor_remainder(local, TB_DAY_SECONDS);
    const struct tb_date date = tb_date_of(tb_floor_divide(local, TB_DAY_SECONDS));
    struct tb_instant_text result = {""};
    char *end = put(result.text, '\0', date.year, 4);

    end = put(end, '-', date.month, 2);
    end = put(end, '-', date.day, 2);
    end = put_hours_and_minutes(end, style == TB_INSTANT_PLAIN ? ' ' : 'T', second);
    end = put(end, ':', second % TB_MINUTE_SECONDS, 2);
    if (style == TB_INSTANT_PLAIN)
        return result;

    if (style == TB_INSTANT_MICROSECONDS)
        end = put(end, '.', tb_floor_remainder(instant, TICKBOX_SECOND) / TICKBOX_MICROSECOND, 6);
    end = put_hours_and_minutes(end, offset < 0 ? '-' : '+', abs(offset));

    /* Only local mean times, the last of which ended in 1972, have seconds in their offset. */
    if (offset % TB_MINUTE_SECONDS != 0)
        put(end, ':', abs(offset) % TB_MINUTE_SECONDS, 2);
    return result;
}
