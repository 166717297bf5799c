/* The single-thread executor: one worker runs everything, in the order that it came due. */
#include "queue.h"

static void describe(const void *instance, tickbox_executor_traits *traits)
{
    (void)instance;
    traits->threads = 1;
    traits->exclusive = true;
}

static bool execute_in_a_box(const tickbox_host *host, void *instance, tickbox_run *run)
{
    queue_add(host, instance, run, host->run_memory(run));
    return true;
}

static tickbox_run *next_run(const tickbox_host *host, void *instance)
{
    return queue_take(host, instance);
}

static void withdraw(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)instance;
    queue_remove(host, run);
}

static const tickbox_executor_functions functions = {
    .describe = describe,
    .execute_in_a_box = execute_in_a_box,
    .next_run = next_run,
    .overlap = TICKBOX_OVERLAP_UNSUPPORTED,
    .withdraw = withdraw,
};

TICKBOX_EXECUTOR_PLUGIN("single-thread", "runs jobs one after another, in the order they came due",
                        struct queue, NULL, NULL, NULL, functions)
