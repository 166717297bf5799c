/*
 * Pauses. Each has a scope, and they stack: resuming undoes only the pause of the same scope.
 *
 *     of the scheduler    "" for everything, "group NAME"
 *     of a job            "" for the job, "trigger NAME", "key KEY"
 */
#ifndef TB_JOB_PAUSE_H
#define TB_JOB_PAUSE_H

#include "job/backend.h"

/*
 * For the backend: makes a pause that was asked for at `since`, or the end of one, take effect.
 * `job` is NULL for the scheduler's.
 */
int tb_pause_apply(struct tb_jobs *jobs, struct tb_job *job, const char *scope, bool paused,
                   tickbox_instant since);

/* Asks the backend for a pause, or for its end, of the scope that the selector has in `job`. */
int tb_pause_request(struct tb_jobs *jobs, struct tb_job *job, const tickbox_selector *selector,
                     bool paused, struct tb_request *request);

/* Works out again which pauses hold the job, after its group may have changed. */
void tb_pause_update(struct tb_job *job);

/* Whether a pause holds the job's work of this urgency. */
bool tb_job_is_paused(const struct tb_job *job, enum tb_urgency urgency);

/* Whether one trigger or key has a pause of its own. */
bool tb_name_is_paused(const struct tb_job *job, enum tb_item_kind kind, const char *name);

/* The key of a scope, or NULL if it is of another kind. */
const char *tb_pause_key(const char *scope);

static inline bool tb_item_is_paused(const struct tb_item *item)
{
    const struct tb_job *const job = item->job;

    return (job->paused_by != 0 && tb_job_is_paused(job, item->urgency)) ||
           (job->pauses.count > 0 && tb_name_is_paused(job, item->kind, item->name));
}

#endif
