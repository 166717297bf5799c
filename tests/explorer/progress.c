/* The checks that work which could run did run, soon, and to its end. */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/scope.h"
#include "explorer/verdict.h"
#include "util/basics.h"

#define SOON             SECONDS(5)
#define LONGEST_DELAY    SECONDS(20) /* before a retry or a rerun */
#define LONGEST_LEFT_OUT SECONDS(60) /* how much longer the calendar can make a wait */

/* A step back that no node saw, or that an instant does not follow, puts a key off. */
static tickbox_duration latest_due(const struct evidence *evidence, const struct request *submit)
{
    return submit->answered.time + first_delay(&submit->operation) +
           steps_since(evidence, submit->asked, -1);
}

/* A run that awaits its commit is in progress, so an interrupt ends it before its job is called. */
static bool was_interrupted_at_its_start(const struct evidence *evidence,
                                         const struct record *record)
{
    EACH_REQUEST (request) {
        if (request->operation.kind == OPERATION_INTERRUPT && !request->calm &&
            may_count(request) && scope_covers(&request->operation, record->job, NONE, record->key))
            return record->started == TICKBOX_NEVER && says(record, "it was interrupted");
    }
    return false;
}

/* The record of a firing that was dropped, or lost before it began, does not name its request. */
static bool has_begun_by(const struct evidence *evidence, const struct request *submit,
                         tickbox_duration time)
{
    EACH_RUN (run) {
        if (run->request == submit - evidence->requests && run->began.time <= time)
            return true;
    }
    EACH_RECORD (record) {
        if (record->job == submit->operation.job && record->key == submit->operation.key &&
            (has_outcome(record, OUTCOME(LOST) | OUTCOME(MISSED) | OUTCOME(SKIPPED)) ||
             was_interrupted_at_its_start(evidence, record)) &&
            record->ended >=
                START + submit->asked.time - steps_since(evidence, (struct moment){0}, -1))
            return true;
    }
    return false;
}

static void check_key_begins(const struct evidence *evidence, const struct request *submit)
{
    const struct request *const next = next_for_key(evidence, submit);
    const struct operation *const operation = &submit->operation;

    /* The `after` of a schedule from SQL counts from when a node with the job sees it. */
    const tickbox_duration unseen =
        operation->by_sql && operation->kind == OPERATION_SCHEDULE
            ? first_delay(operation) + steps_since(evidence, submit->asked, -1)
            : 0;

    EACH_SPAN (span) {
        const tickbox_duration limit =
            TB_MAX(span->from + unseen, latest_due(evidence, submit)) + SOON;

        if (span->kind == SPAN_READY && span->job == submit->operation.job &&
            span->key == submit->operation.key && limit <= span->to &&
            (!next || next->asked.time > limit) && !has_begun_by(evidence, submit, limit))
            violation("a key that can run does", "%s/%s, submitted at %.6f, had not begun by %.6f",
                      job_name(span->job), key_name(submit->operation.key),
                      in_seconds(submit->asked.time), in_seconds(limit));
    }
}

/* The time of a trigger's or key's first run or dropped firing after `time`, or else the span's
 * end. */
static tickbox_duration next_sign_of_life(const struct evidence *evidence, const struct span *span,
                                          tickbox_duration time)
{
    tickbox_duration next = span->to;

    EACH_RUN (run) {
        if (run->job == span->job && run->trigger == span->trigger && run->key == span->key &&
            run->began.time > time)
            next = TB_MIN(next, run->began.time);
    }
    EACH_RECORD (record) {
        if (record->job == span->job && record->trigger == span->trigger &&
            record->key == span->key && record->ended - span->zero > time)
            next = TB_MIN(next, record->ended - span->zero);
    }
    return next;
}

static void check_trigger_fires(const struct evidence *evidence, const struct span *span)
{
    const tickbox_duration longest = TB_MAX(SECONDS(span->definition.seconds), LONGEST_DELAY) +
                                     (span->definition.excepts ? LONGEST_LEFT_OUT : 0) +
                                     short_steps_back(evidence) + SOON;

    for (tickbox_duration time = span->from, next; time < span->to; time = next) {
        next = next_sign_of_life(evidence, span, time);
        if (next - time > longest)
            violation("a trigger that can fire does", "%s/%s did not from %.6f to %.6f",
                      job_name(span->job),
                      span->key != NONE
                          ? key_name(span->key)
                          : trigger_name(span->job, span->trigger, &span->definition).text,
                      in_seconds(time), in_seconds(next));
    }
}

/* The items of a cluster stay where they are when the clocks go back. */
static void check_schedule_fires(const struct evidence *evidence, const struct request *schedule)
{
    const struct operation *const operation = &schedule->operation;
    const struct request *const next = next_for_key(evidence, schedule);

    if (evidence->plan->nodes > 1 && went_back_for_days(evidence))
        return;

    EACH_SPAN (span) {
        if (span->kind != SPAN_READY || span->job != operation->job || span->key != operation->key)
            continue;

        struct span part = *span;

        part.definition = operation->definition;
        part.from = TB_MAX(span->from, schedule->answered.time);
        part.to = TB_MIN(span->to, next ? next->asked.time : TICKBOX_FOREVER);
        check_trigger_fires(evidence, &part);
    }
}

/* A trigger that fires once has a record if it was there in time, and still is at the end. */
static void check_single_firing(const struct evidence *evidence, const struct span *span)
{
    const struct trigger_definition *const definition = &span->definition;
    const tickbox_instant due = SECONDS(definition->seconds) +
                                (definition->rule == RULE_AT ? START : span->zero + span->from);

    if (span->to < evidence->ending.time || due <= span->zero + span->from ||
        due + short_steps_back(evidence) + LONGEST_DELAY > evidence->ending.instant ||
        span->zero != START)
        return;

    EACH_RECORD (record) {
        if (record->job == span->job && record->trigger == span->trigger &&
            record->planned >= due - SECONDS(definition->seconds) - SOON - span->from)
            return;
    }
    violation("a trigger that can fire does", "%s never did",
              trigger_name(span->job, span->trigger, definition).text);
}

/* Whether a later request may have ended the retries of a key's run. */
static bool may_be_superseded(const struct evidence *evidence, const struct record *record)
{
    int requests = 0;

    EACH_RUN (run) {
        if (is_same_id(&run->id, &record->id))
            return next_for_key(evidence, &evidence->requests[run->request]) != NULL;
    }
    EACH_REQUEST (request)
        requests += may_count(request) && concerns_key(request, record->job, record->key);
    return requests > 1;
}

/* An interrupt that a node did not live to hear of ends the firing when it is found lost. */
static bool is_final(const struct evidence *evidence, const struct record *record)
{
    if (record->outcome == TICKBOX_OUTCOME_LOST && says(record, "it was interrupted"))
        return last_request(evidence, OPERATION_INTERRUPT, record->job, UINT64_MAX) != NULL;
    return record->failed_for_good ||
           !(has_outcome(record, FAILURES | OUTCOME(LOST)) || says(record, CAUSE_POSTPONED));
}

static void check_concluded(const struct evidence *evidence, const struct record *last)
{
    if (is_final(evidence, last) || (last->key != NONE && may_be_superseded(evidence, last)) ||
        (last->job == CODE_JOB && last->trigger != NONE && evidence->ending.may_have_orphans))
        return;

    /* A step back that no node saw puts a retry off. */
    if (!went_back_for_days(evidence) || evidence->plan->kind == PLAN_SAME)
        violation("retries and reruns happen", "nothing concludes %s", last->words);
}

/* The runs of a job that neither a trigger nor a key asked for. */
static int count_plain_runs(const struct evidence *evidence, int job)
{
    int count = 0;

    EACH_RECORD (record) {
        count += record->job == job && record->trigger == NONE && record->key == NONE &&
                 record->is_first;
    }
    return count;
}

static void check_plain_runs(const struct evidence *evidence, int job)
{
    int least = 0;
    int most = 0;

    EACH_REQUEST (request) {
        if (request->operation.kind == OPERATION_RUN_NOW && request->operation.job == job) {
            least += request->answer == ANSWER_DONE;
            most += may_count(request);
        }
    }
    EACH_RECORD (record) {
        if (job == FOLLOWER && record->outcome == TICKBOX_OUTCOME_OK &&
            evidence->plan->traits[record->job].followed)
            most = ++least;
    }

    const int count = count_plain_runs(evidence, job);
    if (count > most || (count < least && !went_back_for_days(evidence)))
        violation("each run-now and follower runs once", "%s has %d runs, and not %d to %d",
                  job_name(job), count, least, most);
}

static bool is_lasting(const struct request *request)
{
    return request->operation.kind == OPERATION_SCHEDULE && repeats(&request->operation.definition);
}

/* In the end, the only keys are those of schedules that repeat. */
static void check_pending_keys(const struct evidence *evidence, int job)
{
    const int count = (int)evidence->ending.pending_keys[job];
    int least = 0;
    int most = 0;

    for (int key = 0; key < KEYS; key++) {
        bool must_be_there = false;
        bool may_be_there = false;

        EACH_REQUEST (request) {
            if (!may_count(request) || !concerns_key(request, job, key))
                continue;
            must_be_there = is_lasting(request) && request->answer == ANSWER_DONE;
            may_be_there = is_lasting(request) || (may_be_there && request->answer != ANSWER_DONE);
        }
        least += must_be_there;
        most += may_be_there;
    }
    if (count < least || (count > most && !went_back_for_days(evidence)))
        violation("only schedules are left over",
                  "status shows %d pending keys of %s, and not %d to %d", count, job_name(job),
                  least, most);
}

static void check_ending(const struct evidence *evidence)
{
    const struct ending *const ending = &evidence->ending;
    bool all_runnable = true;

    for (int job = 0; job <= FOLLOWER; job++) {
        all_runnable = all_runnable && ending->runnable[job];
        if (!ending->runnable[job])
            continue;

        check_plain_runs(evidence, job);
        check_pending_keys(evidence, job);
    }
    if (all_runnable && ending->health_problems != 0)
        violation("it ends healthy", "health gives %d", ending->health_problems);
}

void check_progress(const struct evidence *evidence)
{
    EACH_REQUEST (request) {
        const enum operation_kind kind = request->operation.kind;

        if (request->answer != ANSWER_DONE)
            continue;
        if (is_lasting(request))
            check_schedule_fires(evidence, request);
        else if (kind == OPERATION_SUBMIT || kind == OPERATION_SCHEDULE ||
                 kind == OPERATION_BACKFILL)
            check_key_begins(evidence, request);
    }
    EACH_SPAN (span) {
        const enum rule rule = span->definition.rule;

        if (span->kind == SPAN_FIRING)
            check_trigger_fires(evidence, span);
        if (span->kind == SPAN_AGREED && (rule == RULE_AT || rule == RULE_AFTER))
            check_single_firing(evidence, span);
    }
    EACH_RECORD (record) {
        if (evidence->ending.runnable[record->job] && record->is_last)
            check_concluded(evidence, record);
    }
    check_ending(evidence);
}
