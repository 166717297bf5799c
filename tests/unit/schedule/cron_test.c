/* Cron expressions: the recorded cases, and what is said of bad and doubtful ones. */
#include "unit/harness.h"

#include "time/instant.h"
#include "unit/schedule/example.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECORDED_FIRINGS = 5, LINE_SIZE = 1024 };

static void check_case(const char *expression, const char *zone, const char *after,
                       const char *next)
{
    char keys[LINE_SIZE];
    struct tb_text found = {0};

    (void)snprintf(keys, sizeof keys, "cron=%s|zone=%s", expression, zone);

    struct tb_schedule *const schedule = example(keys);
    tickbox_instant firing = instant_of(after, NULL);

    if (!schedule)
        tb_text_add(&found, "INVALID");
    for (int i = 0; schedule && i < RECORDED_FIRINGS; i++) {
        firing = tb_schedule_next(schedule, 0, firing);
        if (firing != TICKBOX_NEVER)
            tb_text_format(
                &found, i ? " %s" : "%s",
                tb_instant_format(firing, tb_schedule_zone(schedule), TB_INSTANT_SECONDS).text);
    }
    if (strcmp(tb_text_string(&found), next) != 0)
        FAIL("%s after %s gives %s, not %s", keys, after, tb_text_string(&found), next);
    tb_text_free(&found);
    tb_schedule_unref(schedule);
}

/* Returns the number of rows. Those of a file without answers must all be refused. */
static int check_file(const char *path, int columns_before, bool has_answers)
{
    FILE *const file = fopen(source_path(path), "re");
    char line[LINE_SIZE];
    int rows = 0;

    REQUIRE(file && fgets(line, sizeof line, file));
    for (; fgets(line, sizeof line, file); rows++) {
        const char *columns[6];
        const char *const *const row = columns + columns_before;
        char *rest = line;

        for (int i = 0; i < 6; i++)
            columns[i] = strsep(&rest, "\t\n");
        if (has_answers)
            check_case(row[0], row[1], row[2], row[3]);
        else
            check_case(row[0], "UTC", "2027-01-01", "INVALID");
    }
    REQUIRE(fclose(file) == 0);
    return rows;
}

static void quartz_expressions_fire_as_in_quartz(void)
{
    CHECK_INT(check_file("tests/unit/schedule/cases/quartz.tsv", 0, true), 949);
}

static void crontab_expressions_fire_as_in_cron(void)
{
    CHECK_INT(check_file("tests/unit/schedule/cases/crontab.tsv", 0, true), 482);
}

static void daylight_saving_loses_and_doubles_no_firing(void)
{
    CHECK_INT(check_file("tests/unit/schedule/cases/dst.tsv", 0, true), 252);
}

static void faults_of_other_schedulers_are_not_ours(void)
{
    CHECK_INT(check_file("tests/unit/schedule/cases/reports.tsv", 2, true), 28);
}

static void invalid_expressions_are_refused(void)
{
    CHECK_INT(check_file("tests/unit/schedule/cases/invalid.tsv", 0, false), 40);
}

static void an_error_points_at_the_field_and_says_why(void)
{
    CHECK_REFUSED("cron=0 1,24,3 * * *", "error cron: field 2 (hour) \"1,24,3\": found \"24\" but "
                                         "expected a number from 0 to 23\n");
    CHECK_REFUSED("cron=0 0 24 * * ?", "field 3 (hour)");
    CHECK_REFUSED("cron=0 0 0 ? * 0", "Sunday is 1 and not 0");
    CHECK_REFUSED("cron=0 0 * FOO *", "found \"FOO\" but expected JAN to DEC");
    CHECK_REFUSED("cron=1,2, * * * *", "field 1 (minute) \"1,2,\": it ends too early");
    CHECK_REFUSED("cron=*/0 * * * *", "a step must be at least 1");
    CHECK_REFUSED("cron=/5 * * * *", "field 1 (minute)");
    CHECK_REFUSED("cron=0 0 0 1-5W * ?", "W must follow a single day of the month");
    CHECK_REFUSED("cron=0 0 0 1 * MON", "one of them must be ? or *");
    CHECK_REFUSED("cron=0 0 0 */2 * MON", "one of them must be ? or *");
    CHECK_REFUSED("cron=0 0 0 1 1 ? 2262", "field 7 (year)");
    CHECK_REFUSED("cron=0 0 * *", "has 4 fields");
    CHECK_REFUSED("cron=", "has 0 fields");
    CHECK_REFUSED("cron=@dayly", "there are @yearly");
}

static void a_step_wider_than_its_field_draws_a_warning(void)
{
    CHECK_WARNED("cron=*/90 * * * *", "warning cron: field 1 (minute) \"*/90\": the step is wider");
    CHECK_FIRINGS("cron=5/99999999999999999999 * * * *", "2027-01-01",
                  "2027-01-01T00:05, 2027-01-01T01:05");

    tb_schedule_unref(example("cron=*/60 * * * *"));
    CHECK_TEXT(example_complaints(), "");
}

static void a_date_that_never_comes_draws_a_warning(void)
{
    CHECK_WARNED("cron=0 0 30 2 *", "warning cron: no such date ever comes");
    CHECK_FIRINGS("cron=0 0 30 2 *|zone=Europe/Berlin", "2027-01-01", "never");
}

static void the_nearest_weekday_never_leaves_the_month(void)
{
    CHECK_FIRINGS("cron=0 0 1W * *", "2027-04-02", "2027-05-03");
    CHECK_FIRINGS("cron=0 0 31W * *", "2027-01-01", "2027-01-29, 2027-03-31");
}

static void a_rare_date_is_found(void)
{
    CHECK_FIRINGS("cron=0 0 0 ? 2 2#5", "2073-01-01", "2112-02-29, 2140-02-29");
    CHECK_FIRINGS("cron=0 0 0 31 12 ? 2261", "2027-01-01", "2261-12-31, never");
}

static void a_day_that_the_clocks_skip_whole_has_one_firing(void)
{
    CHECK_FIRINGS("cron=0 9,17 * * *|zone=Pacific/Apia", "2011-12-29 12:00",
                  "2011-12-29T17:00, 2011-12-31T00:00, 2011-12-31T09:00");
}

static void an_hour_that_is_repeated_from_the_day_before_is_not_jumped(void)
{
    CHECK_FIRINGS("cron=*/30 23 17 2 *|zone=America/Sao_Paulo", "2018-01-01",
                  "2018-02-17T23:00:00-02, 2018-02-17T23:30:00-02, 2018-02-17T23:00:00-03");
    CHECK_FIRINGS("cron=*/30 23 6 11 *|zone=America/St_Johns", "2010-11-07 00:00:30",
                  "2010-11-06T23:30:00-03:30");
}

static void any_space_separates_fields(void)
{
    CHECK_FIRINGS("cron= 30\t2 \xc2\xa0* * tues,Thurs ", "2027-01-01",
                  "2027-01-05T02:30, 2027-01-07T02:30");
}

TESTS(TEST(quartz_expressions_fire_as_in_quartz), TEST(crontab_expressions_fire_as_in_cron),
      TEST(daylight_saving_loses_and_doubles_no_firing),
      TEST(faults_of_other_schedulers_are_not_ours), TEST(invalid_expressions_are_refused),
      TEST(an_error_points_at_the_field_and_says_why),
      TEST(a_step_wider_than_its_field_draws_a_warning),
      TEST(a_date_that_never_comes_draws_a_warning),
      TEST(the_nearest_weekday_never_leaves_the_month), TEST(a_rare_date_is_found),
      TEST(a_day_that_the_clocks_skip_whole_has_one_firing),
      TEST(an_hour_that_is_repeated_from_the_day_before_is_not_jumped),
      TEST(any_space_separates_fields));
