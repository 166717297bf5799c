/*
 * One pollable descriptor that becomes readable at a deadline on the system's clock, when that
 * clock is set, or when somebody rings.
 */
#ifndef TB_TIME_DOORBELL_H
#define TB_TIME_DOORBELL_H

#include "time/clock.h"

struct tb_doorbell {
    int fd; /* an epoll set of the other three */
    int deadline_fd;
    int clock_set_fd;
    int ring_fd;
};

enum {
    TB_DOORBELL_DEADLINE = 1 << 0,
    TB_DOORBELL_CLOCK_SET = 1 << 1,
    TB_DOORBELL_RUNG = 1 << 2,
};

int tb_doorbell_open(struct tb_doorbell *doorbell);
void tb_doorbell_close(struct tb_doorbell *doorbell);

void tb_doorbell_ring(const struct tb_doorbell *doorbell);

/* Takes what has happened, as a sum of the flags above, waiting for something if asked to. */
unsigned tb_doorbell_answer(const struct tb_doorbell *doorbell, bool wait);

/* A timerfd on the elapsed time, or a negated errno value. */
int tb_timerfd_open(void);

/* Makes such a descriptor readable from `deadline` on, which may be past or TICKBOX_NEVER. */
void tb_timerfd_set(int fd, tb_elapsed deadline);

#endif
