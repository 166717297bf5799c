/* Reading the values of `window` and `nth_day`. */
#include "schedule/rule.h"

#include "time/instant.h"
#include "time/scan.h"
#include "util/basics.h"
#include "util/error.h"

#include <stdlib.h>

static const struct {
    const char *name;
    int most_days;
} cycles[] = {
    [TB_CYCLE_WEEK] = {"week", TB_WEEK_DAYS},
    [TB_CYCLE_MONTH] = {"month", TB_LONGEST_MONTH},
    [TB_CYCLE_YEAR] = {"year", 366},
};

const char *tb_cycle_name(enum tb_cycle cycle)
{
    return cycles[cycle].name;
}

int tb_window_parse(const char *text, struct tb_window *window, tickbox_error *error)
{
    const char *cursor = text;

    tb_scan_space(&cursor);
    if (!tb_scan_time_of_day(&cursor, &window->opens) || !tb_scan_range_mark(&cursor) ||
        !tb_scan_time_of_day(&cursor, &window->closes) || !tb_scan_end(&cursor))
        return tb_fail(error, -EINVAL,
                       TB_QUOTED " is not a window such as 09:00-17:00 or 22:00-06:00", text);

    window->opens %= TB_DAY_SECONDS;
    if (window->opens == window->closes)
        return tb_fail(error, -EINVAL, TB_QUOTED " is empty; the whole day is 00:00-24:00", text);
    if (window->closes < window->opens)
        window->closes += TB_DAY_SECONDS;
    return 0;
}

static void skip_any(const char **cursor, const char *const *keywords)
{
    while (*keywords && !tb_scan_keyword(cursor, *keywords))
        keywords++;
}

/* Accepts "3", "3rd day", "-1" or "last". */
static bool scan_ordinal(const char **cursor, int64_t *number)
{
    tb_scan_space(cursor);
    *number = -1;
    if (!tb_scan_keyword(cursor, "last")) {
        const bool from_last = tb_scan_literal(cursor, "-");

        if (!tb_scan_number(cursor, number))
            return false;
        if (from_last)
            *number = -*number;
        skip_any(cursor, (const char *const[]){"st", "nd", "rd", "th", NULL});
    }
    tb_scan_keyword(cursor, "day");
    return true;
}

/* Accepts "of month" or "of the month". */
static bool scan_cycle(const char **cursor, enum tb_cycle *cycle)
{
    if (!tb_scan_keyword(cursor, "of"))
        return false;

    skip_any(cursor, (const char *const[]){"the", "each", "every", NULL});
    for (size_t i = 0; i < TB_COUNT(cycles); i++) {
        *cycle = (enum tb_cycle)i;
        if (tb_scan_keyword(cursor, cycles[i].name))
            return true;
    }
    return false;
}

int tb_nth_day_parse(const char *text, struct tb_nth_day *nth_day, tickbox_error *error)
{
    const char *cursor = text;
    int64_t number;

    *nth_day = (struct tb_nth_day){0};
    if (!scan_ordinal(&cursor, &number) || !scan_cycle(&cursor, &nth_day->cycle) ||
        (tb_scan_keyword(&cursor, "at") && !tb_scan_time_of_day(&cursor, &nth_day->second)) ||
        !tb_scan_end(&cursor) || nth_day->second == TB_DAY_SECONDS)
        return tb_fail(error, -EINVAL,
                       TB_QUOTED
                       " is not like \"3 of month at 09:00\"; it may be of week, month or "
                       "year, and -1 is the last day",
                       text);

    const int most = cycles[nth_day->cycle].most_days;

    if (number == 0 || llabs(number) > most)
        return tb_fail(error, -EINVAL,
                       TB_QUOTED ": the days of a %s count from 1 to %d, or back from -1 to -%d",
                       text, tb_cycle_name(nth_day->cycle), most, most);
    nth_day->number = (int)number;
    return 0;
}
