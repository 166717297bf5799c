/* tickbox_job_explain_key(): what became of one key, and what it has pending. */
#include "event/event.h"
#include "inspect/why_past.h"
#include "util/error.h"

#include <string.h>

struct story {
    struct tb_sentences sentences;
    const char *job;
    size_t found;
    bool has_failing_schedule;
    bool is_waiting;
};

static void tell_run(const tickbox_record *run, void *argument)
{
    struct story *const story = argument;

    story->found++;
    tb_mention(&story->sentences, "Attempt %u is running on node '%s'", run->attempt, run->node);
    if (run->started != TICKBOX_NEVER)
        tb_mention(&story->sentences, ", since %s",
                   tb_moment(&story->sentences, run->started).text);
    tb_say(&story->sentences, "%s%s", run->output ? "; its progress is: " : "",
           run->output ? run->output : "");
}

static void tell_pending(const tickbox_pending *pending, void *argument)
{
    struct story *const story = argument;
    struct tb_sentences *const sentences = &story->sentences;

    if (pending->next == TICKBOX_NEVER && !pending->settings &&
        strcmp(pending->state, "running") == 0)
        return;

    story->found++;
    if (strcmp(pending->kind, "pause") == 0) {
        tb_mention(sentences,
                   "Key '%s' has nothing pending, and is paused: what comes under it waits for ",
                   pending->name);
        tb_mention_command(sentences, "resume", story->job);
        tb_say(sentences, " with `--key`");
        return;
    }
    story->has_failing_schedule |= strcmp(pending->state, "failing") == 0;
    story->is_waiting |= strcmp(pending->state, "waiting") == 0;
    tb_mention(sentences, "It has a %s", pending->settings ? "stored schedule" : pending->kind);
    for (const char *const *setting = pending->settings; setting && *setting; setting++) {
        if (strncmp(*setting, "data.", strlen("data.")) != 0)
            tb_mention(sentences, ", %s", *setting);
    }
    if (pending->next != TICKBOX_NEVER)
        tb_mention(sentences, ", which is due at %s", tb_moment(sentences, pending->next).text);

    if (strcmp(pending->state, "scheduled") == 0 || strcmp(pending->state, "running") == 0) {
        tb_say(sentences, ".");
        return;
    }
    tb_mention(sentences, " and is %s; ", pending->state);
    tb_mention_command(sentences, "why", story->job);
    tb_say(sentences, " tells of the whole job");
}

static void tell_lock(const struct tb_survey *survey, const struct tb_job_view *view,
                      void *argument)
{
    struct story *const story = argument;

    (void)survey;
    if (!view->lock_reason)
        return;

    tb_mention(&story->sentences, "The job waits ");
    tb_say_wait(&story->sentences, view->lock_reason, view->lock_until);
}

static void tell_failed(const tickbox_pending *pending, void *argument)
{
    struct story *const story = argument;

    if (strcmp(pending->state, "failed") != 0)
        return;

    tb_mention(&story->sentences, "That run has failed for good; ");
    tb_mention_command(&story->sentences, "retry", story->job);
    tb_say(&story->sentences, " with `--run %s` would run it again", pending->id);
}

static void note_failure(const tickbox_record *record, void *ended)
{
    if (tb_outcome_is_failure(record->outcome))
        *(tickbox_instant *)ended = record->ended;
}

/* Only the key's last run is worth a retry. Its record also tells where among the failed it is. */
static int tell_of_retry(tickbox_scheduler *scheduler, struct story *story, const char *key,
                         tickbox_error *error)
{
    const tickbox_selector last = {.job = story->job, .key = key, .limit = 1};
    tickbox_selector failed = {
        .job = story->job, .key = key, .failed = true, .limit = 1 + story->has_failing_schedule};
    const int result = tickbox_get_history(scheduler, &last, note_failure, &failed.since, error);

    if (result < 0 || failed.since == 0)
        return result == -ENOENT ? 0 : result;
    return tickbox_get_pending(scheduler, &failed, tell_failed, story, error);
}

static int tell(tickbox_scheduler *scheduler, struct story *story, const char *key,
                tickbox_error *error)
{
    const tickbox_selector selector = {.job = story->job, .key = key};
    int result = tickbox_get_runs(scheduler, &selector, tell_run, story, error);

    if (result == 0)
        result = tickbox_get_pending(scheduler, &selector, tell_pending, story, error);
    if (result == 0 && story->is_waiting)
        result = tb_survey_jobs(scheduler, story->job, tell_lock, story, error);
    if (result == 0 && story->found == 0)
        tb_say(&story->sentences, "Key '%s' of job '%s' has nothing pending", key, story->job);
    if (result == 0)
        result = tb_why_past_of_key(scheduler, story->job, key, &story->sentences, error);
    return result == 0 ? tell_of_retry(scheduler, story, key, error) : result;
}

int tickbox_job_explain_key(tickbox_scheduler *scheduler, const char *job, const char *key,
                            tickbox_sentence_visitor *visit, void *argument, tickbox_error *error)
{
    if (!job || !key || !visit)
        return tb_fail(error, -EINVAL, "to explain a key, name it and its job, and give a visitor");

    struct tb_zone *const zone = tb_survey_zone(scheduler);
    struct story story = {
        .sentences = {.visit = visit,
                      .argument = argument,
                      .zone = zone,
                      .now = tickbox_scheduler_now(scheduler)},
        .job = job,
    };
    int result = tell(scheduler, &story, key, error);

    if (tb_sentences_finish(&story.sentences) < 0 && result == 0)
        result = tb_fail_memory(error);
    tb_zone_unref(zone);
    return result;
}
