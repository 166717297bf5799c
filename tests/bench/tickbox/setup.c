/* The workloads of tickbox's driver, and the scheduler that each starts from. */
#include "bench/tickbox/setup.h"

#include "bench/lateness.h"
#include "bench/tickbox/sql.h"
#include "bench/timers.h"

#include <limits.h>
#include <stdio.h>

const struct workload workloads[] = {
    TIMER_WORKLOADS,
    {"lateness", measure_lateness},
    {"slow", measure_slow},
    {"one-shots", measure_one_shots},
    {"repeating", measure_repeating},
    {"path", measure_path},
    {"isolation", measure_isolation},
    {"drain", measure_drain},
    {"exclusive", measure_exclusive},
    {"again", measure_again},
    {"snapshot", measure_snapshot},
    {"schedules", measure_schedules},
    {"polled", measure_polled},
    {"three-nodes", measure_three_nodes},
    {"triggers", measure_triggers},
    {"latency", measure_latency},
    {"submit", measure_submit},
    {"submit-many", measure_submit_many},
    {"cron", measure_cron},
    {NULL, NULL},
};

static void print_problem(tickbox_log_level level, const char *message, void *argument)
{
    (void)argument;
    if (level != TICKBOX_LOG_INFO)
        fprintf(stderr, "%s\n", message);
}

tickbox_scheduler *new_scheduler(const char *executor)
{
    tickbox_scheduler *scheduler;
    tickbox_error error;
    char plugin[64];

    VERIFY(tickbox_scheduler_new(NULL, &scheduler) == 0);
    tickbox_scheduler_set_log(scheduler, print_problem, NULL);
    if (!*executor)
        return scheduler;

    snprintf(plugin, sizeof plugin, "plugin=%s", executor);
    VERIFY_CALL(tickbox_executor_add(scheduler, "pool", SETTINGS(plugin, "threads=2"), &error));
    VERIFY_CALL(tickbox_scheduler_configure(scheduler, SETTINGS("executor=pool"), &error));
    return scheduler;
}

void open_store(tickbox_scheduler *scheduler, const char *location)
{
    const char *const plugin = is_postgres(location) ? "plugin=postgres" : "plugin=sqlite";
    tickbox_error error;
    char setting[PATH_MAX];

    snprintf(setting, sizeof setting, "%s=%s", is_postgres(location) ? "url" : "path", location);
    VERIFY_CALL(tickbox_store_open(scheduler, SETTINGS(plugin, setting), &error));
}
