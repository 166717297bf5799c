/* The daemon's signals, as bytes in a pipe for the main thread. */
#ifndef TB_CLI_DAEMON_SIGNALS_H
#define TB_CLI_DAEMON_SIGNALS_H

#include <stdbool.h>

enum tb_signal { TB_SIGNAL_NONE, TB_SIGNAL_STOP, TB_SIGNAL_RELOAD };

/*
 * Returns a descriptor that is readable while a signal waits. Until tb_signals_attend(), nobody is
 * expected to read it, and a second SIGTERM or SIGINT kills a start that hangs.
 */
int tb_signals_catch(void);
int tb_signals_attend(void);

/* Keeps signals waiting until the program that this process becomes calls tb_signals_catch(). */
void tb_signals_postpone(void);

/* Whether a SIGTERM or SIGINT has ever arrived, taken or not. */
bool tb_signals_asked_to_stop(void);

/* Never waits. */
enum tb_signal tb_signals_next(void);

#endif
