/* `tickbox status --runs`: the runs in progress, on every node. */
#ifndef TB_CLI_COMMANDS_STATUS_RUNS_H
#define TB_CLI_COMMANDS_STATUS_RUNS_H

#include "cli/control/query.h"

/* Adds those of the query's job, or of all jobs, to its reply. */
int tb_status_runs(struct tb_query *query, tickbox_error *error);

#endif
