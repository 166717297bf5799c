/* The table of signals' names. */
#include "process/signal_name.h"

#include "util/basics.h"

#include <signal.h>

#define NAMED(signal) [signal] = #signal

const char *tb_signal_name(int signal)
{
    static const char *const names[] = {
        NAMED(SIGABRT), NAMED(SIGALRM),   NAMED(SIGBUS),   NAMED(SIGCHLD), NAMED(SIGCONT),
        NAMED(SIGFPE),  NAMED(SIGHUP),    NAMED(SIGILL),   NAMED(SIGINT),  NAMED(SIGKILL),
        NAMED(SIGPIPE), NAMED(SIGPOLL),   NAMED(SIGPROF),  NAMED(SIGPWR),  NAMED(SIGQUIT),
        NAMED(SIGSEGV), NAMED(SIGSTOP),   NAMED(SIGSYS),   NAMED(SIGTERM), NAMED(SIGTRAP),
        NAMED(SIGTSTP), NAMED(SIGTTIN),   NAMED(SIGTTOU),  NAMED(SIGURG),  NAMED(SIGUSR1),
        NAMED(SIGUSR2), NAMED(SIGVTALRM), NAMED(SIGWINCH), NAMED(SIGXCPU), NAMED(SIGXFSZ),
    };

    return signal > 0 && (size_t)signal < TB_COUNT(names) ? names[signal] : NULL;
}
