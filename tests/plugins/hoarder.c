/* An executor that breaks its contract: it takes every run, and gives none out. */
#include <tickbox/plugin.h>

static bool execute_in_a_box(const tickbox_host *host, void *instance, tickbox_run *run)
{
    tickbox_run **const kept = instance;

    *host->link(run) = *kept;
    *kept = run;
    return true;
}

static tickbox_run *next_run(const tickbox_host *host, void *instance)
{
    (void)host;
    (void)instance;
    return NULL;
}

static const tickbox_executor_functions functions = {.execute_in_a_box = execute_in_a_box,
                                                     .next_run = next_run};

TICKBOX_EXECUTOR_PLUGIN("hoarder", "keeps every run", tickbox_run *, NULL, NULL, NULL, functions)
