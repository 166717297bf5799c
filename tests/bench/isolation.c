/*
 * Isolated no-ops beside a process for each run, in runs a second, interleaved. Both go through the
 * same job on the same executor. The process is /bin/true, the cheapest that there is.
 *
 * Usage: isolation [ISOLATED_RUNS]
 */
#include <tickbox/tickbox.h>

#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 5, DEFAULT_RUNS = 20000, FEWER_PROCESSES = 40 };

/* The listener's until it posts `done`. */
struct tally {
    long expected;
    long seen;
    long succeeded;
    sem_t done;
};

static void require(bool condition, const char *complaint)
{
    if (!condition) {
        (void)fprintf(stderr, "isolation: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static double seconds(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / (double)TICKBOX_SECOND;
}

static void count(tickbox_event event, const tickbox_record *record, void *argument)
{
    struct tally *const tally = argument;

    (void)event;
    tally->succeeded += record->outcome == TICKBOX_OUTCOME_OK;
    if (++tally->seen == tally->expected)
        (void)sem_post(&tally->done);
}

static int spawn_process(tickbox_run *run, void *unused)
{
    char program[] = "/bin/true";
    char *const arguments[] = {program, NULL};
    int status = -1;
    pid_t pid;

    (void)run;
    (void)unused;
    if (posix_spawn(&pid, program, NULL, NULL, arguments, environ) == 0)
        (void)waitpid(pid, &status, 0);
    return status;
}

static double measure(bool isolated, long runs)
{
    struct tally tally = {.expected = runs};
    tickbox_error error = {"cannot set up the scheduler"};
    tickbox_scheduler *scheduler;
    char limit[32];

    (void)snprintf(limit, sizeof limit, "count=%ld", runs);
    const char *const settings[] = {
        "plugin=sleep", "duration=0",       "isolate=yes", "executor=single-thread",
        "every=1us",    "mode=fixed-delay", limit,         NULL,
    };

    require(sem_init(&tally.done, 0, 0) == 0 && tickbox_scheduler_new(NULL, &scheduler) == 0 &&
                tickbox_listener_add_function(scheduler, "tally", TICKBOX_EVENT_RECORD, count,
                                              &tally, NULL) == 0,
            error.message);
    require((isolated ? tickbox_job_add(scheduler, "job", settings, &error)
                      : tickbox_job_add_function(scheduler, "job", settings + 3, spawn_process,
                                                 NULL, NULL, &error)) == 0,
            error.message);

    const double start = seconds();
    require(tickbox_scheduler_start(scheduler) == 0 && sem_wait(&tally.done) == 0, "cannot run");
    const double taken = seconds() - start;

    tickbox_scheduler_free(scheduler);
    require(tally.succeeded == runs, "a run did not succeed");
    return (double)runs / taken;
}

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;

    return (a > b) - (a < b);
}

static double report(const char *what, double *rates)
{
    qsort(rates, ROUNDS, sizeof *rates, compare);
    printf("%-20s %9.0f runs/s  (%.0f to %.0f)  %7.1f us a run\n", what, rates[ROUNDS / 2],
           rates[0], rates[ROUNDS - 1], 1e6 / rates[ROUNDS / 2]);
    return rates[ROUNDS / 2];
}

int main(int argc, char **argv)
{
    const long runs = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_RUNS;
    double isolated[ROUNDS];
    double spawned[ROUNDS];

    require(runs >= FEWER_PROCESSES, "usage: isolation [ISOLATED_RUNS], at least 40");
    for (int round = 0; round < ROUNDS; round++) {
        isolated[round] = measure(true, runs);
        spawned[round] = measure(false, runs / FEWER_PROCESSES);
    }

    const double fast = report("persistent worker", isolated);
    const double slow = report("a process a run", spawned);
    printf("ratio %.1f, target 20\n", fast / slow);
    return EXIT_SUCCESS;
}
