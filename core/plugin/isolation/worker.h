/* One worker process, as the scheduler sees it. One thread at a time may use it. */
#ifndef TB_PLUGIN_ISOLATION_WORKER_H
#define TB_PLUGIN_ISOLATION_WORKER_H

#include "plugin/isolation/process.h"
#include "plugin/isolation/wire.h"
#include "time/clock.h"
#include "util/list.h"
#include "util/pairs.h"

/* What all the workers of one job are made from. It is immutable, and outlives them. */
struct tb_recipe {
    tickbox_scheduler *scheduler;
    const char *path;
    const char *job;
    struct tb_pairs *settings;
    uint64_t memory_limit;
};

enum { TB_LONGEST_WORKER_LINE = 16384 };

struct tb_worker {
    const struct tb_recipe *recipe;
    struct tb_process process;
    struct tb_wire wire;
    int last_words; /* how it said that it would end */

    struct tb_link link; /* these two are the pool's */
    tb_elapsed idle_since;

    size_t line_length; /* what it wrote to its standard streams after the last newline */
    char line[TB_LONGEST_WORKER_LINE];
};

/* Starts a worker and waits for the plugin's init. `run`, if not NULL, is what waits for it. */
int tb_worker_start(const struct tb_recipe *recipe, tickbox_run *run, struct tb_worker **worker,
                    tickbox_error *error);

/* Returns what the plugin returned. If that cost the worker, it is freed and `*worker` is NULL. */
int tb_worker_run(struct tb_worker **worker, tickbox_run *run);

/* Has the plugin's destroy called, waits a while for that, and frees the worker. */
void tb_worker_stop(struct tb_worker *worker);

#endif
