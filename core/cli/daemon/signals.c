/*
 * Catching signals. Handlers are used, and not a mask or SIG_IGN, because a program that a plugin
 * starts would inherit those.
 */
#include "cli/daemon/signals.h"

#include "cli/deadline.h"
#include "util/error.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* timeout(1) signals a process and then its group. Such an echo is no second signal. */
#define ECHO_TIME (50 * TICKBOX_MILLISECOND)

static int pipe_ends[2];
static atomic_bool asked_to_stop;

static void note_signal(int number)
{
    const int saved = errno;
    const char byte = (char)number;

    if (number != SIGHUP)
        asked_to_stop = true;

    /* A full pipe has enough signals in it. */
    while (write(pipe_ends[1], &byte, 1) < 0 && errno == EINTR)
        continue;
    errno = saved;
}

static void do_nothing(int number)
{
    (void)number;
}

static bool handle(int number, void (*handler)(int), unsigned flags)
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = (int)(SA_RESTART | flags)};

    return sigaction(number, &action, NULL) == 0;
}

static bool handle_stops(unsigned flags)
{
    return handle(SIGTERM, note_signal, flags) && handle(SIGINT, note_signal, flags);
}

int tb_signals_catch(void)
{
    sigset_t none;

    /* An ignored SIGCHLD, if it was inherited, would lose the exit status of every command. */
    if (pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) < 0 || !handle_stops(SA_RESETHAND) ||
        !handle(SIGHUP, note_signal, 0) || !handle(SIGPIPE, do_nothing, 0) ||
        !handle(SIGXFSZ, do_nothing, 0) || !handle(SIGUSR1, do_nothing, 0) ||
        !handle(SIGUSR2, do_nothing, 0) || !handle(SIGCHLD, SIG_DFL, 0) || sigemptyset(&none) < 0 ||
        sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return tb_errno();
    return pipe_ends[0];
}

int tb_signals_attend(void)
{
    return handle_stops(0) ? 0 : tb_errno();
}

void tb_signals_postpone(void)
{
    sigset_t all;

    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, NULL);
}

bool tb_signals_asked_to_stop(void)
{
    return asked_to_stop;
}

enum tb_signal tb_signals_next(void)
{
    static char last_stop;
    static int64_t echo_ends;
    char number;

    while (read(pipe_ends[0], &number, 1) == 1) {
        if (number == SIGHUP)
            return TB_SIGNAL_RELOAD;
        if (number != last_stop || tb_deadline_left(echo_ends) == 0) {
            last_stop = number;
            echo_ends = tb_deadline_in(ECHO_TIME);
            return TB_SIGNAL_STOP;
        }
    }
    return TB_SIGNAL_NONE;
}
