/* The `on_` keys: the jobs that they name must exist, and form no cycle. */
#ifndef TB_CONFIG_SECTIONS_FOLLOW_UPS_H
#define TB_CONFIG_SECTIONS_FOLLOW_UPS_H

#include "config/change.h"

/* Copies the keys into a draft, and checks that their jobs exist. */
void tb_change_read_follow_ups(struct tb_change *change, struct tb_job_spec *draft,
                               struct tb_view *view);

/* Looks for cycles among the new jobs. No older job can name one of those. */
void tb_change_check_follow_ups(struct tb_change *change);

/* Notes on the jobs that `spec` names that it has come, or gone. */
void tb_model_count_follow_ups(struct tb_model *model, const struct tb_job_spec *spec, bool added);

#endif
