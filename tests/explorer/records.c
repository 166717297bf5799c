/* The checks that records, job data and answers agree with what really happened. */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/verdict.h"

#include <stdlib.h>
#include <string.h>

static void check_run_has_record(const struct evidence *evidence, const struct run *run)
{
    static const unsigned outcomes[] = {
        [RUN_SUCCEEDED] = OUTCOME(OK) | OUTCOME(LOST),
        [RUN_FAILED] = OUTCOME(FAILED) | OUTCOME(LOST),
        [RUN_STOPPED] = OUTCOME(TIMED_OUT) | OUTCOME(CANCELLED) | OUTCOME(LOST),
        [RUN_KILLED] = OUTCOME(LOST),
    };
    const struct record *const record = record_of(evidence, run);

    if (run->end != RUN_GOING && !(record && (outcomes[run->end] & 1U << record->outcome)))
        violation("every run has its record", "the run of %s that began at %.6f on n%d has %s",
                  job_name(run->job), in_seconds(run->began.time), run->node,
                  record ? record->words : "none");
}

static void check_record_has_run(const struct evidence *evidence, const struct record *record)
{
    if (record->started == TICKBOX_NEVER || record->outcome == TICKBOX_OUTCOME_LOST)
        return;

    EACH_RUN (run) {
        if (run->attempt == record->attempt && is_same_id(&run->id, &record->id))
            return;
    }
    violation("no record is made up", "there was no run for %s", record->words);
}

static void check_announced_are_kept(const struct evidence *evidence)
{
    EACH_ANNOUNCED (announced) {
        bool kept = false;

        EACH_RECORD (record)
            kept = kept || strcmp(record->words, announced->words) == 0;
        if (!kept)
            violation("no record is lost", "a listener got %s", announced->words);
    }
}

/* Within a span, each firing of a fixed rate follows the last, and a single one comes once. */
static void check_firings(const struct evidence *evidence, const struct span *span)
{
    const enum rule rule = span->definition.rule;
    const tickbox_duration period = SECONDS(span->definition.seconds);
    const bool was_set = evidence->ending.instant != START + evidence->ending.time;
    const struct record *previous = NULL;

    /* Their records are not in the order of their instants, since runs may overlap. */
    for (;;) {
        const struct record *next = NULL;

        EACH_RECORD (record) {
            const bool is_later = !previous || record->planned > previous->planned ||
                                  (record->planned == previous->planned && record > previous);

            if (record->job == span->job && record->trigger == span->trigger && is_later &&
                record->planned >= span->zero + span->from &&
                record->planned < span->zero + span->to &&
                (!was_set || record->ended < span->zero + span->to) &&
                (!next || record->planned < next->planned) && is_first_of_id(evidence, record))
                next = record;
        }
        if (!next)
            return;

        const bool has_rate = rule == RULE_EVERY || rule == RULE_CRON;
        if (previous && rule != RULE_FIXED_DELAY &&
            !(has_rate && next->planned == previous->planned + (int64_t)previous->count * period))
            violation("every firing is accounted for once", "after %s comes %s", previous->words,
                      next->words);
        previous = next;
    }
}

/* A job that runs one at a time counts its successes in its data. */
static void check_data(const struct evidence *evidence, int job)
{
    long successes = 0;

    EACH_RUN (run) {
        const struct record *const record = run->job == job ? record_of(evidence, run) : NULL;

        if (!record || record->outcome != TICKBOX_OUTCOME_OK)
            continue;
        if (run->successes != successes)
            violation("data is committed with its run", "%s saw %ld earlier successes of %ld",
                      record->words, run->successes, successes);
        successes++;
    }
}

static bool was_running(const struct run *run, const struct record *record)
{
    return START + run->began.time <= record->ended && run->ended.time >= record->planned - START;
}

/* Whether as many runs as an executor has threads went on at once while the record's waited. */
static bool was_executor_full(const struct evidence *evidence, const struct record *record)
{
    EACH_RUN (run) {
        int beside = 0;

        for (const struct run *other = evidence->runs; other <= run; other++)
            beside += other->node == run->node && other->ended.order > run->began.order;
        if (beside >= evidence->plan->threads && was_running(run, record))
            return true;
    }
    return false;
}

static bool was_job_running(const struct evidence *evidence, const struct record *record)
{
    EACH_RUN (run) {
        if (run->job == record->job && was_running(run, record))
            return true;
    }

    /* A retry that is waiting, or a run on a node that has died, is unfinished too. */
    EACH_RECORD (other) {
        if (other->job == record->job && other->planned <= record->planned &&
            other->ended >= record->planned && other->outcome != TICKBOX_OUTCOME_MISSED)
            return true;
    }
    EACH_RUN (run) {
        if (run->job == record->job && run->attempt > 1 && run->planned <= record->planned &&
            run->ended.time >= record->planned - START)
            return true;
    }
    return false;
}

static bool was_job_paused(const struct evidence *evidence, const struct record *record)
{
    EACH_REQUEST (request) {
        const struct operation *const operation = &request->operation;

        if (operation->kind == OPERATION_PAUSE && may_count(request) &&
            (operation->all || operation->job == record->job) &&
            START + request->asked.time <= record->ended + TICK)
            return true;
    }
    return false;
}

static bool was_there(const struct evidence *evidence, const struct record *record, unsigned kinds)
{
    EACH_REQUEST (request) {
        const struct operation *const operation = &request->operation;
        const bool is_deadly = operation->kind == OPERATION_SUBMIT && operation->deadly;

        if ((kinds & 1U << (is_deadly ? OPERATION_CRASH : operation->kind)) &&
            START + request->asked.time <= record->ended + TICK)
            return true;
    }
    return false;
}

static bool was_node_held_up(const struct evidence *evidence, const struct record *record)
{
    return was_there(evidence, record, 1U << OPERATION_SUSPEND | 1U << OPERATION_DEAFEN);
}

static bool was_node_down(const struct evidence *evidence, const struct record *record)
{
    return was_there(evidence, record, 1U << OPERATION_STOP | 1U << OPERATION_CRASH);
}

static bool was_store_cut(const struct evidence *evidence, const struct record *record)
{
    return was_there(evidence, record, 1U << OPERATION_CUT);
}

static void check_cause(const struct evidence *evidence, const struct record *record)
{
    static const struct {
        const char *cause;
        bool (*is_true)(const struct evidence *evidence, const struct record *record);
    } causes[] = {
        {"no worker was free", was_executor_full},
        {"an earlier run had not finished", was_job_running},
        {"the job was paused", was_job_paused},
        {"the machine was suspended", was_node_held_up},
        {"the scheduler was not running", was_node_down},
        {"the store was failing", was_store_cut},
    };

    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        if (strstr(record->words, causes[i].cause) && !causes[i].is_true(evidence, record))
            violation("causes are true", "%s", record->words);
    }
}

/* Whether a submit was certain to be still waiting for its first run when `cancel` was answered. */
static bool is_untouched(const struct evidence *evidence, const struct request *submit,
                         const struct request *cancel)
{
    EACH_RUN (run) {
        if (run->request == submit - evidence->requests)
            return false;
    }
    EACH_RECORD (record) {
        if (record->job == submit->operation.job && record->key == submit->operation.key &&
            record->outcome == TICKBOX_OUTCOME_LOST)
            return false;
    }
    return cancel->calm;
}

static void check_cancel_answer(const struct evidence *evidence, const struct request *cancel)
{
    const struct request *last = NULL;

    for (const struct request *earlier = evidence->requests; earlier < cancel; earlier++) {
        if (may_count(earlier) &&
            concerns_key(earlier, cancel->operation.job, cancel->operation.key))
            last = earlier;
    }
    if (last && last->answer != ANSWER_DONE)
        return;

    const bool was_submitted = last && last->operation.kind == OPERATION_SUBMIT;
    if (was_submitted ? cancel->result == 0 && is_untouched(evidence, last, cancel)
                      : cancel->result != 0 && (!last || last->operation.kind == OPERATION_CANCEL))
        violation("cancel tells whether a run was pending", "it gave %d at %.6f", cancel->result,
                  in_seconds(cancel->asked.time));
}

void check_records(const struct evidence *evidence)
{
    /* These compare instants with times, and so need a clock that was never set, or set back. */
    const bool set_back = steps_since(evidence, (struct moment){0}, -1) > 0;
    const bool set = set_back || steps_since(evidence, (struct moment){0}, 1) > 0;

    check_announced_are_kept(evidence);
    EACH_RUN (run)
        check_run_has_record(evidence, run);
    EACH_RECORD (record) {
        check_record_has_run(evidence, record);
        if (!set)
            check_cause(evidence, record);
    }
    EACH_SPAN (span) {
        if (span->kind == SPAN_AGREED && !set_back)
            check_firings(evidence, span);
    }
    EACH_REQUEST (request) {
        if (request->operation.kind == OPERATION_CANCEL && request->answer == ANSWER_DONE)
            check_cancel_answer(evidence, request);
    }
    for (int job = 0; job < CODE_JOB; job++) {
        if (is_exclusive(&evidence->plan->traits[job]))
            check_data(evidence, job);
    }
}
