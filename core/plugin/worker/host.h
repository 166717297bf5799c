/* The host table that a job plugin gets in a worker, and the run behind it. */
#ifndef TB_PLUGIN_WORKER_HOST_H
#define TB_PLUGIN_WORKER_HOST_H

#include "util/pairs.h"

#include <tickbox/plugin.h>

/* What a plugin's tickbox_run points to here. */
struct tb_remote_run {
    const char *job;
    const char *id;
    const char *trigger;
    const char *key;
    const char *cause;
    const char *planned_text;
    tickbox_instant planned;
    unsigned attempt;
    tickbox_record parent; /* its job is NULL if the run follows none */
    struct tb_pairs *data; /* a copy, kept in step with the scheduler's */
};

/* The entries for executors and listeners are NULL. */
extern const tickbox_host tb_worker_host;

#endif
