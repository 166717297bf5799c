/* The timeline of the past day and the next hours. */
#ifndef WEB_DAY_H
#define WEB_DAY_H

#include "page.h"

/* Adds a section with a row for each of `count` jobs. */
void day_write(struct page *page, const char *const *jobs, size_t count);

#endif
