/* What the shipped executors share: workers that serve one queue of runs that may start. */
#ifndef EXECUTORS_POOL_H
#define EXECUTORS_POOL_H

#include "queue.h"

struct pool {
    int64_t threads;
    tickbox_duration idle_timeout;
    tickbox_run *ready;
};

/* The options `threads` and `idle_timeout`. */
extern const tickbox_option pool_options[];

void pool_describe(const void *instance, tickbox_executor_traits *traits);

/* Takes every run, behind those that are ready already. */
bool pool_admit(const tickbox_host *host, void *instance, tickbox_run *run);

tickbox_run *pool_next_run(const tickbox_host *host, void *instance);

#endif
