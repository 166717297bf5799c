/* The page of the job `job`: why, run times, pending work, and history by `failed` and `limit`. */
#ifndef WEB_JOB_PAGE_H
#define WEB_JOB_PAGE_H

#include "page.h"

void job_page_write(struct page *page);

#endif
