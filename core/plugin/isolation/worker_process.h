/* A worker as a process: starting it, and dealing with the processes that its runs start. */
#ifndef TB_PLUGIN_ISOLATION_WORKER_PROCESS_H
#define TB_PLUGIN_ISOLATION_WORKER_PROCESS_H

#include "plugin/isolation/worker_handle.h"

/* Starts tickbox-worker, and sets the worker's process and descriptors. */
int tb_worker_process_start(struct tb_worker *worker, tickbox_error *error);

/* Whether a worker that has no run has died. */
bool tb_worker_process_has_ended(const struct tb_worker *worker);

/* Call it before a run. It makes sure that stopping the run spares what earlier ones left. */
void tb_worker_process_begin_run(struct tb_worker *worker);

/* Call it when `run` has ended by itself. What it left in the background lives on and is logged. */
void tb_worker_process_end_run(struct tb_worker *worker, tickbox_run *run, bool has_forked);

/* Kills the worker, its helpers and any run's processes, closes all, and returns how it ended. */
int tb_worker_process_kill(struct tb_worker *worker);

#endif
