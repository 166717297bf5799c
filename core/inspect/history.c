/* Past records, and the cluster's nodes. */
#include "inspect/survey.h"
#include "job/backend.h"
#include "job/selector.h"
#include "job/walk.h"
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

static int read_history(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                        tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);
    struct showing showing = {visit, argument, false};
    struct tb_job *found;

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    tb_lock(scheduler);
    const int known = selector->job ? tb_job_find_yielding(jobs, selector->job, &found, error) : 0;
    const struct tb_backend *const backend = jobs->backend;
    tb_unlock(scheduler);

    /* A job that has gone is known by its records. */
    const int result = backend->read_records(jobs, selector, show, &showing, error);
    return result < 0 || showing.any ? result : known;
}

int tickbox_job_get_history(tickbox_scheduler *scheduler, const char *job, size_t limit,
                            tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    return read_history(scheduler, &(tickbox_selector){.job = job, .limit = limit}, visit, argument,
                        error);
}

int tickbox_get_history(tickbox_scheduler *scheduler, const tickbox_selector *selector,
                        tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    const int result = tb_selector_check(
        selector, TB_BY_JOB | TB_BY_KEY | TB_BY_SINCE | TB_BY_FAILED | TB_BY_LIMIT, error);

    if (result < 0)
        return result;

    tickbox_selector limited = *selector;

    limited.limit = selector->limit > 0 ? selector->limit : SIZE_MAX;
    return read_history(scheduler, &limited, visit, argument, error);
}

int tickbox_scheduler_get_nodes(tickbox_scheduler *scheduler, tickbox_node_visitor *visit,
                                void *argument, tickbox_error *error)
{
    struct tb_jobs *const jobs = tb_jobs_of(scheduler);

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    tb_survey_settle(scheduler);
    return tb_backend_to_read(jobs)->read_nodes(jobs, visit, argument) < 0 ? tb_fail_memory(error)
                                                                           : 0;
}
