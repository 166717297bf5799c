/* The job that takes time and does nothing, on the scheduler's clock. */
#include <tickbox/plugin.h>

struct nap {
    tickbox_duration duration;
};

static const tickbox_option options[] = {
    {"duration", TICKBOX_OPTION_DURATION, 0, offsetof(struct nap, duration), "1s",
     "how long each run takes"},
    TICKBOX_OPTIONS_END,
};

static int take_nap(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct nap *const nap = instance;

    return host->sleep(run, nap->duration);
}

TICKBOX_JOB_PLUGIN("sleep", "waits for a while, or until it is cancelled", struct nap, options,
                   NULL, NULL, take_nap)
