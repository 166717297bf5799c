/*
 * One request and the HTML that answers it. Whatever a user or a job has written goes through
 * page_text() or page_url_value(). Links are relative, so that a proxy may put the pages anywhere.
 */
#ifndef WEB_PAGE_H
#define WEB_PAGE_H

#include "render/style.h"

#include <microhttpd.h>
#include <tickbox/plugin.h>

struct page {
    const tickbox_host *host;
    struct MHD_Connection *connection;
    struct job_list *jobs;
    const struct tb_zone *zone;
    tickbox_instant now;

    unsigned status;               /* of HTTP */
    struct tb_text body;           /* remembers a lack of memory */
    struct MHD_Response *response; /* if it is set, it is sent in place of `body` */
    struct tb_text words;          /* scratch space, which page_words() empties */
};

/* A parameter of the query, or "". */
const char *page_parameter(const struct page *page, const char *name);

/* The same as a number; 0 if it is none. */
uint64_t page_number(const struct page *page, const char *name);

/* These two add markup, as it is. */
void page_add(struct page *page, const char *html);
void page_format(struct page *page, const char *format, ...) TICKBOX_PRINTF(2, 3);

/* Adds any bytes as text, also inside an attribute. NULL adds nothing. */
void page_text(struct page *page, const char *string);

/* The same for several lines. */
void page_lines(struct page *page, const char *string);

/* The same as a paragraph, in which what stands between backticks is set as code. */
void page_sentence(struct page *page, const char *sentence);

/* Adds `page->words` as text, and empties it. */
void page_words(struct page *page);

/* The same as a label with a colour. It adds nothing if there are no words. */
void page_badge(struct page *page, enum tb_colour colour);

/* Adds text between two pieces of markup; or nothing at all, if `string` is NULL. */
void page_element(struct page *page, const char *before, const char *string, const char *after);

/* Adds a string as a value in a URL's query. */
void page_url_value(struct page *page, const char *string);

/* Adds the URL `path` with a job and, unless it is NULL, a run. More parameters may follow. */
void page_url(struct page *page, const char *path, const char *job, const char *run);

/* Adds the start tag of a link to a job's page or, unless `run` is NULL, to a run's. */
void page_link(struct page *page, const char *job, const char *run);

/* Adds an instant in the scheduler's zone, or a dash for TICKBOX_NEVER. */
void page_instant(struct page *page, tickbox_instant instant);

/* Adds a table's row for a record, or for a run in progress. */
void page_record_row(struct page *page, const tickbox_record *record);
void page_running_row(struct page *page, const tickbox_record *run);

/* Adds the error's message if `result` says that a part of the page could not be read. */
void page_report(struct page *page, int result, const tickbox_error *error);

/* What comes before and after the content of each page. */
void page_begin(struct page *page, const char *title);
void page_end(struct page *page);

/* Replaces the page with one that only has a message. */
void page_refuse(struct page *page, unsigned status, const char *message);

/* The same for a failure of the host. */
void page_fail(struct page *page, int result, const tickbox_error *error);

#endif
