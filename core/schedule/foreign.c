/* Advice on a schedule that was refused. Nothing here makes a text valid. */
#include "schedule/foreign.h"

#include "schedule/cron.h"
#include "time/duration.h"
#include "time/instant.h"
#include "time/scan.h"
#include "util/basics.h"
#include "util/error.h"

#include <stdio.h>
#include <string.h>

enum { MOST_WORDS = 8, CRONTAB_FIELDS = 5, AWS_FIELDS = 6, LONGEST_TEXT = 200, NOON = 12 };

struct refused {
    const char *key;
    const char *text; /* without space before it */
    struct tb_word words[MOST_WORDS];
    size_t word_count; /* at most MOST_WORDS */
};

/* Returns whether the text is of one form, and then ends the sentence that begins with it. */
typedef bool recogniser(const struct refused *refused, tickbox_error *advice);

#define ADVISE(advice, ...) (tb_error_set(advice, __VA_ARGS__), true)

static bool begins(const char *text, const char *literal)
{
    return tb_scan_literal(&text, literal);
}

static bool is_cron(const char *text, size_t length)
{
    char copy[LONGEST_TEXT + 1];
    struct tb_cron cron;

    (void)snprintf(copy, sizeof copy, "%.*s", (int)TB_MIN(length, sizeof copy), text);
    return tb_cron_parse(copy, &cron, NULL, NULL) == 0;
}

static bool is_period(const char *text)
{
    struct tb_period period;

    return tb_period_parse(text, &period, NULL) == 0;
}

/* How much of the text stands before a word that is not the first, without the space between. */
static int length_before(const struct refused *refused, size_t word)
{
    const struct tb_word last = refused->words[word - 1];

    return (int)(last.start + last.length - refused->text);
}

static bool is_of_another_key(const struct refused *refused, tickbox_error *advice)
{
    const char *const text = refused->text;
    const bool is_once = strcmp(refused->key, "at") == 0;
    tickbox_instant instant;

    if (is_cron(text, strlen(text)))
        return ADVISE(advice, "is a cron expression; write cron = %s", text);
    if (is_period(text))
        return ADVISE(advice, "is a length of time; write %s = %s", is_once ? "after" : "every",
                      text);
    return tb_instant_parse(text, NULL, &instant, NULL) == 0 &&
           ADVISE(advice, "is an instant; write at = %s", text);
}

static bool is_interval(const struct refused *refused, tickbox_error *advice)
{
    const char *rest = refused->text;
    const bool is_macro = tb_scan_literal(&rest, "@");

    if (!tb_scan_keyword(&rest, "every") && !(is_macro && tb_is_digit(*rest)))
        return false;
    if (is_period(rest))
        return ADVISE(advice, "is an interval%s; write every = %s",
                      begins(refused->text, "@every") ? " as Go's cron libraries write it" : "",
                      rest);
    return is_macro && ADVISE(advice, "is an interval; write every, such as every = 5m");
}

static bool is_named_period(const struct refused *refused, tickbox_error *advice)
{
    static const struct {
        const char *adverb;
        const char *noun;
        const char *expression;
    } periods[] = {
        {"secondly", "second", "* * * * * ?"},
        {"minutely", "minute", "* * * * *"},
        {"hourly", "hour", "@hourly"},
        {"daily", "day", "@daily"},
        {"nightly", "midnight", "@daily"},
        {"weekly", "week", "@weekly, which is on Sunday"},
        {"monthly", "month", "@monthly"},
        {"quarterly", "quarter", "0 0 1 */3 *"},
        {"semiannually", "semester", "0 0 1 */6 *"},
        {"yearly", "year", "@yearly"},
        {"annually", "annum", "@yearly"},
        {"reboot", "boot", "@reboot"},
        {"startup", "start", "@start"},
    };
    const char *rest = refused->text;

    tb_scan_literal(&rest, "@");
    if (tb_scan_keyword(&rest, "every"))
        tb_scan_literal(&rest, "_");

    const struct tb_word word = tb_scan_word(&rest);

    for (size_t i = 0; i < TB_COUNT(periods) && tb_scan_end(&rest); i++) {
        if (tb_word_is(word, periods[i].adverb) || tb_word_is(word, periods[i].noun))
            return ADVISE(advice, "is another scheduler's word for cron = %s",
                          periods[i].expression);
    }
    return false;
}

static bool has_zone(const struct refused *refused, tickbox_error *advice)
{
    const struct tb_word last = refused->words[refused->word_count - 1];
    const char *zone = refused->text;

    if (tb_scan_literal(&zone, "CRON_TZ=") || tb_scan_literal(&zone, "TZ="))
        return ADVISE(advice,
                      "has a zone in front, as in cronie and Go's cron libraries; write "
                      "timezone = %.*s on a line of its own",
                      (int)strcspn(zone, " \t"), zone);

    /* No field of an expression has a letter after a slash. */
    const char *const slash = strchr(last.start + 1, '/');
    const bool is_zone = *last.start != '/' &&
                         (tb_word_is(last, "UTC") || (slash && slash[1] >= 'A' && slash[1] <= 'Z'));

    return is_zone && refused->word_count > 1 &&
           is_cron(refused->text, (size_t)(last.start - refused->text)) &&
           ADVISE(advice, "ends with a zone; write timezone = %s on a line of its own", last.start);
}

static bool is_instant_with_zone(const struct refused *refused, tickbox_error *advice)
{
    const char *const last = refused->words[refused->word_count - 1].start;
    const char *rest = refused->text;
    int64_t day;

    return tb_scan_date(&rest, &day) && *last >= 'A' && *last <= 'Z' && strchr(last, '/') &&
           ADVISE(advice, "ends with a zone; write timezone = %s on a line of its own", last);
}

static bool has_blank_in_field(const struct refused *refused, tickbox_error *advice)
{
    const char *const text = refused->text;

    return refused->word_count > CRONTAB_FIELDS && strcmp(refused->key, "cron") == 0 &&
           (strstr(text, ", ") || strstr(text, " ,") || strstr(text, " - ") ||
            strstr(text, "\u2013")) &&
           ADVISE(advice, "has a blank or a long dash in a list or range; write 0,30 and mon-fri");
}

static bool is_aws(const struct refused *refused, tickbox_error *advice)
{
    const char *inside = refused->text;

    if (tb_scan_literal(&inside, "rate("))
        return ADVISE(advice, "is a rate of AWS; write every = %.*s", (int)strcspn(inside, ")"),
                      inside);
    if (tb_scan_literal(&inside, "at("))
        return ADVISE(advice, "is a one-time schedule of AWS; write at = %.*s",
                      (int)strcspn(inside, ")"), inside);

    /* Its day fields are the third and the fifth, and one of them must be "?". */
    const bool is_bare = refused->word_count == AWS_FIELDS &&
                         (tb_word_is(refused->words[2], "?") || tb_word_is(refused->words[4], "?"));

    return (tb_scan_literal(&inside, "cron(") || is_bare) &&
           ADVISE(advice,
                  "looks like the cron of AWS, which has no seconds and ends with the year; put "
                  "the second in front: cron = 0 %.*s",
                  (int)strcspn(inside, ")"), inside);
}

static bool is_spread(const struct refused *refused, tickbox_error *advice)
{
    static const char ours[] = "write a fixed time and a jitter, such as cron = 0 * * * * with "
                               "jitter = 1h";

    for (size_t i = 0; refused->word_count >= CRONTAB_FIELDS && i < CRONTAB_FIELDS; i++) {
        const struct tb_word word = refused->words[i];

        if (tb_word_is(word, "H") || begins(word.start, "H/") || begins(word.start, "H("))
            return ADVISE(advice, "has Jenkins's H for a hashed value; %s", ours);
        if (memchr(word.start, '~', word.length))
            return ADVISE(advice, "has the ~ of cronie and OpenBSD for a random value; %s", ours);
    }
    return false;
}

static bool goes_on_after_five_fields(const struct refused *refused, tickbox_error *advice)
{
    const size_t fields = *refused->text == '@' ? 1 : CRONTAB_FIELDS;

    if (refused->word_count <= fields ||
        !is_cron(refused->text, (size_t)length_before(refused, fields)))
        return false;

    const struct tb_word next = refused->words[fields];
    const char *cursor = next.start;
    int64_t year;

    if (fields > 1 && tb_scan_number(&cursor, &year) > 0 && year >= TB_CRON_FIRST_YEAR)
        return ADVISE(advice, "has a year after five fields; a year needs seven, with the second "
                              "first and weekdays by name, such as 0 30 2 * * ? 2030");

    /* What begins like a weekday is more likely a slip in a sixth field. */
    char start[sizeof "SUN"];
    int weekday;

    (void)snprintf(start, sizeof start, "%s", next.start);
    if (tb_scan_weekday(&(const char *){start}, &weekday) || strchr("*?0123456789", *start) ||
        (refused->word_count == fields + 1 && next.length < sizeof start) || tb_is_digit(start[1]))
        return false;
    return ADVISE(advice,
                  "is a whole line of a crontab; write cron = %.*s, and the rest as command",
                  length_before(refused, fields), refused->text);
}

/* Accepts "9am", "9:30 PM" or "9 p.m.", as the seconds since midnight. */
static bool scan_twelve_hours(const char **cursor, int32_t *second)
{
    const char *text = *cursor;

    if (!tb_scan_time_of_day(&text, second) || *second >= (NOON + 1) * TB_HOUR_SECONDS)
        return false;
    tb_scan_space(&text);

    const bool is_afternoon = tb_scan_keyword(&text, "pm") || tb_scan_literal(&text, "p.m.");

    if (!is_afternoon && !tb_scan_keyword(&text, "am") && !tb_scan_literal(&text, "a.m."))
        return false;
    *second = *second % (NOON * TB_HOUR_SECONDS) + (is_afternoon ? NOON * TB_HOUR_SECONDS : 0);
    *cursor = text;
    return true;
}

static bool is_time_of_day(const struct refused *refused, tickbox_error *advice)
{
    const char *rest = refused->text;
    const bool may_be_duration = strcmp(refused->key, "every") == 0;
    int32_t second;

    if (!scan_twelve_hours(&rest, &second) &&
        (may_be_duration || !strchr(rest, ':') || !tb_scan_time_of_day(&rest, &second)))
        return false;

    const int hour = second / TB_HOUR_SECONDS % TB_DAY_HOURS;
    const int minute = second % TB_HOUR_SECONDS / TB_MINUTE_SECONDS;

    return tb_scan_end(&rest) &&
           ADVISE(advice,
                  "is a time of day; write cron = %d %d * * * for each day or, for once, a date "
                  "too, such as at = 2027-03-14 %02d:%02d",
                  minute, hour, hour, minute);
}

static bool has_twelve_hours(const struct refused *refused, tickbox_error *advice)
{
    for (const char *start = refused->text; *start; start++) {
        const char *cursor = start;
        int32_t second;

        if ((start == refused->text || !strchr(":0123456789", start[-1])) &&
            scan_twelve_hours(&cursor, &second))
            return ADVISE(advice,
                          "has a time with am or pm; write it on a 24-hour clock, as %02d:%02d",
                          second / TB_HOUR_SECONDS, second % TB_HOUR_SECONDS / TB_MINUTE_SECONDS);
    }
    return false;
}

static bool is_recurrence(const struct refused *refused, tickbox_error *advice)
{
    const char *const text = refused->text;

    if (strcasestr(text, "FREQ="))
        return ADVISE(advice, "is an RRULE of iCalendar; write cron, or every with start, such as "
                              "every = 2 weeks with start = 2027-03-15 09:00");
    return *text == 'R' && text[1 + strspn(text + 1, "0123456789")] == '/' &&
           ADVISE(advice, "is a repeating interval of ISO 8601; write every, start and count");
}

static bool is_on_calendar(const struct refused *refused, tickbox_error *advice)
{
    const char *rest = refused->text;
    int weekday;
    const bool has_time = strchr(rest, ':') != NULL;
    const bool is_systemd = strstr(rest, "*-") || strstr(rest, "-*") ||
                            begins(rest, "OnCalendar") ||
                            (has_time && (strpbrk(rest, "*,") || strchr(strchr(rest, ':'), '/') ||
                                          strstr(rest, "..") || tb_scan_weekday(&rest, &weekday)));

    return is_systemd && refused->word_count < CRONTAB_FIELDS &&
           ADVISE(advice,
                  "looks like systemd's OnCalendar; write cron with minute, hour, day of "
                  "month, month and day of week: Mon..Fri 02:30 is cron = 30 2 * * mon-fri");
}

static bool is_in_words(const struct refused *refused, tickbox_error *advice)
{
    static const char *const relative[] = {"now", "in", "today", "tomorrow", "next"};
    static const char *const repeating[] = {"every",  "each",    "at",      "on",       "daily",
                                            "weekly", "monthly", "weekday", "weekdays", "weekends",
                                            "day",    "noon",    "twice"};
    const char *rest = refused->text;
    int weekday;
    bool repeats = refused->word_count < CRONTAB_FIELDS && tb_scan_weekday(&rest, &weekday);

    for (size_t i = 0; i < TB_COUNT(relative); i++) {
        if (tb_scan_keyword(&rest, relative[i]))
            return ADVISE(advice, "is in words; write a delay, such as after = 5m, or an instant, "
                                  "such as at = 2027-03-14 09:30");
    }
    for (size_t i = 0; i < TB_COUNT(repeating); i++)
        repeats = repeats || tb_scan_keyword(&rest, repeating[i]);
    return (repeats || strcasestr(refused->text, " at ")) &&
           ADVISE(advice, "is in words; write cron with minute, hour, day of month, month and day "
                          "of week: weekdays at 09:30 is cron = 30 9 * * mon-fri");
}

static bool names_the_rule(const char *key)
{
    return strcmp(key, "cron") == 0 || strcmp(key, "every") == 0 || strcmp(key, "at") == 0;
}

static void split(struct refused *refused)
{
    for (const char *rest = refused->text;
         refused->word_count < MOST_WORDS && !tb_scan_end(&rest);) {
        const struct tb_word word = {rest, strcspn(rest, " \t\r\n")};

        refused->words[refused->word_count++] = word;
        rest += word.length;
    }
}

void tb_explain_foreign(const char *key, const char *text, tickbox_error *error)
{
    /* The first that fits is taken. Most concern only the keys that a whole schedule is put in. */
    static const struct {
        recogniser *recognise;
        bool for_any_key;
    } forms[] = {
        {is_of_another_key, false},
        {is_named_period, false},
        {is_interval, false},
        {has_zone, false},
        {is_instant_with_zone, true},
        {has_blank_in_field, false},
        {is_aws, false},
        {is_spread, false},
        {is_recurrence, false},
        {goes_on_after_five_fields, false},
        {is_time_of_day, false},
        {is_on_calendar, false},
        {is_in_words, false},
        {has_twelve_hours, true},
    };
    struct refused refused = {.key = key, .text = text};
    tickbox_error advice;

    if (tb_scan_end(&refused.text) || strlen(refused.text) > LONGEST_TEXT)
        return;

    split(&refused);
    for (size_t i = 0; i < TB_COUNT(forms); i++) {
        if ((forms[i].for_any_key || names_the_rule(key)) &&
            forms[i].recognise(&refused, &advice)) {
            tb_error_set(error, "\"%s\" %s", refused.text, advice.message);
            return;
        }
    }
}
