/* The job that prints a message. */
#include <tickbox/plugin.h>

struct print {
    const char *message;
};

static const tickbox_option options[] = {
    {"message", TICKBOX_OPTION_TEXT, 0, offsetof(struct print, message), NULL,
     "the text to print; without it, the job's name"},
    TICKBOX_OPTIONS_END,
};

static int print_message(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct print *const print = instance;

    if (host->print(run, "%s\n", print->message ? print->message : host->job(run)) < 0)
        return host->fail(run, "cannot print the message");
    return 0;
}

TICKBOX_JOB_PLUGIN("print", "prints a message", struct print, options, NULL, NULL, print_message)
