/*
 * The spawner, and the keepers that wait for a program to start; see protocol.h. Keepers are used
 * again, so that a start usually costs no extra process. Any thread may call these functions.
 */
#ifndef TB_PROCESS_KEEPER_POOL_H
#define TB_PROCESS_KEEPER_POOL_H

#include <stdbool.h>

struct tb_keeper_link {
    int socket;          /* blocks; -1 once the keeper is lost */
    unsigned generation; /* of its spawner */
};

/* Hold a reference while there may be processes. Dropping the last ends and reaps the spawner. */
void tb_keeper_pool_ref(void);
void tb_keeper_pool_unref(void);

/* Lends a keeper. It may have been killed while it waited. Fails with a negated errno value. */
int tb_keeper_pool_take(struct tb_keeper_link *keeper);

/* Takes it back. Unless it is `reusable`, it is disconnected and ends in its own time. */
void tb_keeper_pool_give_back(struct tb_keeper_link *keeper, bool reusable);

/* Whether any keeper is lent. */
bool tb_keeper_pool_is_in_use(void);

/* The path of tickbox-worker. */
const char *tb_worker_program(void);

#endif
