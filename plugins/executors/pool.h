/*
 * What the two pools share: a queue for each job, and a line in which the jobs take turns for a
 * free thread. All timers count as one job.
 */
#ifndef EXECUTORS_POOL_H
#define EXECUTORS_POOL_H

#include "queue.h"

enum { POOL_DEFAULT_THREADS = 64 };

/* It lives in the job's memory. It is in line while it has a ready run and is below its limit. */
struct pool_job {
    struct queue ready;
    struct pool_job *next; /* in the line, which is a ring; NULL while it is not in line */
    struct pool_job *previous;
    int64_t running; /* only a pool that limits it lowers it again */

    /* For non-overlapping-pool. */
    struct queue held; /* runs that wait for the one that has the scope */
    bool scope_taken;
};

_Static_assert(sizeof(struct pool_job) <= TICKBOX_JOB_MEMORY_SIZE, "it must fit in a job's memory");

struct pool {
    int64_t threads;
    tickbox_duration idle_timeout;
    int64_t threads_per_job;
    struct pool_job *turn; /* the first in line, or NULL */
    struct pool_job timers;
    int lowest_priority; /* of all runs so far, and at most 0 */
};

#define POOL_IDLE_TIMEOUT_OPTION                                                                   \
    {                                                                                              \
        "idle_timeout", TICKBOX_OPTION_DURATION, TICKBOX_OPTION_POSITIVE,                          \
            offsetof(struct pool, idle_timeout), "60s", "how long a thread stays without work"     \
    }

static inline bool pool_job_is_at_limit(const struct pool *pool, const struct pool_job *job)
{
    return job->running >= pool->threads_per_job;
}

/* Adds a named job's run that may start, behind those of its job that are ready already. */
void pool_add(const tickbox_host *host, struct pool *pool, struct pool_job *job, tickbox_run *run);

/* Puts the job in line, or takes it out, after its ready runs or its `running` have changed. */
void pool_update_line(const tickbox_host *host, struct pool *pool, struct pool_job *job);

static inline void pool_add_timer(const tickbox_host *host, struct pool *pool, tickbox_run *run)
{
    queue_add(host, &pool->timers.ready, run, NULL);
    if (!pool->timers.next)
        pool_update_line(host, pool, &pool->timers);
}

/* These are functions of an executor. `pool_next_run` raises the job's `running`. */
void pool_describe(const void *instance, tickbox_executor_traits *traits);
tickbox_run *pool_next_run(const tickbox_host *host, void *instance);

#endif
