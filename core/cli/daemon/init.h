/* Being process 1 of a container. */
#ifndef TB_CLI_DAEMON_INIT_H
#define TB_CLI_DAEMON_INIT_H

/*
 * In process 1 this forks, and returns only in the child. The parent passes signals on, reaps
 * orphans and exits as the child does. Call it before there is a thread.
 */
int tb_split_off_init(void);

#endif
