/* The daemon's scheduler with its configuration, as the daemon's threads share it. */
#ifndef TB_CLI_DAEMON_SERVICE_H
#define TB_CLI_DAEMON_SERVICE_H

#include "cli/command.h"
#include "cli/control/query.h"
#include "cli/daemon/journal.h"
#include "cli/daemon/versions.h"

#include <pthread.h>

struct tb_service {
    const struct tb_invocation *invocation; /* of `run` */
    tickbox_scheduler *scheduler;
    struct tb_journal *journal;

    pthread_mutex_t load_lock; /* held throughout a load, which may be slow */

    /* Copies from the last good load, so that nobody waits for that lock. */
    _Atomic tickbox_duration shutdown_timeout;
    _Atomic tickbox_duration longest_kill_after;
    atomic_size_t job_count;
    atomic_uint loads; /* that succeeded */
    struct tb_versions versions;

    atomic_size_t lingering; /* clients that wait for a run, or for their own input */
};

/*
 * Load the file for the first time, and again. Every problem, and each plugin of a new version,
 * goes to the journal and, unless it is NULL, to the reply of `query`.
 */
enum tb_exit tb_service_load(struct tb_service *service);
enum tb_exit tb_service_reload(struct tb_service *service, struct tb_query *query);

/* Follows an update of tzdata, if there has been one, with the configuration that is loaded. */
void tb_service_refresh_zones(struct tb_service *service);

#endif
