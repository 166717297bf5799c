/* The names of signals, which only some C libraries can tell. */
#ifndef TB_PROCESS_SIGNAL_NAME_H
#define TB_PROCESS_SIGNAL_NAME_H

/* Such as "SIGKILL"; NULL for a signal that has only a number. */
const char *tb_signal_name(int signal);

#endif
