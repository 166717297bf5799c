/* The lateness workload: 1,000 jobs, evenly spread, each every 100 ms. */
#include "bench/lateness.h"

#include <stdlib.h>

enum { WARM_UP_PERIODS = 5 };

void beat_record(struct beat *beat)
{
    const int64_t lateness = now() - beat->next;

    if (beat->runs >= WARM_UP_PERIODS)
        beat->lateness[beat->runs - WARM_UP_PERIODS] = (double)lateness / MICROSECOND;
    beat->runs++;
    beat->next += BEAT_PERIOD;
    tally_add();
}

void measure_lateness(size_t periods, const char *variant)
{
    const size_t runs = WARM_UP_PERIODS + periods;
    const size_t count = BEATS * periods;
    struct beat *const beats = allocate(BEATS, sizeof *beats);
    double *const lateness = allocate(count, sizeof *lateness);
    const int64_t start = now() + 2 * BEAT_PERIOD;
    size_t early = 0;

    for (size_t i = 0; i < BEATS; i++) {
        beats[i].next = start + (int64_t)i * BEAT_PERIOD / BEATS;
        beats[i].lateness = &lateness[i * periods];
    }
    tally_reset(BEATS * runs);
    beats_run(beats, runs, variant);
    for (size_t i = 0; i < BEATS; i++)
        VERIFY(beats[i].runs == runs);

    for (size_t i = 0; i < count; i++) {
        if (lateness[i] < 0) {
            lateness[i] = -lateness[i];
            early++;
        }
    }
    report("us", median(lateness, count));
    report("%early", 100 * (double)early / (double)count);
    free(lateness);
    free(beats);
}
