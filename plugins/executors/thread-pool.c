/* The thread-pool executor: every run starts as soon as there is a thread for it. */
#include "pool.h"

enum { DEFAULT_THREADS_IN_ALL = 1024 };

static const tickbox_option options[] = {
    {"threads", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE, offsetof(struct pool, threads),
     NULL, "the most runs at one time; without it, 64 for each job and 1,024 in all"},
    POOL_IDLE_TIMEOUT_OPTION,
    TICKBOX_OPTIONS_END,
};

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    struct pool *const pool = instance;

    (void)host;
    (void)name;
    (void)error;
    pool->threads_per_job = INT64_MAX;
    if (pool->threads == 0) {
        pool->threads = DEFAULT_THREADS_IN_ALL;
        pool->threads_per_job = POOL_DEFAULT_THREADS;
    }
    return 0;
}

static bool execute_in_a_box(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct pool_job *const job = host->job_memory(run);

    if (job)
        pool_add(host, instance, job, run);
    else
        pool_add_timer(host, instance, run);
    return true;
}

static void finished(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct pool *const pool = instance;
    struct pool_job *const named = host->job_memory(run);
    struct pool_job *const job = named ? named : &pool->timers;

    if (job->running-- == pool->threads_per_job)
        pool_update_line(host, pool, job);
}

static void withdraw(const tickbox_host *host, void *instance, tickbox_run *run)
{
    queue_remove(host, run);
    pool_update_line(host, instance, host->job_memory(run));
}

static const char *why_waiting(const tickbox_host *host, void *instance, tickbox_run *run)
{
    if (pool_job_is_at_limit(instance, host->job_memory(run)))
        return "the job has 64 runs in progress, the most that a pool without `threads` allows";
    return NULL;
}

static const tickbox_executor_functions functions = {
    .describe = pool_describe,
    .execute_in_a_box = execute_in_a_box,
    .next_run = pool_next_run,
    .finished = finished,
    .overlap = TICKBOX_OVERLAP_UNSUPPORTED,
    .withdraw = withdraw,
    .why_waiting = why_waiting,
};

TICKBOX_EXECUTOR_PLUGIN("thread-pool", "runs jobs side by side; a job may overlap itself",
                        struct pool, options, init, NULL, functions)
