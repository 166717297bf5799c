/* Seeing a command through to its end. */
#ifndef COMMAND_SUPERVISE_H
#define COMMAND_SUPERVISE_H

#include "output.h"
#include "process.h"

/*
 * Streams the output until the shell has ended, and stops the whole group if `cancel_fd` becomes
 * readable first. Returns whether it did that.
 */
bool supervise(struct process *process, struct output *output, int cancel_fd);

#endif
