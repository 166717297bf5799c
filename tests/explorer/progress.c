/* The checks that work which could run did run, soon, and to its end. */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/verdict.h"
#include "util/basics.h"

#include <string.h>

#define SOON          SECONDS(5)
#define LONGEST_DELAY SECONDS(20) /* before a retry or a rerun */
#define DAY           (24 * TICKBOX_HOUR)

enum { MOST_CRASHES = 5 };

/* A step back that no node saw, or that an instant does not follow, puts a key off. */
static tickbox_duration latest_due(const struct evidence *evidence, const struct request *submit)
{
    return submit->answered.time + submit->operation.amount +
           steps_since(evidence, submit->asked, -1);
}

/* A run that is lost need not have begun, and its record does not say which submit it was for. */
static bool has_begun_by(const struct evidence *evidence, const struct request *submit,
                         tickbox_duration time)
{
    EACH_RUN (run) {
        if (run->request == submit - evidence->requests && run->began.time <= time)
            return true;
    }
    EACH_RECORD (record) {
        if (record->job == submit->operation.job && record->key == submit->operation.key &&
            record->outcome == TICKBOX_OUTCOME_LOST &&
            record->ended >=
                START + submit->asked.time - steps_since(evidence, (struct moment){0}, -1))
            return true;
    }
    return false;
}

static void check_key_begins(const struct evidence *evidence, const struct request *submit)
{
    const struct request *const next = next_for_key(evidence, submit);

    EACH_SPAN (span) {
        const tickbox_duration limit = TB_MAX(span->from, latest_due(evidence, submit)) + SOON;

        if (span->kind == SPAN_READY && span->job == submit->operation.job && limit <= span->to &&
            (!next || next->asked.time > limit) && !has_begun_by(evidence, submit, limit))
            violation("a key that can run does", "%s/%s, submitted at %.6f, had not begun by %.6f",
                      job_name(span->job), key_name(submit->operation.key),
                      in_seconds(submit->asked.time), in_seconds(limit));
    }
}

/* The steps back after which a trigger may wait for its old instant. A longer one replans it. */
static tickbox_duration short_steps_back(const struct evidence *evidence)
{
    tickbox_duration sum = 0;

    EACH_REQUEST (request) {
        const tickbox_duration step = -request->operation.amount;

        if (request->operation.kind == OPERATION_STEP_CLOCK && step > 0 && step < DAY)
            sum += step;
    }
    return sum;
}

/* The time of a trigger's first run or dropped firing after `time`, or else the span's end. */
static tickbox_duration next_sign_of_life(const struct evidence *evidence, const struct span *span,
                                          tickbox_duration time)
{
    tickbox_duration next = span->to;

    EACH_RUN (run) {
        if (run->job == span->job && run->trigger == span->trigger && run->began.time > time)
            next = TB_MIN(next, run->began.time);
    }
    EACH_RECORD (record) {
        if (record->job == span->job && record->trigger == span->trigger &&
            record->ended - span->zero > time)
            next = TB_MIN(next, record->ended - span->zero);
    }
    return next;
}

static void check_trigger_fires(const struct evidence *evidence, const struct span *span)
{
    const tickbox_duration longest = TB_MAX(SECONDS(span->definition.seconds), LONGEST_DELAY) +
                                     short_steps_back(evidence) + SOON;

    for (tickbox_duration time = span->from, next; time < span->to; time = next) {
        next = next_sign_of_life(evidence, span, time);
        if (next - time > longest)
            violation("a trigger that can fire does", "%s did not from %.6f to %.6f",
                      trigger_name(span->job, span->trigger, &span->definition).text,
                      in_seconds(time), in_seconds(next));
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
static bool was_lost_while_interrupted(const struct evidence *evidence, const struct record *first)
{
    bool was_asked = false;

    EACH_REQUEST (request)
        was_asked |=
            request->operation.kind == OPERATION_INTERRUPT && request->operation.job == first->job;
    EACH_RECORD (record) {
        if (is_same_id(&record->id, &first->id) && record->outcome == TICKBOX_OUTCOME_LOST &&
            strstr(record->words, "it was interrupted"))
            return was_asked;
    }
    return false;
}

static void check_concluded(const struct evidence *evidence, const struct record *first)
{
    const struct job_traits *const traits = &evidence->plan->traits[first->job];
    const unsigned final = OUTCOME(OK) | OUTCOME(CANCELLED) | OUTCOME(SKIPPED) | OUTCOME(MISSED);
    const unsigned losses = count_records(evidence, &first->id, OUTCOME(LOST));

    if (count_records(evidence, &first->id, final) > 0 ||
        count_records(evidence, &first->id, FAILURES) > traits->retries ||
        losses >= (traits->reruns ? MOST_CRASHES : 1) ||
        was_lost_while_interrupted(evidence, first) ||
        (first->key != NONE && may_be_superseded(evidence, first)) ||
        (first->job == CODE_JOB && first->trigger != NONE && evidence->ending.may_have_orphans))
        return;

    /* A step back that no node saw puts a retry off. */
    if (steps_since(evidence, (struct moment){0}, -1) < DAY || evidence->plan->kind == PLAN_SAME)
        violation("retries and reruns happen", "nothing concludes %s", first->words);
}

/* The runs of a job that neither a trigger nor a key asked for. */
static int count_plain_runs(const struct evidence *evidence, int job)
{
    int count = 0;

    EACH_RECORD (record) {
        count += record->job == job && record->trigger == NONE && record->key == NONE &&
                 is_first_of_id(evidence, record);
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
    if (count > most || (count < least && steps_since(evidence, (struct moment){0}, -1) < DAY))
        violation("each run-now and follower runs once", "%s has %d runs, and not %d to %d",
                  job_name(job), count, least, most);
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
        if (ending->pending_keys[job] > 0 && steps_since(evidence, (struct moment){0}, -1) < DAY)
            violation("nothing is left over", "status shows pending keys of %s", job_name(job));
    }
    if (all_runnable && ending->health_problems != 0)
        violation("it ends healthy", "health gives %d", ending->health_problems);
}

/* A run is interrupted through any node, and all of them have heard of it within a tick. */
static void check_interrupt(const struct evidence *evidence, const struct request *interrupt)
{
    EACH_RUN (run) {
        if (run->job == interrupt->operation.job && run->began.order < interrupt->asked.order &&
            run->ended.time > interrupt->answered.time + TICK)
            violation("interrupt stops runs", "that of %s which began at %.6f went on after %.6f",
                      job_name(run->job), in_seconds(run->began.time),
                      in_seconds(interrupt->answered.time));
    }
}

void check_progress(const struct evidence *evidence)
{
    EACH_REQUEST (request) {
        if (request->answer == ANSWER_DONE && request->operation.kind == OPERATION_SUBMIT)
            check_key_begins(evidence, request);
        if (request->answer == ANSWER_DONE && request->operation.kind == OPERATION_INTERRUPT &&
            request->calm)
            check_interrupt(evidence, request);
    }
    EACH_SPAN (span) {
        const enum rule rule = span->definition.rule;

        if (span->kind == SPAN_FIRING)
            check_trigger_fires(evidence, span);
        if (span->kind == SPAN_AGREED && (rule == RULE_AT || rule == RULE_AFTER))
            check_single_firing(evidence, span);
    }
    EACH_RECORD (record) {
        if (evidence->ending.runnable[record->job] && is_first_of_id(evidence, record))
            check_concluded(evidence, record);
    }
    check_ending(evidence);
}
