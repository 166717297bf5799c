/* Draining a store of work that is due: claim, run and durable completion, in several conditions.
 */
#include "bench/tickbox/poller.h"
#include "bench/tickbox/sql.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXCLUSIVE_JOBS = 100,
    MOST_NODES = 3,
    SCHEDULING_THREADS = 500, /* each call waits for a commit, which they all share */

    /* A smaller size than this shortens the snapshot and makes fewer schedules, in proportion. */
    FULL_SIZE = 50000,
    SNAPSHOT_SECONDS = 60,
    SCHEDULES = 1000000,
};

#define PLANNING_PATIENCE (600 * SECOND)

struct drain {
    const char *location;
    const char *executor;
    size_t jobs;
    size_t share; /* the one-shots of each job */
    size_t nodes;
    size_t schedules; /* that stay pending */
    bool is_polled;

    /* Of the last pass. */
    double wal_for_a_run;
    double polls_a_second;
};

static struct drain exclusive_drain(size_t size, const char *location)
{
    return (struct drain){
        .location = location,
        .executor = "non-overlapping-pool",
        .jobs = EXCLUSIVE_JOBS,
        .share = (size + EXCLUSIVE_JOBS - 1) / EXCLUSIVE_JOBS,
        .nodes = 1,
    };
}

static tickbox_scheduler *new_node(const struct drain *drain, size_t number)
{
    tickbox_scheduler *const scheduler = new_scheduler(drain->executor);
    tickbox_error error;
    char node[NAME_SIZE];

    snprintf(node, sizeof node, "node=n%zu", number);
    VERIFY_CALL(tickbox_scheduler_configure(scheduler, SETTINGS(node), &error));
    open_store(scheduler, drain->location);
    add_jobs(scheduler, drain->jobs, NULL);
    return scheduler;
}

/* The scheduler that submits is freed, so that others can have the work only from the store. */
static void fill(const struct drain *drain)
{
    tickbox_scheduler *const scheduler = new_node(drain, 0);
    tickbox_one_shot *const one_shots = allocate(drain->share, sizeof *one_shots);
    char(*const keys)[NAME_SIZE] = allocate(drain->share, sizeof *keys);
    tickbox_error error;
    char job[NAME_SIZE];

    for (size_t i = 0; i < drain->share; i++)
        one_shots[i].key = name_of(i, keys[i]);
    for (size_t i = 0; i < drain->jobs; i++)
        VERIFY_CALL(
            tickbox_job_submit(scheduler, name_of(i, job), one_shots, drain->share, &error));
    free(keys);
    free(one_shots);
    tickbox_scheduler_free(scheduler);
}

static double wal_position(const struct drain *drain)
{
    return is_postgres(drain->location) ? sql_wal_position() : 0;
}

/* Returns runs a second. */
static double pass(void *argument)
{
    struct drain *const drain = argument;
    const size_t total = drain->jobs * drain->share;
    tickbox_scheduler *nodes[MOST_NODES] = {NULL};

    fill(drain);
    for (size_t i = 0; i < drain->nodes; i++)
        nodes[i] = new_node(drain, i);
    tally_reset(total);

    const double wal = wal_position(drain);
    struct poller *const poller = drain->is_polled ? poller_start(nodes[0]) : NULL;
    const int64_t start = now();

    for (size_t i = 0; i < drain->nodes; i++)
        VERIFY(tickbox_scheduler_start(nodes[i]) == 0);
    tally_wait();

    const double seconds = (double)(now() - start) / SECOND;

    drain->polls_a_second = poller ? (double)poller_stop(poller) / seconds : 0;
    drain->wal_for_a_run = (wal_position(drain) - wal) / (double)total;

    const struct backlog left = backlog_of(nodes[0]);

    VERIFY(left.one_shots == drain->schedules && left.waiting == 0);
    for (size_t i = 0; i < drain->nodes; i++)
        tickbox_scheduler_free(nodes[i]);
    VERIFY(tally_count() == total);
    return (double)total / seconds;
}

static void measure_once(struct drain drain)
{
    report("runs/s", pass(&drain));
    if (is_postgres(drain.location))
        report("WAL bytes a run", drain.wal_for_a_run);
    if (drain.is_polled)
        report("polls/s", drain.polls_a_second);
}

void measure_drain(size_t size, const char *location)
{
    measure_once((struct drain){
        .location = location, .executor = "thread-pool", .jobs = 1, .share = size, .nodes = 1});
}

void measure_exclusive(size_t size, const char *location)
{
    measure_once(exclusive_drain(size, location));
}

void measure_polled(size_t size, const char *location)
{
    struct drain drain = exclusive_drain(size, location);

    drain.is_polled = true;
    measure_once(drain);
}

void measure_three_nodes(size_t size, const char *location)
{
    struct drain drain = exclusive_drain(size, location);

    drain.nodes = MOST_NODES;
    measure_once(drain);
}

/* Several passes in one database, which is what the next two are compared with. */
void measure_again(size_t size, const char *location)
{
    struct drain drain = exclusive_drain(size, location);

    report("runs/s", median_of_passes(pass, &drain));
}

/* The store is filled and drained all the while, and the server can remove no dead row. */
void measure_snapshot(size_t size, const char *location)
{
    struct drain drain = exclusive_drain(size, location);
    FILE *const snapshot = sql_open_snapshot();
    const int64_t end = now() + SNAPSHOT_SECONDS * SECOND / FULL_SIZE * (int64_t)size;

    while (now() < end)
        pass(&drain);
    report("runs/s", median_of_passes(pass, &drain));
    sql_close_snapshot(snapshot);
}

/* Returns when the store has planned what it was given, so that `count` runs are due. */
static void await_waiting(tickbox_scheduler *scheduler, size_t count)
{
    const int64_t limit = now() + PLANNING_PATIENCE;

    while (backlog_of(scheduler).waiting != count) {
        VERIFY(now() < limit);
        usleep(100 * MILLISECOND / MICROSECOND);
    }
}

struct scheduling {
    tickbox_scheduler *scheduler;
    size_t count;
    atomic_size_t next;
};

/* The schedules belong to the jobs that are drained, and first fire in the next century. */
static void *add_schedules(void *argument)
{
    struct scheduling *const scheduling = argument;
    tickbox_error error;
    char job[NAME_SIZE];
    char key[NAME_SIZE];

    for (size_t i; (i = atomic_fetch_add(&scheduling->next, 1)) < scheduling->count;) {
        snprintf(key, sizeof key, "schedule %zu", i);
        VERIFY_CALL(tickbox_job_schedule(scheduling->scheduler, name_of(i % EXCLUSIVE_JOBS, job),
                                         key, SETTINGS("every=1h", "start=2100-01-01T00:00:00Z"),
                                         &error));
    }
    return NULL;
}

void measure_schedules(size_t size, const char *location)
{
    struct drain drain = exclusive_drain(size, location);
    struct scheduling scheduling = {new_node(&drain, 0), size * (SCHEDULES / FULL_SIZE), 0};
    pthread_t threads[SCHEDULING_THREADS];

    VERIFY(tickbox_scheduler_start(scheduling.scheduler) == 0);
    for (size_t i = 0; i < SCHEDULING_THREADS; i++)
        VERIFY(pthread_create(&threads[i], NULL, add_schedules, &scheduling) == 0);
    for (size_t i = 0; i < SCHEDULING_THREADS; i++)
        VERIFY(pthread_join(threads[i], NULL) == 0);
    await_waiting(scheduling.scheduler, 0);
    tickbox_scheduler_free(scheduling.scheduler);

    drain.schedules = scheduling.count;
    report("runs/s", median_of_passes(pass, &drain));
}

/* Each job has one trigger. All are stored and due while everything is paused. */
void measure_triggers(size_t size, const char *location)
{
    const tickbox_selector everything = {0};
    tickbox_scheduler *const scheduler = new_scheduler("non-overlapping-pool");
    tickbox_error error;

    open_store(scheduler, location);
    VERIFY_CALL(tickbox_pause(scheduler, &everything, &error));
    add_jobs(scheduler, size, SETTINGS("after=0", "misfire=run-all"));
    tally_reset(size);
    VERIFY(tickbox_scheduler_start(scheduler) == 0);
    await_waiting(scheduler, size);
    VERIFY(tally_count() == 0);

    const int64_t start = now();

    VERIFY_CALL(tickbox_resume(scheduler, &everything, &error));
    tally_wait();
    report("runs/s", (double)size * SECOND / (double)(now() - start));
    tickbox_scheduler_free(scheduler);
    VERIFY(tally_count() == size);
}
