/* Leaving no process behind when the daemon cannot wait for its runs. */
#ifndef TB_CLI_DAEMON_CHILDREN_H
#define TB_CLI_DAEMON_CHILDREN_H

#include <stddef.h>
#include <sys/types.h>

enum { TB_MAX_BYSTANDERS = 64 };

/* Children from before the exec, such as the logger in `tickbox run > >(logger)`. */
struct tb_bystanders {
    pid_t pids[TB_MAX_BYSTANDERS];
    size_t count;
};

/* Call it before any job has a process. */
struct tb_bystanders tb_find_bystanders(void);

/*
 * Kills the runs in progress of commands and isolated jobs, and every process that a plugin has
 * started itself. It reaps none, because the jobs wait for their own.
 */
void tb_kill_descendants(const struct tb_bystanders *bystanders);

#endif
