/* Starting and reaping tickbox-worker, without touching any other child of the host. */
#include "plugin/isolation/process.h"

#include "plugin/isolation/protocol.h"
#include "util/basics.h"
#include "util/error.h"

#include <config.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_LABEL = 128 };

/* What only the worker keeps. */
struct far_ends {
    int socket;
    int output;
    int tether;
};

static void close_once(int *fd)
{
    if (*fd >= 0)
        (void)close(*fd);
    *fd = -1;
}

void tb_process_close(struct tb_process *process)
{
    close_once(&process->socket);
    close_once(&process->output);
    close_once(&process->cancel);
    close_once(&process->tether);
    close_once(&process->exit_fd);
}

static bool open_pipe(int *reading, int *writing)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *reading = ends[0];
    *writing = ends[1];
    return true;
}

static int open_channels(struct tb_process *near, struct far_ends *far)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return tb_errno();
    near->socket = pair[0];
    far->socket = pair[1];
    near->cancel = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    const bool opened = near->cancel >= 0 && open_pipe(&near->output, &far->output) &&
                        open_pipe(&far->tether, &near->tether) &&
                        fcntl(near->socket, F_SETFL, O_NONBLOCK) == 0 &&
                        fcntl(near->output, F_SETFL, O_NONBLOCK) == 0;
    return opened ? 0 : tb_errno();
}

/* Returns an errno value, as posix_spawn's functions do. */
static int plan_descriptors(posix_spawn_file_actions_t *actions, int cancel,
                            const struct far_ends *far)
{
    const int sources[TB_WORKER_DESCRIPTORS] = {
        [STDOUT_FILENO] = far->output,    [STDERR_FILENO] = far->output,
        [TB_WORKER_SOCKET] = far->socket, [TB_WORKER_CANCEL] = cancel,
        [TB_WORKER_TETHER] = far->tether,
    };
    int spare = TB_WORKER_DESCRIPTORS;
    int code = 0;

    /* A source may have the number that another is to get, so all step aside first. */
    for (int fd = STDOUT_FILENO; fd < TB_WORKER_DESCRIPTORS; fd++)
        spare = TB_MAX(spare, sources[fd]);
    for (int fd = STDOUT_FILENO; fd < TB_WORKER_DESCRIPTORS && code == 0; fd++)
        code = posix_spawn_file_actions_adddup2(actions, sources[fd], spare + fd);
    for (int fd = STDOUT_FILENO; fd < TB_WORKER_DESCRIPTORS && code == 0; fd++)
        code = posix_spawn_file_actions_adddup2(actions, spare + fd, fd);

    if (code == 0)
        code = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (code == 0)
        code = posix_spawn_file_actions_addclosefrom_np(actions, TB_WORKER_DESCRIPTORS);

    /* That is how a spare number past the limit on open files is refused. */
    return code == EBADF ? EMFILE : code;
}

static int spawn(const char *program, const char *job, struct tb_process *process,
                 const struct far_ends *far)
{
    char name[] = "tickbox-worker";
    char label[LONGEST_LABEL];
    char *const arguments[] = {name, label, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    (void)snprintf(label, sizeof label, "%s", job);
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawnattr_init(&attributes);

    /* Blocked and ignored signals would be inherited. */
    (void)sigemptyset(&signals);
    (void)posix_spawnattr_setsigmask(&attributes, &signals);
    (void)sigfillset(&signals);
    (void)posix_spawnattr_setsigdefault(&attributes, &signals);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
                                                    POSIX_SPAWN_SETSIGDEF);

    int code = plan_descriptors(&actions, process->cancel, far);
    if (code == 0)
        code = posix_spawn(&process->pid, program, &actions, &attributes, arguments, environ);

    (void)posix_spawnattr_destroy(&attributes);
    (void)posix_spawn_file_actions_destroy(&actions);
    return -code;
}

/*
 * A pipe signals the owner of one end when the other end is closed. With the worker's group as the
 * owner of both and SIGKILL as the signal, the kernel ends that group as soon as either side dies,
 * even if the worker is stopped or spinning. A parent-death signal would miss grandchildren, and
 * fire when the thread that started the worker retires.
 */
static int tie_to_group(pid_t group, int near_end, int far_end)
{
    const int ends[] = {near_end, far_end};

    for (size_t i = 0; i < TB_COUNT(ends); i++) {
        if (fcntl(ends[i], F_SETSIG, SIGKILL) != 0 || fcntl(ends[i], F_SETOWN, -group) != 0 ||
            fcntl(ends[i], F_SETFL, O_ASYNC) != 0)
            return tb_errno();
    }
    return 0;
}

int tb_process_start(const char *job, struct tb_process *process, tickbox_error *error)
{
    const char *const chosen = secure_getenv("TICKBOX_WORKER");
    const char *const program = chosen && *chosen ? chosen : TB_LIBEXEC_DIR "/tickbox-worker";
    struct far_ends far = {-1, -1, -1};

    *process = (struct tb_process){0, -1, -1, -1, -1, -1};
    int result = open_channels(process, &far);
    if (result == 0)
        result = spawn(program, job, process, &far);
    if (result == 0) {
        process->exit_fd = (int)syscall(SYS_pidfd_open, process->pid, 0);
        result = tie_to_group(process->pid, process->tether, far.tether);
        if (result < 0)
            (void)tb_process_reap(process);
    }

    close_once(&far.socket);
    close_once(&far.output);
    close_once(&far.tether);
    if (result < 0) {
        tb_process_close(process);
        tb_error_set_system(error, result, "cannot start the worker %s", program);
    }
    return result;
}

/* Fails once the id is no longer ours, as when the kernel or the host has reaped the worker. */
static int peek(const struct tb_process *process, siginfo_t *ended)
{
    return waitid(P_PID, (id_t)process->pid, ended, WEXITED | WNOHANG | WNOWAIT);
}

bool tb_process_has_ended(const struct tb_process *process)
{
    siginfo_t ended = {0};

    return peek(process, &ended) != 0 || ended.si_pid != 0;
}

void tb_process_signal_group(const struct tb_process *process, int signal_number)
{
    siginfo_t ended;

    if (peek(process, &ended) == 0)
        (void)kill(-process->pid, signal_number);
}

int tb_process_reap(struct tb_process *process)
{
    siginfo_t ended;
    const bool ours = peek(process, &ended) == 0;

    if (ours)
        (void)kill(-process->pid, SIGKILL);
    close_once(&process->tether);

    if (!ours || TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->pid, &ended, WEXITED)) != 0)
        return TB_ENDING_UNKNOWN;
    return ended.si_code == CLD_EXITED ? ended.si_status : -ended.si_status;
}

bool tb_process_endings_are_discarded(void)
{
    struct sigaction action;

    return sigaction(SIGCHLD, NULL, &action) == 0 &&
           (action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT));
}
