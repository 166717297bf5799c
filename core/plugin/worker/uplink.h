/* The worker's connection to its scheduler. If that breaks, these functions end the process. */
#ifndef TB_PLUGIN_WORKER_UPLINK_H
#define TB_PLUGIN_WORKER_UPLINK_H

#include "plugin/isolation/wire.h"

/* Begins a message, which keeps other threads from sending until it is posted or asked. */
struct tb_wire *tb_uplink_begin(enum tb_message_type type);

/* Sends it. Fails with -ENOMEM or -E2BIG. */
int tb_uplink_post(void);

/* Sends it and returns the result in the reply. `error` may be NULL. */
int tb_uplink_ask(tickbox_error *error);

/* The same, with a copy of a descriptor. */
int tb_uplink_ask_with(int fd, tickbox_error *error);

/* Hands over the descriptor that came with the last message, or returns -1. */
int tb_uplink_take_fd(void);

/* Waits for a message, which lives until the next. Returns false once the scheduler has no more. */
bool tb_uplink_receive(struct tb_message *message);

/* The `now` that the scheduler sent last. */
tickbox_instant tb_uplink_now(void);
void tb_uplink_set_now(tickbox_instant now);

#endif
