/* tickbox_job_get_status(). */
#include "inspect/survey.h"
#include "util/basics.h"
#include "util/error.h"

struct showing {
    tickbox_status_visitor *visit;
    void *argument;
    struct tb_text schedule;
};

static void show(const struct tb_survey *survey, const struct tb_job_view *view, void *argument)
{
    struct showing *const showing = argument;
    tickbox_job_status status = view->status;

    (void)survey;
    if (showing->schedule.failed)
        return;

    tb_text_reset(&showing->schedule);
    for (size_t i = 0; i < view->trigger_count; i++) {
        tb_text_add(&showing->schedule, i > 0 ? "; " : "");
        tb_trigger_describe(view->triggers[i], &showing->schedule);
    }
    status.schedule = view->trigger_count > 0 ? showing->schedule.bytes : NULL;
    if (!showing->schedule.failed)
        showing->visit(&status, showing->argument);
}

int tickbox_job_get_status(tickbox_scheduler *scheduler, const char *job,
                           tickbox_status_visitor *visit, void *argument, tickbox_error *error)
{
    struct showing showing = {.visit = visit, .argument = argument};

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    const int result = tb_survey_jobs(scheduler, job, show, &showing, error);
    const bool failed = showing.schedule.failed;

    tb_text_free(&showing.schedule);
    return failed ? tb_fail_memory(error) : result;
}
