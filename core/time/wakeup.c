/*
 * The descriptors that a scheduler sleeps on. Once they are open, the calls on them cannot fail
 * other than by finding nothing to read, which is why their results go unused.
 */
#include "time/wakeup.h"

#include "util/basics.h"
#include "util/error.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { SOURCES = 3 };

int tb_timerfd_open(void)
{
    const int fd = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC);

    return fd < 0 ? tb_errno() : fd;
}

void tb_timerfd_set(int fd, tb_elapsed deadline)
{
    struct itimerspec setting = {0}; /* which disarms */

    if (deadline != TICKBOX_NEVER)
        setting.it_value = tb_timespec(TB_MAX(deadline, 1));
    (void)timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* The kernel reports a set clock only by cancelling an absolute timer on it. */
static void watch_for_clock_set(int fd)
{
    const struct itimerspec far_away = {.it_value = tb_timespec(TICKBOX_NEVER)};

    (void)timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &far_away, NULL);
}

static bool add_source(const struct tb_wakeup *wakeup, int *place, int fd, unsigned flag)
{
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = flag};

    *place = fd;
    return fd >= 0 && epoll_ctl(wakeup->fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

int tb_wakeup_open(struct tb_wakeup *wakeup)
{
    *wakeup = (struct tb_wakeup){epoll_create1(EPOLL_CLOEXEC), -1, -1, -1};

    if (wakeup->fd < 0 ||
        !add_source(wakeup, &wakeup->deadline_fd, tb_timerfd_open(), TB_WAKEUP_DEADLINE) ||
        !add_source(wakeup, &wakeup->clock_set_fd,
                    timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC),
                    TB_WAKEUP_CLOCK_SET) ||
        !add_source(wakeup, &wakeup->ring_fd, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                    TB_WAKEUP_SIGNALLED)) {
        const int code = tb_errno();

        tb_wakeup_close(wakeup);
        return code;
    }
    watch_for_clock_set(wakeup->clock_set_fd);
    return 0;
}

void tb_wakeup_close(struct tb_wakeup *wakeup)
{
    const int fds[] = {wakeup->fd, wakeup->deadline_fd, wakeup->clock_set_fd, wakeup->ring_fd};

    for (size_t i = 0; i < TB_COUNT(fds); i++) {
        if (fds[i] >= 0)
            (void)close(fds[i]);
    }
    *wakeup = (struct tb_wakeup){-1, -1, -1, -1};
}

void tb_wakeup_signal(const struct tb_wakeup *wakeup)
{
    (void)eventfd_write(wakeup->ring_fd, 1);
}

unsigned tb_wakeup_read(const struct tb_wakeup *wakeup, bool wait)
{
    struct epoll_event events[SOURCES];
    const int count = epoll_wait(wakeup->fd, events, SOURCES, wait ? -1 : 0);
    unsigned happened = 0;
    eventfd_t ignored;

    for (int i = 0; i < count; i++)
        happened |= events[i].data.u32;

    /* A deadline that has passed stays readable until the next one is set. */
    if (happened & TB_WAKEUP_SIGNALLED)
        (void)eventfd_read(wakeup->ring_fd, &ignored);
    if (happened & TB_WAKEUP_CLOCK_SET)
        watch_for_clock_set(wakeup->clock_set_fd);
    return happened;
}
