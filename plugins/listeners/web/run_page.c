/* The page of one run. */
#include "run_page.h"

#include "log.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { FIRST_SEARCH = 64, SEARCH_GROWTH = 16 };

struct attempts {
    struct page *page;
    const char *run;
    size_t searched;
    bool has_first;
    bool is_running;
    uint64_t output_size; /* of them all */
};

static void write_attempt(const tickbox_record *record, void *argument)
{
    struct attempts *const attempts = argument;

    attempts->searched++;
    if (strcmp(record->id, attempts->run) != 0)
        return;
    attempts->has_first |= record->attempt <= 1;
    attempts->output_size += record->output_size;
    page_record_row(attempts->page, record);
}

static void write_running(const tickbox_record *run, void *argument)
{
    struct attempts *const attempts = argument;

    attempts->is_running = true;
    attempts->output_size += run->output_size;
    page_running_row(attempts->page, run);
}

static void note_first(const tickbox_record *run, void *has_first)
{
    *(bool *)has_first |= run->attempt <= 1;
}

/* Goes ever further back in the job's history, so that the cost follows the age of the run. */
static int write_ended(struct attempts *attempts, const char *job, tickbox_error *error)
{
    struct page *const page = attempts->page;
    const size_t start = page->body.length;

    for (tickbox_selector selector = {.job = job, .limit = FIRST_SEARCH};;
         selector.limit *= SEARCH_GROWTH) {
        attempts->searched = 0;
        attempts->output_size = 0;

        const int result =
            page->host->get_history(page->host, &selector, write_attempt, attempts, error);

        if (result < 0 || attempts->has_first || attempts->searched < selector.limit ||
            page->body.failed)
            return result;

        /* The next round finds these attempts again. */
        page->body.length = start;
        page->body.bytes[start] = '\0';
    }
}

static struct attempts write_attempts(struct page *page, const char *job, const char *run)
{
    const tickbox_host *const host = page->host;
    const tickbox_selector selector = {.job = job, .run = run};
    struct attempts attempts = {.page = page, .run = run};
    tickbox_error error;

    page_add(page, "<section id=\"attempts\" data-live><table class=\"list\">\n");

    /* A first attempt that is still in progress has no record to search for. */
    int result = host->get_runs(host, &selector, note_first, &attempts.has_first, &error);

    if (result >= 0 || result == -ENOENT)
        result = write_ended(&attempts, job, &error);
    if (result >= 0)
        result = host->get_runs(host, &selector, write_running, &attempts, &error);
    page_add(page, "</table>\n");

    /* A job that has gone has records, but no runs to ask for. */
    page_report(page, result == -ENOENT ? 0 : result, &error);
    page_add(page, "</section>\n");
    return attempts;
}

static void write_url(struct page *page, const char *job, const char *run, uint64_t offset)
{
    page_url(page, "run", job, run);
    page_format(page, "&amp;offset=%" PRIu64, offset);
}

static void write_link(struct page *page, const char *job, const char *run, uint64_t offset,
                       const char *label)
{
    page_add(page, "<a href=\"");
    write_url(page, job, run, offset);
    page_format(page, "\">%s</a>\n", label);
}

/* The script reads the `data-` attributes, to fetch what the run prints from here on. */
static void write_end_of_log(struct page *page, const char *job, const tickbox_log_cursor *cursor,
                             const struct attempts *attempts)
{
    static const struct {
        const char *name;
        const char *words;
    } states[] = {
        [TICKBOX_LOG_STATE_COMPLETE] = {"complete", "The run has ended."},
        [TICKBOX_LOG_STATE_MORE] = {"more", "The log goes on."},
        [TICKBOX_LOG_STATE_RUNNING] = {"live", "The run is in progress."},
        [TICKBOX_LOG_STATE_RETRYING] = {"live", "Another attempt is to come."},
        [TICKBOX_LOG_STATE_ELSEWHERE] = {"elsewhere", "The whole log is on the node "},
    };

    page_format(page, "<nav id=\"end\" class=\"links\" data-live%s data-state=\"%s\" data-next=\"",
                attempts->is_running ? " data-running" : "", states[cursor->state].name);
    write_url(page, job, cursor->run, cursor->offset);
    page_format(page, "\">%s", states[cursor->state].words);
    page_text(page, cursor->node);
    page_add(page, "\n");

    if (cursor->state == TICKBOX_LOG_STATE_MORE) {
        write_link(page, job, cursor->run, cursor->offset, "Read on");
        if (attempts->output_size > cursor->offset + LOG_PART)
            write_link(page, job, cursor->run, attempts->output_size - LOG_PART / 2,
                       "Skip to the end");
    }
    page_add(page, "<a href=\"");
    page_url(page, "log", job, cursor->run);
    page_add(page, "\">Plain text</a></nav>\n");
}

void run_page_write(struct page *page)
{
    const char *const job = page_parameter(page, "job");
    const uint64_t offset = page_number(page, "offset");
    struct page log = *page; /* written first, because it tells which run is the newest */
    tickbox_log_cursor cursor;
    tickbox_error error;

    log_open(page, &cursor);
    cursor.offset = offset;

    const int result = log_write_part(&log, &cursor, &error);

    if (result < 0) {
        tb_text_free(&log.body);
        page_fail(page, result, &error);
        return;
    }

    page_begin(page, job);
    page_add(page, "<h1>");
    page_link(page, job, NULL);
    page_text(page, job);
    page_element(page, "</a> <span class=\"dim\">run ", cursor.run, "</span></h1>\n");

    const struct attempts attempts = write_attempts(page, job, cursor.run);

    page_add(page, "<section><h2>Log</h2>\n");
    if (offset > 0) {
        page_format(page, "<nav class=\"links\">From byte %" PRIu64 ".\n", offset);
        write_link(page, job, cursor.run, 0, "Go to the start");
        page_add(page, "</nav>\n");
    }
    page_add(page, "<pre id=\"log\">");
    page_add(page, tb_text_string(&log.body));
    page_add(page, "</pre>\n");
    write_end_of_log(page, job, &cursor, &attempts);
    page_add(page, "</section>\n");
    page_end(page);

    page->body.failed |= log.body.failed;
    tb_text_free(&log.body);
}
