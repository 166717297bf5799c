/* A worker as a process: starting it, signalling its group, and reaping it. */
#ifndef TB_PLUGIN_ISOLATION_PROCESS_H
#define TB_PLUGIN_ISOLATION_PROCESS_H

#include <sys/types.h>
#include <tickbox/tickbox.h>

/* The scheduler's ends of what protocol.h describes. None of them blocks. */
struct tb_process {
    pid_t pid;
    int socket;
    int output;
    int cancel;
    int tether;
    int exit_fd; /* readable once it has ended; -1 without pidfds, as under valgrind */
};

/* How a process ended: an exit status, a negated signal, or this. */
enum { TB_ENDING_UNKNOWN = 256 };

/* `job` only labels it in a list of processes. */
int tb_process_start(const char *job, struct tb_process *process, tickbox_error *error);

bool tb_process_has_ended(const struct tb_process *process);
void tb_process_signal_group(const struct tb_process *process, int signal_number);

/* Kills what is left of the group, and returns how the worker ended. Its output can still be read.
 */
int tb_process_reap(struct tb_process *process);
void tb_process_close(struct tb_process *process);

/* Whether this program has told the kernel to throw away how its children ended. */
bool tb_process_endings_are_discarded(void);

#endif
