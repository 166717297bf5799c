/* No-op jobs, and the count of their records; see named.h. */
#include "bench/tickbox/named.h"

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
const char *name_of(size_t number, char name[static NAME_SIZE])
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

void add_listener(tickbox_scheduler *scheduler)
{
    VERIFY(tickbox_listener_add_function(scheduler, "tally", TICKBOX_EVENT_RECORD, count_record,
                                         NULL, NULL) == 0);
}

void add_jobs(tickbox_scheduler *scheduler, size_t count, const char *const *settings)
{
    tickbox_error error;
    char name[NAME_SIZE];

    add_listener(scheduler);
    for (size_t i = 0; i < count; i++)
        VERIFY_CALL(tickbox_job_add_function(scheduler, name_of(i, name), settings, no_op, NULL,
                                             NULL, &error));
}

static void add_to_backlog(const tickbox_job_status *status, void *argument)
{
    struct backlog *const backlog = argument;

    backlog->one_shots += status->one_shots;
    backlog->waiting += status->waiting;
}

struct backlog backlog_of(tickbox_scheduler *scheduler)
{
    struct backlog backlog = {0};
    tickbox_error error;

    VERIFY_CALL(tickbox_job_get_status(scheduler, NULL, add_to_backlog, &backlog, &error));
    return backlog;
}
