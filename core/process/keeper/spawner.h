/* The process that forks keepers. It is small and has one thread, so a fork is cheap and safe. */
#ifndef TB_PROCESS_KEEPER_SPAWNER_H
#define TB_PROCESS_KEEPER_SPAWNER_H

/* Serves the scheduler that gave `version` until that hangs up, and returns an exit status. */
int tb_spawner_main(const char *version);

#endif
