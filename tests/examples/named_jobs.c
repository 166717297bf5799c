/* Named jobs from code, with a listener, played for three days on the virtual clock. */
#include <stdio.h>
#include <tickbox/tickbox.h>

#define FRIDAY_1_JANUARY_2027 (1798761600 * TICKBOX_SECOND)

static int send_report(tickbox_run *run, void *argument)
{
    (void)argument;
    if (tickbox_run_attempt(run) == 1)
        return tickbox_run_fail(run, "%s did not answer", tickbox_run_data(run, "to"));
    return 0;
}

static void print_record(tickbox_event event, const tickbox_record *record, void *argument)
{
    (void)event;
    (void)argument;
    printf("%s: %s (%s)\n", record->job, tickbox_outcome_name(record->outcome),
           record->cause ? record->cause : "-");
}

static int set_up(tickbox_scheduler *scheduler, tickbox_error *error)
{
    const char *const pool[] = {"executor=non-overlapping-pool", "timezone=Europe/Berlin", NULL};
    const char *const weekdays[] = {"cron=30 7 * * MON-FRI", "retries=2", "data.to=sales", NULL};
    const tickbox_one_shot extra = {.key = "audit", .delay = 30 * TICKBOX_HOUR};

    int result = tickbox_scheduler_configure(scheduler, pool, error);
    if (result == 0)
        result =
            tickbox_job_add_function(scheduler, "report", weekdays, send_report, NULL, NULL, error);
    if (result == 0)
        result = tickbox_job_submit(scheduler, "report", &extra, 1, error);
    return result;
}

int main(void)
{
    tickbox_error error = {"the system is out of resources"};
    tickbox_scheduler *scheduler = NULL;
    tickbox_clock *clock = NULL;

    const bool failed = tickbox_clock_new(FRIDAY_1_JANUARY_2027, &clock) < 0 ||
                        tickbox_scheduler_new(clock, &scheduler) < 0 ||
                        tickbox_listener_add_function(scheduler, "print", TICKBOX_EVENT_RECORD,
                                                      print_record, NULL, NULL) < 0 ||
                        set_up(scheduler, &error) < 0 || tickbox_scheduler_start(scheduler) < 0 ||
                        tickbox_clock_advance(clock, 72 * TICKBOX_HOUR) < 0;

    if (failed)
        (void)fprintf(stderr, "%s\n", error.message);
    tickbox_scheduler_free(scheduler);
    tickbox_clock_free(clock);
    return failed;
}
