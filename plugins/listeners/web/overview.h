/* The first page: health, and the jobs that `q`, `show` and `page` select, failures first. */
#ifndef WEB_OVERVIEW_H
#define WEB_OVERVIEW_H

#include "page.h"

void overview_write(struct page *page);

#endif
