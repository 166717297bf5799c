/*
 * A job that testifies to its own runs, whatever becomes of the scheduler: it appends
 * "begin|end JOB KEY ID ATTEMPT" to a file. Between the two it sleeps.
 */
#include <fcntl.h>
#include <stdio.h>
#include <tickbox/plugin.h>
#include <unistd.h>

struct witness {
    const char *file;
    tickbox_duration duration;
};

static const tickbox_option options[] = {
    {"file", TICKBOX_OPTION_PATH, TICKBOX_OPTION_REQUIRED, offsetof(struct witness, file), NULL,
     "where to testify"},
    {"duration", TICKBOX_OPTION_DURATION, 0, offsetof(struct witness, duration), "1ms",
     "how long a run takes"},
    TICKBOX_OPTIONS_END,
};

static bool testify(const tickbox_host *host, tickbox_run *run, int fd, const char *event)
{
    const char *const key = host->key(run);

    return dprintf(fd, "%s %s %s %s %u\n", event, host->job(run), key ? key : "-", host->id(run),
                   host->attempt(run)) > 0;
}

static int run_witness(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct witness *const witness = instance;
    const int fd = open(witness->file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return host->fail(run, "cannot open %s", witness->file);

    const bool began = testify(host, run, fd, "begin");
    const bool slept = host->sleep(run, witness->duration) == 0;
    const bool ended = testify(host, run, fd, "end");

    close(fd);
    return began && slept && ended ? 0 : 1;
}

TICKBOX_JOB_PLUGIN("witness", "writes down its runs", struct witness, options, NULL, NULL,
                   run_witness)
