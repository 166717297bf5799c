/* A job with options, data and cancellation; docs/plugins.md shows it. */
#include <tickbox/plugin.h>

#include <unistd.h>

struct watchdog {
    const char *file;
    tickbox_duration patience;
};

static const tickbox_option options[] = {
    {"file", TICKBOX_OPTION_PATH, TICKBOX_OPTION_REQUIRED, offsetof(struct watchdog, file), NULL,
     "the file that should be there"},
    {"patience", TICKBOX_OPTION_DURATION, 0, offsetof(struct watchdog, patience), "10s",
     "how long to wait for it"},
    TICKBOX_OPTIONS_END,
};

static int watch(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct watchdog *watchdog = instance;

    for (tickbox_duration waited = 0; access(watchdog->file, F_OK) != 0; waited += TICKBOX_SECOND) {
        if (waited >= watchdog->patience)
            return host->fail(run, "%s is missing", watchdog->file);
        if (host->sleep(run, TICKBOX_SECOND) < 0)
            return -1; /* cancelled */
    }
    host->print(run, "found %s", watchdog->file);
    return host->set_data(run, "last_found_by", host->id(run));
}

TICKBOX_JOB_PLUGIN("watchdog", "waits for a file", struct watchdog, options, NULL, NULL, watch)
