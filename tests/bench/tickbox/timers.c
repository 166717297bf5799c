/*
 * tickbox's timers. A variant is an executor plugin, "threadless", "single-threaded", or "" for the
 * base scheduler.
 */
#include "bench/timers.h"

#include "bench/lateness.h"
#include "bench/tickbox/setup.h"

#include <poll.h>
#include <string.h>

enum { PATIENCE_MILLISECONDS = 10000 };

static tickbox_scheduler *scheduler;
static int threadless_fd = -1;

static int fire(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    on_timer();
    return 0;
}

void timers_open(size_t capacity, const char *variant)
{
    const bool is_single_threaded = strcmp(variant, "single-threaded") == 0;

    (void)capacity;
    if (is_single_threaded || strcmp(variant, "threadless") == 0) {
        scheduler = new_scheduler("");
        threadless_fd = is_single_threaded ? tickbox_scheduler_start_single_threaded(scheduler)
                                           : tickbox_scheduler_start_threadless(scheduler);
        VERIFY(threadless_fd >= 0);
    } else {
        scheduler = new_scheduler(variant);
        VERIFY(tickbox_scheduler_start(scheduler) == 0);
    }
}

uint64_t timers_schedule(size_t slot, int64_t delay)
{
    tickbox_timer timer;

    (void)slot;
    VERIFY(tickbox_timer_after(scheduler, delay, fire, NULL, &timer) == 0);
    return timer;
}

void timers_reschedule(uint64_t timer, int64_t delay)
{
    VERIFY(tickbox_timer_reschedule(scheduler, timer, delay) == 0);
}

bool timers_cancel(uint64_t timer)
{
    return tickbox_timer_cancel(scheduler, timer) == 0;
}

void timers_run(void)
{
    struct pollfd readable = {.fd = threadless_fd, .events = POLLIN};

    while (threadless_fd >= 0 && !tally_reached()) {
        VERIFY(poll(&readable, 1, PATIENCE_MILLISECONDS) == 1);
        VERIFY(tickbox_scheduler_dispatch(scheduler) >= 0);
    }
    tally_wait();
}

void timers_close(void)
{
    tickbox_scheduler_free(scheduler);
}

static int fire_beat(tickbox_run *run, void *beat)
{
    (void)run;
    beat_record(beat);
    return 0;
}

void beats_run(struct beat *beats, size_t runs, const char *variant)
{
    tickbox_timer_options options = {
        .flags = TICKBOX_TIMER_REPEAT, .period = BEAT_PERIOD, .count = (uint32_t)runs};

    timers_open(BEATS, variant);
    for (size_t i = 0; i < BEATS; i++) {
        options.delay = beats[i].next - now();
        VERIFY(tickbox_timer_schedule(scheduler, &options, fire_beat, &beats[i], NULL) == 0);
    }
    timers_run();
    timers_close();
}
