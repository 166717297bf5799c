/*
 * Starting and reaping the shell.
 *
 * posix_spawn cannot change the user, and fork copies the page tables of the whole host, so this
 * uses vfork. Until its exec, the child shares our memory and makes nothing but system calls.
 */
#include "process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* libc's functions of these names would change the user of every thread of the host as well. */
#ifdef SYS_setuid32
enum { SET_GROUPS = SYS_setgroups32, SET_GID = SYS_setgid32, SET_UID = SYS_setuid32 };
#else
enum { SET_GROUPS = SYS_setgroups, SET_GID = SYS_setgid, SET_UID = SYS_setuid };
#endif

enum { REPORT_FD = 3, NOT_STARTED = 127 };

/* The kernel discards exit statuses in a host that ignores SIGCHLD. There, a witness tells it. */
#define WITNESS "trap : TERM; \"$@\" 3>&-; echo $? >&3"

/* The child writes at most one of these, and their lengths tell them apart. */
union report {
    struct ending failure;
    char witnessed_status[sizeof "255\n"];
};

struct child {
    const struct launch *launch;
    char *const *arguments;
    bool witnessed;
    int output;
    int report;
    const int *tether;
};

static void close_if_open(int fd)
{
    if (fd >= 0)
        (void)close(fd);
}

static _Noreturn void give_up(int report, enum step step)
{
    const struct ending failure = {.failed_step = step, .code = errno, .status = -1};

    _exit(write(report, &failure, sizeof failure) < 0 ? EXIT_FAILURE : NOT_STARTED);
}

/*
 * A pipe signals the owner of one end when the other is closed. The scheduler holds both, so the
 * group gets SIGKILL however the scheduler dies. A parent-death signal would reach only the shell.
 */
static bool tie(int end)
{
    return fcntl(end, F_SETOWN, -getpid()) == 0 && fcntl(end, F_SETSIG, SIGKILL) == 0 &&
           fcntl(end, F_SETFL, O_ASYNC) == 0;
}

static bool place(int from, int to)
{
    return from >= 0 && (from == to ? fcntl(to, F_SETFD, 0) : dup2(from, to)) >= 0;
}

static void arrange_descriptors(const struct child *child)
{
    /* In a host without standard streams, these two may be in each other's way. */
    const int output = fcntl(child->output, F_DUPFD_CLOEXEC, REPORT_FD + 1);
    const int report = fcntl(child->report, F_DUPFD_CLOEXEC, REPORT_FD + 1);

    if (output < 0 || report < 0)
        give_up(child->report, STEP_PREPARE);
    if (!place(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) ||
        !place(output, STDOUT_FILENO) || !place(output, STDERR_FILENO) ||
        dup3(report, REPORT_FD, child->witnessed ? 0 : O_CLOEXEC) < 0)
        give_up(report, STEP_PREPARE);
    closefrom(REPORT_FD + 1);
}

static bool become(const struct account *account)
{
    return syscall(SET_GROUPS, account->group_count, account->groups) == 0 &&
           syscall(SET_GID, account->entry.pw_gid) == 0 &&
           syscall(SET_UID, account->entry.pw_uid) == 0;
}

/* As the user, so that its own permissions count. Some users have no home to start in. */
static bool enter_directory(const struct launch *launch)
{
    if (launch->directory)
        return chdir(launch->directory) == 0;
    return !launch->account->entry.pw_name || chdir(launch->account->entry.pw_dir) == 0 ||
           chdir("/") == 0;
}

__attribute__((noinline)) static _Noreturn void run_child(const struct child *child)
{
    const struct sigaction by_default = {.sa_handler = SIG_DFL};
    sigset_t none;

    /* A session and not just a group, so that a prompt on /dev/tty fails and does not hang. */
    if (setsid() < 0 || !tie(child->tether[0]) || !tie(child->tether[1]))
        give_up(child->report, STEP_PREPARE);
    arrange_descriptors(child);

    if (child->launch->account->foreign && !become(child->launch->account))
        give_up(REPORT_FD, STEP_USER);
    if (!enter_directory(child->launch))
        give_up(REPORT_FD, STEP_DIRECTORY);

    for (int number = 1; number < NSIG; number++)
        (void)sigaction(number, &by_default, NULL);
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);

    (void)execvpe(child->arguments[0], child->arguments, child->launch->environment);
    give_up(REPORT_FD, STEP_EXECUTE);
}

/* Returns the child's id or a negated errno value. No handler of the host may run in the child. */
static pid_t split(const struct child *child)
{
    sigset_t all;
    sigset_t before;

    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);

    const pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): see above */
    if (pid == 0)
        run_child(child); /* NOLINT(clang-analyzer-unix.Vfork): it ends in exec or _exit */

    const pid_t result = pid < 0 ? -errno : pid;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static pid_t spawn(const struct launch *launch, int output, int report, const int *tether)
{
    enum { WITNESS_WORDS = 4 };
    const union {
        const char *given[WITNESS_WORDS + 4];
        char *as_exec_wants_them[WITNESS_WORDS + 4];
    } words = {{"/bin/sh", "-c", WITNESS, "sh", launch->shell, "-c", launch->command, NULL}};
    struct sigaction on_child;

    if (sigaction(SIGCHLD, NULL, &on_child) != 0)
        return -errno;

    const bool witnessed = on_child.sa_handler == SIG_IGN || (on_child.sa_flags & SA_NOCLDWAIT);
    const struct child child = {
        .launch = launch,
        .arguments = &words.as_exec_wants_them[witnessed ? 0 : WITNESS_WORDS],
        .witnessed = witnessed,
        .output = output,
        .report = report,
        .tether = tether,
    };
    return split(&child);
}

static void close_all(const struct process *process)
{
    close_if_open(process->exit_fd);
    close_if_open(process->output_fd);
    close_if_open(process->report_fd);
    close_if_open(process->tether[0]);
    close_if_open(process->tether[1]);
}

int process_start(const struct launch *launch, struct process *process)
{
    int output[2] = {-1, -1};
    int report[2] = {-1, -1};

    *process = (struct process){.exit_fd = -1, .tether = {-1, -1}};
    if (pipe2(output, O_CLOEXEC) == 0 && pipe2(report, O_CLOEXEC | O_NONBLOCK) == 0 &&
        pipe2(process->tether, O_CLOEXEC) == 0)
        process->pid = spawn(launch, output[1], report[1], process->tether);
    else
        process->pid = -errno;

    process->output_fd = output[0];
    process->report_fd = report[0];
    close_if_open(output[1]);
    close_if_open(report[1]);
    if (process->pid < 0) {
        close_all(process);
        return process->pid;
    }

    process->exit_fd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    return 0;
}

bool process_has_ended(const struct process *process)
{
    siginfo_t ended = {0};

    return waitid(P_PID, (id_t)process->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ended.si_pid != 0;
}

static bool is_running(pid_t pid)
{
    char text[128];

    (void)snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    const ssize_t length = file < 0 ? 0 : read(file, text, sizeof text);
    close_if_open(file);

    /* "PID (NAME) STATE ...", where the name may hold anything. */
    const char *const bracket = length > 2 ? memrchr(text, ')', (size_t)length - 2) : NULL;
    return bracket && bracket[2] != 'Z';
}

/* kill(-group, 0) would count zombies, and in a container nobody may ever reap those. */
bool process_group_lives(const struct process *process)
{
    if (!process_has_ended(process))
        return true;

    DIR *const processes = opendir("/proc");
    bool lives = !processes;

    for (const struct dirent *entry; !lives && (entry = readdir(processes));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        lives = pid > 0 && getpgid(pid) == process->pid && is_running(pid);
    }
    if (processes)
        (void)closedir(processes);
    return lives;
}

struct ending process_finish(struct process *process)
{
    struct ending ending = {.status = -1};
    union report report = {0};
    siginfo_t ended = {0};

    /* What the command meant to leave in the background stays, as it does under cron. */
    (void)fcntl(process->tether[0], F_SETFL, 0);
    (void)fcntl(process->tether[1], F_SETFL, 0);
    (void)TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->pid, &ended, WEXITED));

    const ssize_t length = read(process->report_fd, &report, sizeof report);
    if (length == sizeof report.failure)
        ending = report.failure;
    else if (length > 0)
        ending.status = (int)strtol(report.witnessed_status, NULL, 10);
    else if (ended.si_pid != 0 && ended.si_code == CLD_EXITED)
        ending.status = ended.si_status;
    else if (ended.si_pid != 0)
        ending.signal = ended.si_status;

    close_all(process);
    return ending;
}
