/* A thread that asks a scheduler for /metrics and for all jobs' status in turn, without pause. */
#ifndef BENCH_TICKBOX_POLLER_H
#define BENCH_TICKBOX_POLLER_H

#include "bench/tickbox/named.h"

/* Adds the `prometheus` listener, on a free port of the loopback address. */
struct poller *poller_start(tickbox_scheduler *scheduler);

/* Frees it, and returns how many times it has had both answers. */
size_t poller_stop(struct poller *poller);

#endif
