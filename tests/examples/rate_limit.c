/* An executor that starts runs in order, and no closer together than `interval`. */
#include <tickbox/plugin.h>

struct limiter {
    tickbox_duration interval;
    int64_t threads;
    tickbox_run *first; /* a list through host->link() */
    tickbox_run **end;
    tickbox_instant next_start;
    bool draining;
};

static const tickbox_option options[] = {
    {"interval", TICKBOX_OPTION_DURATION, TICKBOX_OPTION_POSITIVE,
     offsetof(struct limiter, interval), "1s", "the least time between two starts"},
    {"threads", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE, offsetof(struct limiter, threads),
     "16", "the most runs at one time"},
    TICKBOX_OPTIONS_END,
};

static void describe(const void *instance, tickbox_executor_traits *traits)
{
    traits->threads = ((const struct limiter *)instance)->threads;
}

/* A job's run remembers the link that points to it, so that it can leave without a search. */
static void point(const tickbox_host *host, struct limiter *limiter, tickbox_run **link,
                  tickbox_run *run)
{
    tickbox_run ***const from = run ? host->run_memory(run) : NULL;

    *link = run;
    if (from)
        *from = link;
    if (!run)
        limiter->end = link;
}

static bool execute_in_a_box(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct limiter *const limiter = instance;

    point(host, limiter, limiter->first ? limiter->end : &limiter->first, run);
    point(host, limiter, host->link(run), NULL);
    return true;
}

static void withdraw(const tickbox_host *host, void *instance, tickbox_run *run)
{
    tickbox_run ***const from = host->run_memory(run);

    point(host, instance, *from, *host->link(run));
}

static tickbox_run *next_run(const tickbox_host *host, void *instance)
{
    struct limiter *const limiter = instance;
    const tickbox_instant now = host->now(host);
    tickbox_run *const run = limiter->first;

    /* The clock may have been set back. */
    if (limiter->next_start - now > limiter->interval)
        limiter->next_start = now + limiter->interval;
    if (!run || (now < limiter->next_start && !limiter->draining))
        return NULL;

    limiter->next_start = now + limiter->interval;
    point(host, limiter, &limiter->first, *host->link(run));
    return run;
}

static tickbox_instant ask_again_at(const tickbox_host *host, void *instance)
{
    (void)host;
    return ((const struct limiter *)instance)->next_start;
}

/* What is left by now are timers, and the shutdown should not wait for the turn of each. */
static void shutting_down(const tickbox_host *host, void *instance)
{
    (void)host;
    ((struct limiter *)instance)->draining = true;
}

static const char *why_waiting(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)run;
    return host->now(host) < ask_again_at(host, instance) ? "the rate limit is reached" : NULL;
}

static const tickbox_executor_functions functions = {
    .describe = describe,
    .execute_in_a_box = execute_in_a_box,
    .next_run = next_run,
    .withdraw = withdraw,
    .ask_again_at = ask_again_at,
    .shutting_down = shutting_down,
    .why_waiting = why_waiting,
};

TICKBOX_EXECUTOR_PLUGIN("rate_limit", "starts runs at a limited rate", struct limiter, options,
                        NULL, NULL, functions)
