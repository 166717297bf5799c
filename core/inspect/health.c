/* tickbox_scheduler_get_health(): the problems that somebody should be woken for. */
#include "inspect/sentence.h"
#include "job/jobs.h"
#include "time/duration.h"

#include <errno.h>

struct checkup {
    tickbox_scheduler *scheduler;
    struct tb_narrator narrator;
    int problems;
};

static void report_stuck(struct tb_narrator *narrator, const tickbox_job_status *status)
{
    tb_mention(narrator, "Job '%s' is stuck: a run was told to stop and has not", status->job);
    if (status->running_since != TICKBOX_NEVER)
        tb_mention(narrator, "; it has been running since %s",
                   tb_moment(narrator, status->running_since).text);
    tb_say(narrator, ".");
}

static void report_overdue(struct checkup *checkup, const tickbox_job_status *status)
{
    struct tb_narrator *const narrator = &checkup->narrator;
    struct tb_job_facts facts;

    tb_mention(narrator, "Job '%s' is overdue", status->job);

    /* A reload may have changed the job since its status was taken. */
    tb_jobs_get_facts(checkup->scheduler, status->job, &facts);
    if (facts.spec && facts.spec->expect_success_every != TICKBOX_FOREVER)
        tb_mention(narrator, ": it should succeed every %s",
                   tb_duration_format(facts.spec->expect_success_every).text);
    tb_job_facts_release(&facts);

    if (status->last_success == TICKBOX_NEVER)
        tb_mention(narrator, ", and has not succeeded yet; see ");
    else
        tb_mention(narrator, ", and last succeeded at %s; see ",
                   tb_moment(narrator, status->last_success).text);
    tb_mention_command(narrator, "why", status->job);
    tb_say(narrator, ".");
}

static void check_job(const tickbox_job_status *status, void *argument)
{
    struct checkup *const checkup = argument;

    if (status->state == TICKBOX_STATE_STUCK) {
        report_stuck(&checkup->narrator, status);
        checkup->problems++;
    }
    if (status->overdue) {
        report_overdue(checkup, status);
        checkup->problems++;
    }
}

static int check_all(struct checkup *checkup)
{
    tickbox_error error;
    const int result = tickbox_job_get_status(checkup->scheduler, NULL, check_job, checkup, &error);

    checkup->problems += tb_say_store_problem(&checkup->narrator, checkup->scheduler,
                                              result == -EIO ? &error : NULL);
    return result == -EIO ? 0 : result;
}

int tickbox_scheduler_get_health(tickbox_scheduler *scheduler, tickbox_sentence_visitor *visit,
                                 void *argument)
{
    struct tb_job_facts facts;

    if (!scheduler)
        return -EINVAL;
    tb_jobs_get_facts(scheduler, NULL, &facts);

    struct checkup checkup = {
        .scheduler = scheduler,
        .narrator = {.visit = visit,
                     .argument = argument,
                     .zone = facts.zone,
                     .now = tickbox_scheduler_now(scheduler)},
    };

    int result = check_all(&checkup);

    if (tb_narrator_finish(&checkup.narrator) < 0)
        result = -ENOMEM;
    tb_job_facts_release(&facts);
    return result < 0 ? result : checkup.problems;
}
