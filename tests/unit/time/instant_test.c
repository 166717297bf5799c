/* Dates, and instants as text. */
#include "unit/harness.h"

#include "time/civil.h"
#include "time/instant.h"
#include "util/basics.h"

#include <errno.h>
#include <time.h>

static struct tb_zone *load(const char *name)
{
    struct tb_zone *zone;

    REQUIRE(tb_zone_load(name, &zone, NULL) == 0);
    return zone;
}

static void every_date_in_range_agrees_with_the_c_library(void)
{
    struct tb_month month = tb_month_of(TB_FIRST_SECOND / TB_DAY_SECONDS);

    CHECK_INT(month.year, TB_FIRST_YEAR);
    for (time_t second = TB_FIRST_SECOND; second < TB_END_SECOND; second += TB_DAY_SECONDS) {
        const int64_t day = second / TB_DAY_SECONDS;
        const struct tb_date date = tb_date_of(day);
        struct tm known;

        REQUIRE(gmtime_r(&second, &known));
        REQUIRE(date.year == known.tm_year + 1900 && date.month == known.tm_mon + 1);
        REQUIRE(date.day == known.tm_mday && tb_weekday_of(day) == known.tm_wday);
        REQUIRE(tb_day_of(date) == day);
        if (date.day == 1) {
            REQUIRE(month.first_day == day && month.first_weekday == known.tm_wday);
            tb_month_advance(&month, 1);
        }
    }
    CHECK_INT(month.year, TB_LAST_YEAR + 1);
}

static void instants_are_read_as_people_type_them(void)
{
    static const char *const cases[][2] = {
        {"2027-01-04T02:30:00+01:00", "2027-01-04T01:30:00.000000+00:00"},
        {" 2027-01-04  2:30 ", "2027-01-04T01:30:00.000000+00:00"},
        {"2027-7-4", "2027-07-03T22:00:00.000000+00:00"},
        {"2027-01-04t02:30z", "2027-01-04T02:30:00.000000+00:00"},
        {"2027-01-04 02:30 UTC", "2027-01-04T02:30:00.000000+00:00"},
        {"2027-01-04 02:30:15.25 -0330", "2027-01-04T06:00:15.250000+00:00"},
        {"2027-01-04T02:30:15,123456789123+05", "2027-01-03T21:30:15.123456+00:00"},
        {"2027-01-04 24:00", "2027-01-04T23:00:00.000000+00:00"},
        {"1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500000+00:00"},
        {"1678-01-01T00:00Z", "1678-01-01T00:00:00.000000+00:00"},
        {"2261-12-31T23:59:59Z", "2261-12-31T23:59:59.000000+00:00"},

        /* A skipped time is the moment of the change, and a repeated one its first pass. */
        {"2027-03-28 02:30:00.5", "2027-03-28T01:00:00.000000+00:00"},
        {"2027-10-31 02:30", "2027-10-31T00:30:00.000000+00:00"},
        {"2027-10-31 02:30+01:00", "2027-10-31T01:30:00.000000+00:00"},
    };
    struct tb_zone *const berlin = load("Europe/Berlin");

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        tickbox_instant instant = TICKBOX_NEVER;

        CHECK_INT(tb_instant_parse(cases[i][0], berlin, &instant, NULL), 0);
        CHECK_TEXT(tb_instant_format(instant, NULL, TB_INSTANT_MICROSECONDS).text, cases[i][1]);
    }
    tb_zone_unref(berlin);
}

static void a_bad_instant_is_refused_with_its_cause(void)
{
    static const char *const cases[][2] = {
        {"", "write it as 2027-03-14 09:30"},
        {"09:00", "write it as"},
        {"14.03.2027", "write it as"},
        {"2027-02-29", "no such date"},
        {"2027-14-03", "year, month, day"},
        {"0000-01-01", "no such date"},
        {"2027-01-04T", "24-hour clock"},
        {"2027-01-04 24:01", "24-hour clock"},
        {"2027-01-04 23:59:60", "24-hour clock"},
        {"2027-01-04 9:30pm", "\"pm\" is not an offset"},
        {"2027-01-04 09:30.5", "\".5\" is not an offset"},
        {"2027-01-04 09:30+24:00", "not an offset"},
        {"2027-01-04 09:30Z+1", "not an offset"},
        {"2262-01-01", "the years 1678 to 2261"},
        {"9999-12-31", "the years 1678 to 2261"},
        {"1677-12-31", "the years 1678 to 2261"},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        tickbox_error error = {""};
        tickbox_instant instant;

        CHECK_INT(tb_instant_parse(cases[i][0], NULL, &instant, &error), -EINVAL);
        CHECK_CONTAINS(error.message, cases[i][1]);
    }
}

static void instants_are_written_in_their_zone(void)
{
    struct tb_zone *const zone = load("America/St_Johns");
    const tickbox_instant instant = 1800000000 * TICKBOX_SECOND + 1999;

    CHECK_TEXT(tb_instant_format(instant, zone, TB_INSTANT_SECONDS).text,
               "2027-01-15T04:30:00-03:30");
    CHECK_TEXT(tb_instant_format(instant, zone, TB_INSTANT_MICROSECONDS).text,
               "2027-01-15T04:30:00.000001-03:30");
    CHECK_TEXT(tb_instant_format(instant, zone, TB_INSTANT_PLAIN).text, "2027-01-15 04:30:00");
    CHECK_TEXT(tb_instant_format(TICKBOX_NEVER, zone, TB_INSTANT_PLAIN).text, "never");
    CHECK_TEXT(tb_instant_format(INT64_MIN, zone, TB_INSTANT_SECONDS).text,
               "1677-09-20T20:41:51-03:30:52");
    tb_zone_unref(zone);
}

static void a_formatted_instant_reads_back(void)
{
    struct tb_zone *const zone = load("Europe/Dublin");
    uint64_t seed = 1;

    for (int i = 0; i < 10000; i++) {
        const int64_t second =
            TB_FIRST_SECOND + (int64_t)random_below(&seed, TB_END_SECOND - TB_FIRST_SECOND);
        const struct tb_instant_text text =
            tb_instant_format(second * TICKBOX_SECOND, zone, TB_INSTANT_SECONDS);
        tickbox_instant read = 0;

        if (tb_instant_parse(text.text, NULL, &read, NULL) < 0 || read != second * TICKBOX_SECOND)
            FAIL("%s does not read back", text.text);
    }
    tb_zone_unref(zone);
}

TESTS(TEST(every_date_in_range_agrees_with_the_c_library),
      TEST(instants_are_read_as_people_type_them), TEST(a_bad_instant_is_refused_with_its_cause),
      TEST(instants_are_written_in_their_zone), TEST(a_formatted_instant_reads_back));
