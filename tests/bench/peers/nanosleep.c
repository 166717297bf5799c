/* The floor for lateness: one thread that sleeps until each time, with the least timer slack. */
#include "bench/lateness.h"

#include <sys/prctl.h>

void beats_run(struct beat *beats, size_t runs, const char *variant)
{
    (void)variant;
    VERIFY(prctl(PR_SET_TIMERSLACK, 1UL) == 0);

    for (size_t i = 0; i < BEATS * runs; i++) {
        struct beat *const beat = &beats[i % BEATS];
        const struct timespec time = {beat->next / SECOND, beat->next % SECOND};

        VERIFY(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == 0);
        beat_record(beat);
    }
}

const struct workload workloads[] = {{"lateness", measure_lateness}, {NULL, NULL}};
