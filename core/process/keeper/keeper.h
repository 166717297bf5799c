/* A keeper, from inside; process/protocol.h says what it is for. All of its signals are blocked. */
#ifndef TB_PROCESS_KEEPER_KEEPER_H
#define TB_PROCESS_KEEPER_KEEPER_H

/* Serves TB_KEEPER_SOCKET until its end, relays output until that ends too, and gives a status. */
int tb_keeper_main(void);

/* Returns a signalfd that does not block, for SIGCHLD and TB_KEEPER_KILL_SIGNAL; or -1. */
int tb_keeper_open_signals(void);

#endif
