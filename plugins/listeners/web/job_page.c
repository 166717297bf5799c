/* The page of one job. */
#include "job_page.h"

#include "chart.h"
#include "day.h"
#include "render/job_status.h"
#include "util/arena.h"
#include "util/basics.h"

#include <string.h>

enum { FIRST_RECORDS = 50, MAX_RECORDS = 5000, RECORDS_GROWTH = 10, MAX_PENDING = 50 };

struct history {
    struct tb_array records; /* of tickbox_record, the oldest first */
    struct tb_arena memory;
};

/* A section with a table, which appears with its first row. */
struct table {
    struct page *page;
    const char *title;
    size_t rows;
};

static void write_heading(const tickbox_job_status *status, void *argument)
{
    struct page *const page = argument;

    page_element(page, "<h1>", status->job, " ");
    tb_render_state(&page->words, status);
    page_badge(page, tb_status_colour(status));
    page_add(page, "</h1>\n");
    page_element(page, "<p class=\"dim\">", status->description, "</p>\n");
}

static void write_sentence(const char *sentence, void *page)
{
    page_sentence(page, sentence);
}

static void write_why(struct page *page, const char *job)
{
    tickbox_error error;

    page_add(page, "<section class=\"why\"><h2>Why</h2>\n");
    page_report(page, page->host->explain(page->host, job, write_sentence, page, &error), &error);
    page_add(page, "</section>\n");
}

static void begin_row(struct table *table)
{
    if (table->rows++ == 0)
        page_format(table->page, "<section><h2>%s</h2>\n<table class=\"list\">\n", table->title);
}

static void end_table(const struct table *table, bool is_cut_short)
{
    if (table->rows == 0)
        return;
    page_add(table->page, "</table>\n");
    if (is_cut_short)
        page_format(table->page, "<p class=\"dim\">Only the first %zu are shown.</p>\n",
                    table->rows);
    page_add(table->page, "</section>\n");
}

static void write_run(const tickbox_record *run, void *argument)
{
    struct table *const table = argument;

    begin_row(table);
    page_running_row(table->page, run);
}

static void write_runs(struct page *page, const char *job)
{
    struct table table = {page, "In progress", 0};
    tickbox_error error;
    const int result = page->host->get_runs(page->host, &(tickbox_selector){.job = job}, write_run,
                                            &table, &error);

    end_table(&table, false);
    page_report(page, result, &error);
}

static void write_pending_row(const tickbox_pending *pending, void *argument)
{
    struct table *const table = argument;
    struct page *const page = table->page;
    const bool has_failed = strcmp(pending->state, "failed") == 0;

    begin_row(table);
    page_add(page, "<tr><td>");
    if (has_failed && pending->id)
        page_link(page, pending->job, pending->id);
    page_instant(page, has_failed ? pending->previous : pending->next);
    page_add(page, has_failed && pending->id ? "</a><td>" : "<td>");

    tb_text_add(&page->words, pending->state);
    page_badge(page, has_failed || strcmp(pending->state, "failing") == 0 ? TB_RED : TB_PLAIN);
    page_element(page, "<td class=\"rest\">", pending->kind, " ");
    page_text(page, pending->name);
    for (const char *const *pair = pending->data; *pair; pair++)
        page_element(page, " <code>", *pair, "</code>");
    page_add(page, "\n");
}

static void write_pending(struct page *page, const char *job, bool failed)
{
    const tickbox_selector selector = {.job = job, .failed = failed, .limit = MAX_PENDING};
    struct table table = {page, failed ? "Failed for good" : "Pending", 0};
    tickbox_error error;
    const int result =
        page->host->get_pending(page->host, &selector, write_pending_row, &table, &error);

    end_table(&table, table.rows == MAX_PENDING);
    page_report(page, result, &error);
}

/* Copies a record with only the strings that a row or a bar shows. */
static void keep_record(const tickbox_record *record, void *argument)
{
    struct history *const history = argument;
    tickbox_record *const copy = tb_array_add(&history->records, sizeof *copy);

    if (!copy) {
        history->memory.failed = true;
        return;
    }
    *copy = (tickbox_record){
        .id = tb_arena_string(&history->memory, record->id),
        .job = tb_arena_string(&history->memory, record->job),
        .key = tb_arena_string(&history->memory, record->key),
        .node = tb_arena_string(&history->memory, record->node),
        .cause = tb_arena_string(&history->memory, record->cause),
        .planned = record->planned,
        .started = record->started,
        .ended = record->ended,
        .count = record->count,
        .outcome = record->outcome,
        .attempt = record->attempt,
    };
}

static void write_history_link(struct page *page, const char *job, bool failed, size_t limit,
                               const char *label)
{
    page_add(page, "<a href=\"");
    page_url(page, "job", job, NULL);
    page_format(page, "&amp;failed=%d&amp;limit=%zu#history\">%s</a>\n", failed, limit, label);
}

static void write_history(struct page *page, const tickbox_selector *selector,
                          const struct tb_array *records)
{
    page_format(page, "<section id=\"history\"><h2>%s</h2>\n<table class=\"list\">\n",
                selector->failed ? "Failures" : "History");
    for (size_t i = records->count; i-- > 0;)
        page_record_row(page, (const tickbox_record *)records->elements + i);
    page_format(page, "</table>\n<nav class=\"links\">%s\n",
                records->count == 0 ? "There are no records." : "");

    write_history_link(page, selector->job, !selector->failed, FIRST_RECORDS,
                       selector->failed ? "All records" : "Only failures");
    if (records->count == selector->limit && selector->limit < MAX_RECORDS)
        write_history_link(page, selector->job, selector->failed, selector->limit * RECORDS_GROWTH,
                           "More");
    page_add(page, "</nav></section>\n");
}

static void write_sections(struct page *page, const char *job)
{
    const uint64_t limit = TB_MAX(page_number(page, "limit"), (uint64_t)FIRST_RECORDS);
    const tickbox_selector selector = {.job = job,
                                       .failed = page_number(page, "failed") > 0,
                                       .limit = (size_t)TB_MIN(limit, (uint64_t)MAX_RECORDS)};
    struct history history = {0};
    tickbox_error error;
    const int result =
        page->host->get_history(page->host, &selector, keep_record, &history, &error);

    if (history.memory.failed) {
        page->body.failed = true;
        history.records.count = 0;
    }
    write_why(page, job);
    write_runs(page, job);
    chart_write(page, history.records.elements, history.records.count);
    day_write(page, &job, 1);
    write_pending(page, job, false);
    write_pending(page, job, true);
    page_report(page, result, &error);
    if (result >= 0)
        write_history(page, &selector, &history.records);

    tb_array_free(&history.records);
    tb_arena_free(&history.memory);
}

void job_page_write(struct page *page)
{
    const char *const job = page_parameter(page, "job");
    tickbox_error error;

    page_begin(page, job);
    page_add(page, "<div id=\"job\" data-live>\n");

    const int result = page->host->get_status(page->host, job, write_heading, page, &error);

    if (result < 0) {
        page_fail(page, result, &error);
        return;
    }
    write_sections(page, job);
    page_add(page, "</div>\n");
    page_end(page);
}
