/*
 * Tells what became of a job's last firings: the newest record in full, the others summed up by
 * outcome, and for each kind of trouble the key that would change it.
 */
#include "inspect/why_past.h"

#include "time/duration.h"
#include "time/instant.h"
#include "util/basics.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { RECORDS = 50, OUTCOMES = TICKBOX_OUTCOME_LOST + 1, MAX_QUOTED_OUTPUT = 300 };

static const struct {
    const char *of_one;
    const char *of_many;
} verbs[OUTCOMES] = {
    [TICKBOX_OUTCOME_OK] = {"succeeded", "succeeded"},
    [TICKBOX_OUTCOME_FAILED] = {"failed", "failed"},
    [TICKBOX_OUTCOME_TIMED_OUT] = {"timed out", "timed out"},
    [TICKBOX_OUTCOME_CRASHED] = {"crashed", "crashed"},
    [TICKBOX_OUTCOME_CANCELLED] = {"was cancelled", "were cancelled"},
    [TICKBOX_OUTCOME_SKIPPED] = {"was skipped", "were skipped"},
    [TICKBOX_OUTCOME_MISSED] = {"was missed", "were missed"},
    [TICKBOX_OUTCOME_LOST] = {"was lost", "were lost"},
};

/* What matters here of a record, which does not outlive its visit. */
struct event {
    tickbox_outcome outcome;
    tickbox_instant when; /* it started or, if it did not, was planned */
    uint64_t count;
    char *cause;
    bool ran;
};

struct past {
    tickbox_scheduler *scheduler;
    struct tb_sentences *sentences;
    tickbox_instant asked_at; /* the present of the other sentences, which goes with the status */
    struct event events[RECORDS]; /* oldest first */
    size_t count;
    struct tb_text newest; /* the last record in words */
};

/* The events with one outcome. */
struct group {
    const struct event *oldest;
    const struct event *newest;
    uint64_t count;
    bool mixed; /* their causes differ */
};

static bool same_cause(const struct event *a, const struct event *b)
{
    return a->cause && b->cause ? strcmp(a->cause, b->cause) == 0 : a->cause == b->cause;
}

/* ---- The newest record --------------------------------------------------------------------- */

static void describe_run(struct tb_text *text, const struct tb_sentences *sentences,
                         const tickbox_record *record)
{
    tb_text_add(text, "The last run");
    if (record->key)
        tb_text_format(text, ", for key '%s',", record->key);
    tb_text_format(text, " started at %s", tb_moment(sentences, record->started).text);

    if (record->attempt > 1)
        tb_text_format(text, " as attempt %u", record->attempt);
    else if (record->started >= tb_add(record->planned, TICKBOX_SECOND))
        tb_text_format(text, ", %s late,",
                       tb_duration_format_roughly(record->started - record->planned).text);

    tb_text_format(text, " and %s", verbs[record->outcome].of_one);
    if (record->outcome != TICKBOX_OUTCOME_LOST && record->ended > record->started)
        tb_text_format(text, " after %s",
                       tb_duration_format_roughly(record->ended - record->started).text);
}

static void describe_record(struct tb_text *text, const struct tb_sentences *sentences,
                            const tickbox_record *record)
{
    if (record->started != TICKBOX_NEVER)
        describe_run(text, sentences, record);
    else if (record->count > 1)
        tb_text_format(text, "%" PRIu64 " firings from %s on %s", record->count,
                       tb_moment(sentences, record->planned).text, verbs[record->outcome].of_many);
    else
        tb_text_format(text, "The firing planned for %s %s",
                       tb_moment(sentences, record->planned).text, verbs[record->outcome].of_one);

    if (record->cause)
        tb_text_format(text, ": %s", record->cause);
}

/* A command's last words tell where it hung. The cause of a failure has them already. */
static void quote_last_line(struct tb_text *text, const char *output)
{
    size_t end = strlen(output);

    while (end > 0 && strchr(" \t\r\n", output[end - 1]))
        end--;

    const char *const line_break = memrchr(output, '\n', end);
    const char *const line = line_break ? line_break + 1 : output;
    const size_t length = (size_t)(output + end - line);

    if (length > 0 && length <= MAX_QUOTED_OUTPUT)
        tb_text_format(text, "; its last output was \"%.*s\"", (int)length, line);
}

static void take_record(const tickbox_record *record, void *argument)
{
    struct past *const past = argument;
    const bool ran = record->started != TICKBOX_NEVER;

    /* A store may hold outcomes that a later release wrote. */
    if (past->count == RECORDS || (unsigned)record->outcome >= OUTCOMES)
        return;

    char *const cause = record->cause ? strdup(record->cause) : NULL;

    past->sentences->failed |= record->cause && !cause;
    past->events[past->count++] = (struct event){
        record->outcome, ran ? record->started : record->planned, record->count, cause, ran};

    /* The run may have ended since the question was asked, and must not seem to lie ahead. */
    if (record->ended > past->sentences->now)
        past->sentences->now = tickbox_scheduler_now(past->scheduler);

    tb_text_reset(&past->newest);
    describe_record(&past->newest, past->sentences, record);
    if (record->output && record->outcome == TICKBOX_OUTCOME_TIMED_OUT)
        quote_last_line(&past->newest, record->output);
}

/* ---- The records before it ----------------------------------------------------------------- */

static struct group gather(const struct past *past, const struct event *newest)
{
    struct group group = {.oldest = newest, .newest = newest};

    for (const struct event *event = past->events; event <= newest; event++) {
        if (event->outcome != newest->outcome)
            continue;
        group.oldest = TB_MIN(group.oldest, event);
        group.count += event->count;
        group.mixed |= !same_cause(event, newest);
    }
    return group;
}

static void tell_group(const struct past *past, const struct group *group)
{
    struct tb_sentences *const sentences = past->sentences;
    const struct event *const last = &past->events[past->count - 1];
    const struct event *const newest = group->newest;
    const char *const noun = newest->ran ? "run" : "firing";
    const struct tb_moment since = tb_moment(sentences, group->oldest->when);

    if (group->count == 1)
        tb_mention(sentences, "the %s of %s %s", noun, since.text, verbs[newest->outcome].of_one);
    else if (group->oldest == newest)
        tb_mention(sentences, "%" PRIu64 " %ss from %s on %s", group->count, noun, since.text,
                   verbs[newest->outcome].of_many);
    else
        tb_mention(sentences, "%" PRIu64 " %ss from %s to %s %s", group->count, noun,
                   tb_instant_format(group->oldest->when, sentences->zone, TB_INSTANT_PLAIN).text,
                   tb_moment(sentences, newest->when).text, verbs[newest->outcome].of_many);

    if (!newest->cause)
        tb_say(sentences, ".");
    else if (group->mixed)
        tb_say(sentences, ", for different reasons; the last was: %s", newest->cause);
    else if (newest->outcome == last->outcome && same_cause(newest, last))
        tb_say(sentences, " for the same reason");
    else
        tb_say(sentences, ": %s", newest->cause);
}

/* Returns a bit for each outcome that there is. */
static unsigned tell_past(const struct past *past)
{
    unsigned told = 0;

    past->sentences->failed |= past->newest.failed;
    tb_say(past->sentences, "%s", tb_text_string(&past->newest));

    for (size_t i = past->count - 1; i-- > 0;) {
        const struct event *const event = &past->events[i];

        if (!(told & 1U << event->outcome)) {
            const struct group group = gather(past, event);

            /* The groups may be interleaved, so one is not before the other. */
            tb_mention(past->sentences, "%s that, ", told ? "Also before" : "Before");
            tell_group(past, &group);
            told |= 1U << event->outcome;
        }
    }
    return told | 1U << past->events[past->count - 1].outcome;
}

/* ---- What would change it ------------------------------------------------------------------ */

static void advise_on_misses(struct tb_sentences *sentences, const struct tb_job_view *view)
{
    static const char *const advice[] = {
        [TB_MISFIRE_RUN_ONCE] = "Of the firings that are past, only the newest runs; "
                                "`misfire = run-all` would make up for each",
        [TB_MISFIRE_SKIP] =
            "With `misfire = skip`, a firing that is later than `grace` is dropped; "
            "`misfire = run-once` would run the newest however late it is",
        [TB_MISFIRE_RUN_ALL] = "Of the firings that are past, only the newest `max_catch_up` run",
    };
    unsigned told = 0;

    for (size_t i = 0; i < view->trigger_count; i++) {
        const enum tb_misfire misfire = view->triggers[i]->misfire;

        if (!(told & 1U << misfire))
            tb_say(sentences, "%s", advice[misfire]);
        told |= 1U << misfire;
    }
}

static void advise(struct tb_sentences *sentences, const struct tb_job_view *view,
                   unsigned outcomes)
{
    const struct tb_job_spec *const spec = view->spec;

    if (outcomes & 1U << TICKBOX_OUTCOME_SKIPPED && spec->overlap == TB_OVERLAP_SKIP)
        tb_say(sentences, "With `overlap = wait`, a firing would wait for the run before it and "
                          "not be skipped");
    if (outcomes & 1U << TICKBOX_OUTCOME_MISSED)
        advise_on_misses(sentences, view);
    if (outcomes & 1U << TICKBOX_OUTCOME_TIMED_OUT && spec->timeout != TICKBOX_FOREVER)
        tb_say(sentences, "A run may take as long as `timeout`, which is %s",
               tb_duration_format(spec->timeout).text);
    if (outcomes & (1U << TICKBOX_OUTCOME_FAILED | 1U << TICKBOX_OUTCOME_CRASHED) &&
        spec->retries == 0)
        tb_say(sentences, "A run that fails is not tried again; `retries` would change that");
    if (outcomes & 1U << TICKBOX_OUTCOME_LOST && spec->recover == TB_RECOVER_SKIP)
        tb_say(sentences, "A lost run is not repeated; `recover = rerun` would change that");
}

static void end_past(struct past *past)
{
    for (size_t i = 0; i < past->count; i++)
        free(past->events[i].cause);
    tb_text_free(&past->newest);
    past->sentences->now = past->asked_at;
}

int tb_why_past_of_key(tickbox_scheduler *scheduler, const char *job, const char *key,
                       struct tb_sentences *sentences, tickbox_error *error)
{
    const tickbox_selector selector = {.job = job, .key = key, .limit = RECORDS};
    struct past past = {.scheduler = scheduler, .sentences = sentences, .asked_at = sentences->now};
    const int result = tickbox_get_history(scheduler, &selector, take_record, &past, error);

    if (result >= 0 && past.count > 0)
        tell_past(&past);
    else if (result >= 0 || result == -ENOENT)
        tb_say(sentences, "There is no record of a finished run for it");
    end_past(&past);
    return result == -ENOENT ? 0 : TB_MIN(result, 0);
}

int tb_why_past(tickbox_scheduler *scheduler, const struct tb_job_view *view,
                struct tb_sentences *sentences, tickbox_error *error)
{
    const tickbox_job_status *const status = &view->status;
    struct past past = {.scheduler = scheduler, .sentences = sentences, .asked_at = sentences->now};
    int result =
        tickbox_job_get_history(scheduler, status->job, RECORDS, take_record, &past, error);

    /* An orphan that has no records is unknown to the history. */
    if (result == -ENOENT)
        result = 0;

    /* The history may have let go of a quiet job's records, while its status keeps the last. */
    if (result >= 0 && past.count == 0 && status->last)
        take_record(status->last, &past);

    const unsigned outcomes = result >= 0 && past.count > 0 ? tell_past(&past) : 0;

    if (!(outcomes & 1U << TICKBOX_OUTCOME_OK) && status->last_success != TICKBOX_NEVER)
        tb_say(sentences, "It last succeeded at %s",
               tb_moment(sentences, status->last_success).text);
    else if (result >= 0 && past.count == 0)
        tb_say(sentences, "There is no record of a finished run yet");
    if (view->spec)
        advise(sentences, view, outcomes);

    end_past(&past);
    return TB_MIN(result, 0);
}
