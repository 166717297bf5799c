/* Turning a job's options into a launch, and watching the process that comes of it. */
#include "shell.h"

#include "env_file.h"
#include "explain.h"

#include "process/shortage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The record waits this long for the output of a `tee` that the shell did not wait for. */
#define LINGER (100 * TICKBOX_MILLISECOND)

static void note_line(tickbox_stream stream, const char *line, void *argument)
{
    struct shell *const shell = argument;
    const size_t length = strlen(line);

    if (length == 0 || (shell->has_errors && stream != TICKBOX_STREAM_STDERR))
        return;

    shell->has_errors = stream == TICKBOX_STREAM_STDERR;
    *(char *)mempcpy(shell->complaint, line, length <= LONGEST_QUOTED_LINE ? length : 0) = '\0';
}

static void pass_on(tickbox_stream stream, const char *bytes, size_t size, void *argument)
{
    const struct shell *const shell = argument;

    (void)shell->host->write(shell->run, stream, bytes, size);
}

static int explain_start(const struct command *command, enum tb_step step, int code,
                         tickbox_error *error)
{
    const char *const reason = strerror(-code);

    if (code == -E2BIG)
        return explain(error, code,
                       "the command, a variable or a data value is too long for the system, which "
                       "takes 128 KiB of each: %s",
                       reason);

    switch (step) {
    case TB_STEP_KEEPER:
        return explain(error, code, "cannot start %s, which watches over commands: %s",
                       tb_worker_program(),
                       code == -EPROTO ? "it is of another version; restart tickbox" : reason);
    case TB_STEP_NICE:
        return explain(error, code, "cannot set nice = %d: %s", (int)command->nice, reason);
    case TB_STEP_USER:
        return explain(error, code, "cannot run as \"%s\": %s", command->user, reason);
    case TB_STEP_DIRECTORY:
        return explain(error, code, "cannot enter the directory %s: %s",
                       command->directory ? command->directory : "/", reason);
    default:
        return explain(error, code, "cannot start the shell %s: %s", command->shell_words[0],
                       reason);
    }
}

static int launch(struct shell *shell, const struct command *command, const char *text,
                  const struct account *account, const struct environment *environment,
                  tickbox_error *error)
{
    const char *arguments[MOST_SHELL_WORDS + 3] = {0};
    const struct tb_launch launch = {
        .settings =
            {
                .may_use_root = !command->directory, /* Some users have no home. */
                .changes_user = account->foreign,
                .changes_umask = command->umask != NULL,
                .user = account->entry.pw_uid,
                .group = account->entry.pw_gid,
                .group_count = (size_t)account->group_count,
                .umask = command->mask,
                .nice = (int)command->nice,
            },
        .program = command->shell_words[0],
        .directory = command->directory ? command->directory : account->entry.pw_dir,
        .arguments = arguments,
        .environment = (const char *const *)environment->variables,
        .groups = account->groups,
    };

    memcpy(arguments, command->shell_words, command->shell_word_count * sizeof *arguments);
    arguments[command->shell_word_count] = text;

    const int result = tb_process_start(&shell->process, &launch, NULL, note_line, shell);
    if (result < 0)
        return explain_start(command, shell->process.failed_step, result, error);

    tb_process_copy_output(&shell->process, pass_on);
    return 0;
}

static int build_environment(const struct shell *shell, const struct command *command,
                             const struct account *account, struct environment *environment,
                             tickbox_error *error)
{
    environment_inherit(environment, account, command->pass_env);

    const int result = command->env_file ? env_file_read(command->env_file, environment, error) : 0;
    if (result < 0)
        return result;

    environment_add_pairs(environment, command->variables);
    environment_add_run(environment, shell->host, shell->run);
    environment_finish(environment);
    return environment->failed ? explain(error, -ENOMEM, "out of memory") : 0;
}

/* The user and the env_file are read for each run, so that a change to them needs no reload. */
static int try_to_start(struct shell *shell, const struct command *command, const char *text,
                        tickbox_error *error)
{
    struct environment environment = {0};
    struct account account;

    if (tb_keeper_pool_is_in_use() && tb_descriptors_are_scarce())
        return explain(error, -EMFILE, "few descriptors are left");

    int result = account_find(command->user, &account, error);
    if (result == 0)
        result = build_environment(shell, command, &account, &environment, error);
    if (result == 0)
        result = launch(shell, command, text, &account, &environment, error);

    environment_free(&environment);
    account_free(&account);
    return result;
}

struct shell *shell_start(const tickbox_host *host, tickbox_run *run, const struct command *command,
                          const char *text)
{
    struct shell *const shell = malloc(sizeof *shell);
    tickbox_error error = {""};

    if (!shell) {
        (void)host->fail(run, "out of memory");
        return NULL;
    }
    shell->host = host;
    shell->run = run;
    *shell->complaint = '\0';
    shell->has_errors = false;

    for (unsigned failures = 1; !host->cancelled(run); failures++) {
        const int result = try_to_start(shell, command, text, &error);

        if (result == 0)
            return shell;
        if (!tb_is_shortage(result))
            break;
        if (failures == TB_FAILURES_BEFORE_WARNING)
            host->log(host, TICKBOX_LOG_WARNING, "job %s waits to start: %s", host->job(run),
                      error.message);
        tb_pause_for_shortage(failures);
    }
    if (*error.message)
        (void)host->fail(run, "%s", error.message);
    free(shell);
    return NULL;
}

static tickbox_duration grace(void *argument)
{
    const struct shell *const shell = argument;

    return shell->host->kill_after(shell->run);
}

void shell_stop(struct shell *shell)
{
    const tickbox_host *const host = shell->host;

    if (shell->process.state.empty)
        return;

    tb_process_stop(&shell->process, TB_REACH_TREE, grace, shell);
    if (shell->process.immune > 0)
        host->log(host, TICKBOX_LOG_WARNING,
                  "job %s: waiting for %u processes of a user that tickbox may not signal",
                  host->job(shell->run), shell->process.immune);

    /* A run that is stuck is reported. One that ended now would go on beside its retry. */
    while (shell->process.immune > 0 && !shell->process.state.empty) {
        const int64_t next_try = tb_real_time() + TICKBOX_SECOND;

        while (!shell->process.state.empty && tb_real_time() < next_try)
            (void)tb_process_watch(&shell->process, -1, next_try - tb_real_time());
        tb_process_kill(&shell->process, TB_REACH_TREE);
    }
}

/* Returns whether the run is cancelled. In a shortage there may be no descriptor to say so. */
static bool watch(struct shell *shell, int cancel_fd, tickbox_duration timeout)
{
    if (cancel_fd >= 0)
        return tb_process_watch(&shell->process, cancel_fd, timeout);

    (void)tb_process_watch(&shell->process, -1, TB_PROCESS_POLL_INTERVAL);
    return shell->host->cancelled(shell->run);
}

static bool has_writers(const struct tb_process *process)
{
    return !process->state.empty && (process->output[TICKBOX_STREAM_STDOUT].fd >= 0 ||
                                     process->output[TICKBOX_STREAM_STDERR].fd >= 0);
}

void shell_await(struct shell *shell)
{
    const int cancel_fd = shell->host->cancel_fd(shell->run);
    bool cancelled = false;

    while (!cancelled && !shell->process.state.ended)
        cancelled = watch(shell, cancel_fd, TICKBOX_FOREVER);

    const int64_t deadline = tb_real_time() + LINGER;
    while (!cancelled && has_writers(&shell->process) && tb_real_time() < deadline)
        cancelled = watch(shell, cancel_fd, deadline - tb_real_time());

    if (cancelled)
        shell_stop(shell);
    tb_process_drain(&shell->process);
}

void shell_free(struct shell *shell)
{
    if (!shell)
        return;

    for (tickbox_stream stream = 0; stream < (int)TB_STREAMS; stream++) {
        const int fd = tb_process_detach_output(&shell->process, stream);

        if (fd >= 0)
            (void)shell->host->adopt_output(shell->run, stream, fd);
    }
    tb_process_close(&shell->process);
    free(shell);
}
