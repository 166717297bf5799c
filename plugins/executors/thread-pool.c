/* The thread-pool executor: every run starts as soon as there is a thread for it. */
#include "pool.h"

static const tickbox_executor_functions functions = {pool_describe, pool_admit, pool_next_run,
                                                     NULL};

TICKBOX_EXECUTOR_PLUGIN("thread-pool", "runs jobs side by side; a job may overlap itself",
                        struct pool, pool_options, NULL, NULL, functions)
