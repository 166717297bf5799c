/* A job that turns the events in its data into keyed one-shots of other jobs. */
#include <tickbox/plugin.h>

#include <stdlib.h>
#include <string.h>

static int handle(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const char *const event = host->data(run, "event");
    const char *const id = host->data(run, "id");
    tickbox_error error;
    int result;

    (void)instance;
    if (strcmp(event, "ordered") == 0) {
        const tickbox_one_shot expiry = {.key = id, .delay = 30 * TICKBOX_MINUTE};

        result = host->submit(run, "expire", &expiry, &error);
    } else if (strcmp(event, "paid") == 0) {
        result = host->cancel(run, "expire", id, &error);
    } else {
        const tickbox_instant start = strtoll(host->data(run, "start"), NULL, 10) * TICKBOX_SECOND;
        const tickbox_one_shot reminder = {
            .key = id, .at = start - 30 * TICKBOX_MINUTE, .data = host->all_data(run)};

        result = host->submit(run, "remind", &reminder, &error);
    }
    return result < 0 ? host->fail(run, "%s", error.message) : host->print(run, "%d", result);
}

TICKBOX_JOB_PLUGIN("shop", "plans expiries and reminders", char, NULL, NULL, NULL, handle)
