/* Overrides execute_in_a_box, to wrap each run and to decline runs during maintenance. */
#include <stdio.h>
#include <tickbox/tickbox.h>

static void execute_in_a_box(tickbox_run *run, void *argument)
{
    const bool *const maintenance = argument;

    if (*maintenance) {
        puts("declined");
        tickbox_run_decline(run);
        return;
    }
    puts("before");
    tickbox_run_execute(run); /* here, or later on any thread */
    puts("after");
}

static int work(tickbox_run *run, void *argument)
{
    bool *const maintenance = argument;

    (void)run;
    puts("working");
    *maintenance = true;
    return 0;
}

int main(void)
{
    bool maintenance = false;
    tickbox_scheduler *scheduler;

    if (tickbox_scheduler_new(NULL, &scheduler) < 0)
        return 1;

    const bool failed =
        tickbox_scheduler_set_hook(scheduler, execute_in_a_box, &maintenance) < 0 ||
        tickbox_timer_after(scheduler, 0, work, &maintenance, NULL) < 0 ||
        tickbox_timer_after(scheduler, TICKBOX_MILLISECOND, work, &maintenance, NULL) < 0 ||
        tickbox_scheduler_start(scheduler) < 0 ||
        tickbox_scheduler_shutdown(scheduler, TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS) < 0 ||
        tickbox_scheduler_await(scheduler, TICKBOX_FOREVER) < 0;

    tickbox_scheduler_free(scheduler);
    return failed;
}
