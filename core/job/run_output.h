/* What a named job's run prints. These are for the thread that executes it, without the lock. */
#ifndef TB_JOB_RUN_OUTPUT_H
#define TB_JOB_RUN_OUTPUT_H

#include "job/run.h"

/* A reference to the run's log, for output that may outlast the run. NULL without memory. */
struct tb_log_writer *tb_job_run_open_log(const struct tb_job_run *run);

/* Completes the output in the record and the log, once the task has returned `result`. */
void tb_job_run_finish_output(struct tb_job_run *run, int result);

#endif
