/*
 * A long job that works through a file in batches, and goes on after the last whole batch when a
 * failure, a time-out or a crash has cut it short. The work here is to print each line.
 */
#include <tickbox/plugin.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct import {
    const char *file;
    const char *const *refuse;
    int64_t batch;
    tickbox_duration rest;
};

static const tickbox_option options[] = {
    {"file", TICKBOX_OPTION_PATH, TICKBOX_OPTION_REQUIRED, offsetof(struct import, file), NULL,
     "what to import"},
    {"refuse", TICKBOX_OPTION_LIST, 0, offsetof(struct import, refuse), NULL,
     "words that fail the import"},
    {"batch", TICKBOX_OPTION_INTEGER, 0, offsetof(struct import, batch), "1000",
     "the lines between two checkpoints"},
    {"rest", TICKBOX_OPTION_DURATION, 0, offsetof(struct import, rest), "0",
     "a pause after each batch"},
    TICKBOX_OPTIONS_END,
};

static const tickbox_option_rule rules[] = {
    TICKBOX_RANGE("batch", 1, 1000000),
    TICKBOX_RULES_END,
};

static int import_line(const tickbox_host *host, const struct import *import, tickbox_run *run,
                       const char *line)
{
    for (const char *const *word = import->refuse; *word; word++) {
        if (strstr(line, *word))
            return host->fail_for_good(run, "a line has \"%s\"", *word);
    }
    return host->print(run, "%s", line);
}

static int end_batch(const tickbox_host *host, const struct import *import, tickbox_run *run,
                     off_t offset)
{
    tickbox_error error = {"the offset cannot be kept"};
    char text[32];

    (void)snprintf(text, sizeof text, "%lld", (long long)offset);
    if (offset < 0 || host->set_data(run, "offset", text) < 0 || host->checkpoint(run, &error) < 0)
        return host->fail(run, "%s", error.message);

    host->log(host, TICKBOX_LOG_INFO, "%s is safe up to byte %s", import->file, text);
    host->progress(run, "%s bytes of %s", text, import->file);
    return host->sleep(run, import->rest); /* It fails once the run is cancelled. */
}

static int import_file(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct import *import = instance;
    const char *offset = host->data(run, "offset");
    FILE *file = fopen(import->file, "re");
    char *line = NULL;
    size_t size = 0;
    int result = 0;

    if (!file)
        return host->fail(run, "%s: %s", import->file, strerror(errno));
    if (offset && fseeko(file, strtoll(offset, NULL, 10), SEEK_SET) != 0)
        result = host->fail(run, "%s: %s", import->file, strerror(errno));

    for (int64_t count = 1; result == 0 && getline(&line, &size, file) >= 0; count++) {
        result = import_line(host, import, run, line);
        if (result == 0 && count % import->batch == 0)
            result = end_batch(host, import, run, ftello(file));
    }
    if (result == 0 && !feof(file))
        result = host->fail(run, "%s: %s", import->file, strerror(errno));
    free(line);
    (void)fclose(file);

    /* The next run starts from the top. */
    return result != 0 ? result : host->set_data(run, "offset", NULL);
}

TICKBOX_JOB_PLUGIN_WITH_RULES("import_lines", "imports a file, and resumes", struct import, options,
                              rules, NULL, NULL, NULL, import_file)
