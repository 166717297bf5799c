/* The descendants of a keeper: reaping them, telling whose they are, and signalling them. */
#ifndef TB_PROCESS_KEEPER_TREE_H
#define TB_PROCESS_KEEPER_TREE_H

#include "process/protocol.h"

#include <sys/types.h>

struct tb_pids {
    pid_t *at;
    size_t count;
    size_t capacity;
};

struct tb_tree {
    pid_t program; /* also the id of its group */
    struct tb_tree_state state;
    bool adopts_orphans; /* the keeper is a subreaper */
    bool is_stopping;
    unsigned immune; /* the processes that the last signal was not permitted to reach */

    /* For a service. Each process in these stands for its descendants too. */
    struct tb_pids helpers;
    struct tb_pids left_behind;
    bool between_runs;
};

void tb_tree_begin(struct tb_tree *tree, pid_t program);

/* Reaps the children that have ended, and brings `state` up to date. */
void tb_tree_reap(struct tb_tree *tree);

/*
 * Sends a signal, or none for 0, and returns the number of processes that are alive. SIGTERM is
 * followed by SIGCONT. SIGKILL is repeated until they are dead, for up to about a second.
 */
int tb_tree_signal(struct tb_tree *tree, enum tb_reach reach, int signal_number);

/* Returns the number of processes that have been left behind since the last milestone. */
int tb_tree_pass(struct tb_tree *tree, enum tb_milestone milestone);

#endif
