/* What [defaults] may hold, apart from the jobs and triggers that take them. */
#ifndef TB_CONFIG_SECTIONS_DEFAULTS_H
#define TB_CONFIG_SECTIONS_DEFAULTS_H

#include "config/change.h"

/* Each job has a copy of what it takes. Returns false after reporting that those are too large. */
bool tb_change_can_spread_defaults(struct tb_change *change);

/* Checks the keys that no job has taken. The jobs have their plugins. */
void tb_change_check_unused_defaults(struct tb_change *change);

#endif
