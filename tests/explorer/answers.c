/* The checks that cancel, interrupt, retry, backfill and status did what they answered. */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/scope.h"
#include "explorer/verdict.h"

static bool was_redefined(const struct evidence *evidence, int job)
{
    return last_request(evidence, OPERATION_SET_TRIGGER, job, UINT64_MAX) != NULL;
}

/* Whether a run ended its one-shot, or may have. One that a crash cut short is still to be rerun.
 */
static bool may_have_ended_key(const struct run *run)
{
    return run->end != RUN_KILLED || run->record->failed_for_good ||
           says(run->record, "it was interrupted");
}

/* Whether the work of a submit or schedule was certain to be pending when `cancel` was answered. */
static bool was_pending(const struct evidence *evidence, const struct request *submit,
                        const struct request *cancel)
{
    const struct operation *const operation = &submit->operation;
    int losses = 0;

    if (operation->kind == OPERATION_SCHEDULE && repeats(&operation->definition))
        return true;
    if (operation->kind != OPERATION_SUBMIT || !cancel->calm)
        return false;

    EACH_RUN (run) {
        if (run->request == submit - evidence->requests &&
            (may_have_ended_key(run) || run->ended.order > cancel->asked.order))
            return false;
        losses -= run->request == submit - evidence->requests;
    }

    /* A run that is lost need not have begun. */
    EACH_RECORD (record)
        losses += record->job == operation->job && record->key == operation->key &&
                  record->outcome == TICKBOX_OUTCOME_LOST;
    return losses == 0;
}

static void check_cancel(const struct evidence *evidence, const struct request *cancel)
{
    const int job = cancel->operation.job;
    const struct request *const retry =
        last_request(evidence, OPERATION_RETRY, job, cancel->asked.order);
    const struct request *last = NULL;

    for (const struct request *earlier = evidence->requests; earlier < cancel; earlier++) {
        if (may_count(earlier) && concerns_key(earlier, job, cancel->operation.key))
            last = earlier;
    }
    if (last && last->answer != ANSWER_DONE)
        return;

    const bool was_empty =
        !last || (last->operation.kind == OPERATION_CANCEL && (!retry || retry < last));

    if (cancel->result == 0 ? last && was_pending(evidence, last, cancel) : was_empty)
        violation("cancel tells whether a run was pending", "it gave %d at %.6f", cancel->result,
                  in_seconds(cancel->asked.time));
}

/* A run is interrupted through any node, and all of them have heard of it within a tick. */
static void check_interrupt(const struct evidence *evidence, const struct request *interrupt)
{
    EACH_RUN (run) {
        if (scope_selects(interrupt, run) && run->began.order < interrupt->asked.order &&
            run->stopped.time > interrupt->answered.time + TICK)
            violation("interrupt stops runs", "that of %s which began at %.6f went on after %.6f",
                      job_name(run->job), in_seconds(run->began.time),
                      in_seconds(interrupt->answered.time));
    }
}

static void check_was_interrupted(const struct evidence *evidence, const struct run *run)
{
    EACH_REQUEST (request) {
        if (request->operation.kind == OPERATION_INTERRUPT && may_count(request) &&
            scope_selects(request, run))
            return;
    }
    violation("interrupt stops no other run", "%s", run->record->words);
}

static void check_look(const struct evidence *evidence, const struct request *look)
{
    int running = 0;

    EACH_RUN (run) {
        if (run->job != look->operation.job || run->began.order > look->answered.order ||
            run->ended.order < look->asked.order)
            continue;
        if (run->outlived_lease || run->began.order > look->asked.order ||
            run->ended.order < look->answered.order)
            return;
        running++;
    }
    if (look->result != running)
        violation("status counts the runs in progress", "it gave %d and not %d at %.6f",
                  look->result, running, in_seconds(look->asked.time));
}

/* A failure is not kept once its trigger has gone, and is passed over while its key has work. */
static bool must_be_retried(const struct evidence *evidence, const struct record *failure)
{
    int requests = 0;

    if (failure->key == NONE)
        return (failure->trigger == NONE && failure->job != CODE_JOB) ||
               !was_redefined(evidence, failure->job);

    EACH_REQUEST (request) {
        if (may_count(request) && concerns_key(request, failure->job, failure->key))
            requests += request->operation.kind == OPERATION_SUBMIT ? 1 : 2;
    }
    return requests == 1;
}

static void check_retry(const struct evidence *evidence, const struct request *retry)
{
    EACH_RUN (run) {
        const struct record *const record = run->record;

        if (run->job == retry->operation.job && run->end == RUN_FAILED && record->failed_for_good &&
            record->outcome == TICKBOX_OUTCOME_FAILED && record->is_last &&
            run->ended.order < retry->asked.order && must_be_retried(evidence, record))
            violation("retry runs what has failed", "that at %.6f left out %s",
                      in_seconds(retry->asked.time), record->words);
    }
}

static void check_retry_counts(const struct evidence *evidence, int job)
{
    int planned = 0;
    unsigned revivals = 0;

    EACH_REQUEST (request) {
        if (request->operation.kind != OPERATION_RETRY || request->operation.job != job)
            continue;
        if (request->answer == ANSWER_UNCERTAIN)
            return;
        planned += request->result;
    }
    EACH_RECORD (record)
        revivals += record->job == job && record->is_last ? record->revivals : 0;
    if (revivals > (unsigned)planned)
        violation("retry counts its runs", "%s has %u, and was told of %d", job_name(job), revivals,
                  planned);
}

static void check_backfill(const struct evidence *evidence, const struct request *backfill,
                           bool has_ended)
{
    const int job = backfill->operation.job;
    const struct record *previous = NULL;
    bool may_have_lacked_triggers = false;
    int count = 0;

    EACH_RECORD (record) {
        if (record->key != BACKFILL_KEY || record->revivals > 0 ||
            request_of_backfill(record->planned) != backfill - evidence->requests)
            continue;
        if (previous && record->planned < previous->planned)
            violation("a backfill goes in order", "after %s comes %s", previous->words,
                      record->words);
        previous = record;
        count += record->is_first;

        /* It goes by the triggers of the moment, which code adds only after their job. */
        may_have_lacked_triggers |=
            job == CODE_JOB && record->started == TICKBOX_NEVER && record->is_last;
    }
    if (has_ended && count != backfill->result && !may_have_lacked_triggers &&
        !next_for_key(evidence, backfill) && !was_redefined(evidence, job) &&
        !last_request(evidence, OPERATION_SET_CALENDAR, NONE, UINT64_MAX))
        violation("a backfill runs each firing", "that at %.6f ran %d of %d",
                  in_seconds(backfill->asked.time), count, backfill->result);
}

/* A wrong schedule from SQL has one record, unless a later request has made it void. */
static void check_refusals(const struct evidence *evidence)
{
    int least = 0;
    int most = 0;

    EACH_REQUEST (request) {
        const int job = request->operation.job;

        most += request->operation.is_wrong;
        least += request->operation.is_wrong && evidence->ending.runnable[job] &&
                 !next_for_key(evidence, request) && !was_redefined(evidence, job) &&
                 !went_back_for_days(evidence);
    }
    if (evidence->refusal_count < least || evidence->refusal_count > most)
        violation("a wrong schedule is refused once", "there are %d records, and not %d to %d",
                  evidence->refusal_count, least, most);
}

static void check_answer(const struct evidence *evidence, const struct request *request)
{
    const struct operation *const operation = &request->operation;

    /* A step back that no node saw puts work off. */
    const bool has_ended =
        evidence->ending.runnable[operation->job] && !went_back_for_days(evidence);

    if (operation->kind == OPERATION_CANCEL && !operation->by_sql)
        check_cancel(evidence, request);
    else if (operation->kind == OPERATION_BACKFILL)
        check_backfill(evidence, request, has_ended);
    else if (operation->kind == OPERATION_INTERRUPT && request->calm)
        check_interrupt(evidence, request);
    else if (operation->kind == OPERATION_LOOK && request->calm)
        check_look(evidence, request);
    else if (operation->kind == OPERATION_RETRY && request->calm && has_ended)
        check_retry(evidence, request);
}

void check_answers(const struct evidence *evidence)
{
    EACH_REQUEST (request) {
        if (request->answer == ANSWER_DONE)
            check_answer(evidence, request);
    }
    EACH_RUN (run) {
        if (says(run->record, "it was interrupted"))
            check_was_interrupted(evidence, run);
    }
    for (int job = 0; job < JOBS; job++)
        check_retry_counts(evidence, job);
    check_refusals(evidence);
}
