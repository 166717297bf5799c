/* The job that runs a shell command: its options, and what its record says. */
#include "environment.h"
#include "supervise.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_QUOTED_LINE = 200 };

struct command {
    const char *text;
    const char *shell;
    const char *directory;
    const char *user;
    const char *const *variables;
};

static const tickbox_option options[] = {
    {"command", TICKBOX_OPTION_VERBATIM, TICKBOX_OPTION_REQUIRED, offsetof(struct command, text),
     NULL, "what the shell runs, exactly as typed"},
    {"shell", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, shell), "/bin/sh",
     "the program that gets -c and the command"},
    {"directory", TICKBOX_OPTION_PATH, 0, offsetof(struct command, directory), NULL,
     "where it runs; without it, the home of `user`, or else where tickbox runs"},
    {"user", TICKBOX_OPTION_TEXT, 0, offsetof(struct command, user), NULL,
     "the name or number of the user to run as; only root can name another"},
    {"env", TICKBOX_OPTION_PAIRS, TICKBOX_OPTION_SECRET, offsetof(struct command, variables), NULL,
     "sets a variable in its environment"},
    TICKBOX_OPTIONS_END,
};

static int refuse_start(const struct output *output, const struct command *command, enum step step,
                        int code)
{
    const tickbox_host *const host = output->host;
    const char *const reason = strerrordesc_np(code);

    if (code == E2BIG)
        return host->fail(output->run,
                          "the command, a variable or a data value is too long for "
                          "the system, which takes 128 KiB of each: %s",
                          reason);
    if (step == STEP_USER)
        return host->fail(output->run, "cannot run as \"%s\": %s", command->user, reason);
    if (step == STEP_DIRECTORY)
        return host->fail(output->run, "cannot enter the directory %s: %s",
                          command->directory ? command->directory : "/", reason);
    return host->fail(output->run, "cannot start the shell %s: %s", command->shell, reason);
}

static void describe(const struct ending *ending, char *words, size_t size)
{
    const char *const signal_name = sigabbrev_np(ending->signal);

    if (ending->status >= 0)
        (void)snprintf(words, size, "exit status %d", ending->status);
    else if (ending->signal != 0 && signal_name)
        (void)snprintf(words, size, "killed by SIG%s", signal_name);
    else if (ending->signal != 0)
        (void)snprintf(words, size, "killed by signal %d", ending->signal);
    else
        (void)snprintf(words, size, "it ended, but this program discarded its exit status");
}

static int conclude(struct output *output, const struct ending *ending, bool stopped)
{
    const tickbox_host *const host = output->host;
    const char *const last_output = output_finish(output);
    char words[80];

    (void)host->report_exit(output->run, ending->status, last_output);
    if (stopped)
        return -ECANCELED;
    if (ending->status == 0)
        return 0;

    /* The last line is most often the complaint. */
    const char *const line_break = last_output ? strrchr(last_output, '\n') : NULL;
    const char *const line = line_break ? line_break + 1 : last_output;

    describe(ending, words, sizeof words);
    if (line && strlen(line) <= LONGEST_QUOTED_LINE)
        return host->fail(output->run, "%s: %s", words, line);
    return host->fail(output->run, "%s", words);
}

static int execute(struct output *output, const struct command *command,
                   const struct launch *launch)
{
    struct process process;

    if (output->host->cancelled(output->run))
        return -ECANCELED;

    const int cancel_fd = output->host->cancel_fd(output->run);
    const int result = cancel_fd < 0 ? cancel_fd : process_start(launch, &process);
    if (result < 0)
        return refuse_start(output, command, STEP_PREPARE, -result);

    const bool stopped = supervise(&process, output, cancel_fd);
    const struct ending ending = process_finish(&process);

    if (ending.failed_step != STEP_NONE)
        return refuse_start(output, command, ending.failed_step, ending.code);
    return conclude(output, &ending, stopped);
}

static int run_as(const struct account *account, const tickbox_host *host,
                  const struct command *command, tickbox_run *run)
{
    struct output *const output = calloc(1, sizeof *output);
    struct environment environment = {0};
    int result;

    environment_inherit(&environment, account);
    environment_add_pairs(&environment, command->variables);
    environment_add_run(&environment, host, run);

    if (output && !environment.failed) {
        const struct launch launch = {command->shell, command->text, command->directory, account,
                                      environment.variables};

        output->host = host;
        output->run = run;
        result = execute(output, command, &launch);
    } else {
        result = host->fail(run, "out of memory");
    }

    environment_free(&environment);
    free(output);
    return result;
}

/* The user is looked up for each run, so that a change to its groups needs no reload. */
static int run_command(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct command *const command = instance;
    struct account account;
    tickbox_error error;
    const int result = account_find(command->user, &account, &error) == 0
                           ? run_as(&account, host, command, run)
                           : host->fail(run, "%s", error.message);

    account_free(&account);
    return result;
}

/* A mistake in `user` should show now, and not when the job is first due. */
static int check_user(const tickbox_host *host, void *instance, const char *name,
                      tickbox_error *error)
{
    const struct command *const command = instance;
    struct account account;
    const int result = account_find(command->user, &account, error);

    (void)host;
    (void)name;
    account_free(&account);
    return result;
}

TICKBOX_JOB_PLUGIN("command", "runs a shell command", struct command, options, check_user, NULL,
                   run_command)
