/* Starting a keeper's program. */
#ifndef TB_PROCESS_KEEPER_CHILD_H
#define TB_PROCESS_KEEPER_CHILD_H

#include "process/channel.h"
#include "process/launch.h"
#include "process/protocol.h"

/*
 * A pipe signals the owner of one end when the other is closed. A keeper holds both ends and makes
 * its program's group their owner, so the kernel kills that group if the keeper itself is killed.
 */
struct tb_tether {
    int ends[2];
};

bool tb_tether_open(struct tb_tether *tether);
void tb_tether_cut(const struct tb_tether *tether);

/* Returns the id of the program once it has been executed, or a negated errno value and `step`. */
pid_t tb_child_start(const struct tb_launch *launch, const struct tb_fds *fds,
                     const struct tb_tether *tether, enum tb_step *step);

#endif
