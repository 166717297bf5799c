/*
 * One pollable descriptor that becomes readable at a deadline on the system's clock, when that
 * clock is set, or when somebody rings.
 */
#ifndef TB_TIME_WAKEUP_H
#define TB_TIME_WAKEUP_H

#include "time/clock.h"

struct tb_wakeup {
    int fd; /* an epoll set of the other three */
    int deadline_fd;
    int clock_set_fd;
    int ring_fd;
};

enum {
    TB_WAKEUP_DEADLINE = 1 << 0,
    TB_WAKEUP_CLOCK_SET = 1 << 1,
    TB_WAKEUP_SIGNALLED = 1 << 2,
};

int tb_wakeup_open(struct tb_wakeup *wakeup);
void tb_wakeup_close(struct tb_wakeup *wakeup);

void tb_wakeup_signal(const struct tb_wakeup *wakeup);

/* Takes what has happened, as a sum of the flags above, waiting for something if asked to. */
unsigned tb_wakeup_read(const struct tb_wakeup *wakeup, bool wait);

/* A timerfd on the elapsed time, or a negated errno value. */
int tb_timerfd_open(void);

/* Makes such a descriptor readable from `deadline` on, which may be past or TICKBOX_NEVER. */
void tb_timerfd_set(int fd, tb_elapsed deadline);

#endif
