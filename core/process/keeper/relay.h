/*
 * Copying the output of processes that a run left in the background to the scheduler. When that
 * no longer reads, the output is dropped, so the writers never get SIGPIPE.
 */
#ifndef TB_PROCESS_KEEPER_RELAY_H
#define TB_PROCESS_KEEPER_RELAY_H

#include "process/channel.h"

struct tb_relays {
    int epoll; /* readable when there is something to copy; -1 until the first is added */
    size_t count;
};

/* Takes the pipe to read and, if there is a second, the one to write to. */
void tb_relays_add(struct tb_relays *relays, struct tb_fds *fds);

/* Copies once from a pipe that is ready. */
void tb_relays_copy(struct tb_relays *relays);

#endif
