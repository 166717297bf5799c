/* Samples a running sum every 5 ms while the program goes on adding to it. */
#include <stdatomic.h>
#include <stdio.h>
#include <tickbox/tickbox.h>

enum { SAMPLES = 10 };

struct work {
    atomic_ullong sum;
    atomic_int samples;
};

static int sample(tickbox_run *run, void *argument)
{
    struct work *const work = argument;

    (void)run;
    printf("sample %d: %llu\n", ++work->samples, work->sum);
    return 0;
}

int main(void)
{
    const tickbox_timer_options every_5_ms = {
        .flags = TICKBOX_TIMER_REPEAT,
        .period = 5 * TICKBOX_MILLISECOND,
        .count = SAMPLES,
    };
    struct work work = {0};
    tickbox_scheduler *scheduler;

    if (tickbox_scheduler_new(NULL, &scheduler) < 0)
        return 1;

    const bool going = tickbox_timer_schedule(scheduler, &every_5_ms, sample, &work, NULL) == 0 &&
                       tickbox_scheduler_start(scheduler) == 0;

    for (unsigned long long i = 1; going && work.samples < SAMPLES; i++)
        work.sum += i;

    tickbox_scheduler_free(scheduler);
    return !going;
}
