/* A run's data, as the rest of policy sees it. The run's own code must not be executing. */
#ifndef TB_JOB_RUN_DATA_H
#define TB_JOB_RUN_DATA_H

#include "job/backend.h"

/* All its layers or, without memory for that, those of its firing. It is not a reference. */
struct tb_pairs *tb_job_run_data(struct tb_job_run *run);

/* Lays the run's changes over its job's data. */
int tb_job_run_commit_data(const struct tb_job_run *run, struct tb_request *request);

void tb_job_run_free_data(struct tb_job_run *run);

#endif
