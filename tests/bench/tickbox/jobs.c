/* Named jobs without a store. */
#include "bench/tickbox/named.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEMORY_JOBS = 1000, FIRINGS = 10 };

struct request {
    size_t size;
    const char *variant;
};

static int64_t start_counting(tickbox_scheduler *scheduler, size_t size)
{
    tally_reset(size);
    const int64_t start = now();

    VERIFY(tickbox_scheduler_start(scheduler) == 0);
    return start;
}

/* Frees the scheduler, and returns runs a second. */
static double finish_counting(tickbox_scheduler *scheduler, size_t size, int64_t start)
{
    tally_wait();
    const int64_t elapsed = now() - start;
    const struct backlog left = backlog_of(scheduler);

    VERIFY(left.one_shots == 0 && left.waiting == 0);
    tickbox_scheduler_free(scheduler);
    VERIFY(tally_count() == size);
    return (double)size * SECOND / (double)elapsed;
}

static void submit_key(tickbox_scheduler *scheduler, size_t job, size_t key)
{
    char job_name[NAME_SIZE];
    char key_name[NAME_SIZE];
    const tickbox_one_shot one_shot = {.key = name_of(key, key_name)};
    tickbox_error error;

    VERIFY_CALL(tickbox_job_submit(scheduler, name_of(job, job_name), &one_shot, 1, &error));
}

static double one_shots_pass(void *argument)
{
    const struct request *const request = argument;
    tickbox_scheduler *const scheduler = new_scheduler(request->variant);

    add_jobs(scheduler, MEMORY_JOBS, NULL);
    const int64_t start = start_counting(scheduler, request->size);
    for (size_t i = 0; i < request->size; i++)
        submit_key(scheduler, i % MEMORY_JOBS, i);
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
    tickbox_scheduler *const scheduler = new_scheduler(request->variant);
    char count[NAME_SIZE];

    snprintf(count, sizeof count, "count=%d", FIRINGS);
    add_jobs(scheduler, jobs, SETTINGS("every=1ms", count, "misfire=run-all"));
    return finish_counting(scheduler, jobs * FIRINGS, start_counting(scheduler, jobs * FIRINGS));
}

void measure_repeating(size_t size, const char *executor)
{
    report("runs/s", median_of_passes(repeating_pass, &(struct request){size, executor}));
}

/*
 * The path of a named run with nothing around it: one thread, no lock, no executor, and so few jobs
 * that all stays in the cache. Each job gets one-shots or, for "repeating", one trigger.
 */
static double path_pass(void *argument)
{
    enum { JOBS = 100 };
    const struct request *const request = argument;
    const bool repeats = strcmp(request->variant, "repeating") == 0;
    const size_t firings = (request->size + JOBS - 1) / JOBS;
    tickbox_scheduler *const scheduler = new_scheduler("");
    char count[NAME_SIZE];
    char catch_up[2 * NAME_SIZE];

    snprintf(count, sizeof count, "count=%zu", firings);
    snprintf(catch_up, sizeof catch_up, "max_catch_up=%zu", firings);
    add_jobs(scheduler, JOBS,
             repeats ? SETTINGS("every=1ns", count, "misfire=run-all", catch_up) : NULL);
    tally_reset(JOBS * firings);

    const int64_t start = now();

    VERIFY(tickbox_scheduler_start_single_threaded(scheduler) >= 0);
    for (size_t next = 0; !tally_reached();) {
        for (size_t i = 0; !repeats && i < JOBS && next < JOBS * firings; i++)
            submit_key(scheduler, i, next++);
        VERIFY(tickbox_scheduler_dispatch(scheduler) >= 0);
    }
    return finish_counting(scheduler, JOBS * firings, start);
}

void measure_path(size_t size, const char *variant)
{
    report("runs/s", median_of_passes(path_pass, &(struct request){size, variant}));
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
