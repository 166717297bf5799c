/*
 * The descriptors that a scheduler sleeps on. Once they are open, the calls on them cannot fail
 * other than by finding nothing to read, which is why their results go unused.
 */
#include "time/doorbell.h"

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

static bool add_source(const struct tb_doorbell *doorbell, int *place, int fd, unsigned flag)
{
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = flag};

    *place = fd;
    return fd >= 0 && epoll_ctl(doorbell->fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

int tb_doorbell_open(struct tb_doorbell *doorbell)
{
    *doorbell = (struct tb_doorbell){epoll_create1(EPOLL_CLOEXEC), -1, -1, -1};

    if (doorbell->fd < 0 ||
        !add_source(doorbell, &doorbell->deadline_fd, tb_timerfd_open(), TB_DOORBELL_DEADLINE) ||
        !add_source(doorbell, &doorbell->clock_set_fd,
                    timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC),
                    TB_DOORBELL_CLOCK_SET) ||
        !add_source(doorbell, &doorbell->ring_fd, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                    TB_DOORBELL_RUNG)) {
        const int code = tb_errno();

        tb_doorbell_close(doorbell);
        return code;
    }
    watch_for_clock_set(doorbell->clock_set_fd);
    return 0;
}

void tb_doorbell_close(struct tb_doorbell *doorbell)
{
    const int fds[] = {doorbell->fd, doorbell->deadline_fd, doorbell->clock_set_fd,
                       doorbell->ring_fd};

    for (size_t i = 0; i < TB_COUNT(fds); i++) {
        if (fds[i] >= 0)
            (void)close(fds[i]);
    }
    *doorbell = (struct tb_doorbell){-1, -1, -1, -1};
}

void tb_doorbell_ring(const struct tb_doorbell *doorbell)
{
    (void)eventfd_write(doorbell->ring_fd, 1);
}

unsigned tb_doorbell_answer(const struct tb_doorbell *doorbell, bool wait)
{
    struct epoll_event events[SOURCES];
    const int count = epoll_wait(doorbell->fd, events, SOURCES, wait ? -1 : 0);
    unsigned happened = 0;
    eventfd_t ignored;

    for (int i = 0; i < count; i++)
        happened |= events[i].data.u32;

    /* A deadline that has passed stays readable until the next one is set. */
    if (happened & TB_DOORBELL_RUNG)
        (void)eventfd_read(doorbell->ring_fd, &ignored);
    if (happened & TB_DOORBELL_CLOCK_SET)
        watch_for_clock_set(doorbell->clock_set_fd);
    return happened;
}
