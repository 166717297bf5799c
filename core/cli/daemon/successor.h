/*
 * The program that a daemon becomes in a restart: the one now at the path
 * that it was started by.
 */
#ifndef TB_CLI_DAEMON_SUCCESSOR_H
#define TB_CLI_DAEMON_SUCCESSOR_H

#include "cli/command.h"

/* What a daemon leaves to its successor, in the environment. Later releases must still read it. */
struct tb_handover {
    int socket;              /* the one that listens, so that clients wait; -1 at any other start */
    tickbox_instant held_at; /* no firing from then on has run */
};

/* Takes it out of the environment, which jobs inherit. Call it before there is any thread. */
struct tb_handover tb_handover_from_environment(void);

/*
 * Has the successor check the configuration of `run`. If that fails, so does this, and
 * `complaints` gets what the successor has printed.
 */
int tb_successor_check(const struct tb_invocation *run, struct tb_text *complaints,
                       tickbox_error *error);

/*
 * Replaces this process, and returns only if that fails. If the successor cannot be executed, the
 * present program starts again.
 */
int tb_successor_execute(const struct tb_invocation *run, tickbox_duration lifetime,
                         struct tb_handover handover);

#endif
