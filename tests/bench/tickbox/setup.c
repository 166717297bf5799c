/* The workloads of tickbox's driver, and the scheduler that each starts from. */
#include "bench/tickbox/setup.h"

#include "bench/lateness.h"
#include "bench/timers.h"

#include <stdio.h>

const struct workload workloads[] = {
    TIMER_WORKLOADS,
    {"lateness", measure_lateness},
    {"slow", measure_slow},
    {"one-shots", measure_one_shots},
    {"repeating", measure_repeating},
    {"isolation", measure_isolation},
    {"sqlite", measure_sqlite},
    {"postgres", measure_postgres},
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
