/*
 * The non-overlapping-pool executor: a pool in which only one run of a scope is ready or in
 * progress at a time. The others wait in the scope, where they hold no thread.
 *
 * A scope is NULL while it is free, TAKEN while it has one run, and otherwise the queue of those
 * that wait.
 */
#include "pool.h"

/* Any address that is no run's would do. */
#define TAKEN(instance) ((tickbox_run *)(instance))

static void describe(const void *instance, tickbox_executor_traits *traits)
{
    pool_describe(instance, traits);
    traits->exclusive = true;
}

static bool execute_in_a_box(const tickbox_host *host, void *instance, tickbox_run *run)
{
    tickbox_run **const scope = host->scope(run);

    if (!scope || !*scope) {
        if (scope)
            *scope = TAKEN(instance);
        return pool_admit(host, instance, run);
    }
    if (host->skippable(run))
        return false;

    if (*scope == TAKEN(instance))
        *scope = NULL;
    queue_add(host, scope, run);
    return true;
}

static void finished(const tickbox_host *host, void *instance, tickbox_run *run)
{
    tickbox_run **const scope = host->scope(run);

    if (!scope)
        return;
    if (*scope == TAKEN(instance)) {
        *scope = NULL;
        return;
    }
    pool_admit(host, instance, queue_take(host, scope));
    if (!*scope)
        *scope = TAKEN(instance);
}

static const tickbox_executor_functions functions = {describe, execute_in_a_box, pool_next_run,
                                                     finished};

TICKBOX_EXECUTOR_PLUGIN("non-overlapping-pool",
                        "runs jobs side by side, but never beside themselves", struct pool,
                        pool_options, NULL, NULL, functions)
