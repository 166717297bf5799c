/* What the shipped executors share. */
#include "pool.h"

const tickbox_option pool_options[] = {
    {"threads", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE, offsetof(struct pool, threads),
     "64", "the most runs at one time; threads are started on demand"},
    {"idle_timeout", TICKBOX_OPTION_DURATION, TICKBOX_OPTION_POSITIVE,
     offsetof(struct pool, idle_timeout), "60s", "how long a thread stays without work"},
    TICKBOX_OPTIONS_END,
};

void pool_describe(const void *instance, tickbox_executor_traits *traits)
{
    const struct pool *const pool = instance;

    traits->threads = pool->threads;
    traits->idle_timeout = pool->idle_timeout;
}

bool pool_admit(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct pool *const pool = instance;

    queue_add(host, &pool->ready, run);
    return true;
}

tickbox_run *pool_next_run(const tickbox_host *host, void *instance)
{
    struct pool *const pool = instance;

    return queue_take(host, &pool->ready);
}
