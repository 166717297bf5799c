/* Loading what queued runs will need into the processor's cache, while earlier runs are at work. */
#ifndef TB_JOB_PREFETCH_H
#define TB_JOB_PREFETCH_H

#include "job/run.h"

/* For a queued run that is about to begin. Changes nothing. */
void tb_prefetch_runs_behind(const struct tb_job_run *run, const struct tb_link *queued_runs);

/* For a job that is about to get a run. Another processor may have been the last to write to it. */
void tb_prefetch_job(const struct tb_jobs *jobs, const char *name);

#endif
