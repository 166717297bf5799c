/* A run whose start has waited for its backend's commit, during which anything may have changed. */
#ifndef TB_JOB_HELD_START_H
#define TB_JOB_HELD_START_H

#include "job/run.h"

/* For the backend, once the commit is made: starts the run or, if it may no longer, ends it. */
void tb_held_start_resume(struct tb_job_run *run);

/*
 * In place of tb_job_run_conclude() for a run that was ended so: it does not count as an attempt.
 */
void tb_held_start_take_back(const struct tb_job_run *run);

#endif
