/* What the run `run` of the job `job` printed: a part of it as HTML, or all of it as a file. */
#ifndef WEB_LOG_H
#define WEB_LOG_H

#include "page.h"

/* The most bytes of a log that one page has. */
enum { LOG_PART = 256 * 1024 };

/* Sets the cursor to the start of the run that the query names, or else of the job's newest. */
void log_open(const struct page *page, tickbox_log_cursor *cursor);

/* Adds the next part, and moves the cursor past it. That ends with a whole character. */
int log_write_part(struct page *page, tickbox_log_cursor *cursor, tickbox_error *error);

/* Answers with the bytes that the run has printed so far, which are read as they are sent. */
void log_download(struct page *page);

#endif
