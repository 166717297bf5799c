/* Finding and reading zones. tzdata_test.c checks what is in them. */
#include "unit/harness.h"

#include "time/instant.h"
#include "time/zone_data.h"
#include "util/basics.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BERLIN_FILE "/usr/share/zoneinfo/Europe/Berlin"

/* Checks a zone's name, and how it shows one instant. */
static void check_zone(const char *name, const char *known_as, const char *shown)
{
    tickbox_error error = {""};
    struct tb_zone *zone = NULL;
    tickbox_instant instant;

    REQUIRE(tb_instant_parse(shown, NULL, &instant, NULL) == 0);
    if (tb_zone_load(name, &zone, &error) < 0)
        FAIL("%s", error.message);
    CHECK_TEXT(tb_zone_name(zone), known_as);
    CHECK_TEXT(tb_instant_format(instant, zone, TB_INSTANT_SECONDS).text, shown);
    tb_zone_unref(zone);
}

static void check_refusal(const char *name, const char *cause)
{
    tickbox_error error = {""};
    struct tb_zone *zone = NULL;

    CHECK_INT(tb_zone_load(name, &zone, &error), -EINVAL);
    CHECK_CONTAINS(error.message, cause);
}

static void an_unknown_name_gets_the_one_that_was_meant(void)
{
    check_refusal("europe/berlin", "did you mean \"Europe/Berlin\"?");
    check_refusal("Europe/Berlni", "did you mean \"Europe/Berlin\"?");
    check_refusal("new york", "did you mean \"America/New_York\"?");
    check_refusal("America/Tokyo", "did you mean \"Asia/Tokyo\"?");
}

static void a_name_like_no_other_gets_an_example(void)
{
    static const char *const names[] = {"PST", "CEST", "GMT+2", "UTC-5", "Europe", "", "UTC/x"};

    for (size_t i = 0; i < TB_COUNT(names); i++)
        check_refusal(names[i], "use a name such as Europe/Berlin");
}

static void the_forms_of_other_programs_are_named(void)
{
    check_refusal("local", "for the system's local time, leave out timezone");
    check_refusal("+02:00", "an offset does not say when the clocks change");
    check_refusal("UTC+2", "an offset does not say when the clocks change");
    check_refusal("Pacific Standard Time", "how Windows names zones");
}

static void a_name_cannot_leave_the_folder_of_zones(void)
{
    char long_name[5000] = "";

    check_refusal(BERLIN_FILE, "is a path");
    check_refusal("Europe/../Europe/Berlin", "is a path");
    check_refusal("right/Europe/Berlin", "leap seconds");
    check_refusal(memset(long_name, 'x', sizeof long_name - 1), "too long");
}

static void utc_needs_no_tzdata(void)
{
    REQUIRE(setenv("TZDIR", scratch_path("."), 1) == 0);
    check_zone("UTC", "UTC", "2027-07-01T12:00:00+00:00");
    check_zone("etc/utc", "UTC", "2027-07-01T12:00:00+00:00");
    check_refusal("Europe/Berlin", "install tzdata");
    REQUIRE(unsetenv("TZDIR") == 0);
}

static void tzdir_names_the_folder_of_zones(void)
{
    REQUIRE(setenv("TZDIR", scratch_path("."), 1) == 0);
    REQUIRE(symlink(BERLIN_FILE, scratch_path("Office")) == 0);
    scratch_file("Notes", "not a zone");

    check_zone("Office", "Office", "2027-07-01T12:00:00+02:00");
    check_refusal("Notes", "/Notes: it is not a TZif file");
    REQUIRE(unsetenv("TZDIR") == 0);
}

static uint64_t hash_of_office(const char *file)
{
    struct tb_zone *zone;

    REQUIRE(symlink(file, scratch_path("Office")) == 0);
    REQUIRE(tb_zone_load("Office", &zone, NULL) == 0);
    REQUIRE(unlink(scratch_path("Office")) == 0);

    const uint64_t hash = tb_zone_hash(zone);

    tb_zone_unref(zone);
    return hash;
}

/* Lagos has the winter time of Berlin all year. */
static void the_hash_changes_with_the_rules(void)
{
    REQUIRE(setenv("TZDIR", scratch_path("."), 1) == 0);
    CHECK(hash_of_office(BERLIN_FILE) != hash_of_office("/usr/share/zoneinfo/Africa/Lagos"));
    REQUIRE(unsetenv("TZDIR") == 0);
}

static void the_system_zone_follows_the_tz_variable(void)
{
    const char *const link = scratch_path("localtime");
    const char *const cases[][3] = {
        {"Asia/Tokyo", "Asia/Tokyo", "2027-07-01T12:00:00+09:00"},
        {":Asia/Tokyo", "Asia/Tokyo", "2027-07-01T12:00:00+09:00"},
        {"", "UTC", "2027-07-01T12:00:00+00:00"},
        {":" BERLIN_FILE, "Europe/Berlin", "2027-07-01T12:00:00+02:00"},
        {link, "Europe/Berlin", "2027-07-01T12:00:00+02:00"},
        {"<-0330>3:30", "<-0330>3:30", "2027-07-01T12:00:00-03:30"},
        {"AAA5BBB", "AAA5BBB", "2027-03-14T03:00:00-04:00"},
    };

    REQUIRE(symlink(BERLIN_FILE, link) == 0);
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        REQUIRE(setenv("TZ", cases[i][0], 1) == 0);
        check_zone(NULL, cases[i][1], cases[i][2]);
    }

    REQUIRE(setenv("TZ", "Asia/Tokio", 1) == 0);
    check_refusal(NULL, "the TZ variable: unknown time zone \"Asia/Tokio\"; did you mean");
    REQUIRE(unsetenv("TZ") == 0);
}

static void rules_count_days_in_all_three_ways(void)
{
    static const char *const cases[][3] = {
        {"AAA0BBB,J60,J300", "2028-03-01T01:59:59+00:00", "2028-03-01T03:00:00+01:00"},
        {"AAA0BBB,59,300", "2028-02-29T01:59:59+00:00", "2028-02-29T03:00:00+01:00"},
        {"AAA0BBB,M2.5.2/-1,M9.1.0", "2028-02-28T22:59:59+00:00", "2028-02-29T00:00:00+01:00"},
        {"AAA5BBB,0/0,J365/25", "2027-12-31T23:59:59-04:00", "2028-01-01T01:00:00-04:00"},
    };

    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        REQUIRE(setenv("TZ", cases[i][0], 1) == 0);
        check_zone(NULL, cases[i][0], cases[i][1]);
        check_zone(NULL, cases[i][0], cases[i][2]);
    }
    REQUIRE(unsetenv("TZ") == 0);
}

static void a_file_that_is_cut_short_anywhere_is_refused(void)
{
    unsigned char whole[8192];
    FILE *const file = fopen(BERLIN_FILE, "re");

    REQUIRE(file);

    const size_t size = fread(whole, 1, sizeof whole, file);

    REQUIRE(fclose(file) == 0);
    for (size_t kept = 1; kept <= size; kept++) {
        unsigned char *const part = malloc(kept);
        struct tb_zone_changes changes = {0};

        REQUIRE(part);
        memcpy(part, whole, kept);
        CHECK_INT(tb_tzif_read(part, kept, &changes, NULL), kept < size ? -EINVAL : 0);
        free(changes.all);
        free(part);
    }
}

TESTS(TEST(an_unknown_name_gets_the_one_that_was_meant), TEST(a_name_like_no_other_gets_an_example),
      TEST(the_forms_of_other_programs_are_named), TEST(the_hash_changes_with_the_rules),
      TEST(a_name_cannot_leave_the_folder_of_zones), TEST(utc_needs_no_tzdata),
      TEST(tzdir_names_the_folder_of_zones), TEST(the_system_zone_follows_the_tz_variable),
      TEST(rules_count_days_in_all_three_ways), TEST(a_file_that_is_cut_short_anywhere_is_refused));
