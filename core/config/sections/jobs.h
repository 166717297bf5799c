/* [job] sections, and the [defaults] that they take. */
#ifndef TB_CONFIG_SECTIONS_JOBS_H
#define TB_CONFIG_SECTIONS_JOBS_H

#include "config/change.h"

void tb_change_check_jobs(struct tb_change *change);

/* Gives the new jobs their tasks and executors. */
void tb_change_prepare_jobs(struct tb_change *change);

/* Put the drafts in force, or drop them. */
void tb_change_commit_jobs(struct tb_change *change);
void tb_change_undo_jobs(struct tb_change *change);

/* Makes the whole change: removes a job and the triggers that only it has, or reports why not. */
void tb_change_remove_job(struct tb_change *change, struct tb_definition *job);

#endif
