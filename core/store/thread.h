/* The store's thread, and how other threads wake it and wait for it. */
#ifndef TB_STORE_THREAD_H
#define TB_STORE_THREAD_H

#include "store/node.h"

int tb_store_start_thread(struct tb_store *store);

/* Asks for an exchange. The second lets the runs that have start permits get ahead first. */
void tb_store_wake(struct tb_store *store);
void tb_store_wake_soon(struct tb_store *store);

/* The backend's functions of these names. */
void tb_store_await_commit(struct tb_job_run *run);
void tb_store_settle(struct tb_jobs *jobs, tickbox_duration patience);

/* Lets the runs that await their commit see whether they may start or must stop. */
void tb_store_wake_starters(struct tb_store *store);

/* Waits until an exchange has ended, or perhaps less long. Drops the lock. */
void tb_store_await_exchange(struct tb_store *store);

#endif
