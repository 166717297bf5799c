/* [executor] sections, and the executors that are named by their plugin alone. */
#ifndef TB_CONFIG_SECTIONS_EXECUTORS_H
#define TB_CONFIG_SECTIONS_EXECUTORS_H

#include "config/change.h"

void tb_change_check_executors(struct tb_change *change);
void tb_change_prepare_executors(struct tb_change *change);
void tb_change_commit_executors(struct tb_change *change);

/* The executor that an `executor` key at `place` names. NULL after reporting that there is none. */
struct tb_definition *tb_change_find_executor(struct tb_change *change, const char *name,
                                              struct tb_place place);

/* Whether its plugin says that `overlap` and `overlap_scope` mean nothing to it. */
bool tb_executor_ignores_overlap(const struct tb_definition *executor);

#endif
