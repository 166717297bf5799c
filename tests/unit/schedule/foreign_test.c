/* Schedules as other programs and people write them are refused, with our form for them. */
#include "unit/harness.h"

#include "unit/schedule/example.h"
#include "util/basics.h"

struct advice {
    const char *keys;
    const char *message;
};

static void check_advice(const struct advice *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        CHECK_REFUSED(cases[i].keys, cases[i].message);
}

static void weekday_numbers_in_six_fields_need_a_question_mark(void)
{
    static const struct advice cases[] = {
        {"cron=0 0 9 * * 1-5",
         "\"1-5\" is ambiguous: it is Monday-Friday in Spring and others, where Sunday is 0, but "
         "Sunday-Thursday in Quartz, where Sunday is 1; write MON-FRI or SUN-THU\n"},
        {"cron=0 0 9 * * 7 2030", "write SUN or SAT\n"},
        {"cron=0 0 9 * * MON,3,5L", "write MON,WED,FRIL or MON,TUE,THUL\n"},
        {"cron=0 0 9 * * 6#3", "write SAT#3 or FRI#3\n"},
        {"cron=0 0 9 * * 1-5/2", "write MON-FRI/2 or SUN-THU/2\n"},
        {"cron=0 0 9 * * 0,6", "Sunday is 1 and not 0; write SUN,SAT\n"},
        {"cron=0 0 9 * * 0-7", "write SUN-SAT\n"},
        {"cron=0 0 9 * * 8", "found \"8\" but expected SUN to SAT"},
        {"every=1h|not=* * * * * 1", "is ambiguous"},
    };

    check_advice(cases, TB_COUNT(cases));
    CHECK_FIRINGS("cron=0 0 9 ? * 1-5", "2027-01-01", "2027-01-03T09");
    CHECK_FIRINGS("cron=0 0 9 * * MON-FRI", "2027-01-02", "2027-01-04T09");
    CHECK_FIRINGS("cron=0 0 9 * * FRI#3", "2027-01-01", "2027-01-15T09");
    CHECK_FIRINGS("cron=0 0 9 * * */2", "2027-01-01", "2027-01-02T09, 2027-01-03T09");
    CHECK_FIRINGS("cron=0 9 * * 1-5", "2027-01-02", "2027-01-04T09");
}

static void other_schedulers_are_named(void)
{
    static const struct advice cases[] = {
        {"cron=@every 1h30m", "Go's cron libraries write it; write every = 1h30m\n"},
        {"cron=CRON_TZ=Asia/Tokyo 0 6 * * *", "write timezone = Asia/Tokyo on a line"},
        {"cron=TZ=UTC @daily", "write timezone = UTC on a line"},
        {"cron=0 6 * * * Europe/Berlin", "write timezone = Europe/Berlin on a line"},
        {"cron=H H * * *", "Jenkins's H"},
        {"cron=H/15 * * * *", "jitter = "},
        {"cron=0 H(0-7) * * *", "Jenkins's H"},
        {"cron=15~45 * * * *", "the ~ of cronie"},
        {"cron=0 12 * * ? *", "AWS, which has no seconds and ends with the year; put the second "
                              "in front: cron = 0 0 12 * * ? *\n"},
        {"cron=cron(15 10 ? * 6L 2030)", "cron = 0 15 10 ? * 6L 2030\n"},
        {"cron=0 18 ? * 2-6 *", "cron = 0 0 18 ? * 2-6 *\n"},
        {"every=rate(5 minutes)", "write every = 5 minutes\n"},
        {"cron=*-*-* 02:00:00", "systemd's OnCalendar"},
        {"cron=Mon..Fri 09:00", "systemd's OnCalendar"},
        {"every=Sun 03:00", "systemd's OnCalendar"},
        {"at=*:0/15", "systemd's OnCalendar"},
        {"cron=daily", "cron = @daily\n"},
        {"every=hour", "cron = @hourly\n"},
        {"cron=@every_minute", "cron = * * * * *\n"},
        {"cron=@quarterly", "cron = 0 0 1 */3 *\n"},
        {"cron=FREQ=WEEKLY;BYDAY=MO", "RRULE"},
        {"every=R5/PT1H", "ISO 8601"},
        {"every=PT5M", "ISO 8601"},
        {"after=P1D", "ISO 8601"},
        {"cron=0 3 * * * /usr/bin/backup", "write cron = 0 3 * * *, and the rest as command"},
        {"cron=@daily root backup", "write cron = @daily, and the rest as command"},
        {"cron=0 3 * * * 2030", "has a year after five fields"},
    };

    check_advice(cases, TB_COUNT(cases));
}

static void words_and_times_of_day_get_their_form(void)
{
    static const struct advice cases[] = {
        {"at=9am", "write cron = 0 9 * * * for each day"},
        {"cron=12:15 AM", "write cron = 15 0 * * * for each day"},
        {"every=12 p.m.", "write cron = 0 12 * * * for each day"},
        {"at=17:30", "write cron = 30 17 * * * for each day"},
        {"at=2027-03-14 9:30pm", "24-hour clock, as 21:30\n"},
        {"every=1h|window=9am-5pm", "24-hour clock, as 09:00\n"},
        {"every=1h|hours=10pm-6am", "24-hour clock, as 22:00\n"},
        {"nth_day=3 of month at 5pm", "24-hour clock, as 17:00\n"},
        {"cron=0 9am * * *", "24-hour clock, as 09:00\n"},
        {"cron=every 5 minutes", "write every = 5 minutes\n"},
        {"cron=every day at 9am", "is in words; write cron"},
        {"every=monday", "is in words; write cron"},
        {"every=1 day at 09:00", "is in words; write cron"},
        {"at=now + 5 minutes", "after = 5m"},
        {"every=*/5 * * * *", "write cron = */5 * * * *\n"},
        {"cron=@5m", "write every = 5m\n"},
        {"cron=0 9 * * mon, tue", "has a blank or a long dash in a list or range"},
        {"cron=0 9 * * 1 \u2013 5", "has a blank or a long dash in a list or range"},
        {"at=2027-03-14 09:30 Europe/Berlin", "write timezone = Europe/Berlin on a line"},
        {"cron=5m", "write every = 5m\n"},
        {"at=5m", "write after = 5m\n"},
        {"cron=2027-03-14 09:30", "write at = 2027-03-14 09:30\n"},
    };

    check_advice(cases, TB_COUNT(cases));
}

static void a_slip_in_our_own_form_keeps_its_message(void)
{
    static const struct advice cases[] = {
        {"cron=0 0 9 * * MONDAI", "field 6 (day of week)"},
        {"cron=0 0 9 * * FOO", "field 6 (day of week)"},
        {"cron=MON 0 * * *", "field 1 (minute)"},
        {"at=2027-02-30 09:00", "there is no such date"},
        {"every=1:30", "such as 1h30m"},
    };

    check_advice(cases, TB_COUNT(cases));
}

TESTS(TEST(weekday_numbers_in_six_fields_need_a_question_mark), TEST(other_schedulers_are_named),
      TEST(words_and_times_of_day_get_their_form), TEST(a_slip_in_our_own_form_keeps_its_message));
