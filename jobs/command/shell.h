/* One shell of a run, for its guard or its command: starting it and seeing it to its end. */
#ifndef COMMAND_SHELL_H
#define COMMAND_SHELL_H

#include "options.h"

#include "process/process.h"

enum { LONGEST_QUOTED_LINE = 200 };

struct shell {
    const tickbox_host *host;
    tickbox_run *run;
    struct tb_process process;

    /* The last line on standard error or, failing that, on standard output; "" if it is long. */
    char complaint[LONGEST_QUOTED_LINE + 1];
    bool has_errors;
};

/*
 * Starts a shell on `text`, and waits while descriptors or processes are short. Returns NULL if
 * the run was cancelled first, or if it cannot be done, and then the run has been told the cause.
 */
struct shell *shell_start(const tickbox_host *host, tickbox_run *run, const struct command *command,
                          const char *text);

/* Prints its output until it has ended. If the run is cancelled first, calls shell_stop(). */
void shell_await(struct shell *shell);

/* Ends the shell and all of its descendants: with SIGTERM, and after kill_after with SIGKILL. */
void shell_stop(struct shell *shell);

/* Whatever it has left in the background lives on, and the host logs what that prints. */
void shell_free(struct shell *shell);

#endif
