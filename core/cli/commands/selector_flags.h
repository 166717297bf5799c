/* The flags that mean the same in every command that looks at work or acts on it. */
#ifndef TB_CLI_COMMANDS_SELECTOR_FLAGS_H
#define TB_CLI_COMMANDS_SELECTOR_FLAGS_H

#include "cli/control/query.h"

/*
 * These fail with -EINVAL. With a NULL `query` they only check the form, as a client does before it
 * asks: it is the daemon's zone and clock that give a time its meaning.
 */

/* Reads the first operand, --group, --trigger, --key, --run, --since, --failed and --limit. */
int tb_read_selector(const struct tb_invocation *invocation, const struct tb_query *query,
                     tickbox_selector *selector, tickbox_error *error);

/* Reads a flag that has been given, whose value is an instant, or a duration that means "ago". */
int tb_read_past_instant(const struct tb_invocation *invocation, const struct tb_query *query,
                         const char *flag, tickbox_instant *instant, tickbox_error *error);

/* Reads each --data into `data`, which has room for TB_SUBMIT_MAX_DATA and a NULL. */
int tb_read_data(const struct tb_invocation *invocation, const char **data, tickbox_error *error);

/* Checks the selector's flags, and then does what tb_ask_daemon_or_store() does. */
enum tb_exit tb_ask_with_selector(const struct tb_invocation *invocation);

#endif
