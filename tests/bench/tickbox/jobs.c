/* Named jobs, in memory and in a store. A run counts once a listener has its final record. */
#include "bench/tickbox/setup.h"

#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAME_SIZE = 32, MEMORY_JOBS = 1000, DURABLE_JOBS = 100, FIRINGS = 10 };

struct request {
    size_t size;
    const char *executor;
};

static int no_op(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    return 0;
}

static void count_record(tickbox_event event, const tickbox_record *record, void *argument)
{
    (void)event;
    (void)argument;
    if (record->outcome != TICKBOX_OUTCOME_OK)
        fail("a run of %s was %s", record->job, tickbox_outcome_name(record->outcome));
    tally_add();
}

/* Faster than snprintf(), which would take a good part of a submit's time. */
static const char *name_of(size_t number, char name[static NAME_SIZE])
{
    char *start = &name[NAME_SIZE - 1];

    *start = '\0';
    do {
        *--start = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    *--start = 'n';
    return start;
}

static void add_listener(tickbox_scheduler *scheduler)
{
    VERIFY(tickbox_listener_add_function(scheduler, "tally", TICKBOX_EVENT_RECORD, count_record,
                                         NULL, NULL) == 0);
}

static void add_jobs(tickbox_scheduler *scheduler, size_t count, const char *const *settings)
{
    tickbox_error error;
    char name[NAME_SIZE];

    add_listener(scheduler);
    for (size_t i = 0; i < count; i++)
        VERIFY_CALL(tickbox_job_add_function(scheduler, name_of(i, name), settings, no_op, NULL,
                                             NULL, &error));
}

static int64_t start_counting(tickbox_scheduler *scheduler, size_t size)
{
    tally_reset(size);
    const int64_t start = now();

    VERIFY(tickbox_scheduler_start(scheduler) == 0);
    return start;
}

static void verify_nothing_is_left(const tickbox_job_status *status, void *argument)
{
    (void)argument;
    VERIFY(status->one_shots == 0 && status->waiting == 0);
}

/* Frees the scheduler, and returns runs a second. */
static double finish_counting(tickbox_scheduler *scheduler, size_t size, int64_t start)
{
    tickbox_error error;

    tally_wait();
    const int64_t elapsed = now() - start;

    VERIFY_CALL(tickbox_job_get_status(scheduler, NULL, verify_nothing_is_left, NULL, &error));
    tickbox_scheduler_free(scheduler);
    VERIFY(tally_count() == size);
    return (double)size * SECOND / (double)elapsed;
}

static double one_shots_pass(void *argument)
{
    const struct request *const request = argument;
    tickbox_scheduler *const scheduler = new_scheduler(request->executor);
    tickbox_error error;
    char job[NAME_SIZE];
    char key[NAME_SIZE];

    add_jobs(scheduler, MEMORY_JOBS, NULL);
    const int64_t start = start_counting(scheduler, request->size);
    for (size_t i = 0; i < request->size; i++) {
        const tickbox_one_shot one_shot = {.key = name_of(i, key)};

        VERIFY_CALL(
            tickbox_job_submit(scheduler, name_of(i % MEMORY_JOBS, job), &one_shot, 1, &error));
    }
    return finish_counting(scheduler, request->size, start);
}

void measure_one_shots(size_t size, const char *executor)
{
    report("runs/s", median_of_passes(one_shots_pass, &(struct request){size, executor}));
}

static double repeating_pass(void *argument)
{
    const struct request *const request = argument;
    const size_t jobs = (request->size + FIRINGS - 1) / FIRINGS;
    tickbox_scheduler *const scheduler = new_scheduler(request->executor);
    char count[NAME_SIZE];

    snprintf(count, sizeof count, "count=%d", FIRINGS);
    add_jobs(scheduler, jobs, SETTINGS("every=1ms", count, "misfire=run-all"));
    return finish_counting(scheduler, jobs * FIRINGS, start_counting(scheduler, jobs * FIRINGS));
}

void measure_repeating(size_t size, const char *executor)
{
    report("runs/s", median_of_passes(repeating_pass, &(struct request){size, executor}));
}

static int spawn_process(tickbox_run *run, void *argument)
{
    char program[] = "/bin/true";
    char *const arguments[] = {program, NULL};
    int status;
    pid_t pid;

    (void)run;
    (void)argument;
    VERIFY(posix_spawn(&pid, program, NULL, NULL, arguments, environ) == 0);
    VERIFY(waitpid(pid, &status, 0) == pid);
    return status;
}

/* One run after another: in a persistent worker or, for "spawn", each in the cheapest process. */
void measure_isolation(size_t size, const char *variant)
{
    enum { PLUGIN_SETTINGS = 3 };
    tickbox_scheduler *const scheduler = new_scheduler("");
    tickbox_error error;
    char count[NAME_SIZE];
    const char *const *const settings =
        SETTINGS("plugin=sleep", "duration=0", "isolate=yes", "executor=single-thread", "every=1us",
                 "mode=fixed-delay", count);

    snprintf(count, sizeof count, "count=%zu", size);
    add_listener(scheduler);
    if (strcmp(variant, "spawn") == 0)
        VERIFY_CALL(tickbox_job_add_function(scheduler, "job", settings + PLUGIN_SETTINGS,
                                             spawn_process, NULL, NULL, &error));
    else
        VERIFY_CALL(tickbox_job_add(scheduler, "job", settings, &error));
    report("runs/s", finish_counting(scheduler, size, start_counting(scheduler, size)));
}

static void submit_keys(tickbox_scheduler *scheduler, const char *job, size_t count)
{
    tickbox_one_shot *const one_shots = allocate(count, sizeof *one_shots);
    char(*const keys)[NAME_SIZE] = allocate(count, sizeof *keys);
    tickbox_error error;

    for (size_t i = 0; i < count; i++)
        one_shots[i].key = name_of(i, keys[i]);
    VERIFY_CALL(tickbox_job_submit(scheduler, job, one_shots, count, &error));
    free(keys);
    free(one_shots);
}

/*
 * Fills the store with due one-shots, and times a scheduler that claims,
 * runs and completes them.
 */
static void measure_store(size_t size, const char *const *store)
{
    const size_t share = (size + DURABLE_JOBS - 1) / DURABLE_JOBS;
    const size_t total = share * DURABLE_JOBS;
    tickbox_scheduler *scheduler = new_scheduler("non-overlapping-pool");
    tickbox_error error;
    char job[NAME_SIZE];

    VERIFY_CALL(tickbox_store_open(scheduler, store, &error));
    add_jobs(scheduler, DURABLE_JOBS, NULL);
    for (size_t i = 0; i < DURABLE_JOBS; i++)
        submit_keys(scheduler, name_of(i, job), share);
    tickbox_scheduler_free(scheduler);

    /* A new scheduler can have the work from nowhere but the store. */
    scheduler = new_scheduler("non-overlapping-pool");
    VERIFY_CALL(tickbox_store_open(scheduler, store, &error));
    add_jobs(scheduler, DURABLE_JOBS, NULL);
    report("runs/s", finish_counting(scheduler, total, start_counting(scheduler, total)));
}

void measure_sqlite(size_t size, const char *file)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "path=%s", file);
    measure_store(size, SETTINGS("plugin=sqlite", path));
}

void measure_postgres(size_t size, const char *url)
{
    char setting[PATH_MAX];

    snprintf(setting, sizeof setting, "url=%s", url);
    measure_store(size, SETTINGS("plugin=postgres", setting));
}
