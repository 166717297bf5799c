/* The rules other than cron, and the keys that go with any rule. */
#include "unit/harness.h"

#include "time/civil.h"
#include "unit/schedule/example.h"
#include "util/basics.h"

/* In 2027 its clocks skip 02:00 to 03:00 on 28 March, and repeat that hour on 31 October. */
#define BERLIN "|zone=Europe/Berlin"

static void at_fires_once_unless_it_is_past(void)
{
    CHECK_FIRINGS("at=2027-03-28 02:30" BERLIN, "2027-01-01", "2027-03-28T03:00:00+02:00, never");
    CHECK_FIRINGS("at=2027-01-01", "2027-01-01", "2027-01-01T00:00, never");
    CHECK_FIRINGS("at=2027-01-01", "2027-01-01 00:00:00.000000001", "never");
}

static void after_alone_fires_once(void)
{
    CHECK_FIRINGS("after=90s", "2027-01-01", "2027-01-01T00:01:30, never");
    CHECK_FIRINGS("after=0", "2027-01-01", "2027-01-01T00:00:00, never");
    CHECK_FIRINGS("after=106751d", "2027-01-01", "never");
}

static void every_fires_at_once_or_after_its_delay(void)
{
    CHECK_FIRINGS("every=5s", "2027-01-01 00:00:02", "2027-01-01T00:00:02, 2027-01-01T00:00:07");
    CHECK_FIRINGS("every=5s|after=1m", "2027-01-01", "2027-01-01T00:01:00, 2027-01-01T00:01:05");
}

static void a_start_in_the_past_only_sets_the_phase(void)
{
    CHECK_FIRINGS("every=1h|start=1700-01-01 00:20", "2027-01-01", "2027-01-01T00:20");
    CHECK_FIRINGS("every=1h|start=2020-01-01 00:20|after=30m", "2027-01-01", "2027-01-01T01:20");
    CHECK_FIRINGS("every=2w|start=2026-01-05 09:00", "2027-01-01", "2027-01-04T09:00, 2027-01-18");
}

static void after_holds_back_any_rule(void)
{
    CHECK_FIRINGS("cron=@hourly|after=90m", "2027-01-01", "2027-01-01T02:00, 2027-01-01T03:00");
    CHECK_FIRINGS("every=1d|start=2020-01-01|after=1s", "2027-01-01", "2027-01-02T00:00:00");
}

static void start_and_end_are_both_included(void)
{
    CHECK_FIRINGS("cron=@hourly|start=2027-02-01 10:00|end=2027-02-01 11:00", "2027-01-01",
                  "2027-02-01T10:00, 2027-02-01T11:00, never");
}

static void an_end_without_a_time_takes_in_its_whole_day(void)
{
    CHECK_FIRINGS("cron=0 0,23 * * *|end=2027-03-28" BERLIN, "2027-03-28",
                  "2027-03-28T00:00, 2027-03-28T23:00, never");
}

static void an_elapsed_period_is_rearmed_by_moving_its_anchor(void)
{
    struct tb_schedule *const schedule =
        example("every=1h|mode=fixed-delay|start=2027-01-01|end=2027-01-02|hours=12-14");
    const tickbox_instant morning = instant_of("2027-01-01 09:17", NULL);
    const tickbox_instant noon = instant_of("2027-01-01 11:17", NULL);
    const tickbox_instant night = instant_of("2027-01-02 23:17", NULL);

    CHECK_INT(tb_schedule_mode(schedule), TICKBOX_FIXED_DELAY);
    CHECK_INT(tb_schedule_next(schedule, morning, morning), morning + TICKBOX_HOUR);
    CHECK_INT(tb_schedule_next(schedule, noon, noon), noon + 3 * TICKBOX_HOUR);
    CHECK_INT(tb_schedule_next(schedule, night, night), TICKBOX_NEVER);
    tb_schedule_unref(schedule);
}

static void a_day_keeps_local_time_and_24_hours_do_not(void)
{
    CHECK_FIRINGS("every=1 day" BERLIN, "2027-03-27 09:00", "2027-03-27T09:00, 2027-03-28T09:00");
    CHECK_FIRINGS("every=24h" BERLIN, "2027-03-27 09:00", "2027-03-27T09:00, 2027-03-28T10:00");
}

static void a_short_month_shifts_no_other(void)
{
    CHECK_FIRINGS("every=1 month|start=2027-01-31 09:00", "2027-01-01",
                  "2027-01-31T09:00, 2027-02-28T09:00, 2027-03-31T09:00, 2027-04-30T09:00");
    CHECK_FIRINGS("every=1 month", "2027-01-31", "2027-01-31, 2027-02-28, 2027-03-31");
    CHECK_FIRINGS("every=2y|start=2024-02-29", "2025-01-01", "2026-02-28, 2028-02-29, 2030-02-28");
}

static void calendar_units_follow_the_rule_for_fixed_times(void)
{
    CHECK_FIRINGS("every=1d|start=2027-03-27 02:30" BERLIN, "2027-03-28",
                  "2027-03-28T03:00:00+02:00, 2027-03-29T02:30");
    CHECK_FIRINGS("every=1d|start=2027-03-28 02:30" BERLIN, "2027-03-01",
                  "2027-03-28T03:00:00+02:00, 2027-03-29T02:30");
    CHECK_FIRINGS("every=1d|start=2027-03-27 02:30" BERLIN, "2027-10-31",
                  "2027-10-31T02:30:00+02:00, 2027-11-01T02:30");
    CHECK_FIRINGS("every=1d" BERLIN, "2027-10-31 02:30+01:00",
                  "2027-10-31T02:30:00+01:00, 2027-11-01T02:30");
    CHECK_FIRINGS("every=1d|zone=Pacific/Apia", "2011-12-29", "2011-12-29, 2011-12-31, 2012-01-01");
}

static void a_window_starts_afresh_each_day_and_includes_its_end(void)
{
    CHECK_FIRINGS("every=15m|window=09:00-17:00", "2027-01-01 16:40",
                  "2027-01-01T16:45, 2027-01-01T17:00, 2027-01-02T09:00");
    CHECK_FIRINGS("every=7h|window=0:00 to 24:00", "2027-01-01 20:00",
                  "2027-01-01T21:00, 2027-01-02T00:00, 2027-01-02T07:00");
    CHECK_FIRINGS("every=12h|window=00:00-24:00", "2027-01-01 01:00",
                  "2027-01-01T12:00, 2027-01-02T00:00, 2027-01-02T12:00");
}

static void a_window_may_be_open_overnight(void)
{
    CHECK_FIRINGS("every=3h|window=22:00-04:00", "2027-01-02",
                  "2027-01-02T01:00, 2027-01-02T04:00, 2027-01-02T22:00");
    CHECK_FIRINGS("every=3h|window=22:00-04:00|zone=America/Adak", "2027-01-02",
                  "2027-01-02T01:00, 2027-01-02T04:00, 2027-01-02T22:00");
}

static void a_window_ticks_in_real_time_between_fixed_ends(void)
{
    CHECK_FIRINGS("every=1h|window=01:00-04:00" BERLIN, "2027-03-28",
                  "2027-03-28T01:00, 2027-03-28T03:00, 2027-03-28T04:00, 2027-03-29T01:00");
    CHECK_FIRINGS("every=1h|window=02:00-03:00" BERLIN, "2027-10-31",
                  "2027-10-31T02:00:00+02, 2027-10-31T02:00:00+01, 2027-10-31T03:00, 2027-11-01");
    CHECK_FIRINGS("every=10m|window=02:10-02:40" BERLIN, "2027-03-28",
                  "2027-03-28T03:00, 2027-03-29T02:10");
}

static void nth_day_counts_the_days_that_are_left(void)
{
    CHECK_FIRINGS("nth_day=3 of month at 09:00|weekdays=sat,sun|yearly=01-01", "2027-01-01",
                  "2027-01-06T09:00, 2027-02-03T09:00, 2027-03-03T09:00, 2027-04-05T09:00");
    CHECK_FIRINGS("nth_day=-1 of month at 18:00|not=* * * * sat,sun", "2027-01-01",
                  "2027-01-29T18:00, 2027-02-26T18:00");
    CHECK_FIRINGS("nth_day=1 of week|dates=2027-01-11", "2027-01-01",
                  "2027-01-04T00:00, 2027-01-12T00:00, 2027-01-18T00:00");
    CHECK_FIRINGS("nth_day=Last day of the Year at 9", "2027-01-01", "2027-12-31T09:00");
    CHECK_FIRINGS("nth_day=7th of each week at 02:30" BERLIN, "2027-03-22", "2027-03-28T03:00");
}

static void nth_day_passes_over_a_month_that_is_too_short(void)
{
    CHECK_FIRINGS("nth_day=31 of month", "2027-01-01", "2027-01-31, 2027-03-31, 2027-05-31");
    CHECK_FIRINGS("nth_day=366 of year", "2027-01-01", "2028-12-31, 2032-12-31");
    CHECK_WARNED("nth_day=6 of week|weekdays=sat,sun", "warning except:");
}

static void keys_that_make_no_sense_together_are_refused(void)
{
    CHECK_REFUSED("every=1h|cron=@daily", "error cron: a trigger has one rule");
    CHECK_REFUSED("every=1h|at=2027-01-01", "use `start`");
    CHECK_REFUSED("start=2027-01-01", "nothing says when to fire");
    CHECK_REFUSED("cron=@daily|mode=fixed-delay", "error mode: a mode needs `every` in elapsed");
    CHECK_REFUSED("every=1 day|mode=from-start", "error mode:");
    CHECK_REFUSED("every=1h|window=9-17|mode=fixed-delay", "error mode: a window fires");
    CHECK_REFUSED("every=1 day|window=9-17", "error window:");
    CHECK_REFUSED("after=5s|window=9-17", "error window:");
    CHECK_REFUSED("at=2027-01-01|after=5s", "error after:");
    CHECK_REFUSED("after=5s|start=2027-01-01", "error start:");
    CHECK_REFUSED("cron=@reboot|weekdays=sun", "error except: @reboot");
    CHECK_REFUSED("cron=@start|after=5s", "error after: @reboot and @start");
    CHECK_REFUSED("every=1h|start=2027-02-01|end=2027-01-31", "error end: `end` is before `start`");
}

static void every_bad_value_is_reported(void)
{
    CHECK_REFUSED("every=0|after=-1s|start=soon|end=2027-02-30|window=9", "error every:");
    CHECK_CONTAINS(example_complaints(), "error after:");
    CHECK_CONTAINS(example_complaints(), "error start:");
    CHECK_CONTAINS(example_complaints(), "error end:");
    CHECK_CONTAINS(example_complaints(), "error window:");

    CHECK_REFUSED("every=1h|window=09:00-09:00", "is empty");
    CHECK_REFUSED("nth_day=0 of month", "count from 1 to 31");
    CHECK_REFUSED("nth_day=-8 of week", "count from 1 to 7");
    CHECK_REFUSED("nth_day=3 of quarter", "week, month or year");
    CHECK_REFUSED("nth_day=3 of month at 24:00", "is not like");
}

static void keys_that_leave_less_than_they_seem_to_draw_a_warning(void)
{
    CHECK_WARNED("every=9h|window=09:00-17:00", "warning window: the period is longer");
    CHECK_WARNED("cron=@yearly|start=2027-02-01|end=2027-03-01", "warning end:");
    CHECK_WARNED("at=2027-02-01|end=2027-01-01", "warning end:");
}

static void each_rule_says_how_it_takes_a_step_of_the_clock(void)
{
    static const struct {
        const char *keys;
        enum tb_schedule_timing timing;
    } cases[] = {
        {"at=2027-01-01", TB_TIMING_FIXED},   {"cron=30 2 * * *", TB_TIMING_FIXED},
        {"every=1d", TB_TIMING_FIXED},        {"nth_day=1 of year", TB_TIMING_FIXED},
        {"cron=@hourly", TB_TIMING_WILDCARD}, {"every=1h|window=9-17", TB_TIMING_WILDCARD},
        {"every=24h", TB_TIMING_ELAPSED},     {"after=1d", TB_TIMING_ELAPSED},
        {"cron=@REBOOT", TB_TIMING_REBOOT},   {"cron=@start", TB_TIMING_START},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        struct tb_schedule *const schedule = example(cases[i].keys);

        CHECK_INT(tb_schedule_timing(schedule), cases[i].timing);
        tb_schedule_unref(schedule);
    }
}

static void no_instant_is_too_extreme_to_ask_about(void)
{
    static const char *const cases[] = {
        "every=1ns",
        "every=2500000h|hours=1",
        "every=292y" BERLIN,
        "every=1d" BERLIN,
        "every=1m|window=23-22",
        "cron=* * * * * ?" BERLIN,
        "nth_day=1 of year",
        "after=1s",
        "every=1s|weekdays=mon" BERLIN,
    };
    static const tickbox_instant extremes[] = {
        INT64_MIN, TB_FIRST_INSTANT, -1, TB_LAST_INSTANT - TB_DAY, TB_LAST_INSTANT, INT64_MAX};

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        struct tb_schedule *const schedule = example(cases[i]);

        for (size_t j = 0; j < TB_COUNT(extremes) * TB_COUNT(extremes); j++) {
            const tickbox_instant after = extremes[j % TB_COUNT(extremes)];
            const tickbox_instant next =
                tb_schedule_next(schedule, extremes[j / TB_COUNT(extremes)], after);

            CHECK(next == TICKBOX_NEVER || (next > after && next <= TB_LAST_INSTANT));
        }
        tb_schedule_unref(schedule);
    }
}

static uint64_t count_in_2027(const char *keys)
{
    struct tb_schedule *const schedule = example(keys);
    const tickbox_instant start = instant_of("2027-01-01", tb_schedule_zone(schedule));
    tickbox_instant position = start - 1;
    const uint64_t count =
        tb_schedule_skip(schedule, start, &position, start + 365 * TB_DAY - 1, UINT64_MAX);

    tb_schedule_unref(schedule);
    return count;
}

static void a_year_of_firings_is_counted_without_visiting_each(void)
{
    CHECK_INT(count_in_2027("every=1ns"), 365 * TB_DAY);
    CHECK_INT(count_in_2027("every=1ns|weekdays=sat,sun|hours=17-9" BERLIN), 261 * TB_DAY / 3);
    CHECK_INT(count_in_2027("every=1ms|window=09:00-10:00" BERLIN), 365 * 3600001);
    CHECK_INT(count_in_2027("cron=* * * * * ?" BERLIN), 365 * TB_DAY_SECONDS);
    CHECK_INT(count_in_2027("cron=* 0-59 0-23 * * ?" BERLIN), 365 * TB_DAY_SECONDS - 3600);
}

static uint64_t hash_of(const char *keys)
{
    struct tb_schedule *const schedule = example(keys);

    REQUIRE(schedule);

    const uint64_t hash = tb_schedule_hash(schedule);

    tb_schedule_unref(schedule);
    return hash;
}

static void the_hash_ignores_spelling(void)
{
    static const char *const pairs[][2] = {
        {"every=90m", "every=1.5 hours|after=0" BERLIN},
        {"every=1 week", "every=7d|zone=GMT"},
        {"every=1h|start=2027-01-01 01:00" BERLIN, "every=1h|start=2027-01-01T00:00Z"},
        {"cron=30 2 * * 1-5", "cron=0 30 02 ? * fri,MON-THU *"},
        {"cron=@daily" BERLIN, "cron=@daily|zone=Europe/Paris"},
        {"cron=@daily", "cron=0 0 1-31 * mon"},
        {"nth_day=-1 of month", "nth_day=last day of the month at 00:00"},
        {"every=1h|weekdays=sat,sun|hours=1", "every=1h|hours=01:00-02:00|weekdays=Sat-Sun"},
        {"every=1h|dates=2027-01-02,2027-01-01", "every=1h|dates=2027-01-01..2027-01-02"},
    };

    for (size_t i = 0; i < TB_COUNT(pairs); i++)
        CHECK_INT(hash_of(pairs[i][0]), hash_of(pairs[i][1]));
}

/* Stores keep these, and the rhythms within. If one changed, an upgrade would plan it afresh. */
static void the_hash_is_pinned_and_differs_with_the_meaning(void)
{
    static const struct {
        const char *keys;
        uint64_t hash;
    } cases[] = {
        {"at=2027-01-01", 0x3841caad578aee1d},
        {"after=1h", 0xb44cd218dc4bb348},
        {"every=1h", 0x2586b7dfabbbab07},
        {"every=1h|mode=fixed-delay", 0xc9022a0c84e834e5},
        {"every=1h|after=1s|start=2027-01-01|end=2028-01-01", 0x5cd3bd3b1a3545dc},
        {"every=1h|window=9-17", 0xc16623a3a4cc7586},
        {"every=1h|weekdays=sat", 0xaf32f2a0b1d66e29},
        {"every=1h|weekdays=sun", 0x9bb22710bcd13958},
        {"every=1h|weekdays=sun|zone=Etc/GMT-1", 0xc2bf53e87579c4da},
        {"every=1h|dates=2027-01-01|yearly=12-25|monthly=1,last|hours=1|not=5 * * * *",
         0xedd4d4dc3f0a1392},
        {"every=24h", 0xe1ae7c6bdf788578},
        {"every=1d", 0xa86e9a84c4ace493},
        {"every=1 month|start=2027-01-31", 0x573fee1d66eca396},
        {"nth_day=3 of month at 09:00", 0x6a5c87dc20da7f0b},
        {"cron=* * * * *", 0x27f09e77461b1d76},
        {"cron=0-59 0-23 * * *", 0x26dc050ab663ac88},
        {"cron=0 0 L,15W * 1#2,5L|zone=Etc/GMT-1", 0x63756266b52162bc},
        {"cron=0 0 0 * * ? 2030", 0x8cf9a19301167bbb},
        {"cron=@reboot", 0x02b8bd7d5469d098},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        const uint64_t hash = hash_of(cases[i].keys);

        if (hash != cases[i].hash)
            FAIL("%s has the hash 0x%016llx", cases[i].keys, (unsigned long long)hash);
        for (size_t j = 0; j < i; j++)
            CHECK(hash != cases[j].hash);
    }
}

TESTS(TEST(at_fires_once_unless_it_is_past), TEST(after_alone_fires_once),
      TEST(every_fires_at_once_or_after_its_delay), TEST(a_start_in_the_past_only_sets_the_phase),
      TEST(after_holds_back_any_rule), TEST(start_and_end_are_both_included),
      TEST(an_end_without_a_time_takes_in_its_whole_day),
      TEST(an_elapsed_period_is_rearmed_by_moving_its_anchor),
      TEST(a_day_keeps_local_time_and_24_hours_do_not), TEST(a_short_month_shifts_no_other),
      TEST(calendar_units_follow_the_rule_for_fixed_times),
      TEST(a_window_starts_afresh_each_day_and_includes_its_end),
      TEST(a_window_may_be_open_overnight), TEST(a_window_ticks_in_real_time_between_fixed_ends),
      TEST(nth_day_counts_the_days_that_are_left),
      TEST(nth_day_passes_over_a_month_that_is_too_short),
      TEST(keys_that_make_no_sense_together_are_refused), TEST(every_bad_value_is_reported),
      TEST(keys_that_leave_less_than_they_seem_to_draw_a_warning),
      TEST(each_rule_says_how_it_takes_a_step_of_the_clock),
      TEST(no_instant_is_too_extreme_to_ask_about),
      TEST(a_year_of_firings_is_counted_without_visiting_each), TEST(the_hash_ignores_spelling),
      TEST(the_hash_is_pinned_and_differs_with_the_meaning));
