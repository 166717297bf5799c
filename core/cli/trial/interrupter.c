/* The thread that waits for a signal during a trial. */
#include "cli/trial/interrupter.h"

#include "cli/daemon/signals.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/threads.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *await_signal(void *argument)
{
    const struct tb_interrupter *const interrupter = argument;
    struct pollfd watched[] = {{interrupter->signal_fd, POLLIN, 0},
                               {interrupter->stop_fd, POLLIN, 0}};

    while (poll(watched, TB_COUNT(watched), -1) < 0 && errno == EINTR)
        continue;
    if (watched[0].revents)
        (void)tickbox_job_interrupt(interrupter->scheduler, interrupter->job, NULL);
    return NULL;
}

int tb_interrupter_start(struct tb_interrupter *interrupter)
{
    interrupter->signal_fd = tb_signals_catch();
    if (interrupter->signal_fd < 0)
        return interrupter->signal_fd;

    interrupter->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (interrupter->stop_fd < 0)
        return tb_errno();

    const int result = tb_thread_create(&interrupter->thread, await_signal, interrupter);
    if (result < 0)
        (void)close(interrupter->stop_fd);
    return result;
}

void tb_interrupter_stop(struct tb_interrupter *interrupter)
{
    (void)eventfd_write(interrupter->stop_fd, 1);
    (void)pthread_join(interrupter->thread, NULL);
    (void)close(interrupter->stop_fd);
}
