/*
 * The non-overlapping-pool executor: a pool in which only one run of a job's scope is ready or in
 * progress at a time. The others are held, without a thread. A run that has no scope, such as a
 * timer's, is ready at once.
 */
#include "pool.h"

static const tickbox_option options[] = {
    {"threads", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE, offsetof(struct pool, threads),
     "64", "the most runs at one time; threads are started on demand"},
    POOL_IDLE_TIMEOUT_OPTION,
    TICKBOX_OPTIONS_END,
};

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    (void)host;
    (void)name;
    (void)error;
    ((struct pool *)instance)->threads_per_job = INT64_MAX;
    return 0;
}

static void describe(const void *instance, tickbox_executor_traits *traits)
{
    pool_describe(instance, traits);
    traits->exclusive = true;
}

static bool execute_in_a_box(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct pool *const pool = instance;
    struct pool_job *const job = host->job_memory(run);

    if (!job) {
        pool_add_timer(host, pool, run);
    } else if (!host->scope(run)) {
        pool_add(host, pool, job, run);
    } else if (!job->scope_taken) {
        job->scope_taken = true;
        pool_add(host, pool, job, run);
    } else if (host->skippable(run)) {
        return false;
    } else {
        queue_add(host, &job->held, run, host->run_memory(run));
    }
    return true;
}

static void pass_scope_on(const tickbox_host *host, struct pool *pool, struct pool_job *job)
{
    tickbox_run *const next = queue_take(host, &job->held);

    job->scope_taken = next != NULL;
    if (next)
        pool_add(host, pool, job, next);
}

static void finished(const tickbox_host *host, void *instance, tickbox_run *run)
{
    if (host->scope(run))
        pass_scope_on(host, instance, host->job_memory(run));
}

static void withdraw(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct pool_job *const job = host->job_memory(run);

    if (queue_remove(host, run) == &job->ready && host->scope(run))
        pass_scope_on(host, instance, job);
    pool_update_line(host, instance, job);
}

static const tickbox_executor_functions functions = {
    .describe = describe,
    .execute_in_a_box = execute_in_a_box,
    .next_run = pool_next_run,
    .finished = finished,
    .overlap = TICKBOX_OVERLAP_BY_EXECUTOR,
    .withdraw = withdraw,
};

TICKBOX_EXECUTOR_PLUGIN("non-overlapping-pool",
                        "runs jobs side by side, but never beside themselves", struct pool, options,
                        init, NULL, functions)
