/*
 * An executor with its own ordering, built against the released headers. Of the runs that wait,
 * the job with the first name goes first. Past `capacity`, it declines them.
 */
#include <tickbox/plugin.h>

#include <string.h>

struct queue {
    int64_t capacity;
    int64_t length;
    tickbox_run *first;
};

static const tickbox_option options[] = {
    {"capacity", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE, offsetof(struct queue, capacity),
     "100", "how many runs may wait"},
    TICKBOX_OPTIONS_END,
};

static const char *name_of(const tickbox_host *host, const tickbox_run *run)
{
    const char *const job = host->job(run);

    return job ? job : "";
}

static void describe(const void *instance, tickbox_executor_traits *traits)
{
    (void)instance;
    traits->threads = 1;
    traits->exclusive = true;
}

static bool admit(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct queue *const queue = instance;
    tickbox_run **place = &queue->first;

    if (queue->length == queue->capacity)
        return false;
    while (*place && strcmp(name_of(host, *place), name_of(host, run)) <= 0)
        place = host->link(*place);

    *host->link(run) = *place;
    *place = run;
    queue->length++;
    return true;
}

static tickbox_run *next_run(const tickbox_host *host, void *instance)
{
    struct queue *const queue = instance;
    tickbox_run *const run = queue->first;

    if (run) {
        queue->first = *host->link(run);
        queue->length--;
    }
    return run;
}

static const tickbox_executor_functions functions = {
    .describe = describe, .execute_in_a_box = admit, .next_run = next_run};

TICKBOX_EXECUTOR_PLUGIN("alphabetical", "one run at a time, by the name of its job", struct queue,
                        options, NULL, NULL, functions)
