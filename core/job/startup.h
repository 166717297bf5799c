/*
 * @reboot and @start. Each node fires them for itself, as single runs whose origin names the node:
 * "NODE" for @reboot, which a restart of that node takes up, and "NODE#PROCESS" for @start.
 */
#ifndef TB_JOB_STARTUP_H
#define TB_JOB_STARTUP_H

#include "job/job.h"

void tb_startup_fire(struct tb_jobs *jobs);

/* Whether such a name is that of the node `node`, whichever of its processes made it. */
bool tb_startup_names_node(const char *name, const char *node);

/* Whether a run with this name in its origin is for this process to run. */
bool tb_startup_is_ours(const struct tb_jobs *jobs, const char *name);

#endif
