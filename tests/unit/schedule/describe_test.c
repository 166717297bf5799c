/* Schedules in plain words. */
#include "unit/harness.h"

#include "unit/schedule/example.h"

static void check_words(const char *keys, const char *words)
{
    struct tb_schedule *const schedule = example(keys);
    struct tb_text text = {0};

    REQUIRE(schedule);
    tb_schedule_describe(schedule, &text);
    CHECK_TEXT(tb_text_string(&text), words);
    tb_text_free(&text);
    tb_schedule_unref(schedule);
}

static void weekdays_are_named_so_that_the_wrong_dialect_shows(void)
{
    check_words("cron=30 2 * * 1-5|zone=Europe/Berlin",
                "at 02:30, Monday to Friday, Europe/Berlin");
    check_words("cron=0 30 2 ? * 1-5", "at 02:30, Sunday to Thursday, UTC");
}

static void cron_times_are_described(void)
{
    check_words("cron=* * * * * ?", "every second, UTC");
    check_words("cron=*/5 * * * *", "every 5 minutes, UTC");
    check_words("cron=*/25 * * * *", "at minutes 0, 25 and 50 of every hour, UTC");
    check_words("cron=@hourly", "every hour on the hour, UTC");
    check_words("cron=15 * * * * ?", "at second 15 of every minute, UTC");
    check_words("cron=0,30 8,20 * * *", "at 08:00, 08:30, 20:00 and 20:30, every day, UTC");
    check_words("cron=30 */2 * * *", "every 2 hours from 00:30 to 22:30, every day, UTC");
    check_words("cron=*/15 9-17 * * *", "every 15 minutes from 09:00 to 17:45, every day, UTC");
    check_words("cron=*/5 22-5 * * *", "every 5 minutes from 22:00 to 05:55, every day, UTC");
    check_words("cron=*/5 8,12 * * *", "every 5 minutes during hours 8 and 12, every day, UTC");
    check_words("cron=5,35 9-17 * * *", "at minutes 5 and 35 of hours 9 to 17, every day, UTC");
    check_words("cron=*/10 0-4 3 * * ?",
                "every 10 seconds during minutes 0 to 4 of hour 3, every day, UTC");
}

static void cron_days_are_described(void)
{
    check_words("cron=@yearly", "at 00:00, on the 1st of January, UTC");
    check_words("cron=0 9 * * 6,0", "at 09:00, on Saturday and Sunday, UTC");
    check_words("cron=0 9 1,11-13,22 * mon",
                "at 09:00, on the 1st, 11th to 13th and 22nd of the month and also on Monday, UTC");
    check_words("cron=0 9 */15 * fri",
                "at 09:00, on the 1st, 16th and 31st of the month, but only on Friday, UTC");
    check_words("cron=0 9 L,L-2 * *",
                "at 09:00, on the last day and 3rd-last day of the month, UTC");
    check_words("cron=0 9 15W,LW * *",
                "at 09:00, on the weekday nearest the 15th and last weekday of the month, UTC");
    check_words("cron=0 0 9 ? 6-8 6#3,2L 2030,2032",
                "at 09:00, on the 3rd Friday and the last Monday of the month, in June to August, "
                "in 2030 and 2032, UTC");
}

static void one_shots_are_described(void)
{
    check_words("at=2027-03-14 09:30:15", "once, at 2027-03-14 09:30:15, UTC");
    check_words("after=90s", "once, after 1 minute 30 seconds");
    check_words("after=0", "once, right away");
    check_words("cron=@reboot", "once for each boot, when the scheduler first starts");
    check_words("cron=@start", "each time the scheduler starts");
}

static void elapsed_periods_are_described(void)
{
    check_words("every=60m|zone=Asia/Tokyo", "every hour");
    check_words("every=48h", "every 48 hours");
    check_words("every=250ms|after=1.5s",
                "every 250 milliseconds, after a first delay of 1.5 seconds");
    check_words("every=5s|mode=fixed-delay",
                "every 5 seconds, counted from the end of the last run");
    check_words(
        "every=15m|window=22-6|weekdays=sun|yearly=12-25",
        "every 15 minutes from 22:00 to 06:00 the next day, except weekdays and yearly, UTC");
    check_words("every=1m|start=2027-01-01|end=2027-01-31",
                "every minute, starting 2027-01-01 00:00, until 2027-01-31 23:59:59, UTC");
}

static void calendar_rules_are_described(void)
{
    check_words("every=1d", "every day at the time of its first firing, UTC");
    check_words("every=14d|start=2027-01-04 09:00",
                "every 2 weeks on Monday at 09:00, starting 2027-01-04 09:00, UTC");
    check_words(
        "every=1mo|start=2027-01-31 09:00",
        "every month on the 31st (or the last day) at 09:00, starting 2027-01-31 09:00, UTC");
    check_words("every=1y|start=2027-03-31",
                "every year on the 31st of March at 00:00, starting 2027-03-31 00:00, UTC");
    check_words("nth_day=3 of month at 09:00|dates=2027-01-01",
                "at 09:00, on the 3rd day of the month, not counting dates, UTC");
    check_words("nth_day=-2 of week",
                "at 00:00, on the 2nd-last day of the week (Monday to Sunday), UTC");
}

TESTS(TEST(weekdays_are_named_so_that_the_wrong_dialect_shows), TEST(cron_times_are_described),
      TEST(cron_days_are_described), TEST(one_shots_are_described),
      TEST(elapsed_periods_are_described), TEST(calendar_rules_are_described));
