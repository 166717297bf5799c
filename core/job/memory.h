/* The backend of a scheduler without a store: everything stays in memory, and happens at once. */
#ifndef TB_JOB_MEMORY_H
#define TB_JOB_MEMORY_H

#include "job/backend.h"

/* Makes it the backend of `jobs`. Needs no lock. */
int tb_memory_open(struct tb_jobs *jobs);

#endif
