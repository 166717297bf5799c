/* The daemon's life, from claiming its configuration to its exit. */
#ifndef TB_CLI_DAEMON_DAEMON_H
#define TB_CLI_DAEMON_DAEMON_H

#include "cli/command.h"

/*
 * Runs until a signal, or for `lifetime`. If a thread is stuck then, it
 * exits and does not return.
 */
enum tb_exit tb_daemon_run(const struct tb_invocation *invocation, tickbox_duration lifetime);

#endif
