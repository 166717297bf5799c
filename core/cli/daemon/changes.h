/* Telling a client and the log how a configuration has changed. */
#ifndef TB_CLI_DAEMON_CHANGES_H
#define TB_CLI_DAEMON_CHANGES_H

#include "config/snapshot.h"

/* Adds a line, such as "changed job backup: cron, timeout", or a `change` event. */
void tb_render_difference(struct tb_text *text, bool json, const struct tb_difference *difference);

#endif
