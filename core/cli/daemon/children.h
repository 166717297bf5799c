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

/* Kills all other descendants, and their process groups. It reaps none, for the jobs' sake. */
void tb_kill_descendants(const struct tb_bystanders *bystanders);

#endif
