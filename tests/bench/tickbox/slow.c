/* A slow job among fast ones that are due together: the second worker must run all the others. */
#include "bench/tickbox/setup.h"

#include <errno.h>
#include <stdatomic.h>

enum { SLOW_POSITION = 10 };

#define LEAD_TIME (50 * MILLISECOND)
#define SLOW_TIME SECOND

struct burst {
    tickbox_scheduler *scheduler;
    size_t size;
    atomic_bool slow_started;
};

static int run_fast(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    tally_add();
    return 0;
}

static int run_slow(tickbox_run *run, void *argument)
{
    struct burst *const burst = argument;

    burst->slow_started = true;
    tally_add();
    return tickbox_run_sleep(run, SLOW_TIME) == -ECANCELED ? 0 : 1;
}

/* Microseconds from the due time until every job has had its turn. */
static double burst_pass(void *argument)
{
    struct burst *const burst = argument;
    const int64_t due = now() + LEAD_TIME;
    const tickbox_timer_options options = {
        .flags = TICKBOX_TIMER_AT, .at = tickbox_scheduler_now(burst->scheduler) + LEAD_TIME};
    tickbox_timer slow = 0;

    burst->slow_started = false;
    tally_reset(burst->size + 1);
    for (size_t i = 0; i < burst->size; i++) {
        if (i == SLOW_POSITION % burst->size)
            VERIFY(tickbox_timer_schedule(burst->scheduler, &options, run_slow, burst, &slow) == 0);
        VERIFY(tickbox_timer_schedule(burst->scheduler, &options, run_fast, NULL, NULL) == 0);
    }
    tally_wait();
    const int64_t elapsed = now() - due;

    VERIFY(burst->slow_started);
    if (tickbox_timer_cancel_and_wait(burst->scheduler, slow, SLOW_TIME) != TICKBOX_TOO_LATE)
        fail("the slow job held up fast ones while a worker was free");
    return (double)elapsed / MICROSECOND;
}

void measure_slow(size_t size, const char *executor)
{
    struct burst burst = {.scheduler = new_scheduler(executor), .size = size};

    VERIFY(tickbox_scheduler_start(burst.scheduler) == 0);
    report("us", median_of_passes(burst_pass, &burst));
    tickbox_scheduler_free(burst.scheduler);
}
