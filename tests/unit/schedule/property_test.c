/* Random schedules near changes of the clocks, against slow and plain ways to the same answers. */
#include "unit/harness.h"

#include "time/civil.h"
#include "time/instant.h"
#include "unit/schedule/example.h"
#include "unit/schedule/naive_cron.h"
#include "util/basics.h"

#define PICK(seed, array) (array)[random_below(seed, TB_COUNT(array))]

static const char *const zones[] = {
    "UTC",          "Europe/Berlin", "America/New_York",    "America/Santiago", "Europe/Dublin",
    "America/Nuuk", "Asia/Gaza",     "Australia/Lord_Howe", "Antarctica/Troll", "Pacific/Chatham",
};

struct trial {
    struct tb_text keys;
    struct tb_schedule *schedule;
    const struct tb_zone *zone;
    int64_t start; /* a whole minute, in seconds, mostly up to two days before a change */
};

/* Adds a zone to the keys, and makes the schedule. */
static void begin(struct trial *trial, uint64_t *seed)
{
    const int64_t second = 1700000000 + (int64_t)random_below(seed, 2000000000);

    tb_text_format(&trial->keys, "|zone=%s", PICK(seed, zones));
    trial->schedule = example(tb_text_string(&trial->keys));
    if (!trial->schedule)
        FAIL("%s: %s", tb_text_string(&trial->keys), example_complaints());
    REQUIRE(trial->schedule);
    trial->zone = tb_schedule_zone(trial->schedule);

    const int64_t change = tb_zone_span(trial->zone, second).end;
    const int64_t near = change < TB_END_SECOND && random_below(seed, 4) ? change : second;

    trial->start = (near / 60 - (int64_t)random_below(seed, 2 * TB_DAY_MINUTES)) * 60;
}

static void end(struct trial *trial)
{
    tb_schedule_unref(trial->schedule);
    tb_text_free(&trial->keys);
}

static bool agrees(const struct trial *trial, tickbox_instant found, tickbox_instant expected)
{
    return found == expected ||
           FAIL("%s from %lld gives %s, not %s", trial->keys.bytes, (long long)trial->start,
                tb_instant_format(found, trial->zone, TB_INSTANT_MICROSECONDS).text,
                tb_instant_format(expected, trial->zone, TB_INSTANT_MICROSECONDS).text);
}

static struct tm break_down(time_t local)
{
    struct tm parts;

    REQUIRE(gmtime_r(&local, &parts));
    return parts;
}

static struct tm local_time(const struct trial *trial, int64_t second)
{
    return break_down(second + tb_zone_span(trial->zone, second).offset);
}

/* ---- Cron ---------------------------------------------------------------------------------- */

/* The seconds of one real minute that fire. `newest` is the latest local minute seen so far. */
static uint64_t naive_minute(const struct trial *trial, const struct naive_cron *cron,
                             int64_t minute, int64_t *newest)
{
    const bool is_fixed = !cron->minute.starred && !cron->hour.starred;
    const int64_t local = minute + tb_zone_span(trial->zone, minute).offset;
    const struct tm parts = break_down(local);
    uint64_t seconds = 0;

    for (int64_t skipped = *newest + 60; is_fixed && skipped < local; skipped += 60) {
        const struct tm lost = break_down(skipped);

        seconds |= naive_cron_has_minute(cron, &lost);
    }
    if ((!is_fixed || local > *newest) && naive_cron_has_minute(cron, &parts)) {
        for (int second = 0; second < 60; second++)
            seconds |= (uint64_t)naive_cron_has_second(cron, second) << second;
    }
    *newest = TB_MAX(*newest, local);
    return seconds;
}

/* Returns the number of firings on which the two agreed. */
static int compare_cron(const struct trial *trial, const struct naive_cron *cron, int days)
{
    const int64_t lead_in = trial->start - 3 * TB_HOUR_SECONDS;
    const int64_t stop = trial->start + (int64_t)days * TB_DAY_SECONDS;
    int64_t newest = lead_in + tb_zone_span(trial->zone, lead_in).offset;
    tickbox_instant firing =
        tb_schedule_next(trial->schedule, 0, trial->start * TICKBOX_SECOND - 1);
    int count = 0;

    for (int64_t minute = lead_in; minute < stop; minute += 60) {
        uint64_t seconds = naive_minute(trial, cron, minute, &newest);

        for (int64_t second = minute; seconds && minute >= trial->start; second++, seconds >>= 1) {
            if (!(seconds & 1))
                continue;
            if (!agrees(trial, firing, second * TICKBOX_SECOND))
                return count;
            firing = tb_schedule_next(trial->schedule, 0, firing);
            count++;
        }
    }
    if (firing < stop * TICKBOX_SECOND)
        agrees(trial, firing, TICKBOX_NEVER);
    return count;
}

static void cron_agrees_with_a_naive_evaluator(void)
{
    uint64_t seed = 1;
    int firings = 0;

    for (int i = 0; i < 600; i++) {
        struct trial trial = {0};

        tb_text_add(&trial.keys, "cron=");

        const struct naive_cron cron = naive_cron_invent(&seed, &trial.keys);
        const bool is_daily = cron.date.starred && cron.weekday.starred;

        begin(&trial, &seed);
        firings += compare_cron(&trial, &cron, is_daily || i % 4 ? 3 : 35);
        end(&trial);
    }
    CHECK(firings > 100000);
}

/* ---- Calendars and skipping ---------------------------------------------------------------- */

static void invent_rule(uint64_t *seed, struct tb_text *keys)
{
    static const char *const rules[] = {
        "every=37.3s",
        "every=7m",
        "every=1h",
        "every=25h",
        "every=90s|window=01:30-02:30",
        "every=11m|window=22:00-04:00",
        "every=1h|window=00:00-24:00",
        "every=1d",
        "every=1mo|start=2020-01-31 02:30",
        "every=3d|start=2020-01-01 00:00",
        "cron=*/20 */7 * * * ?",
        "cron=*/10 * * * *",
        "cron=0-59/10 0-23 * * *",
        "cron=15,45 1-3,23 * * *",
    };

    tb_text_add(keys, PICK(seed, rules));
}

struct naive_calendar {
    struct naive_cron cron;
    int weekday;
    int date;
    int from; /* minutes of the day */
    int to;
};

static struct naive_calendar invent_calendars(uint64_t *seed, struct tb_text *keys)
{
    struct naive_calendar calendar;

    calendar.weekday = (int)random_below(seed, 7);
    calendar.date = 1 + (int)random_below(seed, 31);
    calendar.from = (int)random_below(seed, TB_DAY_MINUTES);
    calendar.to = (calendar.from + 1 + (int)random_below(seed, 600)) % TB_DAY_MINUTES;
    tb_text_format(keys, "|weekdays=%s|monthly=%d|hours=%d:%02d-%d:%02d|not=",
                   tb_weekday_name(calendar.weekday), calendar.date, calendar.from / 60,
                   calendar.from % 60, calendar.to / 60, calendar.to % 60);
    calendar.cron = naive_cron_invent(seed, keys);
    return calendar;
}

static bool is_left_out(const struct naive_calendar *calendar, const struct tm *local)
{
    const int minute = local->tm_hour * 60 + local->tm_min;
    const bool in_hours = calendar->from < calendar->to
                              ? minute >= calendar->from && minute < calendar->to
                              : minute >= calendar->from || minute < calendar->to;

    return in_hours || local->tm_wday == calendar->weekday || local->tm_mday == calendar->date ||
           (naive_cron_has_minute(&calendar->cron, local) &&
            (!calendar->cron.is_quartz || naive_cron_has_second(&calendar->cron, local->tm_sec)));
}

static int compare_filtered(const struct trial *trial, const struct tb_schedule *plain,
                            const struct naive_calendar *calendar)
{
    const tickbox_instant anchor = trial->start * TICKBOX_SECOND;
    tickbox_instant firing = tb_schedule_next(trial->schedule, anchor, anchor);
    tickbox_instant candidate = anchor;
    int count = 0;

    while ((candidate = tb_schedule_next(plain, anchor, candidate)) < anchor + 10 * TB_DAY) {
        const int64_t second = tb_second_of(candidate);
        const struct tm local = local_time(trial, second);

        /* One at a change may stand for a skipped time, which calendar_test.c covers. */
        const bool is_dropped_anyway =
            tb_zone_span(trial->zone, second).start == second && firing > candidate;

        if (is_left_out(calendar, &local) || is_dropped_anyway)
            continue;
        if (!agrees(trial, firing, candidate))
            break;
        firing = tb_schedule_next(trial->schedule, anchor, firing);
        count++;
    }
    return count;
}

static void calendars_only_filter_the_firings(void)
{
    uint64_t seed = 2;
    int firings = 0;

    for (int i = 0; i < 150; i++) {
        struct trial trial = {0};
        struct tb_text plain_keys = {0};

        invent_rule(&seed, &plain_keys);
        tb_text_add(&trial.keys, tb_text_string(&plain_keys));

        const struct naive_calendar calendar = invent_calendars(&seed, &trial.keys);

        begin(&trial, &seed);
        tb_text_format(&plain_keys, "|zone=%s", tb_zone_name(trial.zone));

        struct tb_schedule *const plain = example(tb_text_string(&plain_keys));

        firings += compare_filtered(&trial, plain, &calendar);
        tb_schedule_unref(plain);
        tb_text_free(&plain_keys);
        end(&trial);
    }
    CHECK(firings > 50000);
}

static void compare_skip(const struct trial *trial, tickbox_duration length, uint64_t limit)
{
    const tickbox_instant anchor = trial->start * TICKBOX_SECOND;
    tickbox_instant skipped = anchor + length % TICKBOX_HOUR;
    tickbox_instant stepped = skipped;
    uint64_t steps = 0;

    for (; steps < limit; steps++) {
        const tickbox_instant next = tb_schedule_next(trial->schedule, anchor, stepped);

        if (next > anchor + length)
            break;
        stepped = next;
    }
    CHECK_INT(tb_schedule_skip(trial->schedule, anchor, &skipped, anchor + length, limit), steps);
    agrees(trial, skipped, stepped);
}

static void skipping_agrees_with_stepping(void)
{
    uint64_t seed = 3;

    for (int i = 0; i < 400; i++) {
        const tickbox_duration length = (tickbox_duration)random_below(&seed, 20 * TB_DAY);
        const uint64_t limit = random_below(&seed, UINT64_C(1) << i % 17);
        struct trial trial = {0};

        if (i % 10 == 0)
            tb_text_add(&trial.keys, "nth_day=-2 of week at 02:30");
        else
            invent_rule(&seed, &trial.keys);
        if (i % 3)
            invent_calendars(&seed, &trial.keys);

        begin(&trial, &seed);
        compare_skip(&trial, length, limit);
        end(&trial);
    }
}

TESTS(TEST(cron_agrees_with_a_naive_evaluator), TEST(calendars_only_filter_the_firings),
      TEST(skipping_agrees_with_stepping));
