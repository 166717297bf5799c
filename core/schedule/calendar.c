/* Building a calendar from the keys of its section. */
#include "schedule/calendar.h"

#include "schedule/bits.h"
#include "schedule/exclusions.h"
#include "schedule/foreign.h"
#include "time/instant.h"
#include "time/scan.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

enum { LEAP_YEAR = 2000, LEAP_YEAR_DAYS = 366, SHORTEST_DATE = sizeof "2027-1-1" - 1 };

/* A key whose value is a list of items, each one value or a range of them. */
struct list_kind {
    bool (*scan)(const char **cursor, int64_t *value);
    /* `last` is NULL for one value. Returns what is wrong with the item, or NULL. */
    const char *(*add)(struct tb_calendar *calendar, int64_t first, const int64_t *last);
    const char *expected;
};

/* The length of a range in a cycle, which may wrap and takes in both its ends. */
static int64_t cycle_length(int64_t first, const int64_t *last, int64_t cycle)
{
    return last ? tb_floor_remainder(*last - first, cycle) + 1 : 1;
}

static bool scan_weekday(const char **cursor, int64_t *value)
{
    int weekday;
    const bool found = tb_scan_weekday(cursor, &weekday);

    *value = weekday;
    return found;
}

static const char *add_weekdays(struct tb_calendar *calendar, int64_t first, const int64_t *last)
{
    for (int64_t i = 0; i < cycle_length(first, last, TB_WEEK_DAYS); i++)
        calendar->weekdays |= tb_bit((first + i) % TB_WEEK_DAYS);
    return NULL;
}

static const char *add_dates(struct tb_calendar *calendar, int64_t first, const int64_t *last)
{
    if (last && *last < first)
        return "runs backwards";
    calendar->dates[calendar->date_count++] = (struct tb_day_range){first, last ? *last : first};
    return NULL;
}

/* Gives the day as it is in a leap year. */
static bool scan_yearly(const char **cursor, int64_t *value)
{
    int64_t month;
    int64_t day;

    if (!tb_scan_number(cursor, &month) || !tb_scan_literal(cursor, "-") ||
        !tb_scan_number(cursor, &day) || month < 1 || month > TB_YEAR_MONTHS || day < 1 ||
        day > tb_month_length(LEAP_YEAR, (int)month))
        return false;
    *value = tb_day_of((struct tb_date){LEAP_YEAR, (int)month, (int)day});
    return true;
}

static const char *add_yearly(struct tb_calendar *calendar, int64_t first, const int64_t *last)
{
    const int64_t new_year = tb_day_of((struct tb_date){LEAP_YEAR, 1, 1});

    for (int64_t i = 0; i < cycle_length(first, last, LEAP_YEAR_DAYS); i++) {
        const struct tb_date date = tb_date_of(new_year + (first - new_year + i) % LEAP_YEAR_DAYS);

        calendar->yearly[date.month - 1] |= tb_bit(date.day - 1);
    }
    return NULL;
}

/* Gives a negative number for a day that counts from the end. */
static bool scan_monthly(const char **cursor, int64_t *value)
{
    *value = -1;
    if (tb_scan_literal(cursor, "last") || tb_scan_literal(cursor, "L"))
        return true;

    const bool from_last = tb_scan_literal(cursor, "-");

    if (!tb_scan_number(cursor, value) || *value < 1 || *value > TB_LONGEST_MONTH)
        return false;
    if (from_last)
        *value = -*value;

    /* "1 -3" might be a range, or a list that lacks its comma. */
    const char *next = *cursor;

    return !(tb_scan_space(&next) && next[0] == '-' && tb_is_digit(next[1]));
}

static const char *add_monthly(struct tb_calendar *calendar, int64_t first, const int64_t *last)
{
    const int64_t final = last ? *last : first;

    if (first < 0 && final < 0 && first <= final) {
        calendar->monthly_from_last |= tb_bits_below(-first) & ~tb_bits_below(-final - 1);
        return NULL;
    }
    if (first < 0 || final < -1)
        return "must count both its ends from the same end of the month, the earlier first";

    const int64_t end = final == -1 ? TB_LONGEST_MONTH : final;

    for (int64_t i = 0; i < cycle_length(first, &end, TB_LONGEST_MONTH); i++)
        calendar->monthly |= tb_bit((first - 1 + i) % TB_LONGEST_MONTH);
    return NULL;
}

static bool scan_time(const char **cursor, int64_t *value)
{
    int32_t second = 0;
    const bool found = tb_scan_time_of_day(cursor, &second);

    *value = second;
    return found;
}

static const char *add_hours(struct tb_calendar *calendar, int64_t first, const int64_t *last)
{
    if (!last && first % TB_HOUR_SECONDS != 0)
        return "needs an end, as in 12:30-13:00";
    if (last && *last == first)
        return "is empty; the whole day is 00:00-24:00";

    const int64_t final = (last ? *last : first + TB_HOUR_SECONDS) - 1;
    const int64_t end = first + cycle_length(first, &final, TB_DAY_SECONDS);

    for (int64_t minute = first / TB_MINUTE_SECONDS; minute * TB_MINUTE_SECONDS < end; minute++) {
        const int64_t start = minute * TB_MINUTE_SECONDS;

        calendar->hours[minute % TB_DAY_MINUTES] |=
            tb_bits_below(TB_MIN(end - start, TB_MINUTE_SECONDS)) &
            ~tb_bits_below(TB_MAX(first - start, 0));
    }
    return NULL;
}

static const struct list_kind list_kinds[] = {
    [TB_EXCLUDE_WEEKDAYS] = {scan_weekday, add_weekdays, "a weekday such as sat, or mon-fri"},
    [TB_EXCLUDE_DATES] = {tb_scan_date, add_dates,
                          "a date such as 2027-12-24, or 2027-12-24..2028-01-02"},
    [TB_EXCLUDE_YEARLY] = {scan_yearly, add_yearly,
                           "a month and day such as 12-25, or 12-24..01-02"},
    [TB_EXCLUDE_MONTHLY] = {scan_monthly, add_monthly,
                            "a day of the month such as 15, last, or 1..5"},
    [TB_EXCLUDE_HOURS] = {scan_time, add_hours, "a range of times such as 22:00-06:00"},
};

static int read_item(struct tb_calendar *calendar, const struct list_kind *kind,
                     const char **cursor, tickbox_error *error)
{
    const char *const start = *cursor;
    int64_t first;
    int64_t last;
    bool is_valid = kind->scan(cursor, &first);
    const bool is_range = is_valid && tb_scan_range_mark(cursor);

    if (is_range)
        is_valid = kind->scan(cursor, &last);
    is_valid = is_valid && (tb_scan_space(cursor) || **cursor == ',' || **cursor == '\0');

    const char *const fault = is_valid ? kind->add(calendar, first, is_range ? &last : NULL) : NULL;

    if (is_valid && !fault)
        return 0;

    const int shown = tb_word_shown((struct tb_word){start, strcspn(start, ",")});

    if (fault)
        return tb_fail(error, -EINVAL, "\"%.*s\" %s", shown, start, fault);
    return tb_fail(error, -EINVAL, "\"%.*s\" is not %s", shown, start, kind->expected);
}

static int read_list(struct tb_calendar *calendar, const struct list_kind *kind, const char *text,
                     tickbox_error *error)
{
    tb_scan_space(&text);
    do {
        const int result = read_item(calendar, kind, &text, error);

        if (result < 0)
            return result;
        tb_scan_literal(&text, ",");
    } while (!tb_scan_end(&text));
    return 0;
}

static int read_cron(struct tb_calendar *calendar, const char *text, tickbox_error *error)
{
    struct tb_cron cron;
    const int result = tb_cron_parse(text, &cron, NULL, error);

    if (result < 0)
        return result;
    if (cron.occasion != TB_CRON_CLOCK)
        return tb_fail(error, -EINVAL, TB_QUOTED " is not a time that can be left out", text);
    if (calendar->cron.months)
        return tb_fail(error, -EINVAL, "a calendar has one cron expression; add another calendar");

    /* Without a field for seconds, it speaks of whole minutes. */
    if (!cron.has_seconds)
        cron.seconds = TB_WHOLE_MINUTE;
    cron.is_wildcard = false;
    calendar->cron = cron;
    return 0;
}

static bool make_room(struct tb_calendar *calendar, enum tb_exclusion kind, const char *text)
{
    if (kind == TB_EXCLUDE_HOURS && !calendar->hours) {
        calendar->hours = calloc(TB_DAY_MINUTES, sizeof *calendar->hours);
        return calendar->hours;
    }
    if (kind != TB_EXCLUDE_DATES)
        return true;

    const size_t capacity = calendar->date_count + strlen(text) / SHORTEST_DATE + 1;
    struct tb_day_range *const dates = reallocarray(calendar->dates, capacity, sizeof *dates);

    if (dates)
        calendar->dates = dates;
    return dates;
}

static int compare_ranges(const void *a, const void *b)
{
    const int64_t first_of_a = ((const struct tb_day_range *)a)->first;
    const int64_t first_of_b = ((const struct tb_day_range *)b)->first;

    return (first_of_a > first_of_b) - (first_of_a < first_of_b);
}

static void merge_dates(struct tb_calendar *calendar)
{
    struct tb_day_range *const dates = calendar->dates;
    size_t kept = 0;

    if (calendar->date_count == 0)
        return;

    qsort(dates, calendar->date_count, sizeof *dates, compare_ranges);
    for (size_t i = 1; i < calendar->date_count; i++) {
        if (dates[i].first <= dates[kept].last + 1)
            dates[kept].last = TB_MAX(dates[kept].last, dates[i].last);
        else
            dates[++kept] = dates[i];
    }
    calendar->date_count = kept + 1;
}

static uint64_t hash_content(const struct tb_calendar *calendar)
{
    uint64_t hash = tb_cron_hash(0, &calendar->cron);

    hash = tb_hash_number(hash, calendar->weekdays);
    hash = tb_hash_number(hash, calendar->monthly);
    hash = tb_hash_number(hash, calendar->monthly_from_last);
    for (size_t i = 0; i < TB_YEAR_MONTHS; i++)
        hash = tb_hash_number(hash, calendar->yearly[i]);
    for (size_t i = 0; i < calendar->date_count; i++) {
        hash = tb_hash_number(hash, (uint64_t)calendar->dates[i].first);
        hash = tb_hash_number(hash, (uint64_t)calendar->dates[i].last);
    }
    for (size_t i = 0; calendar->hours && i < TB_DAY_MINUTES; i++)
        hash = tb_hash_number(hash, calendar->hours[i]);
    return hash;
}

int tb_calendar_exclude(struct tb_calendar *calendar, enum tb_exclusion kind, const char *text,
                        tickbox_error *error)
{
    if (!make_room(calendar, kind, text))
        return tb_fail_memory(error);

    const int result = kind == TB_EXCLUDE_CRON
                           ? read_cron(calendar, text, error)
                           : read_list(calendar, &list_kinds[kind], text, error);

    if (result < 0 && kind == TB_EXCLUDE_HOURS)
        tb_explain_foreign("hours", text, error);

    merge_dates(calendar);
    calendar->hash = hash_content(calendar);
    return result;
}

int tb_calendar_new(const char *name, struct tb_calendar **calendar)
{
    struct tb_calendar *const made = calloc(1, sizeof *made + strlen(name) + 1);

    if (!made)
        return -ENOMEM;

    atomic_init(&made->references, 1);
    memcpy(made->name, name, strlen(name) + 1);
    *calendar = made;
    return 0;
}

struct tb_calendar *tb_calendar_ref(struct tb_calendar *calendar)
{
    if (calendar)
        atomic_fetch_add(&calendar->references, 1);
    return calendar;
}

void tb_calendar_unref(struct tb_calendar *calendar)
{
    if (!calendar || atomic_fetch_sub(&calendar->references, 1) > 1)
        return;

    free(calendar->dates);
    free(calendar->hours);
    free(calendar);
}
