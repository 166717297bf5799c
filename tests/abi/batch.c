/*
 * A job with options, state and cancellation, built against the released headers. Each run works
 * through the next few items, and the job's data remembers how far it got.
 */
#include <tickbox/plugin.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct batch {
    const char *what;
    int64_t total;
    int64_t step;
    tickbox_duration pause;
    atomic_uint runs;
};

static const tickbox_option options[] = {
    {"what", TICKBOX_OPTION_TEXT, 0, offsetof(struct batch, what), "items", "their name"},
    {"total", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_REQUIRED | TICKBOX_OPTION_POSITIVE,
     offsetof(struct batch, total), NULL, "how many there are"},
    {"step", TICKBOX_OPTION_INTEGER, TICKBOX_OPTION_POSITIVE, offsetof(struct batch, step), "1",
     "how many a run takes"},
    {"pause", TICKBOX_OPTION_DURATION, 0, offsetof(struct batch, pause), "0", "the time for each"},
    TICKBOX_OPTIONS_END,
};

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    const struct batch *const batch = instance;

    (void)host;
    if (batch->step <= batch->total)
        return 0;
    snprintf(error->message, sizeof error->message, "the step of %s is above its total", name);
    return 1;
}

static void destroy(const tickbox_host *host, void *instance)
{
    struct batch *const batch = instance;

    host->log(host, TICKBOX_LOG_INFO, "%s took %u runs", batch->what, atomic_load(&batch->runs));
}

static int run_batch(const tickbox_host *host, void *instance, tickbox_run *run)
{
    struct batch *const batch = instance;
    const char *const kept = host->data(run, "done");
    int64_t done = kept ? strtoll(kept, NULL, 10) : 0;
    char text[24];

    atomic_fetch_add(&batch->runs, 1);
    if (done >= batch->total)
        return host->fail(run, "no %s are left", batch->what);

    host->print(run, "%s from %" PRId64, batch->what, done);
    for (int64_t taken = 0; taken < batch->step && done < batch->total; taken++, done++) {
        if (host->sleep(run, batch->pause) != 0)
            return 1;
    }

    snprintf(text, sizeof text, "%" PRId64, done);
    return host->set_data(run, "done", text);
}

TICKBOX_JOB_PLUGIN("batch", "works through items, a few in each run", struct batch, options, init,
                   destroy, run_batch)
