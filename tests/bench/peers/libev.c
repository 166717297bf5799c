/* libev's timers: no locks, a cached clock, and watchers that the caller owns. */
#include "bench/timers.h"

#include <ev.h>
#include <stdlib.h>

static struct ev_loop *loop;
static ev_timer *slots;

static void fire(struct ev_loop *from, ev_timer *timer, int events)
{
    (void)from;
    (void)timer;
    (void)events;
    on_timer();
}

void timers_open(size_t capacity, const char *variant)
{
    (void)variant;
    loop = ev_loop_new(EVFLAG_AUTO);
    slots = calloc(capacity, sizeof *slots);
    VERIFY(loop && slots);
}

uint64_t timers_schedule(size_t slot, int64_t delay)
{
    ev_timer_init(&slots[slot], fire, (double)delay / SECOND, 0);
    ev_timer_start(loop, &slots[slot]);
    return slot;
}

/* The manual's fastest way: the timer moves within the heap. */
void timers_reschedule(uint64_t timer, int64_t delay)
{
    slots[timer].repeat = (double)delay / SECOND;
    ev_timer_again(loop, &slots[timer]);
}

bool timers_cancel(uint64_t timer)
{
    const bool pending = ev_is_active(&slots[timer]);

    ev_timer_stop(loop, &slots[timer]);
    return pending;
}

void timers_run(void)
{
    ev_run(loop, 0);
    VERIFY(tally_reached());
}

void timers_close(void)
{
    ev_loop_destroy(loop);
    free(slots);
}

const struct workload workloads[] = {TIMER_WORKLOADS, {NULL, NULL}};
