/* The client's side of the control socket. Each of these is fit to be a command's `run`. */
#ifndef TB_CLI_CONTROL_CLIENT_H
#define TB_CLI_CONTROL_CLIENT_H

#include "cli/control/query.h"

/* Has the daemon run the command's `answer`, and prints the reply. See `writes_store`. */
enum tb_exit tb_ask_daemon(const struct tb_invocation *invocation);

/* The same, but a success is printed only once the daemon's successor is ready. */
enum tb_exit tb_ask_daemon_and_await_successor(const struct tb_invocation *invocation);

/* As tb_ask_daemon(), but if the daemon is down and there is a store, answers from that. */
enum tb_exit tb_ask_daemon_or_store(const struct tb_invocation *invocation);

/*
 * Has the daemon run the command's `answer`, and prints nothing. Returns the exit status, and adds
 * to `reply`. Fails with -ESRCH, and no message, if the daemon is down.
 */
int tb_fetch_from_daemon(const struct tb_invocation *invocation, struct tb_reply *reply,
                         tickbox_error *error);

#endif
