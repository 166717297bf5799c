/*
 * What the C drivers share. A driver is run as `DRIVER WORKLOAD SIZE [VARIANT]`. It prints lines of
 * `NAME VALUE`, the first being the figure that is compared, and fails if the work was not done.
 */
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND      (1000 * MILLISECOND)
#define HOUR        (3600 * SECOND)

struct workload {
    const char *name;
    void (*measure)(size_t size, const char *variant); /* `variant` is "" if there is none */
};

/* Each driver defines this table, which ends with a NULL name. */
extern const struct workload workloads[];

#define VERIFY(condition)                                                                          \
    ((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report(const char *name, double value);

/* Zeroed memory that is already resident, so that touching it costs a measurement nothing. */
void *allocate(size_t count, size_t size);

int64_t read_clock(clockid_t clock);
int64_t now(void);

/* The sequence is the one that the Java drivers draw. */
uint64_t random_below(uint64_t *state, uint64_t bound);

/* Sorts `values`. */
double median(double *values, size_t count);

/* Calls `pass` once to warm up, and returns the median of three more calls. */
double median_of_passes(double (*pass)(void *argument), void *argument);

/* The tally counts finished work, from any thread. Waiting for its goal fails after a while. */
void tally_reset(size_t goal);
void tally_add(void);
size_t tally_count(void);
bool tally_reached(void);
void tally_wait(void);

#endif
