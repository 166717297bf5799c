/* Durations as text. */
#include "time/duration.h"

#include "time/civil.h"
#include "time/scan.h"
#include "util/basics.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_YEARS = 292 };

/* From the longest to the shortest. Spellings of two letters or more may take a plural "s". */
enum { YEAR, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLI, MICRO, NANO, UNIT_COUNT };

static const struct unit {
    const char *symbol;
    const char *name;
    tickbox_duration length;
    int months;
    const char *others[2];
} units[UNIT_COUNT] = {
    [YEAR] = {"y", "year", 0, TB_YEAR_MONTHS, {"yr"}},
    [MONTH] = {"mo", "month", 0, 1, {"mon"}},
    [WEEK] = {"w", "week", (TB_WEEK_DAYS * TB_DAY), 0, {"wk"}},
    [DAY] = {"d", "day", TB_DAY, 0, {NULL}},
    [HOUR] = {"h", "hour", TICKBOX_HOUR, 0, {"hr"}},
    [MINUTE] = {"m", "minute", TICKBOX_MINUTE, 0, {"min"}},
    [SECOND] = {"s", "second", TICKBOX_SECOND, 0, {"sec"}},
    [MILLI] = {"ms", "millisecond", TICKBOX_MILLISECOND, 0, {"msec", "milli"}},
    [MICRO] = {"us", "microsecond", TICKBOX_MICROSECOND, 0, {"usec", "\xc2\xb5s"}},
    [NANO] = {"ns", "nanosecond", 1, 0, {"nsec"}},
};

/* The terms of one text, added up. */
struct sum {
    tickbox_duration length; /* of weeks and all below */
    int64_t months;
    unsigned used;    /* a bit for each unit */
    bool part_months; /* there is a part of a month, which `months` leaves out */
};

static bool is_spelling(struct tb_word word, const char *spelling)
{
    if (!spelling)
        return false;

    const struct tb_word singular = {word.start, word.length - 1};
    const bool is_plural = word.length > 2 && tb_lower(word.start[word.length - 1]) == 's';

    return tb_word_is(word, spelling) || (is_plural && tb_word_is(singular, spelling));
}

static int find_unit(struct tb_word word)
{
    for (int i = 0; i < UNIT_COUNT; i++) {
        const struct unit *const unit = &units[i];

        if (is_spelling(word, unit->symbol) || is_spelling(word, unit->name) ||
            is_spelling(word, unit->others[0]) || is_spelling(word, unit->others[1]))
            return i;
    }
    return -1;
}

/* Saturates, like tb_add(). */
static int64_t scale(int64_t whole, const char *fraction, int64_t unit)
{
    int64_t product;

    if (__builtin_mul_overflow(whole, unit, &product))
        return INT64_MAX;
    return tb_add(product, tb_scan_fraction(&fraction, unit));
}

static void add_term(struct sum *sum, int unit, int64_t whole, const char *fraction)
{
    enum { FINE = 1000000 };
    const int64_t months = units[unit].months;

    sum->used |= 1U << unit;
    sum->length = tb_add(sum->length, scale(whole, fraction, units[unit].length));
    sum->months = tb_add(sum->months, scale(whole, fraction, months));
    if (scale(0, fraction, months * FINE) % FINE != 0)
        sum->part_months = true;
}

static int read_term(const char **cursor, struct sum *sum, tickbox_error *error)
{
    const char *const start = *cursor;
    const char *fraction = "";
    int64_t whole;
    int64_t decimals = 0;
    size_t digits = tb_scan_number(cursor, &whole);

    if (tb_scan_literal(cursor, ".")) {
        fraction = *cursor;
        digits += tb_scan_number(cursor, &decimals);
    }
    if (digits == 0)
        return tb_fail(error, -EINVAL, "write a number and a unit, such as 30s, 1h30m or 2 days");

    const int shown = tb_word_shown((struct tb_word){start, (size_t)(*cursor - start)});

    if (tb_scan_end(cursor) && !sum->used && whole == 0 && decimals == 0)
        return 0;

    const struct tb_word word = tb_scan_word(cursor);
    const int unit = find_unit(word);

    if (word.length == 0 && (**cursor == ',' || **cursor == ':'))
        return tb_fail(error, -EINVAL, "use a decimal point or units, such as 1h30m or 1.5h");
    if (word.length == 0)
        return tb_fail(error, -EINVAL, "%.*s needs a unit, such as %.*ss or %.*sm", shown, start,
                       shown, start, shown, start);
    if (unit < 0)
        return tb_fail(error, -EINVAL, "unknown unit \"%.*s\"; use ms, s, m, h, d or w",
                       tb_word_shown(word), word.start);
    if (sum->used & 1U << unit)
        return tb_fail(error, -EINVAL, "it has %ss twice", units[unit].name);

    add_term(sum, unit, whole, fraction);
    return 0;
}

static int read_sum(const char *text, struct sum *sum, tickbox_error *error)
{
    *sum = (struct sum){0};
    tb_scan_space(&text);
    if (*text == '-')
        return tb_fail(error, -EINVAL, "it must not be negative");
    if (*text == 'P' && (text[1] == 'T' || tb_is_digit(text[1])))
        return tb_fail(
            error, -EINVAL,
            "it is in the form of ISO 8601; for PT1H30M write 1h30m, and for P2D write 2d");
    tb_scan_literal(&text, "+");

    for (;;) {
        const int result = read_term(&text, sum, error);

        if (result < 0)
            return result;
        if (tb_scan_end(&text))
            break;
        tb_scan_literal(&text, ",");
        tb_scan_keyword(&text, "and");
        tb_scan_space(&text);
    }

    if (sum->length == INT64_MAX || sum->months > (int64_t)MOST_YEARS * TB_YEAR_MONTHS)
        return tb_fail(error, -EINVAL, "the longest is %d years", MOST_YEARS);
    return 0;
}

int tb_duration_parse(const char *text, tickbox_duration *duration, tickbox_error *error)
{
    struct sum sum;
    int result = read_sum(text, &sum, error);

    if (result == 0 && (sum.months > 0 || sum.part_months))
        result = tb_fail(error, -EINVAL, "months and years vary in length; use days, such as 30d");
    if (result < 0) {
        tb_error_prefix(error, TB_QUOTED " is not a duration", text);
        return result;
    }
    *duration = sum.length;
    return 0;
}

static int make_period(const struct sum *sum, struct tb_period *period, tickbox_error *error)
{
    const bool has_days = sum->used & (1U << WEEK | 1U << DAY);

    if (sum->part_months || (sum->months > 0 && sum->length > 0))
        return tb_fail(error, -EINVAL, "months vary in length, so use only whole ones, or days");
    if (sum->months == 0 && sum->length == 0)
        return tb_fail(error, -EINVAL, "it must be longer than zero");
    if (has_days && sum->length % TB_DAY != 0)
        return tb_fail(error, -EINVAL,
                       "days are calendar days, so use only whole ones; for elapsed time use "
                       "hours, such as 36h");

    *period = (struct tb_period){
        .elapsed = has_days ? 0 : sum->length,
        .days = has_days ? (int32_t)(sum->length / TB_DAY) : 0,
        .months = (int32_t)sum->months,
    };
    return 0;
}

int tb_period_parse(const char *text, struct tb_period *period, tickbox_error *error)
{
    struct sum sum;
    int result = read_sum(text, &sum, error);

    if (result == 0)
        result = make_period(&sum, period, error);
    if (result < 0)
        tb_error_prefix(error, TB_QUOTED " is not a period", text);
    return result;
}

/* Takes the next term off `rest`: a whole number or, from seconds down, all that is left. */
static struct tb_duration_text take_term(uint64_t *rest, int unit)
{
    const uint64_t length = (uint64_t)units[unit].length;
    struct tb_duration_text number;
    size_t used = (size_t)snprintf(number.text, sizeof number.text, "%" PRIu64, *rest / length);

    *rest %= length;
    if (unit < SECOND || *rest == 0)
        return number;

    number.text[used++] = '.';
    for (; *rest > 0; *rest = *rest * 10 % length)
        number.text[used++] = (char)('0' + *rest * 10 / length);
    number.text[used] = '\0';
    return number;
}

static uint64_t magnitude(tickbox_duration duration)
{
    return duration < 0 ? -(uint64_t)duration : (uint64_t)duration;
}

struct tb_duration_text tb_duration_format(tickbox_duration duration)
{
    struct tb_duration_text result = {"0s"};
    char *end = duration < 0 ? stpcpy(result.text, "-") : result.text;
    uint64_t rest = magnitude(duration);

    for (int unit = DAY; unit < UNIT_COUNT; unit++) {
        if (rest >= (uint64_t)units[unit].length)
            end = stpcpy(stpcpy(end, take_term(&rest, unit).text), units[unit].symbol);
    }
    return result;
}

struct tb_duration_text tb_duration_format_roughly(tickbox_duration duration)
{
    static const struct {
        tickbox_duration from;
        tickbox_duration grain;
    } grains[] = {
        {TB_DAY, TICKBOX_HOUR},
        {TICKBOX_HOUR, TICKBOX_MINUTE},
        {10 * TICKBOX_SECOND, TICKBOX_SECOND},
        {TICKBOX_SECOND, 100 * TICKBOX_MILLISECOND},
        {10 * TICKBOX_MILLISECOND, TICKBOX_MILLISECOND},
        {TICKBOX_MILLISECOND, 100 * TICKBOX_MICROSECOND},
        {TICKBOX_MICROSECOND, TICKBOX_MICROSECOND},
        {0, 1},
    };
    size_t i = 0;

    while (magnitude(duration) < (uint64_t)grains[i].from)
        i++;

    const tickbox_duration grain = grains[i].grain;

    return tb_duration_format(tb_add(duration, (duration < 0 ? -grain : grain) / 2) / grain *
                              grain);
}

void tb_duration_describe(tickbox_duration duration, struct tb_text *text)
{
    const char *separator = "";
    uint64_t rest = magnitude(duration);

    if (rest == 0) {
        tb_text_add(text, "0 seconds");
        return;
    }
    for (int unit = HOUR; unit < UNIT_COUNT; unit++) {
        if (rest < (uint64_t)units[unit].length)
            continue;

        const struct tb_duration_text number = take_term(&rest, unit);

        tb_text_format(text, "%s%s %s%s", separator, number.text, units[unit].name,
                       strcmp(number.text, "1") == 0 ? "" : "s");
        separator = " ";
    }
}
