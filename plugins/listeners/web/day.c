/* Gathers records, runs and pending work for the timeline that `simulate` draws too. */
#include "day.h"

#include "render/timeline.h"

#include <errno.h>
#include <string.h>

#define PAST   (24 * TICKBOX_HOUR)
#define FUTURE (8 * TICKBOX_HOUR)

/* For each job. Both are enough for one that runs every minute. */
enum { MAX_RECORDS = 1500, MAX_PENDING = 600 };

/* In pixels. The style sheet shows the picture that fits the screen. */
enum { WIDE = 1100, NARROW = 400 };

struct day {
    struct tb_timeline *timeline;
    tickbox_instant now;
    size_t records; /* of the job that is being read */
    size_t planned; /* the same, of what is to come */
    size_t crowded; /* rows that had to leave some of either out */
};

static void add_record(const tickbox_record *record, void *argument)
{
    struct day *const day = argument;

    tb_timeline_add_record(day->timeline, record);
    day->crowded += ++day->records == MAX_RECORDS;
}

static void add_run(const tickbox_record *run, void *argument)
{
    const struct day *const day = argument;

    tb_timeline_add_running(day->timeline, run->job, run->started);
}

static bool is_held(const tickbox_pending *pending)
{
    return strcmp(pending->state, tickbox_state_name(TICKBOX_STATE_PAUSED)) == 0 ||
           strcmp(pending->state, tickbox_state_name(TICKBOX_STATE_DISABLED)) == 0;
}

static void add_pending(const tickbox_pending *pending, void *argument)
{
    struct day *const day = argument;

    day->crowded += ++day->planned == MAX_PENDING;
    if (pending->next > day->now && pending->next <= day->now + FUTURE && !is_held(pending))
        tb_timeline_add_planned(day->timeline, pending->job, pending->next);
}

static int add_job(struct day *day, const tickbox_host *host, const char *job, tickbox_error *error)
{
    const tickbox_selector past = {.job = job, .since = day->now - PAST, .limit = MAX_RECORDS};
    const tickbox_selector present = {.job = job};
    const tickbox_selector future = {.job = job, .limit = MAX_PENDING, .until = day->now + FUTURE};

    day->records = day->planned = 0;
    tb_timeline_add_job(day->timeline, job, NULL);

    int result = host->get_history(host, &past, add_record, day, error);

    if (result >= 0)
        result = host->get_runs(host, &present, add_run, day, error);
    if (result >= 0)
        result = host->get_pending(host, &future, add_pending, day, error);

    /* A reload may have removed the job since it was listed. */
    return result == -ENOENT ? 0 : result;
}

void day_write(struct page *page, const char *const *jobs, size_t count)
{
    struct day day = {.timeline = tb_timeline_new(), .now = page->now};
    tickbox_error error;
    int result = 0;

    if (!day.timeline) {
        page->body.failed = true;
        return;
    }
    tb_timeline_set_span(day.timeline, day.now - PAST, day.now + FUTURE);
    tb_timeline_set_now(day.timeline, day.now);
    for (size_t i = 0; i < count && result >= 0; i++)
        result = add_job(&day, page->host, jobs[i], &error);

    page_add(page, "<section><h2>The past day, and what is coming</h2>\n");
    page_report(page, result, &error);
    page_add(page, "<div class=\"day wide\">");
    tb_timeline_embed(day.timeline, page->zone, WIDE, &page->body);
    page_add(page, "</div><div class=\"day narrow\">");
    tb_timeline_embed(day.timeline, page->zone, NARROW, &page->body);
    page_add(page, "</div>\n");
    if (day.crowded > 0)
        page_format(page,
                    "<p class=\"dim\">A row shows only the newest %d records of its job, and "
                    "%d of its runs to come.</p>\n",
                    MAX_RECORDS, MAX_PENDING);
    page_add(page, "</section>\n");
    tb_timeline_free(day.timeline);
}
