/* tickbox_scheduler_get_health(): the problems that somebody should be woken for. */
#include "inspect/sentence.h"
#include "inspect/survey.h"
#include "job/jobs.h"
#include "runlog/logs.h"
#include "time/duration.h"

#include <errno.h>

struct checkup {
    struct tb_sentences sentences;
    int problems;
};

static void refer_to_why(struct tb_sentences *sentences, const char *job)
{
    tb_mention(sentences, "; see ");
    tb_mention_command(sentences, "why", job);
    tb_say(sentences, ".");
}

static void report_stuck(struct tb_sentences *sentences, const tickbox_job_status *status)
{
    tb_mention(sentences, "Job '%s' is stuck: a run was told to stop and has not", status->job);
    if (status->running_since != TICKBOX_NEVER)
        tb_mention(sentences, "; it has been running since %s",
                   tb_moment(sentences, status->running_since).text);
    tb_say(sentences, ".");
}

static void report_overdue(struct tb_sentences *sentences, const struct tb_job_view *view)
{
    const tickbox_job_status *const status = &view->status;

    tb_mention(sentences, "Job '%s' is overdue: it should succeed every %s", status->job,
               tb_duration_format(view->spec->expect_success_every).text);
    if (status->last_success == TICKBOX_NEVER)
        tb_mention(sentences, ", and has not succeeded yet");
    else
        tb_mention(sentences, ", and last succeeded at %s",
                   tb_moment(sentences, status->last_success).text);
    refer_to_why(sentences, status->job);
}

static void check_job(const struct tb_survey *survey, const struct tb_job_view *view,
                      void *argument)
{
    struct checkup *const checkup = argument;
    struct tb_sentences *const sentences = &checkup->sentences;
    const tickbox_job_status *const status = &view->status;

    if (status->state == TICKBOX_STATE_STUCK) {
        report_stuck(sentences, status);
        checkup->problems++;
    }
    if (status->overdue) {
        report_overdue(sentences, view);
        checkup->problems++;
    }
    if (tb_view_has_waited_too_long(view, survey->now)) {
        tb_mention(sentences,
                   "Job '%s' is not getting to run: a run has waited to start since %s, which is "
                   "longer than its `max_wait` of %s",
                   status->job, tb_moment(sentences, view->waiting_since).text,
                   tb_duration_format(view->spec->max_wait).text);
        refer_to_why(sentences, status->job);
        checkup->problems++;
    }
    if (view->is_unserved) {
        tb_mention(sentences, "Job '%s' has work that is due, but no running scheduler has the job",
                   status->job);
        refer_to_why(sentences, status->job);
        checkup->problems++;
    }
}

int tickbox_scheduler_get_health(tickbox_scheduler *scheduler, tickbox_sentence_visitor *visit,
                                 void *argument)
{
    tickbox_error problem;

    if (!scheduler)
        return -EINVAL;

    struct tb_zone *const zone = tb_survey_zone(scheduler);
    struct checkup checkup = {.sentences = {.visit = visit,
                                            .argument = argument,
                                            .zone = zone,
                                            .now = tickbox_scheduler_now(scheduler)}};
    int result = tb_survey_jobs(scheduler, NULL, check_job, &checkup, NULL);

    checkup.problems += tb_say_store_problem(&checkup.sentences, scheduler, NULL);
    tb_logs_check_again(tb_logs_of(scheduler));
    for (enum tb_problem_source source = 0; source < TB_PROBLEM_SOURCES; source++) {
        if (tb_jobs_get_problem(scheduler, source, &problem)) {
            tb_say(&checkup.sentences, "%s", problem.message);
            checkup.problems++;
        }
    }

    if (tb_sentences_finish(&checkup.sentences) < 0)
        result = -ENOMEM;
    tb_zone_unref(zone);
    return result < 0 ? result : checkup.problems;
}
