/* The line in which the jobs of a pool take turns for a free thread. */
#include "pool.h"

void pool_describe(const void *instance, tickbox_executor_traits *traits)
{
    const struct pool *const pool = instance;

    traits->threads = pool->threads;
    traits->threads_per_job = pool->threads_per_job;
    traits->idle_timeout = pool->idle_timeout;
    traits->resizable = true;
}

/*
 * The first job in line whose next run is due at the same instant as `run` and has a lower
 * priority, or NULL. The jobs of one instant stand in order of priority, so the search from the
 * back can end at the first that is not lower. A pool without priorities never searches.
 */
static struct pool_job *first_outranked(const tickbox_host *host, const struct pool *pool,
                                        const tickbox_run *run)
{
    const int priority = host->priority(run);

    if (priority <= pool->lowest_priority)
        return NULL;

    const tickbox_instant planned = host->planned(run);
    struct pool_job *outranked = NULL;
    struct pool_job *other = pool->turn;

    do {
        other = other->previous;
        if (host->planned(other->ready.first) != planned)
            continue;
        if (host->priority(other->ready.first) >= priority)
            break;
        outranked = other;
    } while (other != pool->turn);
    return outranked;
}

static void join_line(const tickbox_host *host, struct pool *pool, struct pool_job *job)
{
    if (!pool->turn) {
        pool->turn = job->next = job->previous = job;
        return;
    }

    struct pool_job *const outranked = first_outranked(host, pool, job->ready.first);

    job->next = outranked ? outranked : pool->turn;
    job->previous = job->next->previous;
    job->previous->next = job;
    job->next->previous = job;
    if (outranked == pool->turn)
        pool->turn = job;
}

static void leave_line(struct pool *pool, struct pool_job *job)
{
    if (pool->turn == job)
        pool->turn = job->next == job ? NULL : job->next;
    job->previous->next = job->next;
    job->next->previous = job->previous;
    job->next = NULL;
}

static bool wants_thread(const struct pool *pool, const struct pool_job *job)
{
    return job->ready.first && !pool_job_is_at_limit(pool, job);
}

void pool_update_line(const tickbox_host *host, struct pool *pool, struct pool_job *job)
{
    if (!job->next && wants_thread(pool, job))
        join_line(host, pool, job);
    else if (job->next && !wants_thread(pool, job))
        leave_line(pool, job);
}

void pool_add(const tickbox_host *host, struct pool *pool, struct pool_job *job, tickbox_run *run)
{
    const int priority = host->priority(run);

    if (priority < pool->lowest_priority)
        pool->lowest_priority = priority;
    queue_add(host, &job->ready, run, host->run_memory(run));
    pool_update_line(host, pool, job);
}

/* It is kept out of line, so that a job which has the pool to itself pays nothing for it. */
__attribute__((noinline)) static void end_turn(const tickbox_host *host, struct pool *pool)
{
    struct pool_job *const job = pool->turn;

    leave_line(pool, job);
    if (wants_thread(pool, job))
        join_line(host, pool, job);
}

tickbox_run *pool_next_run(const tickbox_host *host, void *instance)
{
    struct pool *const pool = instance;
    struct pool_job *const job = pool->turn;

    if (!job)
        return NULL;

    tickbox_run *const run = queue_take(host, &job->ready);

    job->running++;
    if (job->next != job || !wants_thread(pool, job))
        end_turn(host, pool);
    return run;
}
