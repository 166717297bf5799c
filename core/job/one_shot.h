/* One-shots: keyed ones that callers submit, and single runs that the scheduler adds itself. */
#ifndef TB_JOB_ONE_SHOT_H
#define TB_JOB_ONE_SHOT_H

#include "job/backend.h"

/* Adds a run that nobody waits for. A NULL origin means that memory ran out, which is logged. */
void tb_single_run_add(struct tb_job *job, tickbox_instant due, enum tb_urgency urgency,
                       struct tb_pairs *data, struct tb_origin *origin);

/* For the public functions: finds a job that takes work, or says why there is none. */
int tb_job_find_enabled(const struct tb_jobs *jobs, const char *name, struct tb_job **job,
                        tickbox_error *error);

int tb_check_key(const char *key, tickbox_error *error);
bool tb_are_pairs(const char *const *strings);

/*
 * Waits for a request, dropping the lock. `result` is that of making it: 0, or a failure that has
 * yet to be put in words. What was asked before such a failure is waited for all the same.
 */
int tb_request_finish(struct tb_jobs *jobs, struct tb_request *request, int result,
                      tickbox_error *error);

#endif
