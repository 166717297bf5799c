/* The `tickbox` command: the table of its commands, and what happens before and after each. */
#include "cli/arguments.h"
#include "cli/help.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Each row names a tb_command_NAME. --help lists them in this order. */
/* clang-format off */
#define COMMANDS(ROW) \
    ROW(run) \
    ROW(check) \
    ROW(next) \
    ROW(simulate) \
    ROW(import_crontab) \
    ROW(status) \
    ROW(pending) \
    ROW(history) \
    ROW(logs) \
    ROW(why) \
    ROW(health) \
    ROW(run_now) \
    ROW(pause) \
    ROW(resume) \
    ROW(interrupt) \
    ROW(reload) \
    ROW(restart) \
    ROW(submit) \
    ROW(schedule) \
    ROW(cancel) \
    ROW(retry) \
    ROW(backfill) \
    ROW(forget) \
    ROW(plugins) \
    ROW(try) \
    ROW(new)
/* clang-format on */

#define DECLARATION(name) extern const struct tb_command tb_command_##name;
#define ADDRESS(name)     &tb_command_##name,

COMMANDS(DECLARATION)
static const struct tb_command *const commands[] = {COMMANDS(ADDRESS) NULL};

/*
 * Were a standard stream closed, the next file to be opened would take its place and get what is
 * printed. Its simulated worker is open in the wrong direction, so that using the stream still
 * fails.
 */
static bool occupy_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return false;
    }
    return true;
}

static enum tb_exit inform(const struct tb_arguments *arguments)
{
    struct tb_text text = {0};

    if (arguments->version)
        tb_text_format(&text, "tickbox %s\n", tickbox_version());
    else if (arguments->invocation.command)
        tb_help_command(&text, arguments->invocation.command);
    else
        tb_help_overview(&text, commands);

    const enum tb_exit status = tb_print(&text);

    tb_text_free(&text);
    return status;
}

static enum tb_exit dispatch(char *const *words)
{
    struct tb_arguments arguments;
    tickbox_error error;
    const int result = tb_arguments_read(commands, words, &arguments, &error);
    const struct tb_command *const command = arguments.invocation.command;
    enum tb_exit status;

    if (result == -EINVAL)
        status = tb_complain(TB_EXIT_USAGE, "%s\nsee 'tickbox %s%s--help'", error.message,
                             command ? command->name : "", command ? " " : "");
    else if (result < 0)
        status = tb_complain(TB_EXIT_FAILURE, "%s", error.message);
    else if (arguments.help || arguments.version)
        status = inform(&arguments);
    else
        status = command->run(&arguments.invocation);

    tb_arguments_free(&arguments);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 1 || !occupy_standard_descriptors())
        return TB_EXIT_FAILURE;

    enum tb_exit status = dispatch(argv + 1);

    if (fflush(stdout) != 0 || (ferror(stdout) && status == TB_EXIT_OK))
        status =
            tb_complain(TB_EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return (int)status;
}
