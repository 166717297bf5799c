/* Deadlines in real time, on CLOCK_MONOTONIC, for the command's own waits. */
#ifndef TB_CLI_DEADLINE_H
#define TB_CLI_DEADLINE_H

#include "util/basics.h"

#include <tickbox/tickbox.h>
#include <time.h>

/* TICKBOX_FOREVER gives a deadline that never passes. */
static inline int64_t tb_deadline_in(tickbox_duration duration)
{
    struct timespec now = {0};

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return tb_add(now.tv_sec * TICKBOX_SECOND + now.tv_nsec, duration);
}

/* Zero once it has passed. */
static inline tickbox_duration tb_deadline_left(int64_t deadline)
{
    const int64_t now = tb_deadline_in(0);

    return deadline == TICKBOX_FOREVER ? TICKBOX_FOREVER : TB_MAX(deadline - now, 0);
}

static inline struct timespec tb_as_timespec(int64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / TICKBOX_SECOND),
                             (long)(nanoseconds % TICKBOX_SECOND)};
}

#endif
