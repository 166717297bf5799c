/* The single-thread executor: one worker runs everything, in the order that it came due. */
#include "pool.h"

static void describe(const void *instance, tickbox_executor_traits *traits)
{
    (void)instance;
    traits->threads = 1;
    traits->exclusive = true;
}

static const tickbox_executor_functions functions = {describe, pool_admit, pool_next_run, NULL};

TICKBOX_EXECUTOR_PLUGIN("single-thread", "runs jobs one after another, in the order they came due",
                        struct pool, NULL, NULL, NULL, functions)
