/* [calendar] sections. */
#ifndef TB_CONFIG_SECTIONS_CALENDARS_H
#define TB_CONFIG_SECTIONS_CALENDARS_H

#include "config/change.h"

void tb_change_check_calendars(struct tb_change *change);

#endif
