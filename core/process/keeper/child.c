/*
 * What happens between vfork and exec. posix_spawn could not change the user. The child shares the
 * keeper's memory, so it makes nothing but system calls.
 */
#include "process/keeper/child.h"

#include "util/basics.h"
#include "util/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* libc's functions of these names would also act on any threads that a sanitizer has started. */
#ifdef SYS_setuid32
enum { SET_GROUPS = SYS_setgroups32, SET_GID = SYS_setgid32, SET_UID = SYS_setuid32 };
#else
enum { SET_GROUPS = SYS_setgroups, SET_GID = SYS_setgid, SET_UID = SYS_setuid };
#endif

struct child {
    const struct tb_launch *launch;
    const struct tb_fds *fds;
    const struct tb_tether *tether;
};

struct failure {
    enum tb_step step;
    int code;
};

/* O_ASYNC comes before there is an owner. In the other order, gVisor signals the owner at once. */
bool tb_tether_open(struct tb_tether *tether)
{
    if (pipe2(tether->ends, O_CLOEXEC) != 0)
        return false;

    for (size_t i = 0; i < TB_COUNT(tether->ends); i++) {
        if (fcntl(tether->ends[i], F_SETFL, O_ASYNC) != 0 ||
            fcntl(tether->ends[i], F_SETSIG, SIGKILL) != 0)
            return false;
    }
    return true;
}

void tb_tether_cut(const struct tb_tether *tether)
{
    for (size_t i = 0; i < TB_COUNT(tether->ends); i++)
        (void)fcntl(tether->ends[i], F_SETOWN, 0);
}

static bool limit_descriptors(rlim_t wanted)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return false;
    limit.rlim_cur = TB_MIN(wanted, limit.rlim_max);
    return wanted == 0 || setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* A session and not just a group, so that a prompt on /dev/tty fails and does not hang. */
static bool prepare(const struct child *child)
{
    const struct tb_launch_settings *const settings = &child->launch->settings;

    if (child->fds->count < settings->fd_count) {
        errno = EMFILE; /* The kernel drops those that the keeper has no room for. */
        return false;
    }
    if (setsid() < 0 || fcntl(child->tether->ends[0], F_SETOWN, -getpid()) != 0 ||
        fcntl(child->tether->ends[1], F_SETOWN, -getpid()) != 0)
        return false;

    for (size_t i = 0; i < settings->fd_count; i++) {
        if (dup2(child->fds->at[i], STDOUT_FILENO + (int)i) < 0)
            return false;
    }
    if (child->fds->count > settings->fd_count && fchdir(child->fds->at[settings->fd_count]) != 0)
        return false;
    if (settings->changes_umask)
        (void)umask(settings->umask);
    return limit_descriptors(settings->descriptor_limit);
}

/* To be nicer than asked, because the scheduler already is, is no reason to fail. */
static bool be_nice(const struct child *child)
{
    const int nice = child->launch->settings.nice;

    return nice == 0 || setpriority(PRIO_PROCESS, 0, nice) == 0 || (nice > 0 && errno == EACCES);
}

static bool change_user(const struct child *child)
{
    const struct tb_launch_settings *const settings = &child->launch->settings;

    if (!settings->changes_user)
        return true;

    /* Only its owner can open a pipe as /dev/stderr. Where this fails, all else still works. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fchown(fd, settings->user, settings->group) != 0)
            break;
    }
    return syscall(SET_GROUPS, settings->group_count, child->launch->groups) == 0 &&
           syscall(SET_GID, settings->group) == 0 && syscall(SET_UID, settings->user) == 0;
}

/* This comes after the change of user, so that the user's own permissions count. */
static bool enter_directory(const struct child *child)
{
    const struct tb_launch *const launch = child->launch;

    return !launch->directory || chdir(launch->directory) == 0 ||
           (launch->settings.may_use_root && chdir("/") == 0);
}

static bool execute(const struct child *child)
{
    char *const *arguments;
    char *const *environment;
    sigset_t none;

    /* exec changes no string, though its prototype says that it may. */
    memcpy(&arguments, &child->launch->arguments, sizeof arguments);
    memcpy(&environment, &child->launch->environment, sizeof environment);

    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)execvpe(child->launch->program, arguments, environment);
    return false;
}

__attribute__((noinline)) static _Noreturn void run_child(const struct child *child, int report)
{
    static bool (*const steps[])(const struct child *) = {
        [TB_STEP_PREPARE] = prepare,  [TB_STEP_NICE] = be_nice,
        [TB_STEP_USER] = change_user, [TB_STEP_DIRECTORY] = enter_directory,
        [TB_STEP_EXECUTE] = execute,
    };
    struct failure failure = {.step = TB_STEP_PREPARE};

    while (steps[failure.step](child))
        failure.step++;
    failure.code = tb_errno();
    _exit(write(report, &failure, sizeof failure) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static pid_t split(const struct child *child, int report)
{
    const pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): see above */

    if (pid == 0)
        run_child(child, report); /* NOLINT(clang-analyzer-unix.Vfork): it ends in exec or _exit */
    return pid < 0 ? tb_errno() : pid;
}

pid_t tb_child_start(const struct tb_launch *launch, const struct tb_fds *fds,
                     const struct tb_tether *tether, enum tb_step *step)
{
    const struct child child = {launch, fds, tether};
    struct failure failure;
    int report[2];

    *step = TB_STEP_PREPARE;
    if (pipe2(report, O_CLOEXEC) != 0)
        return tb_errno();

    pid_t result = split(&child, report[1]);
    tb_close(&report[1]);
    if (result > 0 && read(report[0], &failure, sizeof failure) == sizeof failure) {
        (void)waitpid(result, NULL, 0);
        *step = failure.step;
        result = failure.code;
    }
    tb_close(&report[0]);
    return result;
}
