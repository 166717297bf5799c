/* Reading a cron expression. The number of its fields picks the dialect. */
#include "schedule/cron.h"

#include "schedule/bits.h"
#include "schedule/cron_weekdays.h"
#include "time/scan.h"
#include "util/basics.h"
#include "util/error.h"

#include <string.h>

enum { SECOND, MINUTE, HOUR, DATE, MONTH, WEEKDAY, YEAR, FIELD_COUNT };
enum { CRONTAB_FIELDS = 5, MOST_DAYS_BACK = 30 };

struct field {
    const char *name;
    int least;
    int most;
    int size; /* the values that differ, after which a range wraps */
    const char *expected;
};

static const struct field fields[FIELD_COUNT] = {
    [SECOND] = {"second", 0, 59, 60, "a number from 0 to 59"},
    [MINUTE] = {"minute", 0, 59, 60, "a number from 0 to 59"},
    [HOUR] = {"hour", 0, 23, 24, "a number from 0 to 23"},
    [DATE] = {"day of month", 1, 31, 31, "a number from 1 to 31"},
    [MONTH] = {"month", 1, 12, 12, "JAN to DEC, or a number from 1 to 12"},
    [WEEKDAY] = {"day of week", 1, 7, 7,
                 "SUN to SAT, or a number from 1 to 7: with six or seven fields, as in Quartz, "
                 "Sunday is 1 and not 0"},
    [YEAR] = {"year", TB_CRON_FIRST_YEAR, TB_LAST_YEAR, TB_LAST_YEAR - TB_CRON_FIRST_YEAR + 1,
              "a year from 1970 to 2261"},
};

static const struct field crontab_weekday = {
    "day of week", 0, 7, 7, "SUN to SAT, or a number from 0 to 7 (Sunday is 0 or 7)"};

static const struct {
    const char *name;
    const char *expression;
    enum tb_cron_occasion occasion;
} macros[] = {
    {"yearly", "0 0 1 1 *", TB_CRON_CLOCK},  {"annually", "0 0 1 1 *", TB_CRON_CLOCK},
    {"monthly", "0 0 1 * *", TB_CRON_CLOCK}, {"weekly", "0 0 * * 0", TB_CRON_CLOCK},
    {"daily", "0 0 * * *", TB_CRON_CLOCK},   {"midnight", "0 0 * * *", TB_CRON_CLOCK},
    {"hourly", "0 * * * *", TB_CRON_CLOCK},  {"reboot", NULL, TB_CRON_REBOOT},
    {"start", NULL, TB_CRON_START},
};

/* The reading of one field. */
struct reader {
    struct tb_cron *cron;
    const struct field *field;
    const char *cursor;
    const char *end;
    uint64_t values[TB_CRON_YEAR_WORDS];
    int kind;
    bool has_wide_step;
    tickbox_error *error;
};

static bool accept(struct reader *reader, const char *literal)
{
    return tb_scan_literal(&reader->cursor, literal);
}

static int index_of(const struct reader *reader, int64_t value)
{
    return (int)((value - reader->field->least) % reader->field->size);
}

/* Fails by saying what should stand at the cursor, and what does. */
static int expect(const struct reader *reader, const char *expected)
{
    const size_t rest = (size_t)(reader->end - reader->cursor);

    if (rest == 0)
        return tb_fail(reader->error, -EINVAL, "it ends too early; expected %s", expected);

    const struct tb_word found = {reader->cursor,
                                  TB_MIN(strcspn(reader->cursor + 1, ",-/#") + 1, rest)};

    return tb_fail(reader->error, -EINVAL, "found \"%.*s\" but expected %s", tb_word_shown(found),
                   found.start, expected);
}

/* These readers return the number, or fail. */
static int read_number(struct reader *reader, int least, int most, const char *expected)
{
    const char *text = reader->cursor;
    int64_t number;

    if (!tb_scan_number(&text, &number) || number < least || number > most)
        return expect(reader, expected);
    reader->cursor = text;
    return (int)number;
}

static int read_value(struct reader *reader)
{
    const struct field *const field = reader->field;
    int named;

    if (reader->kind == MONTH && tb_scan_month(&reader->cursor, &named))
        return named;
    if (reader->kind == WEEKDAY && tb_scan_weekday(&reader->cursor, &named))
        return named + field->least;
    return read_number(reader, field->least, field->most, field->expected);
}

/* Reads the step, if there is one, and adds the values. */
static int add_range(struct reader *reader, int first, int last)
{
    const int size = reader->field->size;
    int64_t step = 1;

    if (accept(reader, "/")) {
        if (!tb_scan_number(&reader->cursor, &step))
            return expect(reader, "a number as the step");
        if (step == 0)
            return tb_fail(reader->error, -EINVAL, "a step must be at least 1");
    }
    if (last < first && reader->kind == YEAR)
        return tb_fail(reader->error, -EINVAL, "a range of years cannot run backwards");
    if (last < first)
        last += size;
    if (step > size)
        reader->has_wide_step = true;

    for (int64_t value = first; value <= last; value = tb_add(value, step)) {
        const int index = index_of(reader, value);

        reader->values[index / 64] |= tb_bit(index % 64);
    }
    return 0;
}

/* Reads what follows an "L" in the day-of-month field. */
static int add_from_last(struct reader *reader)
{
    const int back = accept(reader, "-")
                         ? read_number(reader, 0, MOST_DAYS_BACK, "0 to 30 days before the last")
                         : 0;

    if (back < 0)
        return back;
    if (accept(reader, "W"))
        reader->cron->near_from_last |= 1U << back;
    else
        reader->cron->from_last |= 1U << back;
    return 0;
}

static int add_nth_weekday(struct reader *reader, int weekday)
{
    const int nth = read_number(reader, 1, TB_MONTH_WEEKS, "a number from 1 to 5 after #");

    if (nth < 0)
        return nth;
    reader->cron->nth_weekdays[nth - 1] |= (uint8_t)tb_bit(weekday);
    return 0;
}

static int read_after_value(struct reader *reader, int first)
{
    const int index = index_of(reader, first);

    if (reader->kind == WEEKDAY && accept(reader, "#"))
        return add_nth_weekday(reader, index);
    if (reader->kind == WEEKDAY && accept(reader, "L")) {
        reader->cron->last_weekdays |= (uint8_t)tb_bit(index);
        return 0;
    }
    if (reader->kind == DATE && accept(reader, "W")) {
        reader->cron->near_dates |= 1U << index;
        return 0;
    }
    if (!accept(reader, "-"))
        return add_range(reader, first, *reader->cursor == '/' ? reader->field->most : first);

    const int last = read_value(reader);

    return last < 0 ? last : add_range(reader, first, last);
}

static int read_term(struct reader *reader)
{
    if (*reader->cursor == '?')
        return tb_fail(reader->error, -EINVAL, "? can only stand alone, in a field for days");
    if (accept(reader, "*") || (*reader->cursor == '/' && reader->cron->has_seconds))
        return add_range(reader, reader->field->least, reader->field->most);
    if (reader->kind == DATE && accept(reader, "L"))
        return add_from_last(reader);
    if (reader->kind == WEEKDAY && accept(reader, "L")) {
        reader->values[0] |= tb_bit(TB_SATURDAY);
        return 0;
    }

    const int first = read_value(reader);

    return first < 0 ? first : read_after_value(reader, first);
}

static int fail_leftover(const struct reader *reader)
{
    const char c = tb_lower(*reader->cursor);

    if (c == '#')
        return tb_fail(reader->error, -EINVAL, "# must follow a single day of the week");
    if (c == 'w')
        return tb_fail(reader->error, -EINVAL, "W must follow a single day of the month");
    return expect(reader, "a comma or the end of the field");
}

static int read_terms(struct reader *reader)
{
    do {
        const int result = read_term(reader);

        if (result < 0)
            return result;
    } while (accept(reader, ","));
    return reader->cursor == reader->end ? 0 : fail_leftover(reader);
}

static void store(const struct reader *reader)
{
    struct tb_cron *const cron = reader->cron;
    const uint64_t values = reader->values[0];

    switch (reader->kind) {
    case SECOND:
        cron->seconds = values;
        break;
    case MINUTE:
        cron->minutes = values;
        break;
    case HOUR:
        cron->hours = values;
        break;
    case DATE:
        cron->dates = (uint32_t)values;
        break;
    case MONTH:
        cron->months = (uint32_t)values;
        break;
    case WEEKDAY:
        cron->weekdays = (uint8_t)values;
        break;
    default:
        memcpy(cron->years, reader->values, sizeof cron->years);
    }
}

static int read_field(struct tb_cron *cron, int kind, struct tb_word word, tickbox_error *warning,
                      tickbox_error *error)
{
    const bool is_open = (kind == DATE || kind == WEEKDAY) && tb_word_is(word, "?");
    const char *const text = is_open ? "*" : word.start;
    const int position = kind + cron->has_seconds;
    struct reader reader = {
        .cron = cron,
        .field = kind == WEEKDAY && !cron->has_seconds ? &crontab_weekday : &fields[kind],
        .cursor = text,
        .end = text + word.length,
        .kind = kind,
        .error = error,
    };
    const int result = read_terms(&reader);
    const char *const name = reader.field->name;

    store(&reader);
    if (reader.has_wide_step)
        tb_error_set(warning,
                     "field %d (%s) \"%.*s\": the step is wider than the field, so only its first "
                     "value counts; for a true interval use `every`",
                     position, name, tb_word_shown(word), word.start);
    if (result < 0)
        tb_error_prefix(error, "field %d (%s) \"%.*s\"", position, name, tb_word_shown(word),
                        word.start);
    return result;
}

/* Returns the number of words, of which it keeps the first FIELD_COUNT. */
static size_t split(const char *text, struct tb_word *words)
{
    size_t count = 0;

    for (; !tb_scan_end(&text); count++) {
        const char *const start = text;

        for (const char *ahead = text; *text && !tb_scan_space(&ahead); ahead = text)
            text++;
        if (count < FIELD_COUNT)
            words[count] = (struct tb_word){start, (size_t)(text - start)};
    }
    return count;
}

static bool begins_open(struct tb_word word)
{
    return word.length > 0 && strchr("*?/", *word.start);
}

static int check_quartz_days(struct tb_word date, struct tb_word weekday, tickbox_error *error)
{
    const bool any_date = date.length == 1 && begins_open(date);
    const bool any_weekday = weekday.length == 1 && begins_open(weekday);

    if (*date.start == '?' && *weekday.start == '?')
        return tb_fail(error, -EINVAL,
                       "fields 4 (day of month) and 6 (day of week) are both ?; make one *");
    if (!any_date && !any_weekday)
        return tb_fail(error, -EINVAL,
                       "fields 4 (day of month) and 6 (day of week) both choose days; with six or "
                       "seven fields, as in Quartz, one of them must be ? or *");
    return 0;
}

static int read_fields(const char *text, struct tb_cron *cron, tickbox_error *warning,
                       tickbox_error *error)
{
    struct tb_word words[FIELD_COUNT + 1] = {0};
    const size_t count = split(text, words + 1);

    if (count < CRONTAB_FIELDS || count > FIELD_COUNT)
        return tb_fail(error, -EINVAL,
                       TB_QUOTED " has %zu field%s; write five (minute, hour, day of month, month, "
                                 "day of week) or, as in Quartz, six or seven (second first, year "
                                 "last)",
                       text, count, count == 1 ? "" : "s");

    /* A crontab line is read as if it had a field for seconds. */
    cron->has_seconds = count > CRONTAB_FIELDS;
    words[0] = (struct tb_word){"0", 1};

    const struct tb_word *const word = words + cron->has_seconds;

    for (int kind = SECOND; kind <= (count == FIELD_COUNT ? YEAR : WEEKDAY); kind++) {
        const bool is_ambiguous = kind == WEEKDAY && cron->has_seconds &&
                                  !tb_word_is(word[DATE], "?") &&
                                  tb_cron_refuse_weekday_numbers(word[kind], error) < 0;
        const int result =
            is_ambiguous ? -EINVAL : read_field(cron, kind, word[kind], warning, error);

        if (result < 0)
            return result;
    }

    cron->is_wildcard = begins_open(word[MINUTE]) || begins_open(word[HOUR]);
    cron->either_day =
        !cron->has_seconds && !begins_open(word[DATE]) && !begins_open(word[WEEKDAY]);
    tb_cron_normalize(cron);
    return cron->has_seconds ? check_quartz_days(word[DATE], word[WEEKDAY], error) : 0;
}

static int read_macro(const char *text, struct tb_cron *cron, tickbox_error *error)
{
    const struct tb_word word = tb_scan_word(&text);

    for (size_t i = 0; i < TB_COUNT(macros); i++) {
        if (!tb_word_is(word, macros[i].name))
            continue;
        if (!tb_scan_end(&text))
            return tb_fail(error, -EINVAL, "@%s stands alone, but " TB_QUOTED " follows it",
                           macros[i].name, text);
        cron->occasion = macros[i].occasion;
        return macros[i].expression ? read_fields(macros[i].expression, cron, NULL, error) : 0;
    }
    return tb_fail(error, -EINVAL,
                   "unknown macro \"@%.*s\"; there are @yearly, @annually, @monthly, @weekly, "
                   "@daily, @midnight, @hourly, @reboot and @start",
                   tb_word_shown(word), word.start);
}

int tb_cron_parse(const char *text, struct tb_cron *cron, tickbox_error *warning,
                  tickbox_error *error)
{
    *cron = (struct tb_cron){0};
    tb_error_set(warning, "%s", "");
    tb_scan_space(&text);
    if (tb_scan_literal(&text, "@"))
        return read_macro(text, cron, error);
    return read_fields(text, cron, warning, error);
}
