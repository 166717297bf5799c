/* Durations and periods as text. */
#include "unit/harness.h"

#include "time/civil.h"
#include "time/duration.h"
#include "util/basics.h"

#include <errno.h>

static void durations_are_read_as_people_type_them(void)
{
    static const struct {
        const char *text;
        tickbox_duration duration;
    } cases[] = {
        {"0", 0},
        {"0s", 0},
        {"250ms", 250 * TICKBOX_MILLISECOND},
        {"1h30m", 90 * TICKBOX_MINUTE},
        {"1.5 hours", 90 * TICKBOX_MINUTE},
        {" 1 HOUR, 30 Mins ", 90 * TICKBOX_MINUTE},
        {"1 hr and 30 minutes", 90 * TICKBOX_MINUTE},
        {".5s", 500 * TICKBOX_MILLISECOND},
        {"+5 secs", 5 * TICKBOX_SECOND},
        {"5\xc2\xa0s", 5 * TICKBOX_SECOND},
        {"7\xc2\xb5s", 7000},
        {"3ns", 3},
        {"0.1d", 8640 * TICKBOX_SECOND},
        {"2 weeks 1 day", 15 * TB_DAY},
        {"0.999999999999999999999999s", TICKBOX_SECOND - 1},
        {"9223372036854775806ns", INT64_MAX - 1},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        tickbox_duration duration = -1;

        if (tb_duration_parse(cases[i].text, &duration, NULL) < 0 || duration != cases[i].duration)
            FAIL("\"%s\" gives %lld", cases[i].text, (long long)duration);
    }
}

static void a_bad_duration_is_refused_with_its_cause(void)
{
    static const char *const cases[][2] = {
        {"30", "\"30\" is not a duration: 30 needs a unit, such as 30s or 30m"},
        {"1h30", "30 needs a unit"},
        {"0.5", "0.5 needs a unit"},
        {"-5s", "negative"},
        {"", "a number and a unit"},
        {"soon", "a number and a unit"},
        {"5s,", "a number and a unit"},
        {"1h -5m", "a number and a unit"},
        {"1,5h", "a decimal point"},
        {"01:30", "such as 1h30m"},
        {"5 fortnights", "unknown unit \"fortnights\""},
        {"1M 30m", "minutes twice"},
        {"1 month", "use days"},
        {"0.01 months", "use days"},
        {"106752d", "the longest is 292 years"},
        {"18446744073709551617s", "the longest is 292 years"},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        tickbox_error error = {""};
        tickbox_duration duration;

        CHECK_INT(tb_duration_parse(cases[i][0], &duration, &error), -EINVAL);
        CHECK_CONTAINS(error.message, cases[i][1]);
    }
}

static void in_a_period_days_and_longer_are_calendar_units(void)
{
    static const struct {
        const char *text;
        struct tb_period period;
    } cases[] = {
        {"24h", {.elapsed = TB_DAY}}, {"1d", {.days = 1}},        {"2 Weeks", {.days = 14}},
        {"1w 3d", {.days = 10}},      {"1 month", {.months = 1}}, {"1.5 years", {.months = 18}},
        {"1y 2mo", {.months = 14}},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        struct tb_period period = {0};

        CHECK_INT(tb_period_parse(cases[i].text, &period, NULL), 0);
        CHECK_INT(period.elapsed, cases[i].period.elapsed);
        CHECK_INT(period.days, cases[i].period.days);
        CHECK_INT(period.months, cases[i].period.months);
    }
}

static void a_period_is_above_zero_and_of_one_kind(void)
{
    static const char *const cases[][2] = {
        {"0", "longer than zero"},   {"0 days", "longer than zero"}, {"0.1ns", "longer than zero"},
        {"1.5 days", "such as 36h"}, {"1d12h", "such as 36h"},       {"1.5 months", "whole"},
        {"1 month 2 days", "whole"}, {"293 years", "292 years"},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        tickbox_error error = {""};
        struct tb_period period;

        CHECK_INT(tb_period_parse(cases[i][0], &period, &error), -EINVAL);
        CHECK_CONTAINS(error.message, cases[i][1]);
    }
}

static void a_formatted_duration_reads_back(void)
{
    uint64_t seed = 1;

    CHECK_TEXT(tb_duration_format(0).text, "0s");
    CHECK_TEXT(tb_duration_format(90 * TICKBOX_MINUTE).text, "1h30m");
    CHECK_TEXT(tb_duration_format(1500 * TICKBOX_MILLISECOND).text, "1.5s");
    CHECK_TEXT(tb_duration_format(INT64_MIN).text, "-106751d23h47m16.854775808s");

    for (int i = 0; i < 10000; i++) {
        const tickbox_duration duration = (int64_t)(random_below(&seed, INT64_MAX) >> i % 63);
        tickbox_duration read = -1;

        if (tb_duration_parse(tb_duration_format(duration).text, &read, NULL) || read != duration)
            FAIL("%s does not read back", tb_duration_format(duration).text);
    }
}

static void a_rough_duration_is_rounded(void)
{
    CHECK_TEXT(tb_duration_format_roughly(1249 * TICKBOX_MILLISECOND).text, "1.2s");
    CHECK_TEXT(tb_duration_format_roughly(-1250 * TICKBOX_MILLISECOND).text, "-1.3s");
    CHECK_TEXT(tb_duration_format_roughly(59600 * TICKBOX_MILLISECOND).text, "1m");
    CHECK_TEXT(tb_duration_format_roughly(11111 * TICKBOX_SECOND).text, "3h5m");
    CHECK_TEXT(tb_duration_format_roughly(41234).text, "41us");
    CHECK_TEXT(tb_duration_format_roughly(TICKBOX_FOREVER).text, "106751d23h");
}

TESTS(TEST(durations_are_read_as_people_type_them), TEST(a_bad_duration_is_refused_with_its_cause),
      TEST(in_a_period_days_and_longer_are_calendar_units),
      TEST(a_period_is_above_zero_and_of_one_kind), TEST(a_formatted_duration_reads_back),
      TEST(a_rough_duration_is_rounded));
