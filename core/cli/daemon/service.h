/* The daemon's scheduler with its configuration, as the daemon's threads share it. */
#ifndef TB_CLI_DAEMON_SERVICE_H
#define TB_CLI_DAEMON_SERVICE_H

#include "cli/command.h"
#include "cli/control/endpoint.h"
#include "cli/control/query.h"
#include "cli/daemon/grants.h"
#include "cli/daemon/journal.h"
#include "cli/daemon/versions.h"
#include "config/snapshot.h"

#include <pthread.h>

#define TB_OUTDATED_REMARK                                                                         \
    "The configuration has been edited but not loaded; 'tickbox reload --dry-run' shows what "     \
    "'tickbox reload' would change."

struct tb_service {
    const struct tb_invocation *invocation; /* of `run` */
    const struct tb_endpoint *endpoint;
    tickbox_scheduler *scheduler;
    struct tb_journal *journal;

    pthread_mutex_t load_lock; /* held throughout a load, which may be slow */

    /* Copies from the last good load, so that nobody waits for that lock. */
    _Atomic tickbox_duration shutdown_timeout;
    _Atomic tickbox_duration longest_kill_after;
    atomic_size_t job_count;
    atomic_uint loads; /* that succeeded */
    atomic_bool has_store;
    struct tb_versions versions;
    struct tb_grants grants;
    pthread_mutex_t snapshot_lock; /* guards the next */
    struct tb_snapshot *snapshot;  /* NULL if memory was short */

    atomic_size_t lingering; /* clients that wait for a run, or for their own input */

    /* Held while a client is let in, and while a restart makes sure that none is at work. */
    pthread_mutex_t admission_lock;
    atomic_size_t acting_clients; /* all but those that are known only to read */
    atomic_bool awaits_restart;
    atomic_bool is_stopping;
    atomic_bool restarts;    /* the scheduler has been shut down for that */
    tickbox_instant held_at; /* set before `restarts`; see struct tb_handover */
};

/*
 * Load the file for the first time, and again. Every problem and every change goes to the
 * journal and, unless it is NULL, to the reply of `query`. A guest is told no problem, since that
 * may quote the file.
 */
enum tb_exit tb_service_load(struct tb_service *service);
enum tb_exit tb_service_reload(struct tb_service *service, struct tb_query *query);

/* A reference to what was last loaded; or NULL. */
struct tb_snapshot *tb_service_snapshot(struct tb_service *service);

/* Whether the files now say something else than what is loaded. It reads them. */
bool tb_service_is_outdated(struct tb_service *service);

/* Follows an update of tzdata, if there has been one, with the configuration that is loaded. */
void tb_service_refresh_zones(struct tb_service *service);

#endif
