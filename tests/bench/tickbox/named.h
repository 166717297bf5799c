/* What the workloads with named jobs share. A run counts once a listener has its final record. */
#ifndef BENCH_TICKBOX_NAMED_H
#define BENCH_TICKBOX_NAMED_H

#include "bench/tickbox/setup.h"

enum { NAME_SIZE = 32 };

/* Gives "n" and the number. */
const char *name_of(size_t number, char name[static NAME_SIZE]);

/* The listener adds each record to the tally, and fails unless the run succeeded. */
void add_listener(tickbox_scheduler *scheduler);

/* Adds the listener, and no-ops that name_of() names. */
void add_jobs(tickbox_scheduler *scheduler, size_t count, const char *const *settings);

struct backlog {
    uint64_t one_shots;
    uint64_t waiting;
};

/* Adds up the status of all jobs. */
struct backlog backlog_of(tickbox_scheduler *scheduler);

#endif
