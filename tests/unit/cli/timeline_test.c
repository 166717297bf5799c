/* The SVG timeline: what it shows, and that it stays small. */
#include "render/timeline.h"
#include "render/timeline_axis.h"
#include "time/instant.h"
#include "unit/harness.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define START (INT64_C(1799020800) * TICKBOX_SECOND) /* 2027-01-04T00:00Z */

static struct tb_timeline *new_timeline(void)
{
    struct tb_timeline *const timeline = tb_timeline_new();

    REQUIRE(timeline);
    return timeline;
}

static tickbox_record run_of(const char *job, tickbox_outcome outcome, int64_t from, int64_t until)
{
    return (tickbox_record){
        .job = job,
        .planned = START + from * TICKBOX_SECOND,
        .started = START + from * TICKBOX_SECOND,
        .ended = START + until * TICKBOX_SECOND,
        .count = 1,
        .outcome = outcome,
        .attempt = 1,
    };
}

static void add_run(struct tb_timeline *timeline, const char *job, tickbox_outcome outcome,
                    int64_t from, int64_t until)
{
    const tickbox_record record = run_of(job, outcome, from, until);

    tb_timeline_add_record(timeline, &record);
}

/* Frees the timeline, and returns its picture to be freed. */
static char *draw(struct tb_timeline *timeline)
{
    const char *const path = scratch_path("timeline.svg");
    char *svg = NULL;
    size_t size = 0;

    REQUIRE(tb_timeline_write(timeline, NULL, path, NULL) == 0);
    tb_timeline_free(timeline);

    FILE *const file = fopen(path, "re");

    REQUIRE(file && getdelim(&svg, &size, '\0', file) > 0);
    fclose(file);
    return svg;
}

static int occurrences(const char *text, const char *part)
{
    int count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* The top of the bar whose tooltip has `title`. */
static double top_of(const char *svg, const char *title)
{
    const char *const mark = strstr(svg, title);
    const char *const y = mark ? strstr(mark, " y=\"") : NULL;

    REQUIRE(y);
    return strtod(y + strlen(" y=\""), NULL);
}

static void overlapping_runs_are_stacked_and_others_are_not(void)
{
    struct tb_timeline *const timeline = new_timeline();

    add_run(timeline, "a", TICKBOX_OUTCOME_OK, 0, 10);
    add_run(timeline, "a", TICKBOX_OUTCOME_OK, 5, 15);
    add_run(timeline, "a", TICKBOX_OUTCOME_OK, 10, 20);

    char *const svg = draw(timeline);
    const double first = top_of(svg, "00:00:00, for 10s");

    CHECK(top_of(svg, "00:00:05, for 10s") > first);
    CHECK(top_of(svg, "00:00:10, for 10s") == first);
    free(svg);
}

static void the_legend_explains_what_is_there_and_nothing_else(void)
{
    struct tb_timeline *const timeline = new_timeline();
    tickbox_record missed = run_of("a", TICKBOX_OUTCOME_MISSED, 20, 80);

    missed.started = TICKBOX_NEVER;
    missed.count = 12;
    missed.cause = "it was down";
    add_run(timeline, "a", TICKBOX_OUTCOME_FAILED, 0, 10);
    tb_timeline_add_record(timeline, &missed);
    tb_timeline_add_outage(timeline, missed.planned, missed.ended);

    char *const svg = draw(timeline);

    CHECK_CONTAINS(svg, "12 missed: 2027-01-04 00:00:20 to 2027-01-04 00:01:20\nit was down<");
    CHECK_CONTAINS(svg, ">failed</text>");
    CHECK_CONTAINS(svg, ">missed</text>");
    CHECK_CONTAINS(svg, ">down</text>");
    CHECK_INT(occurrences(svg, "class=\"legend\""), 3);
    free(svg);
}

static void names_and_causes_stay_text(void)
{
    struct tb_timeline *const timeline = new_timeline();
    tickbox_record record = run_of("<b>&", TICKBOX_OUTCOME_FAILED, 0, 1);

    record.cause = "</title>\x01\xff\xef\xbf\xbf\xc3\xbc";
    tb_timeline_add_job(timeline, record.job, "]]>");
    tb_timeline_add_record(timeline, &record);

    char *const svg = draw(timeline);

    CHECK_CONTAINS(svg, ">&#60;b&#62;&#38;</text>");
    CHECK_CONTAINS(svg, ">]]&#62;</text>");
    CHECK_CONTAINS(svg, "&#60;/title&#62;&#xfffd;&#xfffd;&#xfffd;\xc3\xbc</title>");
    free(svg);
}

static void one_failure_and_one_gap_show_in_a_year_of_hours(void)
{
    struct tb_timeline *const timeline = new_timeline();

    for (int64_t hour = 0; hour < 8760; hour++) {
        if (hour < 5000 || hour >= 5200)
            add_run(timeline, "a", hour == 24 ? TICKBOX_OUTCOME_FAILED : TICKBOX_OUTCOME_OK,
                    hour * 3600, hour * 3600 + 60);
    }

    char *const svg = draw(timeline);

    CHECK_CONTAINS(svg, "<title>4999 ok: ");
    CHECK_CONTAINS(svg, "<title>3560 ok: ");
    CHECK_CONTAINS(svg, "<title>failed: 2027-01-05 00:00:00, for 1m<");
    CHECK_INT(occurrences(svg, "overlapping"), 0);
    CHECK(strlen(svg) < 8000);
    free(svg);
}

static void merging_loses_no_record_and_keeps_overlaps(void)
{
    struct tb_timeline *const timeline = new_timeline();
    uint64_t seed = 7;
    uint64_t drawn = 0;

    for (int64_t second = 0; second < 20000; second++)
        add_run(timeline, "a", (tickbox_outcome)random_below(&seed, 5), second, second + 3);

    char *const svg = draw(timeline);

    for (const char *mark = svg; (mark = strstr(mark, "\"><title>")); mark++) {
        const uint64_t count = strtoull(mark + strlen("\"><title>"), NULL, 10);

        drawn += count ? count : 1;
    }
    CHECK_INT(drawn, 20000);
    CHECK_CONTAINS(svg, ", overlapping");
    free(svg);
}

static void jobs_past_the_limit_are_left_out_and_the_picture_says_so(void)
{
    struct tb_timeline *const timeline = new_timeline();
    char name[32];

    for (int job = 0; job < 201; job++) {
        snprintf(name, sizeof name, "job-%d", job);
        add_run(timeline, name, TICKBOX_OUTCOME_OK, 0, 0);
    }

    char *const svg = draw(timeline);

    CHECK_INT(occurrences(svg, "class=\"job\""), 200);
    CHECK_CONTAINS(svg, "only the first 200 jobs");
    free(svg);
}

static void an_empty_timeline_says_so(void)
{
    char *const svg = draw(new_timeline());

    CHECK_CONTAINS(svg, "There are no records.");
    free(svg);
}

static void check_ticks(const char *from, const char *until, const char *expected)
{
    struct tb_zone *zone;
    struct tb_tick ticks[TB_MAX_TICKS];
    struct tb_text labels = {0};
    tickbox_instant first;
    tickbox_instant last;

    REQUIRE(tb_zone_load("Europe/Berlin", &zone, NULL) == 0);
    REQUIRE(tb_instant_parse(from, zone, &first, NULL) == 0);
    REQUIRE(tb_instant_parse(until, zone, &last, NULL) == 0);

    const int count = tb_axis_ticks(first, last, zone, ticks);

    for (int i = 0; i < count; i++)
        tb_text_format(&labels, "%s%s", i ? " " : "", ticks[i].label);
    CHECK_TEXT(tb_text_string(&labels), expected);
    tb_text_free(&labels);
    tb_zone_unref(zone);
}

static void ticks_fall_on_round_local_times(void)
{
    check_ticks("2027-01-04 10:00:03", "2027-01-04 10:00:25",
                "10:00:05 10:00:10 10:00:15 10:00:20 10:00:25");
    check_ticks("2027-10-30 22:30", "2027-10-31 04:00",
                "23:00 2027-10-31 01:00 02:00 02:00 03:00 04:00");
    check_ticks("2027-01-01", "2027-06-01", "2027-01 2027-02 2027-03 2027-04 2027-05 2027-06");
    check_ticks("2027-01-01", "2250-01-01", "2070 2120 2170 2220");
}

static void every_span_gets_a_readable_number_of_ticks(void)
{
    struct tb_tick ticks[TB_MAX_TICKS];

    for (tickbox_duration span = 3 * TICKBOX_MILLISECOND; span < INT64_MAX / 2; span += span / 4) {
        const int count = tb_axis_ticks(START, START + span, NULL, ticks);

        if (count < 2 || count > 13)
            FAIL("%d ticks in %lld ns", count, (long long)span);
    }
}

TESTS(TEST(overlapping_runs_are_stacked_and_others_are_not),
      TEST(the_legend_explains_what_is_there_and_nothing_else), TEST(names_and_causes_stay_text),
      TEST(one_failure_and_one_gap_show_in_a_year_of_hours),
      TEST(merging_loses_no_record_and_keeps_overlaps),
      TEST(jobs_past_the_limit_are_left_out_and_the_picture_says_so),
      TEST(an_empty_timeline_says_so), TEST(ticks_fall_on_round_local_times),
      TEST(every_span_gets_a_readable_number_of_ticks));
