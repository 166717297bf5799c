/*
 * Every zone of the system, against zdump and against the C library that zdump prints from.
 *
 * zdump takes long over two centuries, so it is asked about a few years at each place where the
 * files change their form. With TEST_EVERY_YEAR set, it is asked about all from 1900 to 2100.
 */
#include "unit/harness.h"

#include "time/civil.h"
#include "time/zone.h"
#include "util/basics.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ZONE_SOURCE "/usr/share/zoneinfo/tzdata.zi"

enum { MOST_ZONES = 1000, LONGEST_NAME = 63, LINE_SIZE = 256 };

/* musl misreads the time before a zone's only transition. zdump still checks those years. */
#ifdef __GLIBC__
enum { FIRST_YEAR_OF_C_LIBRARY = 1900 };
#else
enum { FIRST_YEAR_OF_C_LIBRARY = 1970 };
#endif

static char names[MOST_ZONES][LONGEST_NAME + 1];
static size_t name_count;

static void list_zones(void)
{
    FILE *const source = fopen(ZONE_SOURCE, "re");
    char line[LINE_SIZE];

    REQUIRE(source);
    for (name_count = 0; name_count < MOST_ZONES && fgets(line, sizeof line, source);)
        name_count += sscanf(line, "Z %63s", names[name_count]) == 1;
    REQUIRE(fclose(source) == 0 && name_count > 300 && name_count < MOST_ZONES);
}

static struct tb_zone *load(const char *name)
{
    tickbox_error error = {""};
    struct tb_zone *zone = NULL;

    if (tb_zone_load(name, &zone, &error) < 0)
        FAIL("%s", error.message);
    return zone;
}

static int64_t new_year(int year)
{
    return tb_day_of((struct tb_date){year, 1, 1}) * TB_DAY_SECONDS;
}

static bool agrees_with_c_library(const struct tb_zone *zone, time_t second)
{
    struct tm known;

    REQUIRE(localtime_r(&second, &known));
    return tb_zone_span(zone, second).offset == known.tm_gmtoff ||
           FAIL("%s differs at %lld", tb_zone_name(zone), (long long)second);
}

static void every_zone_agrees_with_the_c_library_up_to_2100(void)
{
    const int64_t stride = INT64_C(45) * TB_DAY_SECONDS;

    list_zones();
    for (size_t i = 0; i < name_count; i++) {
        struct tb_zone *const zone = load(names[i]);
        int64_t second = new_year(FIRST_YEAR_OF_C_LIBRARY);
        char file[LINE_SIZE];

        /* Without the colon, a name such as EST5EDT may be read as a rule. */
        (void)snprintf(file, sizeof file, ":%.*s", LONGEST_NAME, names[i]);
        REQUIRE(setenv("TZ", file, 1) == 0);
        tzset();
        while (second < new_year(2101) && agrees_with_c_library(zone, second)) {
            const int64_t end = tb_zone_span(zone, second).end;

            second = second == end - 1 ? end : TB_MIN(second + stride, end - 1);
        }
        CHECK(second >= new_year(2101));
        tb_zone_unref(zone);
    }
    REQUIRE(unsetenv("TZ") == 0);
}

/* Runs zdump on every zone, and opens what it printed. */
static FILE *run_zdump(int first_year, int last_year)
{
    const char *const output = scratch_path("zdump");
    char words[][32] = {"zdump", "-V", ""};
    char *arguments[MOST_ZONES + TB_COUNT(words)] = {words[0], words[1], words[2]};
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status;

    (void)snprintf(words[2], sizeof words[2], "-c%d,%d", first_year, last_year + 1);
    for (size_t i = 0; i < name_count; i++)
        arguments[TB_COUNT(words) + i] = names[i];

    REQUIRE(posix_spawn_file_actions_init(&actions) == 0);
    REQUIRE(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output,
                                             O_WRONLY | O_CREAT | O_TRUNC, 0600) == 0);
    REQUIRE(posix_spawnp(&child, "zdump", &actions, NULL, arguments, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    posix_spawn_file_actions_destroy(&actions);
    return fopen(output, "re");
}

/* A line is "NAME  Sun Mar 29 00:59:59 2026 UT = ... gmtoff=0". Returns its offset. */
static long check_line(const struct tb_zone *zone, const char *line)
{
    const char *const label = strstr(line, "gmtoff=");
    struct tm time = {0};

    REQUIRE(label && strptime(strchr(line, ' '), " %a %b %d %T %Y", &time));

    const long offset = strtol(label + strlen("gmtoff="), NULL, 10);

    if (tb_zone_span(zone, timegm(&time)).offset != offset)
        FAIL("we differ from %s", line);
    return offset;
}

static int count_changes(const struct tb_zone *zone, int64_t after, int64_t until)
{
    int count = 0;

    while ((after = tb_zone_span(zone, after).end) <= until)
        count++;
    return count;
}

/* zdump prints the seconds before and after each change, so none may be left over here. */
static void compare_with_zdump(int first_year, int last_year)
{
    FILE *const output = run_zdump(first_year, last_year);
    char before[LINE_SIZE];
    char after[LINE_SIZE];

    REQUIRE(output && fgets(before, sizeof before, output));
    for (size_t i = 0; i < name_count; i++) {
        struct tb_zone *const zone = load(names[i]);
        const size_t length = strlen(names[i]);
        int changes = 0;

        while (strncmp(before, names[i], length) == 0 && before[length] == ' ') {
            REQUIRE(fgets(after, sizeof after, output));
            changes += check_line(zone, before) != check_line(zone, after);
            if (!fgets(before, sizeof before, output))
                before[0] = '\0';
        }
        if (changes != count_changes(zone, new_year(first_year), new_year(last_year + 1)))
            FAIL("%s has %d changes from %d to %d", names[i], changes, first_year, last_year);
        tb_zone_unref(zone);
    }
    CHECK_TEXT(before, "");
    REQUIRE(fclose(output) == 0);
}

static void every_zone_agrees_with_zdump(void)
{
    list_zones();
    if (getenv("TEST_EVERY_YEAR")) {
        compare_with_zdump(1900, 2100);
        return;
    }
    compare_with_zdump(2023, 2028);
    compare_with_zdump(2037, 2038);
    compare_with_zdump(2100, 2100);
}

TESTS(TEST(every_zone_agrees_with_the_c_library_up_to_2100), TEST(every_zone_agrees_with_zdump));
