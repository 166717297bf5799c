/* The workloads on plain timers. They are the same code for tickbox and for each C peer. */
#include "bench/timers.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { PRODUCERS = 4, SAMPLE = 100000, HEARTBEATS = 25000, PAUSE_PASSES = 3 };

#define PAUSE_RESOLUTION (20 * MICROSECOND)

/* Timers in consecutive slots, with delays that are drawn before the clock starts. */
struct batch {
    size_t first_slot;
    size_t size;
    size_t cancelled;
    int64_t *delays;
    uint64_t *timers;
    uint64_t random;
};

void (*on_timer)(void) = tally_add;

static struct batch new_batch(size_t first_slot, size_t size, int64_t nearest, int64_t farthest)
{
    struct batch batch = {.first_slot = first_slot, .size = size, .random = first_slot};

    batch.delays = allocate(size, sizeof *batch.delays);
    batch.timers = allocate(size, sizeof *batch.timers);
    for (size_t i = 0; i < size; i++)
        batch.delays[i] =
            nearest + (int64_t)random_below(&batch.random, (uint64_t)(farthest - nearest));
    return batch;
}

static void free_batch(struct batch *batch)
{
    free(batch->delays);
    free(batch->timers);
}

static void *schedule_all(void *argument)
{
    struct batch *const batch = argument;

    for (size_t i = 0; i < batch->size; i++)
        batch->timers[i] = timers_schedule(batch->first_slot + i, batch->delays[i]);
    return NULL;
}

static void *reschedule_all(void *argument)
{
    const struct batch *const batch = argument;

    for (size_t i = 0; i < batch->size; i++)
        timers_reschedule(batch->timers[i], batch->delays[i]);
    return NULL;
}

static void *cancel_all(void *argument)
{
    struct batch *const batch = argument;
    size_t cancelled = 0;

    for (size_t i = 0; i < batch->size; i++)
        cancelled += timers_cancel(batch->timers[i]);
    batch->cancelled = cancelled;
    return NULL;
}

static void shuffle(struct batch *batch)
{
    for (size_t left = batch->size; left > 1; left--) {
        const size_t chosen = random_below(&batch->random, left);
        const uint64_t timer = batch->timers[chosen];

        batch->timers[chosen] = batch->timers[left - 1];
        batch->timers[left - 1] = timer;
    }
}

/* Nanoseconds for each timer. */
static double time_step(void *(*step)(void *), struct batch *batch)
{
    const int64_t start = now();

    step(batch);
    return (double)(now() - start) / (double)batch->size;
}

/* The nearest timers may fire before their turn to be cancelled. Every other one must be found. */
static void verify_accounted_for(size_t cancelled, size_t size)
{
    const int64_t deadline = now() + SECOND;

    while (cancelled + tally_count() < size && now() < deadline)
        sched_yield();
    VERIFY(cancelled + tally_count() == size);
}

static double cancel_pass(void *argument)
{
    struct batch *const batch = argument;

    tally_reset(SIZE_MAX);
    double cost = time_step(schedule_all, batch);
    shuffle(batch);
    cost += time_step(cancel_all, batch);
    verify_accounted_for(batch->cancelled, batch->size);
    return cost;
}

void measure_cancel(size_t size, const char *variant)
{
    struct batch batch = new_batch(0, size, SECOND, HOUR);

    timers_open(size, variant);
    report("ns", median_of_passes(cancel_pass, &batch));
    timers_close();
    free_batch(&batch);
}

static double move_pass(void *argument)
{
    shuffle(argument);
    return time_step(reschedule_all, argument);
}

void measure_move(size_t size, const char *variant)
{
    struct batch batch = new_batch(0, size, HOUR / 6, HOUR);

    timers_open(size, variant);
    schedule_all(&batch);
    report("ns", median_of_passes(move_pass, &batch));
    cancel_all(&batch);
    VERIFY(batch.cancelled == size);
    timers_close();
    free_batch(&batch);
}

static double time_step_on_threads(void *(*step)(void *), struct batch *batches)
{
    pthread_t threads[PRODUCERS];
    const int64_t start = now();

    for (size_t i = 0; i < PRODUCERS; i++)
        VERIFY(pthread_create(&threads[i], NULL, step, &batches[i]) == 0);
    for (size_t i = 0; i < PRODUCERS; i++)
        VERIFY(pthread_join(threads[i], NULL) == 0);
    return (double)(now() - start) / (double)(PRODUCERS * batches->size);
}

static double contend_pass(void *argument)
{
    struct batch *const batches = argument;
    size_t cancelled = 0;

    tally_reset(SIZE_MAX);
    double cost = time_step_on_threads(schedule_all, batches);
    for (size_t i = 0; i < PRODUCERS; i++)
        shuffle(&batches[i]);
    cost += time_step_on_threads(cancel_all, batches);

    for (size_t i = 0; i < PRODUCERS; i++)
        cancelled += batches[i].cancelled;
    verify_accounted_for(cancelled, PRODUCERS * batches->size);
    return cost;
}

void measure_contend(size_t size, const char *variant)
{
    const size_t share = (size + PRODUCERS - 1) / PRODUCERS;
    struct batch batches[PRODUCERS];

    for (size_t i = 0; i < PRODUCERS; i++)
        batches[i] = new_batch(i * share, share, SECOND, HOUR);
    timers_open(PRODUCERS * share, variant);
    report("ns", median_of_passes(contend_pass, batches));
    timers_close();
    for (size_t i = 0; i < PRODUCERS; i++)
        free_batch(&batches[i]);
}

/* From smaps_rollup, which counts pages; the counters in statm lag behind. */
static int64_t resident_bytes(void)
{
    FILE *const file = fopen("/proc/self/smaps_rollup", "re");
    char kilobytes[32];

    VERIFY(file && fscanf(file, "%*[^\n] Rss: %31s", kilobytes) == 1);
    fclose(file);
    return strtoll(kilobytes, NULL, 10) * 1024;
}

void measure_memory(size_t size, const char *variant)
{
    struct batch batch = new_batch(0, size, HOUR / 2, HOUR);

    timers_open(size, variant);
    const int64_t before = resident_bytes();
    schedule_all(&batch);
    report("bytes", (double)(resident_bytes() - before) / (double)size);

    cancel_all(&batch);
    VERIFY(batch.cancelled == size);
    timers_close();
    free_batch(&batch);
}

static double run_pass(void *argument)
{
    const size_t size = *(const size_t *)argument;

    tally_reset(size);
    const int64_t start = now();
    for (size_t i = 0; i < size; i++)
        timers_schedule(i, 0);
    timers_run();
    return (double)size * SECOND / (double)(now() - start);
}

void measure_run(size_t size, const char *variant)
{
    timers_open(size, variant);
    report("runs/s", median_of_passes(run_pass, &size));
    timers_close();
    VERIFY(tally_count() == size);
}

/* Moves, cancels and replaces a random sample of `size` pending timers. */
void measure_pending(size_t size, const char *variant)
{
    const size_t sample_size = size < SAMPLE ? size : SAMPLE;
    struct batch pending = new_batch(0, size, HOUR / 60, HOUR);
    struct batch sample = new_batch(size, sample_size, HOUR / 60, HOUR);

    timers_open(size + sample_size, variant);
    schedule_all(&sample);
    cancel_all(&sample);
    schedule_all(&pending);

    shuffle(&pending);
    for (size_t i = 0; i < sample_size; i++)
        sample.timers[i] = pending.timers[i];
    const double reschedule = time_step(reschedule_all, &sample);

    shuffle(&pending);
    for (size_t i = 0; i < sample_size; i++)
        sample.timers[i] = pending.timers[i];
    const double cancel = time_step(cancel_all, &sample);
    VERIFY(sample.cancelled == sample_size);
    const double schedule = time_step(schedule_all, &sample);

    report("ns", (schedule + reschedule + cancel) / 3);
    report("schedule", schedule);
    report("reschedule", reschedule);
    report("cancel", cancel);
    timers_close();
    free_batch(&pending);
    free_batch(&sample);
}

static int64_t last_look;
static int64_t last_processor_time;
static int64_t longest_pause;

/*
 * Processor time leaves out sleep, and the machine's other work. Reading it at every firing would
 * cost so much that a peer falls ever further behind, so firings that are close together share one.
 */
static void note_pause(void)
{
    const int64_t look = now();

    if (look - last_look >= PAUSE_RESOLUTION) {
        const int64_t time = read_clock(CLOCK_THREAD_CPUTIME_ID);

        if (last_processor_time && time - last_processor_time > longest_pause)
            longest_pause = time - last_processor_time;
        last_processor_time = time;
        last_look = look;
    }
    tally_add();
}

/*
 * All the timers fall into one second, and so into one or two coarse slots of a wheel. A heartbeat
 * every 100 µs shows how long moving them down keeps the scheduler from running anything else.
 */
static int64_t pause_pass(struct batch *crowd)
{
    last_processor_time = 0;
    longest_pause = 0;
    tally_reset(crowd->size + HEARTBEATS);
    schedule_all(crowd);
    for (size_t i = 0; i < HEARTBEATS; i++)
        timers_schedule(crowd->size + i, SECOND / 2 + (int64_t)i * 100 * MICROSECOND);
    timers_run();
    VERIFY(tally_count() == crowd->size + HEARTBEATS);
    return longest_pause;
}

/* A pause that the scheduler causes is in every pass, and one that the machine causes is not. */
void measure_pause(size_t size, const char *variant)
{
    struct batch crowd = new_batch(0, size, 2 * SECOND, 3 * SECOND);
    int64_t least = INT64_MAX;

    on_timer = note_pause;
    timers_open(size + HEARTBEATS, variant);
    for (size_t i = 0; i < PAUSE_PASSES; i++) {
        const int64_t pause = pause_pass(&crowd);

        least = pause < least ? pause : least;
    }
    report("us", (double)least / MICROSECOND);
    timers_close();
    free_batch(&crowd);
}
