/* tickbox_scheduler_get_health(): the problems that somebody should be woken for. */
#include "inspect/sentence.h"
#include "job/jobs.h"
#include "time/duration.h"

#include <errno.h>

struct checkup {
    tickbox_scheduler *scheduler;
    struct tb_sentences sentences;
    int problems;
};

static void report_stuck(struct tb_sentences *sentences, const tickbox_job_status *status)
{
    tb_mention(sentences, "Job '%s' is stuck: a run was told to stop and has not", status->job);
    if (status->running_since != TICKBOX_NEVER)
        tb_mention(sentences, "; it has been running since %s",
                   tb_moment(sentences, status->running_since).text);
    tb_say(sentences, ".");
}

static void report_overdue(struct checkup *checkup, const tickbox_job_status *status)
{
    struct tb_sentences *const sentences = &checkup->sentences;
    struct tb_job_facts facts;

    tb_mention(sentences, "Job '%s' is overdue", status->job);

    /* A reload may have changed the job since its status was taken. */
    tb_jobs_get_facts(checkup->scheduler, status->job, &facts);
    if (facts.spec && facts.spec->expect_success_every != TICKBOX_FOREVER)
        tb_mention(sentences, ": it should succeed every %s",
                   tb_duration_format(facts.spec->expect_success_every).text);
    tb_job_facts_release(&facts);

    if (status->last_success == TICKBOX_NEVER)
        tb_mention(sentences, ", and has not succeeded yet; see ");
    else
        tb_mention(sentences, ", and last succeeded at %s; see ",
                   tb_moment(sentences, status->last_success).text);
    tb_mention_command(sentences, "why", status->job);
    tb_say(sentences, ".");
}

static void check_job(const tickbox_job_status *status, void *argument)
{
    struct checkup *const checkup = argument;

    if (status->state == TICKBOX_STATE_STUCK) {
        report_stuck(&checkup->sentences, status);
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

    checkup->problems += tb_say_store_problem(&checkup->sentences, checkup->scheduler,
                                              result == -EIO ? &error : NULL);
    if (tb_jobs_get_problem(checkup->scheduler, &error)) {
        tb_say(&checkup->sentences, "%s", error.message);
        checkup->problems++;
    }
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
        .sentences = {.visit = visit,
                      .argument = argument,
                      .zone = facts.zone,
                      .now = tickbox_scheduler_now(scheduler)},
    };

    int result = check_all(&checkup);

    if (tb_sentences_finish(&checkup.sentences) < 0)
        result = -ENOMEM;
    tb_job_facts_release(&facts);
    return result < 0 ? result : checkup.problems;
}
