/* The job that runs a shell command: its guard, and what the end of each means for the run. */
#include "process/signal_name.h"
#include "shell.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* From here on, a status is the shell's own: it could not run a program, or that was killed. */
enum { FIRST_SHELL_STATUS = 126 };

/* Puts the status in the record, and returns it in words, with the line that may explain it. */
static tickbox_error report(struct shell *shell)
{
    const struct tb_tree_state *const state = &shell->process.state;
    const int ending = state->ended ? state->ending : TB_ENDING_UNKNOWN;
    const bool exited = ending >= 0 && ending != TB_ENDING_UNKNOWN;
    const char *const complaint = shell->complaint;
    char how[sizeof "killed together with its " TB_KEEPER_NAME " process"];
    tickbox_error words;

    if (exited)
        (void)snprintf(how, sizeof how, "exit status %d", ending);
    else if (ending == TB_ENDING_UNKNOWN)
        (void)snprintf(how, sizeof how, "killed together with its " TB_KEEPER_NAME " process");
    else if (tb_signal_name(-ending))
        (void)snprintf(how, sizeof how, "killed by %s", tb_signal_name(-ending));
    else
        (void)snprintf(how, sizeof how, "killed by signal %d", -ending);

    (void)shell->host->report_exit(shell->run, exited ? ending : -1, NULL);
    (void)snprintf(words.message, sizeof words.message, "%s%s%s", how, *complaint ? ": " : "",
                   complaint);
    return words;
}

/* The exit status, or -1. */
static int status_of(const struct shell *shell)
{
    const int ending = shell->process.state.ending;

    return ending >= 0 && ending < EXIT_STATUSES ? ending : -1;
}

/* A guard with a typing mistake must not make its job be skipped in silence for ever. */
static int judge_guard(struct shell *guard)
{
    const tickbox_host *const host = guard->host;
    const int status = status_of(guard);

    if (host->cancelled(guard->run))
        return -ECANCELED;
    if (status == 0)
        return 0;
    if (status > 0 && status < FIRST_SHELL_STATUS)
        return host->skip(guard->run, "only_if was false (%s)", report(guard).message);
    return host->fail(guard->run, "only_if could not answer (%s)", report(guard).message);
}

static int judge_command(struct shell *shell, const struct command *command)
{
    const tickbox_host *const host = shell->host;
    const tickbox_error words = report(shell);
    const int status = status_of(shell);

    if (host->cancelled(shell->run))
        return -ECANCELED;
    if (status >= 0 && command->is_ok[status])
        return 0;
    if (status >= 0 && command->is_final[status])
        return host->fail_for_good(shell->run, "%s", words.message);
    return host->fail(shell->run, "%s", words.message);
}

static struct shell *execute(const tickbox_host *host, tickbox_run *run,
                             const struct command *command, const char *text)
{
    struct shell *const shell = shell_start(host, run, command, text);

    if (shell)
        shell_await(shell);
    return shell;
}

/*
 * The guard is kept to the end, because what it left running belongs to a
 * run that may be stopped.
 */
static int run_command(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct command *const command = instance;
    struct shell *guard = NULL;
    struct shell *shell = NULL;
    int result = 0;

    if (command->only_if) {
        guard = execute(host, run, command, command->only_if);
        result = guard ? judge_guard(guard) : -ECANCELED;
    }
    if (result == 0) {
        shell = execute(host, run, command, command->text);
        result = shell ? judge_command(shell, command) : -ECANCELED;
    }

    /* A run can also be stopped just after its shell has ended. */
    if (host->cancelled(run)) {
        if (shell)
            shell_stop(shell);
        if (guard)
            tb_process_kill(&guard->process, TB_REACH_TREE);
    }
    shell_free(shell);
    shell_free(guard);
    return result;
}

/* A user that does not exist is no reason to fail here: that would stop every other job too. */
static int init(const tickbox_host *host, void *instance, const char *name, tickbox_error *error)
{
    const int result = options_parse(instance, error);

    (void)host;
    (void)name;
    if (result == 0)
        tb_keeper_pool_ref();
    return result;
}

static void destroy(const tickbox_host *host, void *instance)
{
    (void)host;
    options_free(instance);
    tb_keeper_pool_unref();
}

TICKBOX_JOB_PLUGIN_WITH_RULES("command", "runs a shell command", struct command, command_options,
                              command_rules, options_validate, init, destroy, run_command)
