/* What users other than root and the daemon's own may do. Any thread may call these. */
#ifndef TB_CLI_DAEMON_GRANTS_H
#define TB_CLI_DAEMON_GRANTS_H

#include "cli/command.h"
#include "util/table.h"

#include <pthread.h>

struct tb_grants {
    pthread_mutex_t lock; /* guards the table, and is never held while a name is looked up */
    struct tb_table table;
};

/* Takes on the loaded configuration. If that fails, with -ENOMEM, some users are left out. */
int tb_grants_update(struct tb_grants *grants, tickbox_scheduler *scheduler);

void tb_grants_free(struct tb_grants *grants);

bool tb_grants_are_empty(struct tb_grants *grants);

/* These ask the kernel for the user and groups that the socket's peer had when it connected. */

/* Whether the peer may do anything at all. */
bool tb_grants_admit(struct tb_grants *grants, int socket);

/* Whether it may do more than read. */
bool tb_grants_allow_changes(struct tb_grants *grants, int socket);

/* Whether it may use a command of that class. `job` is the first operand, or NULL. */
bool tb_grants_allow(struct tb_grants *grants, int socket, enum tb_access access, const char *job);

#endif
