/* tickbox_job_explain(): what a job is for, what it is doing, what it did, and what comes next. */
#include "engine/executor.h"
#include "inspect/why_next.h"
#include "inspect/why_past.h"
#include "job/jobs.h"
#include "time/duration.h"
#include "util/basics.h"
#include "util/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NAMED = 3, MAX_FAILED_READ = 100 };

struct story {
    tickbox_scheduler *scheduler;
    const char *job;
    const struct tb_job_view *view;
    const struct tb_job_spec *spec; /* this and the next are the view's */
    const tickbox_job_status *status;
    struct tb_sentences sentences;
    bool down;    /* no scheduler is running, here or on any other node */
    size_t named; /* other jobs that belong in the sentence */
    int result;
    tickbox_error *error;
};

/* ---- What it is for ------------------------------------------------------------------------ */

static void name_leader(const struct tb_survey *survey, const struct tb_job_view *other,
                        void *argument)
{
    static const char *const occasions[TB_OCCASIONS] = {
        [TB_ON_START] = "starts",
        [TB_ON_SUCCESS] = "succeeds",
        [TB_ON_FAILURE] = "fails its last attempt",
        [TB_ON_OUTPUT] = "prints something",
        [TB_ON_OVERDUE] = "is overdue",
        [TB_ON_RECOVERY] = "recovers",
    };
    struct story *const story = argument;

    (void)survey;
    for (enum tb_occasion occasion = 0; other->spec && occasion < TB_OCCASIONS; occasion++) {
        if (tb_job_spec_leads(other->spec, occasion, story->job) && story->named++ < MAX_NAMED)
            tb_mention(&story->sentences, ", or when '%s' %s", other->status.job,
                       occasions[occasion]);
    }
}

/* Lets `name` mention a few of all the jobs. If that fails, the sentence is only shorter. */
static void name_others(struct story *story, tb_view_visitor *name, const char *joint)
{
    story->named = 0;
    tb_survey_jobs(story->scheduler, NULL, name, story, NULL);
    if (story->named > MAX_NAMED)
        tb_mention(&story->sentences, "%s %zu more", joint, story->named - MAX_NAMED);
}

static void tell_schedule(struct story *story)
{
    struct tb_sentences *const sentences = &story->sentences;
    const struct tb_job_spec *const spec = story->spec;

    if (!spec) {
        tb_say(sentences, "Job '%s' is not in the configuration, but the store knows it",
               story->job);
        return;
    }
    if (story->view->trigger_count == 0) {
        tb_mention(sentences, "Job '%s' has no trigger and runs on demand", story->job);
        name_others(story, name_leader, ", or after");
        tb_say(sentences, ".");
        return;
    }

    tb_mention(sentences, "Job '%s' fires ", story->job);
    for (size_t i = 0; i < story->view->trigger_count; i++) {
        tb_mention(sentences, "%s", i > 0 ? "; and " : "");
        tb_trigger_describe(story->view->triggers[i], &sentences->sentence);
    }
    tb_say(sentences, ".");
}

/* ---- What it is doing ---------------------------------------------------------------------- */

static void tell_running(struct story *story)
{
    struct tb_sentences *const sentences = &story->sentences;
    const tickbox_job_status *const status = story->status;

    if (status->running_since == TICKBOX_NEVER && status->node)
        tb_say(sentences, "It is running on node '%s'", status->node);
    else if (status->running_since == TICKBOX_NEVER)
        tb_say(sentences, "It is running on another node");
    else if (status->running > 1)
        tb_say(sentences, "It has %" PRIu64 " runs in progress, the oldest since %s",
               status->running, tb_moment(sentences, status->running_since).text);
    else
        tb_say(sentences, "It has been running since %s",
               tb_moment(sentences, status->running_since).text);
}

static void tell_stuck(struct story *story)
{
    tb_say(&story->sentences, "It is stuck: a run was told to stop and has not, so it still counts "
                              "as running");
    tb_say(&story->sentences, "Only a restart ends a run inside the scheduler's process; with "
                              "`isolate = yes` it would have been killed");
}

static void name_rival(const struct tb_survey *survey, const struct tb_job_view *view,
                       void *argument)
{
    const tickbox_job_status *const other = &view->status;
    struct story *const story = argument;

    (void)survey;
    if (other->running_since == TICKBOX_NEVER || !other->executor ||
        strcmp(other->executor, story->status->executor) != 0)
        return;
    if (story->named++ < MAX_NAMED)
        tb_mention(&story->sentences, "%s'%s'", story->named == 1 ? ", which is busy with " : ", ",
                   other->job);
}

static void tell_want_of_workers(struct story *story)
{
    struct tb_sentences *const sentences = &story->sentences;

    tb_mention(sentences, "for a free worker of executor '%s'", story->status->executor);
    name_others(story, name_rival, " and");
    tb_say(sentences, ".");
    if (story->named > 0)
        tb_say(sentences, "More `threads`, or an `executor` of its own, would let it start sooner");
}

static bool waits_for_itself(const struct story *story)
{
    const struct tb_job_spec *const spec = story->spec;

    if (story->status->running == 0)
        return false;
    return !spec->executor || spec->executor->traits.exclusive;
}

static void tell_waiting(struct story *story)
{
    struct tb_sentences *const sentences = &story->sentences;
    const tickbox_job_status *const status = story->status;

    if (status->waiting == 1)
        tb_mention(sentences, "A run is due and waits ");
    else
        tb_mention(sentences, "%" PRIu64 " runs are due and wait ", status->waiting);

    if (status->running == 0 && tb_jobs_store_problem(story->scheduler, NULL)) {
        tb_say(sentences, "for the store");
    } else if (story->view->lock_reason) {
        tb_say_wait(sentences, story->view->lock_reason, story->view->lock_until);
    } else if (story->view->executor_reason) {
        tb_say(sentences, "in executor '%s': %s", status->executor, story->view->executor_reason);
    } else if (waits_for_itself(story) && story->spec->overlap_scope == TB_SCOPE_KEY) {
        tb_say(sentences, "for a run with the same key to end, or for a free worker");
    } else if (waits_for_itself(story)) {
        tb_mention(sentences, "for the one in progress to end; ");
        tb_mention_command(sentences, "interrupt", story->job);
        tb_say(sentences, " would ask that one to stop");
    } else if (status->executor) {
        tell_want_of_workers(story);
    } else {
        tb_say(sentences, "to be started by the program's hook");
    }
}

static bool is_postponement(const tickbox_record *record)
{
    return record && record->outcome == TICKBOX_OUTCOME_SKIPPED && record->cause &&
           strncmp(record->cause, TB_CAUSE_POSTPONED, strlen(TB_CAUSE_POSTPONED)) == 0;
}

static void tell_postponed(struct story *story)
{
    const tickbox_record *const last = story->status->last;
    char verb[sizeof "interrupt --run " + sizeof(tickbox_id)];

    (void)snprintf(verb, sizeof verb, "interrupt --run %s", last->id);
    tb_mention(&story->sentences, "A run has postponed itself, which uses no attempt%s; ",
               last->trigger ? " and holds back the later firings of its trigger" : "");
    tb_mention_command(&story->sentences, verb, story->job);
    tb_say(&story->sentences, " would end it");
}

static void tell_retrying(struct story *story)
{
    const tickbox_record *const last = story->status->last;

    tb_mention(&story->sentences, "It is waiting to try again");
    if (last && last->started != TICKBOX_NEVER && last->attempt <= story->spec->retries)
        tb_mention(&story->sentences, ", with attempt %u of %" PRIu64, last->attempt + 1,
                   (uint64_t)story->spec->retries + 1);
    tb_mention(&story->sentences, "; after a failure the pause is `retry_delay`, doubled each "
                                  "time, unless the run asks for longer");

    bool leaves_out = false;

    for (size_t i = 0; i < story->view->trigger_count; i++)
        leaves_out |= tb_schedule_leaves_out_time(story->view->triggers[i]->schedule);
    tb_say(&story->sentences, "%s",
           leaves_out ? ", and no attempt starts outside `window` or inside `except`" : "");
}

static void tell_paused(struct story *story)
{
    struct tb_sentences *const sentences = &story->sentences;
    const unsigned paused_by = story->view->paused_by;
    const char *joint = "";

    tb_mention(sentences, "It is paused, and nothing but run-now starts it until ");
    if (paused_by & 1U << TICKBOX_SELECT_JOB) {
        tb_mention_command(sentences, "resume", story->job);
        joint = " and ";
    }
    if (paused_by & 1U << TICKBOX_SELECT_GROUP) {
        tb_mention(sentences, "%s", joint);
        tb_mention_command(sentences, "resume --group", story->spec->group);
        joint = " and ";
    }
    if (paused_by & 1U << TICKBOX_SELECT_ALL)
        tb_mention(sentences, "%s`tickbox resume --all`", joint);
    tb_say(sentences, ".");
}

static void tell_down(struct story *story)
{
    struct tb_sentences *const sentences = &story->sentences;

    tb_say(sentences, "The scheduler is not running, so nothing starts; `tickbox run` starts it");
    if (story->status->running > 0 && story->spec)
        tb_say(sentences,
               "A run was in progress when it went away; that one will be recorded as "
               "lost and, as `recover` says, %s",
               story->spec->recover == TB_RECOVER_RERUN ? "run again" : "not run again");
}

static void tell_overdue(struct story *story)
{
    tb_say(&story->sentences,
           "It has not succeeded within `expect_success_every`, which is %s, so `tickbox health` "
           "fails",
           tb_duration_format(story->spec->expect_success_every).text);
}

static void tell_present(struct story *story)
{
    const tickbox_job_status *const status = story->status;

    if (story->down)
        tell_down(story);
    else if (status->running > 0)
        tell_running(story);
    if (status->progress && !story->down)
        tb_say(&story->sentences, "Its progress is: %s", status->progress);
    if (status->state == TICKBOX_STATE_STUCK)
        tell_stuck(story);
    if (!story->spec)
        return;

    if (!story->spec->enabled)
        tb_say(&story->sentences, "It is disabled by `enabled = no`, so nothing starts it");
    else if (status->paused)
        tell_paused(story);
    else if (status->waiting > 0 && !story->down)
        tell_waiting(story);

    if (status->state == TICKBOX_STATE_RETRYING && is_postponement(status->last))
        tell_postponed(story);
    else if (status->state == TICKBOX_STATE_RETRYING)
        tell_retrying(story);
    if (status->overdue)
        tell_overdue(story);
    if (!story->down && tb_view_has_waited_too_long(story->view, story->sentences.now))
        tb_say(
            &story->sentences,
            "A run has waited for longer than `max_wait`, which is %s, so `tickbox health` fails",
            tb_duration_format(story->spec->max_wait).text);
}

/* ---- The whole ----------------------------------------------------------------------------- */

static void name_failing(const tickbox_pending *pending, void *argument)
{
    struct story *const story = argument;

    if (pending->settings && story->named++ < MAX_NAMED)
        tb_mention(&story->sentences, "%s'%s'", story->named == 1 ? ": " : ", ", pending->name);
}

static void count_keyed(const tickbox_pending *pending, void *count)
{
    if (strcmp(pending->state, "failed") == 0 &&
        (strcmp(pending->kind, "one-shot") == 0 || strcmp(pending->kind, "schedule") == 0))
        ++*(size_t *)count;
}

/* Whether two of the runs that have failed for good may have the same key. */
static bool failures_may_share_a_key(const struct story *story)
{
    const tickbox_job_status *const status = story->status;
    const tickbox_selector selector = {.job = story->job, .failed = true};
    size_t keyed = 0;

    if (status->failed < 2)
        return false;
    return status->failed + status->failing > MAX_FAILED_READ ||
           tickbox_get_pending(story->scheduler, &selector, count_keyed, &keyed, NULL) < 0 ||
           keyed > 1;
}

static void tell_failures(struct story *story)
{
    struct tb_sentences *const sentences = &story->sentences;
    const tickbox_job_status *const status = story->status;

    if (status->failing > 0) {
        const tickbox_selector selector = {.job = story->job, .failed = true, .limit = MAX_NAMED};

        tb_mention(sentences, "The last firing of %" PRIu64 " of its stored schedules failed",
                   status->failing);
        story->named = 0;

        /* If they cannot be read, the sentence is only shorter. */
        (void)tickbox_get_pending(story->scheduler, &selector, name_failing, story, NULL);
        tb_say(sentences, "%s", status->failing > MAX_NAMED && story->named > 0 ? " and more" : "");
    }
    if (status->failed > 0 && story->spec) {
        tb_mention(sentences, "%" PRIu64 " run%s failed for good; ", status->failed,
                   status->failed == 1 ? " has" : "s have");
        tb_mention_command(sentences, "retry --failed", story->job);
        tb_say(sentences, " would run %s again%s", status->failed == 1 ? "it" : "them",
               failures_may_share_a_key(story)
                   ? ", but of a key that has no stored schedule, only the newest each time"
                   : "");
    }
}

static void tell_all(const struct tb_survey *survey, const struct tb_job_view *view, void *argument)
{
    struct story *const story = argument;

    story->view = view;
    story->spec = view->spec;
    story->status = &view->status;
    story->down = survey->down;
    story->sentences.zone = survey->zone;
    story->sentences.now = survey->now;

    tell_schedule(story);
    if (view->differs)
        tb_say(&story->sentences,
               "But another node's file has other triggers for it, and those are in force; give "
               "every node the same file and use `tickbox reload`");
    tell_present(story);
    story->result = tb_why_past(story->scheduler, view, &story->sentences, story->error);
    tell_failures(story);
    tb_why_next(view, story->down, &story->sentences);

    if (tb_say_store_problem(&story->sentences, story->scheduler,
                             story->result == -EIO ? story->error : NULL) &&
        !story->down)
        tb_say(&story->sentences, "What needs the store waits until it works again; then the "
                                  "scheduler goes on by itself");
}

int tickbox_job_explain(tickbox_scheduler *scheduler, const char *job,
                        tickbox_sentence_visitor *visit, void *argument, tickbox_error *error)
{
    tickbox_error cause = {"out of memory"};

    if (!scheduler || !job || !visit)
        return tb_fail(error, -EINVAL, "to explain a job, name it and give a visitor");

    struct story story = {
        .scheduler = scheduler,
        .job = job,
        .sentences = {.visit = visit, .argument = argument},
        .error = &cause,
    };
    int result = tb_survey_jobs(scheduler, job, tell_all, &story, &cause);

    if (result == 0 && story.result != -EIO)
        result = story.result;
    if (tb_sentences_finish(&story.sentences) < 0 && result >= 0)
        result = tb_fail_memory(&cause);
    return result < 0 ? tb_fail(error, result, "%s", cause.message) : 0;
}
