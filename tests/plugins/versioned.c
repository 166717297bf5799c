/*
 * A job that the tests of deploying build in several versions. It prints WORD, which may call the
 * function DECLARED, and its init returns INIT.
 */
#include <tickbox/plugin.h>
#include <unistd.h>

#ifndef WORD
#define WORD "none"
#endif
#ifndef INIT
#define INIT 0
#endif
#ifdef DECLARED
const char *DECLARED(void);
#endif

struct versioned {
    const char *hold;
};

static const tickbox_option options[] = {
    {"hold", TICKBOX_OPTION_PATH, 0, offsetof(struct versioned, hold), NULL,
     "a run lasts while this file exists"},
    TICKBOX_OPTIONS_END,
};

static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    (void)host;
    (void)instance;
    (void)name;
    (void)error;
    return INIT;
}

static int run(const tickbox_host *host, void *instance, tickbox_run *self)
{
    const struct versioned *const versioned = instance;
    int result = host->print(self, "%s", WORD);

    while (result == 0 && versioned->hold && access(versioned->hold, F_OK) == 0)
        result = host->sleep(self, 10 * TICKBOX_MILLISECOND);
    return result;
}

TICKBOX_JOB_PLUGIN("versioned", "prints a word", struct versioned, options, init, NULL, run)
