/* Calendars of times to leave out. */
#include "unit/harness.h"

#include "unit/schedule/example.h"

/* 2027 begins on a Friday. */
#define DAILY "cron=@daily|"

static void weekdays_are_left_out(void)
{
    CHECK_FIRINGS(DAILY "weekdays=Sat, SUNDAY", "2027-01-01", "2027-01-01, 2027-01-04");
    CHECK_FIRINGS(DAILY "weekdays=fri-mon wed", "2027-01-01", "2027-01-05, 2027-01-07, 2027-01-12");
}

static void dates_and_their_ranges_are_left_out(void)
{
    CHECK_FIRINGS(DAILY "dates=2027-01-05..2027-03-01, 2027-01-02, 2027-01-20 .. 2027-01-21,",
                  "2027-01-01", "2027-01-01, 2027-01-03, 2027-01-04, 2027-03-02");
}

static void days_of_each_year_are_left_out(void)
{
    CHECK_FIRINGS(DAILY "yearly=12-24..01-02, 1-4", "2026-12-23",
                  "2026-12-23, 2027-01-03, 2027-01-05");
    CHECK_FIRINGS(DAILY "yearly=02-29", "2027-02-28", "2027-02-28, 2027-03-01");
    CHECK_FIRINGS(DAILY "yearly=02-29", "2028-02-28", "2028-02-28, 2028-03-01");
}

static void days_of_each_month_are_left_out(void)
{
    CHECK_FIRINGS(DAILY "monthly=1, last", "2027-02-27", "2027-02-27, 2027-03-02");
    CHECK_FIRINGS(DAILY "monthly=3..last", "2027-02-01", "2027-02-01, 2027-02-02, 2027-03-01");
    CHECK_FIRINGS(DAILY "monthly=28-2", "2027-01-27", "2027-01-27, 2027-02-03");
    CHECK_FIRINGS(DAILY "monthly=-3..-2", "2027-02-25", "2027-02-25, 2027-02-28");
}

static void hours_are_left_out_up_to_their_end(void)
{
    CHECK_FIRINGS("cron=@hourly|hours=22:00-06:00, 7", "2027-01-01 21:00",
                  "2027-01-01T21:00, 2027-01-02T06:00, 2027-01-02T08:00");
    CHECK_FIRINGS("every=1s|hours=00:00:01 - 12:30:15", "2027-01-01",
                  "2027-01-01T00:00:00, 2027-01-01T12:30:15");
}

static void a_crontab_expression_leaves_out_whole_minutes(void)
{
    CHECK_FIRINGS("every=20s|not=0 * * * *", "2027-01-01", "2027-01-01T00:01:00");
    CHECK_FIRINGS("every=20s|not=0 0 * * * ?", "2027-01-01", "2027-01-01T00:00:20");
}

static void calendars_are_read_in_the_zone_of_the_schedule(void)
{
    CHECK_FIRINGS("every=1h|weekdays=sat,sun|zone=Asia/Tokyo", "2027-01-01 23:00",
                  "2027-01-01T23:00:00+09:00, 2027-01-04T00:00:00+09:00");
    CHECK_FIRINGS("every=1h|hours=2-3|zone=Europe/Berlin", "2027-10-31 01:00",
                  "2027-10-31T01:00, 2027-10-31T03:00");
}

static void a_skipped_time_that_is_left_out_is_not_made_up(void)
{
    CHECK_FIRINGS("cron=30 2,9 * * *|hours=0-3|zone=Europe/Berlin", "2027-03-28",
                  "2027-03-28T09:30");
    CHECK_FIRINGS("cron=30 2 * * *|hours=3-4|zone=Europe/Berlin", "2027-03-28", "2027-03-29T02:30");
}

static void a_long_span_that_is_left_out_is_jumped(void)
{
    CHECK_FIRINGS("every=1ns|dates=2027-01-01..2199-12-31", "2027-01-01", "2200-01-01T00:00:00");
    CHECK_FIRINGS("every=2s|not=*/2 * * * * ? 2027-2099", "2027-01-01", "2100-01-01T00:00:00");
    CHECK_FIRINGS("cron=0 * * * * ?|not=0 * * * * ? 2027-2099|zone=Europe/Berlin", "2027-01-01",
                  "2100-01-01T00:00:00");
}

static void calendars_that_leave_out_every_firing_are_reported(void)
{
    static const char *const cases[] = {
        "every=1s|weekdays=mon-sun",
        "every=1ms|hours=00:00-24:00",
        "every=1d|weekdays=mon-fri|not=* * * * sat,sun",
        "every=1w|start=2027-01-02|weekdays=sat",
        "every=2s|start=2027-01-01|not=*/2 * * * * ?",
        "every=1m|window=9-17|hours=8-18|zone=Europe/Berlin",
        "cron=* * * * * ?|hours=0-12|hours=12-24|zone=Europe/Berlin",
        "cron=0 9 * * sat|weekdays=sat",
        "nth_day=1 of month|monthly=1..31",
        "at=2027-12-25|yearly=12-25",
        "after=1s|yearly=01-01..12-31",
        NULL,
    };

    for (const char *const *keys = cases; *keys; keys++) {
        CHECK_WARNED(*keys, "warning except: the calendars leave out every firing");
        CHECK_FIRINGS(*keys, "2027-01-01", "never");
    }
}

static void a_search_that_no_shortcut_helps_gives_up(void)
{
    CHECK_FIRINGS("every=2.000000001s|not=*/2 * * * * ?", "2027-01-01", "never");
}

static void a_search_outlasts_all_that_is_named_and_each_kind_of_year(void)
{
    CHECK_FIRINGS("every=7001ms|dates=2020-01-01..2199-12-31", "2027-01-01", "2200-01-01");
    CHECK_FIRINGS("every=1h|not=* * 0-22 * * ? 2020-2150|hours=23", "2027-01-01", "2151-01-01");
    CHECK_FIRINGS("cron=0 0 0 1 1 ? 2027,2200|weekdays=sun", "2027-01-02", "2200-01-01, never");
    CHECK_FIRINGS("cron=0 0 29 2 *|weekdays=tue-sun", "2073-01-01", "2112-02-29, 2140-02-29");
    CHECK_FIRINGS("every=100 years|weekdays=sun", "2027-01-01", "2027-01-01, 2127-01-01");
    CHECK_FIRINGS("at=2200-01-01|weekdays=sun", "2027-01-01", "2200-01-01");
    CHECK_FIRINGS("every=7001ms|hours=0-12|not=* 12-23 * * mon-sat", "2027-01-04", "2027-01-10T12");
}

static void a_bad_item_is_named(void)
{
    CHECK_REFUSED(DAILY "weekdays=sat, sunny, mon", "\"sunny\" is not a weekday");
    CHECK_REFUSED(DAILY "weekdays=6", "\"6\" is not a weekday");
    CHECK_REFUSED(DAILY "weekdays=", "is not a weekday");
    CHECK_REFUSED(DAILY "dates=2027-02-29", "\"2027-02-29\" is not a date");
    CHECK_REFUSED(DAILY "dates=2027-02-02..2027-02-01", "runs backwards");
    CHECK_REFUSED(DAILY "yearly=25-12", "is not a month and day");
    CHECK_REFUSED(DAILY "monthly=0", "is not a day of the month");
    CHECK_REFUSED(DAILY "monthly=1 -1", "\"1 -1\" is not a day of the month");
    CHECK_REFUSED(DAILY "monthly=-1..5", "the same end of the month");
    CHECK_REFUSED(DAILY "monthly=L-2", "the same end of the month");
    CHECK_REFUSED(DAILY "hours=12:30", "needs an end");
    CHECK_REFUSED(DAILY "hours=9-9", "is empty");
    CHECK_REFUSED(DAILY "not=* 25 * * *", "field 2 (hour)");
    CHECK_REFUSED(DAILY "not=@reboot", "not a time that can be left out");
}

static void a_trigger_takes_64_calendars(void)
{
    struct tb_text keys = {0};

    tb_text_add(&keys, "cron=* * * * *");
    for (int i = 0; i < 64; i++)
        tb_text_format(&keys, "|not=%d %d * * *", i % 60, i / 60);
    CHECK_FIRINGS(tb_text_string(&keys), "2027-01-01", "2027-01-01T01:04");

    tb_text_add(&keys, "|hours=5");
    CHECK_REFUSED(tb_text_string(&keys), "error except: a trigger takes at most 64 calendars");
    tb_text_free(&keys);
}

TESTS(TEST(weekdays_are_left_out), TEST(dates_and_their_ranges_are_left_out),
      TEST(days_of_each_year_are_left_out), TEST(days_of_each_month_are_left_out),
      TEST(hours_are_left_out_up_to_their_end), TEST(a_crontab_expression_leaves_out_whole_minutes),
      TEST(calendars_are_read_in_the_zone_of_the_schedule),
      TEST(a_skipped_time_that_is_left_out_is_not_made_up),
      TEST(a_long_span_that_is_left_out_is_jumped),
      TEST(calendars_that_leave_out_every_firing_are_reported),
      TEST(a_search_that_no_shortcut_helps_gives_up),
      TEST(a_search_outlasts_all_that_is_named_and_each_kind_of_year), TEST(a_bad_item_is_named),
      TEST(a_trigger_takes_64_calendars));
