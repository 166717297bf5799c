/*
 * A program with all of its descendants: starting it, reading its output, and ending it. If the
 * scheduler dies before it closes a process, the keeper kills the whole tree; see protocol.h.
 *
 * One thread at a time may use a process. All waiting is in real time, since processes know no
 * other. Failures are negated errno values.
 */
#ifndef TB_PROCESS_PROCESS_H
#define TB_PROCESS_PROCESS_H

#include "process/channel.h"
#include "process/keeper_pool.h"
#include "process/launch.h"
#include "process/lines.h"
#include "process/protocol.h"

#include <time.h>

enum { TB_STREAMS = 2 };

/* How often to look for what no descriptor announces. */
#define TB_PROCESS_POLL_INTERVAL (20 * TICKBOX_MILLISECOND)

struct tb_process {
    struct tb_keeper_link keeper; /* readable when the keeper has something to report */
    struct tb_tree_state state;
    enum tb_step failed_step;
    unsigned immune; /* the processes that the last signal was not permitted to reach */
    struct tb_lines output[TB_STREAMS]; /* by tickbox_stream */
};

/*
 * Starts a program in a session of its own, with /dev/null for input. It gets copies of `extra`,
 * which is NULL or up to two, as descriptors 3 and 4. A failure leaves nothing to close.
 */
int tb_process_start(struct tb_process *process, const struct tb_launch *launch,
                     const struct tb_fds *extra, tb_line_function *print, void *argument);

/* Has `copy` see the output of a process that has just been started, byte for byte. */
static inline void tb_process_copy_output(struct tb_process *process, tb_bytes_function *copy)
{
    for (size_t stream = 0; stream < TB_STREAMS; stream++)
        process->output[stream].copy = copy;
}

/* Handles one round of output and reports. Returns whether `fd`, which may be -1, is readable. */
bool tb_process_watch(struct tb_process *process, int fd, tickbox_duration timeout);

/* Prints all output that has been written so far. */
void tb_process_drain(struct tb_process *process);

/* Sends a signal, or none for 0, and returns whether any process in reach is alive. */
bool tb_process_signal(struct tb_process *process, enum tb_reach reach, int signal_number);

/* How much time a process still has to end by itself. A later answer can only shorten that. */
typedef tickbox_duration tb_grace_function(void *argument);

/* Sends SIGTERM, and SIGKILL when the grace is over. Both return once all in reach are dead. */
void tb_process_stop(struct tb_process *process, enum tb_reach reach, tb_grace_function *grace,
                     void *argument);
void tb_process_kill(struct tb_process *process, enum tb_reach reach);

/* For a service. Returns whether any process has been left behind since the last milestone. */
bool tb_process_pass(struct tb_process *process, enum tb_milestone milestone);

/*
 * Gives up a stream that processes in the background still write to. Returns a pipe that goes on
 * with it, or -1. The writers come to no harm when that pipe is closed, or the scheduler exits.
 */
int tb_process_detach_output(struct tb_process *process, tickbox_stream stream);

/* Gives a detached stream a new pipe, and returns the end to write to. */
int tb_process_renew_output(struct tb_process *process, tickbox_stream stream);

/* Lets whatever is still alive live on, and closes everything. */
void tb_process_close(struct tb_process *process);

/* A reading of the real, monotonic clock. */
static inline int64_t tb_real_time(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * TICKBOX_SECOND + now.tv_nsec;
}

#endif
