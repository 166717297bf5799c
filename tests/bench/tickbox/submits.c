/* Submits from SQL, which pgbench makes while a scheduler runs. */
#include "bench/tickbox/named.h"
#include "bench/tickbox/sql.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define NEW_KEY      "\\set key random(1, 1000000000000000)\n"
#define SUBMIT(time) NEW_KEY "SELECT tickbox.submit('job', :key, " time ")"
#define IN_AN_HOUR   "now() + interval '1 hour'"

#define FILING_PATIENCE (120 * SECOND)

enum { IN_A_STATEMENT = 1000 };

struct latencies {
    double *values;
    size_t capacity;
    atomic_size_t count;
};

/* A run is planned for the moment at which the server began the statement that submitted it. */
static int note_latency(tickbox_run *run, void *argument)
{
    struct latencies *const latencies = argument;
    const int64_t latency = read_clock(CLOCK_REALTIME) - tickbox_run_planned(run);
    const size_t index = atomic_fetch_add(&latencies->count, 1);

    VERIFY(index < latencies->capacity);
    latencies->values[index] = (double)latency / MICROSECOND;
    return 0;
}

static tickbox_scheduler *start_node(const char *location, struct latencies *latencies)
{
    tickbox_scheduler *const scheduler = new_scheduler("thread-pool");
    tickbox_error error;

    open_store(scheduler, location);
    add_listener(scheduler);
    VERIFY_CALL(
        tickbox_job_add_function(scheduler, "job", NULL, note_latency, latencies, NULL, &error));
    VERIFY(tickbox_scheduler_start(scheduler) == 0);
    VERIFY(backlog_of(scheduler).one_shots == 0);
    return scheduler;
}

void measure_latency(size_t size, const char *location)
{
    struct latencies latencies = {.values = allocate(size, sizeof(double)), .capacity = size};
    tickbox_scheduler *const scheduler = start_node(location, &latencies);

    tally_reset(size);
    sql_repeat(size, SUBMIT("now()") ";\n\\sleep 10 ms");
    tally_wait();
    tickbox_scheduler_free(scheduler);
    report("us", median(latencies.values, size));
    free(latencies.values);
}

/* The second figure also counts the time until the scheduler has moved all out of the inbox. */
static void measure_submits(const char *location, size_t statements, size_t each,
                            const char *script)
{
    struct latencies none = {0};
    tickbox_scheduler *const scheduler = start_node(location, &none);
    const size_t total = statements * each;
    const double rate = sql_repeat(statements, script) * (double)each;
    const int64_t committed = now();

    while (backlog_of(scheduler).one_shots != total) {
        VERIFY(now() < committed + FILING_PATIENCE);
        usleep(MILLISECOND / MICROSECOND);
    }

    const double seconds = (double)total / rate + (double)(now() - committed) / SECOND;

    report("submits/s", rate);
    report("a second until filed", (double)total / seconds);
    tickbox_scheduler_free(scheduler);
}

void measure_submit(size_t size, const char *location)
{
    measure_submits(location, size, 1, SUBMIT(IN_AN_HOUR));
}

void measure_submit_many(size_t size, const char *location)
{
    measure_submits(location, (size + IN_A_STATEMENT - 1) / IN_A_STATEMENT, IN_A_STATEMENT,
                    NEW_KEY
                    "SELECT tickbox.submit_many('job', array_agg(:key || '-' || n), " IN_AN_HOUR ")"
                    " FROM generate_series(1, 1000) n");
}
