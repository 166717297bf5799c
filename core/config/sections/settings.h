/* The [scheduler] sections of files and of the program. */
#ifndef TB_CONFIG_SECTIONS_SETTINGS_H
#define TB_CONFIG_SECTIONS_SETTINGS_H

#include "config/change.h"

void tb_change_check_settings(struct tb_change *change);
void tb_change_commit_settings(struct tb_change *change);

/* The zone that a section's `timezone` names, or else the scheduler's. False after reporting. */
bool tb_change_find_zone(struct tb_change *change, const struct tb_view *view,
                         struct tb_zone **zone);

#endif
