/* The checks that records, job data and answers agree with what really happened. */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/scope.h"
#include "explorer/verdict.h"

#include <string.h>

static void check_run_has_record(const struct run *run)
{
    static const unsigned outcomes[] = {
        [RUN_SUCCEEDED] = OUTCOME(OK) | OUTCOME(LOST),
        [RUN_FAILED] = OUTCOME(FAILED) | OUTCOME(LOST),
        [RUN_POSTPONED] = OUTCOME(SKIPPED) | OUTCOME(LOST),
        [RUN_STOPPED] = OUTCOME(TIMED_OUT) | OUTCOME(CANCELLED) | OUTCOME(LOST),
        [RUN_KILLED] = OUTCOME(LOST),
    };
    const struct record *const record = run->record;

    if (!record || !has_outcome(record, outcomes[run->end]))
        violation("every run has its record", "the run of %s that began at %.6f on n%d has %s",
                  job_name(run->job), in_seconds(run->began.time), run->node,
                  record ? record->words : "none");
}

static void check_record_has_run(const struct evidence *evidence, const struct record *record)
{
    if (record->started == TICKBOX_NEVER || record->outcome == TICKBOX_OUTCOME_LOST)
        return;

    EACH_RUN (run) {
        if (run->record == record)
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

/* A job that runs one at a time counts its successes in its data, and notes its checkpoints. */
static void check_data(const struct evidence *evidence, int job)
{
    long successes = 0;
    long checkpoint = NONE;

    EACH_RUN (run) {
        const struct record *const record = run->record;

        if (run->job != job)
            continue;
        if (run->checkpoint < checkpoint)
            violation("a checkpoint lasts", "%s does not see that of %s", record->words,
                      evidence->runs[checkpoint].record->words);
        if (run->has_checkpoint)
            checkpoint = run - evidence->runs;
        if (record->outcome != TICKBOX_OUTCOME_OK)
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

static bool was_paused(const struct evidence *evidence, const struct record *record)
{
    EACH_REQUEST (request) {
        const struct operation *const operation = &request->operation;

        if (operation->kind == OPERATION_PAUSE && may_count(request) &&
            scope_covers(operation, record->job, record->trigger, record->key) &&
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

static bool was_job_edited(const struct evidence *evidence, const struct record *record)
{
    return was_there(evidence, record, 1U << OPERATION_SET_TRIGGER | 1U << OPERATION_SET_PRESENCE);
}

static bool needs_a_lock(const struct evidence *evidence, const struct record *record)
{
    return evidence->plan->traits[record->job].locks != 0;
}

static bool is_shared_by_turns(const struct evidence *evidence, const struct record *record)
{
    return evidence->plan->kind == PLAN_CLUSTER &&
           evidence->plan->traits[record->job].overlap != OVERLAP_FREELY;
}

static void check_cause(const struct evidence *evidence, const struct record *record)
{
    static const struct {
        const char *cause;
        bool (*is_true)(const struct evidence *evidence, const struct record *record);
    } causes[] = {
        {"no worker was free", was_executor_full},
        {"an earlier run had not finished", was_job_running},
        {" was paused", was_paused},
        {"the machine was suspended", was_node_held_up},
        {"the scheduler was not running", was_node_down},
        {"the store was failing", was_store_cut},
        {"its job was disabled or absent", was_job_edited},
        {"it waited for a lock", needs_a_lock},
        {"another node was busy", is_shared_by_turns},
    };

    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        if (says(record, causes[i].cause) && !causes[i].is_true(evidence, record))
            violation("causes are true", "%s", record->words);
    }
}

/* It is recorded as soon as a node works, even if its job is paused, disabled or gone. */
static void check_loss_is_found(const struct evidence *evidence, const struct run *run)
{
    EACH_SPAN (span) {
        const tickbox_duration limit = span->from + 2 * TICK;

        if (span->kind == SPAN_CALM && span->from > run->ended.time + TICK && limit <= span->to &&
            run->record->ended - START > limit)
            violation("a lost run is found at once", "%s comes after %.6f", run->record->words,
                      in_seconds(limit));
    }
}

void check_records(const struct evidence *evidence)
{
    check_announced_are_kept(evidence);
    EACH_RUN (run)
        check_run_has_record(run);
    EACH_RECORD (record) {
        check_record_has_run(evidence, record);

        /* This compares instants with times. */
        if (!was_clock_set(evidence))
            check_cause(evidence, record);
    }
    EACH_RUN (run) {
        if (run->end == RUN_KILLED && !was_clock_set(evidence))
            check_loss_is_found(evidence, run);
    }
    for (int job = 0; job < CODE_JOB; job++) {
        if (is_exclusive(&evidence->plan->traits[job]))
            check_data(evidence, job);
    }
}
