/*
 * The time fields of a crontab entry. Every cron has five. Supercronic also takes a year after
 * them, and then a second before them; six that begin with a second come from Quartz or Spring.
 */
#include "cli/crontab/times.h"

#include "schedule/cron.h"
#include "schedule/schedule.h"
#include "time/scan.h"
#include "util/hash.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { SECOND, MINUTE, HOUR, DATE, MONTH, WEEKDAY, YEAR, FIELD_COUNT };
enum { CLASSIC_COUNT = 5, LAST_WEEKDAY = 6, SECOND_SUNDAY = 7, YEAR_DIGITS = 4 };

/* What "~" chooses from where a bound is left out. Every month has the chosen day. */
static const struct {
    int64_t least;
    int64_t most;
} bounds[YEAR] = {{0, 59}, {0, 59}, {0, 23}, {1, 28}, {1, 12}, {0, LAST_WEEKDAY}};

static const struct tb_word ZERO = {"0", 1};
static const struct tb_word ANY = {"*", 1};

static struct tb_word take_word(const char **cursor)
{
    const char *const start = *cursor;
    const char *end = start;

    while (**cursor && !tb_scan_space(cursor))
        end = ++*cursor;
    return (struct tb_word){start, (size_t)(end - start)};
}

static bool has(struct tb_word word, char letter)
{
    return memchr(word.start, letter, word.length) != NULL;
}

/* Whether a word could be a field of numbers or weekdays, and is unlikely to be a command. */
static bool is_like_field(struct tb_word word)
{
    const char *const end = word.start + word.length;
    int weekday;

    if (word.length == 0 || strchr(",-/#~L", *word.start))
        return false;
    for (const char *place = word.start; place < end;) {
        if (strchr("0123456789*?,-/#~L", *place))
            place++;
        else if (!tb_scan_weekday(&place, &weekday))
            return false;
    }
    return true;
}

static bool is_like_user(struct tb_word word)
{
    for (size_t i = 0; i < word.length; i++) {
        if (!isalnum((unsigned char)word.start[i]))
            return false;
    }
    return true;
}

bool tb_crontab_begins_with_times(const char *line)
{
    if (*line == '@')
        return true;

    const struct tb_word minute = take_word(&line);
    const struct tb_word hour = take_word(&line);

    return is_like_field(minute) && is_like_field(hour);
}

static bool scan_value(const char **cursor, int kind, int64_t *value)
{
    int named;

    if ((kind == MONTH && tb_scan_month(cursor, &named)) ||
        (kind == WEEKDAY && tb_scan_weekday(cursor, &named))) {
        *value = named;
        return true;
    }
    return tb_scan_number(cursor, value);
}

/* ---- From fields to an expression ---------------------------------------------------------- */

/* If the term at the cursor is cronie's "FIRST~LAST", steps over it and adds one of its values. */
static bool add_choice(const char **cursor, int kind, uint64_t seed, struct tb_text *text)
{
    const char *place = *cursor;
    int64_t first = bounds[kind].least;
    int64_t last = bounds[kind].most;

    (void)scan_value(&place, kind, &first);
    if (!tb_scan_literal(&place, "~"))
        return false;
    (void)scan_value(&place, kind, &last);
    if (last < first || last > bounds[MINUTE].most || *place == '/')
        return false;

    const uint64_t choices = (uint64_t)(last - first + 1);

    tb_text_format(text, "%" PRId64,
                   first + (int64_t)(tb_hash_number(seed, (uint64_t)kind) % choices));
    *cursor = place;
    return true;
}

static void add_field(struct tb_word word, int kind, uint64_t seed, struct tb_text *text)
{
    const char *const end = word.start + word.length;

    tb_text_add(text, text->length > 0 ? " " : "");
    for (const char *place = word.start; place < end;) {
        const bool begins_term = place == word.start || place[-1] == ',';

        if (!begins_term || kind == YEAR || !add_choice(&place, kind, seed, text))
            tb_text_add_bytes(text, place++, 1);
    }
}

/* Whether the digits at `place` are a weekday, and neither a step nor the week of a month. */
static bool is_weekday_number(struct tb_word word, const char *place)
{
    return isdigit((unsigned char)*place) && (place == word.start || strchr(",-", place[-1]));
}

static bool numbers_weekdays(struct tb_word word)
{
    for (size_t i = 0; i < word.length; i++) {
        if (is_weekday_number(word, word.start + i))
            return true;
    }
    return false;
}

/* Adds a weekday field with names for cron's numbers, which our longer forms count otherwise. */
static void add_weekday_names(struct tb_word word, struct tb_text *text)
{
    static const char *const names[] = {"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"};
    int64_t previous = -1;

    tb_text_add(text, " ");
    for (const char *place = word.start; place < word.start + word.length;) {
        const char *after = place;
        int64_t day;

        if (!is_weekday_number(word, place) || !tb_scan_number(&after, &day) ||
            day > SECOND_SUNDAY) {
            tb_text_add_bytes(text, place++, 1);
            continue;
        }

        const bool whole_week = previous == 0 && place[-1] == '-' && day == SECOND_SUNDAY;

        tb_text_add(text, names[whole_week ? LAST_WEEKDAY : day]);
        previous = day;
        place = after;
    }
}

/* Five fields are written where they say it all, since only they can choose days in two ways. */
static void add_expression(const struct tb_word fields[FIELD_COUNT], uint64_t seed,
                           struct tb_text *text)
{
    const bool is_classic = tb_word_is(fields[SECOND], "0") && tb_word_is(fields[YEAR], "*");

    for (int kind = is_classic ? MINUTE : SECOND; kind <= (is_classic ? WEEKDAY : YEAR); kind++) {
        if (kind == WEEKDAY && !is_classic)
            add_weekday_names(fields[kind], text);
        else
            add_field(fields[kind], kind, seed, text);
    }
}

/* ---- Checking ------------------------------------------------------------------------------ */

static bool is_valid(const struct tb_crontab_times *times, const struct tb_word fields[FIELD_COUNT])
{
    struct tb_text text = {0};
    struct tb_cron cron;

    add_expression(fields, times->seed, &text);
    if (text.failed)
        tb_report_no_memory(times->report);

    const bool valid = tb_cron_parse(tb_text_string(&text), &cron, NULL, NULL) == 0;

    tb_text_free(&text);
    return valid;
}

static void complain(void *argument, tickbox_log_level level, const char *key, const char *message)
{
    const struct tb_crontab_times *const times = argument;

    (void)key;
    if (level == TICKBOX_LOG_ERROR)
        tb_report_error(times->report, times->place, "%s", message);
    else
        tb_report_warning(times->report, times->place, "%s", message);
}

static bool check_expression(struct tb_crontab_times times, const struct tb_text *expression)
{
    const struct tb_schedule_spec spec = {.cron = tb_text_string(expression)};
    struct tb_schedule *schedule = NULL;
    const int result =
        expression->failed ? -ENOMEM : tb_schedule_new(&spec, complain, &times, &schedule);

    if (result == 0)
        tb_schedule_unref(schedule);
    else if (result == -ENOMEM)
        tb_report_no_memory(times.report);
    return result == 0;
}

static void warn_of_wrapping(const struct tb_crontab_times *times, struct tb_word word, int kind)
{
    for (const char *term = word.start; term < word.start + word.length; term++) {
        const char *place = term;
        int64_t first;
        int64_t last;

        if ((term == word.start || term[-1] == ',') && scan_value(&place, kind, &first) &&
            tb_scan_literal(&place, "-") && scan_value(&place, kind, &last) && last < first)
            tb_report_warning(times->report, times->place,
                              "the range %.*s wraps around here, as in busybox; in Debian's cron "
                              "it never fires",
                              (int)(place - term), term);
    }
}

/* ---- Five, six or seven -------------------------------------------------------------------- */

static void refuse_weekday_numbers(const struct tb_crontab_times *times, struct tb_word weekday)
{
    tb_report_error(times->report, times->place,
                    "the day of week \"%.*s\" is ambiguous in these fields: Quartz counts Sunday "
                    "as 1, supercronic and Spring as 0; write names, such as MON-FRI",
                    tb_word_shown(weekday), weekday.start);
}

/* `fields` has six words from MINUTE on. Moves them forward if the first is in fact a second. */
static bool place_six_fields(const struct tb_crontab_times *times,
                             struct tb_word fields[FIELD_COUNT])
{
    const char *const typed = fields[MINUTE].start;
    const int length = (int)(fields[YEAR].start + fields[YEAR].length - typed);
    const bool ends_in_year = strspn(fields[YEAR].start, "0123456789") == YEAR_DIGITS;
    struct tb_word second_first[FIELD_COUNT] = {[YEAR] = ANY};

    memcpy(second_first, fields + MINUTE, YEAR * sizeof *fields);
    if (is_valid(times, fields) && is_valid(times, second_first)) {
        tb_report_error(times->report, times->place,
                        "six time fields are ambiguous: if the last is a year, as in supercronic, "
                        "write \"0 %.*s\"; if the first is a second, as in Quartz and Spring, "
                        "write \"%.*s *\"",
                        length, typed, length, typed);
        return false;
    }
    if (ends_in_year || is_valid(times, fields))
        return true;

    memcpy(fields, second_first, sizeof second_first);
    if (numbers_weekdays(fields[WEEKDAY])) {
        refuse_weekday_numbers(times, fields[WEEKDAY]);
        return false;
    }
    tb_report_warning(times->report, times->place,
                      "of six time fields the first is read as a second, as in Quartz and Spring; "
                      "to say so, write \"%.*s *\"",
                      length, typed);
    return true;
}

/* Takes five words, and up to `room` in all while they look like fields. Returns how many. */
static size_t take_fields(const char **cursor, bool user_follows, struct tb_word *words,
                          size_t room)
{
    size_t count = 0;

    for (; count < room && **cursor; count++) {
        const char *after = *cursor;

        words[count] = take_word(&after);
        if (count >= CLASSIC_COUNT && !is_like_field(words[count]))
            break;
        *cursor = after;
    }

    /* A user may be called "mon" or 1000, and so may a command that has no argument. */
    if (count == CLASSIC_COUNT + 1 && is_like_user(words[CLASSIC_COUNT]) &&
        (user_follows || **cursor == '\0'))
        *cursor = words[--count].start;
    return count;
}

bool tb_crontab_times_read(const struct tb_crontab_times *times, const char **cursor,
                           struct tb_text *expression)
{
    struct tb_word words[FIELD_COUNT + 1];
    struct tb_word fields[FIELD_COUNT] = {[SECOND] = ZERO, [YEAR] = ANY};

    if (**cursor == '@') {
        const struct tb_word macro = take_word(cursor);

        tb_text_add_bytes(expression, macro.start, macro.length);
        return check_expression(*times, expression);
    }

    const size_t count = take_fields(cursor, times->user_follows, words, FIELD_COUNT + 1);

    if (count < CLASSIC_COUNT || count > FIELD_COUNT) {
        tb_report_error(times->report, times->place,
                        "expected five time fields or a macro such as @daily, %sand a command",
                        times->user_follows ? "a user " : "");
        return false;
    }
    memcpy(fields + (count == FIELD_COUNT ? SECOND : MINUTE), words, count * sizeof *words);
    if (count == CLASSIC_COUNT + 1 && !place_six_fields(times, fields))
        return false;

    /* A question mark is a sign that the fields were written for Quartz. */
    if (count > CLASSIC_COUNT && has(fields[DATE], '?') && numbers_weekdays(fields[WEEKDAY])) {
        refuse_weekday_numbers(times, fields[WEEKDAY]);
        return false;
    }

    for (int kind = MINUTE; count == CLASSIC_COUNT && kind <= WEEKDAY; kind++)
        warn_of_wrapping(times, fields[kind], kind);
    add_expression(fields, times->seed, expression);
    return check_expression(*times, expression);
}
