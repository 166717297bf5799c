/* A bar chart of how long runs took. */
#ifndef WEB_CHART_H
#define WEB_CHART_H

#include "page.h"

/* Adds a section with a bar for each record that stands for a run, if there is any. */
void chart_write(struct page *page, const tickbox_record *records, size_t count);

#endif
