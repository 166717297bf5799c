/* The lateness workload: 1,000 jobs, evenly spread, each every 100 ms. */
#ifndef BENCH_LATENESS_H
#define BENCH_LATENESS_H

#include "bench/driver.h"

#define BEAT_PERIOD (100 * MILLISECOND)

enum { BEATS = 1000 };

/* One job. Its runs do not overlap. */
struct beat {
    int64_t next; /* by now(), worked out without the scheduler's help */
    size_t runs;
    double *lateness;
};

/* `periods` are measured, after a few that warm up. */
void measure_lateness(size_t periods, const char *variant);

/* The work of a run. */
void beat_record(struct beat *beat);

/* Each driver defines this: run each beat `runs` times, and return once the tally is reached. */
void beats_run(struct beat *beats, size_t runs, const char *variant);

#endif
