/* Triggers, in [trigger] sections and in those of jobs. */
#ifndef TB_CONFIG_SECTIONS_TRIGGERS_H
#define TB_CONFIG_SECTIONS_TRIGGERS_H

#include "config/change.h"

/* Fills in a trigger, for tb_draft_clear_trigger(). Its schedule is NULL after an error. */
void tb_change_read_trigger(struct tb_change *change, struct tb_view *view,
                            struct tb_trigger_spec *trigger);

/* Gives a job's draft the trigger that is in its own section, if there is one. */
void tb_change_check_own_trigger(struct tb_change *change, struct tb_definition *job,
                                 struct tb_view *view);

void tb_change_check_triggers(struct tb_change *change);
void tb_change_commit_triggers(struct tb_change *change);

/* Makes the whole change: removes a [trigger] from its jobs. */
void tb_change_remove_trigger(struct tb_change *change, struct tb_definition *trigger);

#endif
