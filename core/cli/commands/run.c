/* `tickbox run`: the daemon, in the foreground. */
#include "cli/daemon/daemon.h"
#include "time/duration.h"

#include <sys/stat.h>

static const struct tb_flag flags[] = {
    {"for", "DURATION", "stop after this long, as on SIGTERM"},
    {NULL, NULL, NULL},
};

/* The daemon reads its file for the socket, for the jobs, and at each reload. */
static bool can_be_read_only_once(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static enum tb_exit run(const struct tb_invocation *invocation)
{
    const char *const given = tb_flag_value(invocation, "for", 0);
    tickbox_duration lifetime = TICKBOX_FOREVER;
    tickbox_error error;

    if (given && tb_duration_parse(given, &lifetime, &error) < 0)
        return tb_complain(TB_EXIT_USAGE, "--for: %s", error.message);
    if (can_be_read_only_once(invocation->config))
        return tb_complain(TB_EXIT_USAGE, "%s is a pipe; 'run' needs a file that it can read again",
                           invocation->config);
    return tb_daemon_run(invocation, lifetime);
}

const struct tb_command tb_command_run = {
    .name = "run",
    .operands = "",
    .summary = "run the jobs, in the foreground",
    .flags = flags,
    .run = run,
};
