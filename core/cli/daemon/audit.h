/* Telling the log who has changed what. */
#ifndef TB_CLI_DAEMON_AUDIT_H
#define TB_CLI_DAEMON_AUDIT_H

#include "cli/control/query.h"

/* Logs "process 12 of user ann DEED: pause backup", with no data that the command was given. */
void tb_audit(const struct tb_query *query, const char *deed);

#endif
