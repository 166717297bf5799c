/* Past records, and the cluster's nodes. */
#include "inspect/survey.h"
#include "job/backend.h"
#include "util/error.h"

struct showing {
    tickbox_record_visitor *visit;
    void *argument;
    bool any;
};

static void show(const tickbox_record *record, void *argument)
{
    struct showing *const showing = argument;

    showing->any = true;
    showing->visit(record, showing->argument);
}

int tickbox_job_get_history(tickbox_scheduler *scheduler, const char *job, size_t limit,
                            tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct showing showing = {visit, argument, false};
    struct tb_job *found;

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    tb_lock(scheduler);
    const int known = job ? tb_job_find(jobs, job, &found, error) : 0;
    const struct tb_backend *const backend = jobs->backend;
    tb_unlock(scheduler);

    /* A job that has gone is known by its records. */
    const struct tb_record_filter filter = {.job = job, .limit = limit};
    const int result = backend->read_records(jobs, &filter, show, &showing, error);

    return result < 0 || showing.any ? result : known;
}

int tickbox_scheduler_get_nodes(tickbox_scheduler *scheduler, tickbox_node_visitor *visit,
                                void *argument, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    tb_survey_settle(scheduler);
    return jobs->backend->read_nodes(jobs, visit, argument) < 0 ? tb_fail_memory(error) : 0;
}
