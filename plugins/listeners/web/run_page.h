/* The page of the run `run` of the job `job`: its attempts, and its log from the byte `offset`. */
#ifndef WEB_RUN_PAGE_H
#define WEB_RUN_PAGE_H

#include "page.h"

void run_page_write(struct page *page);

#endif
