/* libevent's timers, in events that the caller owns. Only the variant "locked" is thread-safe. */
#include "bench/timers.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>
#include <stdlib.h>
#include <string.h>

static struct event_base *base;
static struct event *slots;

static void fire(evutil_socket_t descriptor, short events, void *argument)
{
    (void)descriptor;
    (void)events;
    (void)argument;
    on_timer();
}

void timers_open(size_t capacity, const char *variant)
{
    if (strcmp(variant, "locked") == 0)
        VERIFY(evthread_use_pthreads() == 0);
    base = event_base_new();
    slots = calloc(capacity, sizeof *slots);
    VERIFY(base && slots);
}

uint64_t timers_schedule(size_t slot, int64_t delay)
{
    VERIFY(evtimer_assign(&slots[slot], base, fire, NULL) == 0);
    timers_reschedule(slot, delay);
    return slot;
}

void timers_reschedule(uint64_t timer, int64_t delay)
{
    const struct timeval time = {delay / SECOND, delay % SECOND / MICROSECOND};

    VERIFY(evtimer_add(&slots[timer], &time) == 0);
}

/* Reads the flag in place, since event_pending() would take the lock a second time. */
bool timers_cancel(uint64_t timer)
{
    const bool pending = slots[timer].ev_evcallback.evcb_flags & EVLIST_TIMEOUT;

    VERIFY(evtimer_del(&slots[timer]) == 0);
    return pending;
}

void timers_run(void)
{
    VERIFY(event_base_dispatch(base) >= 0 && tally_reached());
}

void timers_close(void)
{
    event_base_free(base);
    free(slots);
}

const struct workload workloads[] = {TIMER_WORKLOADS, {NULL, NULL}};
