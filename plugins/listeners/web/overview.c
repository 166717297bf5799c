/* The first page. */
#include "overview.h"

#include "day.h"
#include "job_list.h"
#include "render/job_status.h"
#include "render/record.h"
#include "util/basics.h"

#include <string.h>

enum { JOBS_PER_PAGE = 40 };

/* What `show` may be. The last stands for all jobs. */
static const struct {
    const char *name;
    const char *look; /* of its count, unless that is 0 */
} classes[JOB_CLASSES + 1] = {
    [JOB_FAILING] = {"failing", "red"},    [JOB_RUNNING] = {"running", "green"},
    [JOB_WAITING] = {"waiting", "yellow"}, [JOB_FINE] = {"fine", "plain"},
    [JOB_PAUSED] = {"paused", "yellow"},   [JOB_CLASSES] = {"all", "plain"},
};

struct selection {
    const char *search;
    size_t class;
    size_t counts[JOB_CLASSES + 1]; /* of the jobs that the search finds */
    size_t page;                    /* from 0 */
    const tickbox_job_status *shown[JOBS_PER_PAGE];
    size_t shown_count;
};

static bool matches(const tickbox_job_status *status, const char *search)
{
    return strcasestr(status->job, search) ||
           (status->group && strcasestr(status->group, search)) ||
           (status->description && strcasestr(status->description, search));
}

static struct selection select_jobs(const struct page *page)
{
    const struct listed_job *const jobs = page->jobs->jobs.elements;
    struct selection selection = {.search = page_parameter(page, "q"),
                                  .page = (size_t)TB_MAX(page_number(page, "page"), 1) - 1};

    while (selection.class < JOB_CLASSES &&
           strcmp(classes[selection.class].name, page_parameter(page, "show")) != 0)
        selection.class ++;

    for (size_t i = 0; i < page->jobs->jobs.count; i++) {
        if (!matches(&jobs[i].status, selection.search))
            continue;

        const bool is_wanted = selection.class == JOB_CLASSES || selection.class == jobs[i].class;

        if (is_wanted && selection.counts[selection.class] / JOBS_PER_PAGE == selection.page)
            selection.shown[selection.shown_count++] = &jobs[i].status;
        selection.counts[jobs[i].class]++;
        selection.counts[JOB_CLASSES]++;
    }
    return selection;
}

static void write_health(struct page *page)
{
    const struct job_list *const list = page->jobs;

    if (list->problem_count == 0) {
        page_add(page, "<p class=\"notice green\"><b>The scheduler is healthy.</b> Nothing is "
                       "overdue or stuck.</p>\n");
        return;
    }
    page_format(page, "<div class=\"notice red\"><b>%zu problem%s</b>\n", list->problem_count,
                list->problem_count == 1 ? "" : "s");
    for (size_t i = 0; i < TB_MIN(list->problem_count, (size_t)SHOWN_PROBLEMS); i++)
        page_sentence(page, list->problems[i]);
    if (list->problem_count > SHOWN_PROBLEMS)
        page_sentence(page, "`tickbox health` names the rest.");
    page_add(page, "</div>\n");
}

/* Adds a link's start tag, but for its closing bracket. `number` counts pages from 0. */
static void begin_link(struct page *page, const char *search, size_t class, size_t number)
{
    page_add(page, "<a href=\"./?q=");
    page_url_value(page, search);
    page_format(page, "&amp;show=%s&amp;page=%zu\"", classes[class].name, number + 1);
}

static void write_counts(struct page *page, const struct selection *selection)
{
    page_add(page, "<nav class=\"counts\">\n");
    for (size_t i = 0; i <= JOB_CLASSES; i++) {
        const size_t class = (i + JOB_CLASSES) % (JOB_CLASSES + 1); /* all jobs come first */
        const size_t count = selection->counts[class];

        begin_link(page, selection->search, class, 0);
        page_format(page, "%s><b class=\"%s\">%zu</b> %s</a>\n",
                    class == selection->class ? " aria-current=\"true\"" : "",
                    count > 0 ? classes[class].look : "dim", count, classes[class].name);
    }
    page_add(page, "</nav>\n");
}

static void write_last_run(struct page *page, const char *job, const tickbox_record *last)
{
    const bool has_log = last->started != TICKBOX_NEVER;

    if (has_log)
        page_link(page, job, last->id);
    tb_render_last_run(&page->words, last, page->now);
    page_badge(page, tb_outcome_colour(last->outcome));
    page_add(page, has_log ? "</a>" : "");
    page_element(page, "<small>", last->cause, "</small>");
}

static void write_row(struct page *page, const tickbox_job_status *status)
{
    page_add(page, "<tr><th>");
    page_link(page, status->job, NULL);
    page_text(page, status->job);
    page_add(page, "</a>");
    page_element(page, " <span class=\"group\">", status->group, "</span>");
    page_element(page, "<small>", status->description, "</small>");

    page_add(page, "<td>");
    tb_render_state(&page->words, status);
    page_badge(page, tb_status_colour(status));
    page_element(page, "<small>", status->progress, "</small>");

    page_add(page, "<td>");
    if (status->last)
        write_last_run(page, status->job, status->last);

    page_add(page, "<td>");
    if (status->next != TICKBOX_NEVER)
        page_instant(page, status->next);
    page_add(page, "<small>");
    tb_render_schedule(&page->words, status);
    page_words(page);
    page_add(page, "</small>\n");
}

static void write_pager(struct page *page, const struct selection *selection)
{
    const size_t count = selection->counts[selection->class];
    const size_t before = selection->page * JOBS_PER_PAGE;

    if (count <= JOBS_PER_PAGE)
        return;
    page_format(page, "<nav class=\"links\">Jobs %zu to %zu of %zu\n", before + 1,
                before + selection->shown_count, count);
    if (before > 0) {
        begin_link(page, selection->search, selection->class, selection->page - 1);
        page_add(page, ">Previous</a>\n");
    }
    if (before + selection->shown_count < count) {
        begin_link(page, selection->search, selection->class, selection->page + 1);
        page_add(page, ">Next</a>\n");
    }
    page_add(page, "</nav>\n");
}

static void write_jobs(struct page *page, const struct selection *selection)
{
    const char *names[JOBS_PER_PAGE];

    if (selection->shown_count == 0) {
        page_add(page, "<section><p class=\"dim\">There are no such jobs.</p></section>\n");
        return;
    }
    page_add(page, "<section><table class=\"jobs\"><thead><tr><th>Job<th>State<th>Last run<th>Next "
                   "run<tbody>\n");
    for (size_t i = 0; i < selection->shown_count; i++) {
        write_row(page, selection->shown[i]);
        names[i] = selection->shown[i]->job;
    }
    page_add(page, "</table>\n");
    write_pager(page, selection);
    page_add(page, "</section>\n");
    day_write(page, names, selection->shown_count);
}

void overview_write(struct page *page)
{
    tickbox_error error;
    const int result = job_list_update(page->jobs, page->host, &error);

    if (result < 0) {
        page_fail(page, result, &error);
        return;
    }

    const struct selection selection = select_jobs(page);

    page_begin(page, "Jobs");
    page_add(page, "<div id=\"overview\" data-live>\n");
    write_health(page);
    write_counts(page, &selection);
    write_jobs(page, &selection);
    page_add(page, "</div>\n");
    page_end(page);
}
