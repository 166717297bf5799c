/* The job that counts its runs in the job's data, where a store keeps the count over restarts. */
#include <tickbox/plugin.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static int count(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const char *const kept = host->data(run, "count");
    const char *const last = kept ? kept : "0";
    char next[sizeof "-9223372036854775808"];
    char *end;

    (void)instance;
    errno = 0;
    long long number = strtoll(last, &end, 10);
    if (end == last || *end != '\0' || errno != 0 || __builtin_add_overflow(number, 1, &number))
        return host->fail(run, "cannot count on from \"%s\"", last);

    (void)snprintf(next, sizeof next, "%lld", number);
    if (host->set_data(run, "count", next) < 0 || host->print(run, "count=%s", next) < 0)
        return host->fail(run, "cannot keep the count");
    return 0;
}

TICKBOX_JOB_PLUGIN("counter", "prints count=N from 1, and keeps N in the job's data", char, NULL,
                   NULL, NULL, count)
