/* [lock] sections, and the `lock` key of jobs. */
#ifndef TB_CONFIG_SECTIONS_LOCKS_H
#define TB_CONFIG_SECTIONS_LOCKS_H

#include "config/change.h"

void tb_change_read_job_locks(struct tb_change *change, struct tb_job_spec *draft,
                              const struct tb_view *view);

/* It comes after the check of the jobs. */
void tb_change_check_locks(struct tb_change *change);

/*
 * Gives the scheduler the settings of the locks. It comes before the jobs
 * that are bound by them.
 */
void tb_change_apply_locks(struct tb_change *change);

/* Keeps those settings if the change was committed, and otherwise restores the ones from before. */
void tb_change_end_locks(struct tb_change *change);

#endif
