/* libuv's timers: no locks, a cached clock, and handles that are initialised once and reused. */
#include "bench/timers.h"

#include <stdlib.h>
#include <uv.h>

static uv_loop_t loop;
static uv_timer_t *slots;

static void fire(uv_timer_t *timer)
{
    (void)timer;
    on_timer();
}

void timers_open(size_t capacity, const char *variant)
{
    (void)variant;
    slots = calloc(capacity, sizeof *slots);
    VERIFY(slots && uv_loop_init(&loop) == 0);
}

uint64_t timers_schedule(size_t slot, int64_t delay)
{
    if (!slots[slot].loop)
        VERIFY(uv_timer_init(&loop, &slots[slot]) == 0);
    timers_reschedule(slot, delay);
    return slot;
}

void timers_reschedule(uint64_t timer, int64_t delay)
{
    VERIFY(uv_timer_start(&slots[timer], fire, (uint64_t)(delay / MILLISECOND), 0) == 0);
}

bool timers_cancel(uint64_t timer)
{
    const bool pending = uv_is_active((uv_handle_t *)&slots[timer]);

    VERIFY(uv_timer_stop(&slots[timer]) == 0);
    return pending;
}

void timers_run(void)
{
    VERIFY(uv_run(&loop, UV_RUN_DEFAULT) == 0 && tally_reached());
}

static void close_handle(uv_handle_t *handle, void *argument)
{
    (void)argument;
    uv_close(handle, NULL);
}

void timers_close(void)
{
    uv_walk(&loop, close_handle, NULL);
    VERIFY(uv_run(&loop, UV_RUN_DEFAULT) == 0 && uv_loop_close(&loop) == 0);
    free(slots);
}

const struct workload workloads[] = {TIMER_WORKLOADS, {NULL, NULL}};
