/* One worker process, as the scheduler sees it. One thread at a time may use it. */
#ifndef TB_PLUGIN_ISOLATION_WORKER_HANDLE_H
#define TB_PLUGIN_ISOLATION_WORKER_HANDLE_H

#include "plugin/isolation/wire.h"
#include "process/process.h"
#include "time/clock.h"
#include "util/list.h"
#include "util/pairs.h"

/* What all the workers of one job are made from. It is immutable, and outlives them. */
struct tb_worker_config {
    tickbox_scheduler *scheduler;
    const struct tb_plugin *plugin;
    const char *job;
    struct tb_pairs *settings;
    uint64_t memory_limit;
};

struct tb_worker {
    const struct tb_worker_config *config;
    struct tb_wire wire;
    int cancel_fd;            /* the worker's TB_WORKER_CANCEL */
    tb_elapsed init_deadline; /* TICKBOX_NEVER once init has succeeded */
    tickbox_run *run;         /* that gets its output; with NULL, that goes to the log */
    bool has_ever_forked;     /* one of its runs may have started a process */
    bool between_runs;        /* as far as its keeper has been told */

    struct tb_link link;   /* the pool sets these two */
    tb_elapsed idle_since; /* 0 in a worker that was started for its present run */

    struct tb_process process;
};

/* Starts a worker, which goes on to call the plugin's init. */
int tb_worker_start(const struct tb_worker_config *config, struct tb_worker **worker,
                    tickbox_error *error);

/*
 * Waits for that init, unless it is over. If it fails, the worker is freed and `*worker` is NULL.
 * If `run`, which may be NULL, is cancelled first, the worker is left to finish for a later one:
 * otherwise a job whose init takes longer than its time-out would never recover from a crash.
 */
int tb_worker_await_init(struct tb_worker **worker, tickbox_run *run, tickbox_error *error);

/*
 * Sets `*returned` to what the plugin returned. If that cost the worker, it is freed and `*worker`
 * is NULL. So it is with a worker that has died while idle; then this returns false, and the run
 * has not begun.
 */
bool tb_worker_run(struct tb_worker **worker, tickbox_run *run, int *returned);

/* Has the plugin's destroy called, waits a while for that, and frees the worker. */
void tb_worker_stop(struct tb_worker *worker);

#endif
