/* A plugin that was linked without a library that it needs. */
#include <tickbox/plugin.h>

int from_a_missing_library(void);

static int run_job(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)host;
    (void)instance;
    (void)run;
    return from_a_missing_library();
}

TICKBOX_JOB_PLUGIN("unresolved", NULL, char, NULL, NULL, NULL, run_job)
