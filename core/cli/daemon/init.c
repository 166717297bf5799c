/*
 * A tiny init. It is a process of its own, because one that waits for any child would take exit
 * statuses away from the jobs.
 */
#include "cli/daemon/init.h"

#include "util/basics.h"
#include "util/error.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILLED_BY_SIGNAL = 128 };

static const int awaited[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT};

static _Noreturn void be_init(pid_t daemon, const sigset_t *signals)
{
    for (;;) {
        const int number = sigwaitinfo(signals, NULL);
        int status;
        pid_t ended;

        if (number > 0 && number != SIGCHLD)
            (void)kill(daemon, number);

        while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
            if (ended == daemon)
                _exit(WIFEXITED(status) ? WEXITSTATUS(status)
                                        : KILLED_BY_SIGNAL + WTERMSIG(status));
        }
    }
}

int tb_split_off_init(void)
{
    sigset_t signals;

    if (getpid() != 1)
        return 0;

    /* They stay blocked in the child until it has handlers, so that none is lost. */
    (void)sigemptyset(&signals);
    for (size_t i = 0; i < TB_COUNT(awaited); i++)
        (void)sigaddset(&signals, awaited[i]);
    if (sigprocmask(SIG_BLOCK, &signals, NULL) < 0 || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        return tb_errno();

    const pid_t daemon = fork();

    if (daemon > 0)
        be_init(daemon, &signals);
    return daemon < 0 ? tb_errno() : 0;
}
