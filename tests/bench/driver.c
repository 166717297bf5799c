/* The main of every C driver, and its measuring tools. */
#include "bench/driver.h"

#include <errno.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PASSES = 3, PATIENCE_SECONDS = 120, CACHE_LINE = 64 };

static struct {
    alignas(CACHE_LINE) atomic_size_t count;
    size_t goal;
    sem_t reached;
} tally;

void fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _Exit(EXIT_FAILURE);
}

void report(const char *name, double value)
{
    printf("%s %.15g\n", name, value);
}

void *allocate(size_t count, size_t size)
{
    void *const memory = calloc(count, size);

    VERIFY(memory);
    explicit_bzero(memory, count * size);
    return memory;
}

int64_t read_clock(clockid_t clock)
{
    struct timespec time;

    VERIFY(clock_gettime(clock, &time) == 0);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* The top 53 bits of Knuth's 64-bit linear congruential generator. */
uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 11) % bound;
}

static int compare(const void *first, const void *second)
{
    const double a = *(const double *)first;
    const double b = *(const double *)second;

    return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

double median_of_passes(double (*pass)(void *argument), void *argument)
{
    double values[PASSES];

    pass(argument);
    for (size_t i = 0; i < PASSES; i++)
        values[i] = pass(argument);
    return median(values, PASSES);
}

void tally_reset(size_t goal)
{
    while (sem_trywait(&tally.reached) == 0)
        continue;
    tally.goal = goal;
    atomic_store(&tally.count, 0);
}

void tally_add(void)
{
    if (atomic_fetch_add(&tally.count, 1) + 1 == tally.goal)
        sem_post(&tally.reached);
}

size_t tally_count(void)
{
    return atomic_load(&tally.count);
}

bool tally_reached(void)
{
    return tally_count() >= tally.goal;
}

void tally_wait(void)
{
    const struct timespec deadline = {.tv_sec = now() / SECOND + PATIENCE_SECONDS};

    while (sem_clockwait(&tally.reached, CLOCK_MONOTONIC, &deadline) != 0) {
        if (errno != EINTR)
            fail("only %zu of %zu were done", tally_count(), tally.goal);
    }
}

int main(int argc, char **argv)
{
    const size_t size = argc == 3 || argc == 4 ? strtoul(argv[2], NULL, 10) : 0;

    VERIFY(sem_init(&tally.reached, 0, 0) == 0);
    for (const struct workload *workload = workloads; size > 0 && workload->name; workload++) {
        if (strcmp(workload->name, argv[1]) == 0) {
            workload->measure(size, argc == 4 ? argv[3] : "");
            return EXIT_SUCCESS;
        }
    }

    fprintf(stderr, "Usage: %s WORKLOAD SIZE [VARIANT]\nWorkloads:", argv[0]);
    for (const struct workload *workload = workloads; workload->name; workload++)
        fprintf(stderr, " %s", workload->name);
    fail(".");
}
