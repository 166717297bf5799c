/* The checks that no run happened that must not. */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/scope.h"
#include "explorer/verdict.h"

enum { MOST_CRASHES = 5 };

static _Noreturn void blame(const char *rule, const struct run *run, const char *how,
                            tickbox_duration time)
{
    violation(rule, "the run of %s that began at %.6f on n%d: %s %.6f", job_name(run->job),
              in_seconds(run->began.time), run->node, how, in_seconds(time));
}

static bool must_not_overlap(const struct job_traits *traits, const struct run *a,
                             const struct run *b)
{
    return is_exclusive(traits) || (a->key != NONE && a->key == b->key);
}

/* The lease of a suspended node may end, and its runs cannot be stopped before it wakes. */
static void check_overlap(const struct evidence *evidence, const struct run *run)
{
    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        if (earlier->job == run->job && earlier->ended.order > run->began.order &&
            must_not_overlap(&evidence->plan->traits[run->job], earlier, run) &&
            (!earlier->outlived_lease || earlier->node == run->node))
            blame("nothing exclusive overlaps", run, "it overlaps that of", earlier->began.time);
    }
}

static unsigned revivals_of(const struct run *run)
{
    return run->record ? run->record->revivals : 0;
}

/* A request through a node waits for the holder of its key. One from SQL holds once it is read. */
static bool must_know_of(const struct run *run, const struct request *request)
{
    const struct operation *const operation = &request->operation;

    return request->answer == ANSWER_DONE &&
           request->answered.order < (operation->by_sql ? run->fetched : run->began).order &&
           (operation->kind != OPERATION_SET_PRESENCE || operation->node == run->node);
}

static void check_key(const struct evidence *evidence, const struct run *run)
{
    if (run->request < 0 || run->request >= evidence->request_count)
        blame("a key gets its data", run, "it has none at", run->began.time);

    const struct request *const submit = &evidence->requests[run->request];
    const tickbox_duration due = submit->asked.time + first_delay(&submit->operation);

    if (!may_count(submit) || !concerns_key(submit, run->job, run->key))
        blame("a key gets its data", run, "it has that of the submit at", submit->asked.time);
    if (run->began.time < due - steps_since(evidence, submit->asked, 1))
        blame("nothing runs early", run, "it was due at", due);

    /* A retry by hand brings back what has failed, whatever became of its key meanwhile. */
    const struct request *const retry =
        revivals_of(run) > 0 ? last_request(evidence, OPERATION_RETRY, run->job, run->began.order)
                             : NULL;

    EACH_REQUEST (later) {
        if (later > (retry ? retry : submit) && concerns_key(later, run->job, run->key) &&
            must_know_of(run, later))
            blame("nothing cancelled or moved runs", run, "it was replaced or cancelled at",
                  later->answered.time);
    }
}

/* A cron schedule in real time follows a clock that is set back, and so has an instant again. */
static bool is_same_firing(const struct evidence *evidence, const struct run *a,
                           const struct run *b)
{
    if (is_same_id(&a->id, &b->id) && a->trigger == NONE)
        return true;
    if (a->request != b->request)
        return false;
    if (a->request != NONE && evidence->requests[a->request].operation.kind == OPERATION_SUBMIT)
        return true;
    if (a->key == BACKFILL_KEY)
        return a->planned == b->planned && is_same_id(&a->trigger_name, &b->trigger_name);

    /* Code cannot rename a trigger, so two nodes that name theirs differently have two. */
    if (a->job == CODE_JOB && !is_same_id(&a->trigger_name, &b->trigger_name))
        return false;
    return (a->trigger != NONE || a->request != NONE) && a->job == b->job &&
           a->trigger == b->trigger && a->planned == b->planned &&
           steps_since(evidence, (struct moment){0}, -1) == steps_since(evidence, b->began, -1);
}

static void check_comes_back(const struct evidence *evidence, const struct run *postponed,
                             const struct run *run)
{
    const tickbox_duration due = postponed->ended.time + POSTPONEMENT;

    if (run->began.time < due && !was_clock_set(evidence))
        blame("nothing runs early", run, "it was to come back at", due);
    if (postponed->record->is_last || run->attempt < postponed->attempt)
        blame("nothing runs twice without a record", run, "it repeats that of",
              postponed->began.time);
}

static void check_repeat(const struct evidence *evidence, const struct run *run)
{
    unsigned crashes = 0;

    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        const struct record *const record = earlier->record;

        if (!is_same_firing(evidence, earlier, run))
            continue;
        if (record && says(record, CAUSE_POSTPONED) && is_same_id(&earlier->id, &run->id))
            check_comes_back(evidence, earlier, run);
        else if (!record || !has_outcome(record, FAILURES | OUTCOME(LOST)) ||
                 earlier->attempt >= run->attempt)
            blame("nothing runs twice without a record", run, "it repeats that of",
                  earlier->began.time);

        crashes = earlier->end == RUN_KILLED && revivals_of(earlier) == revivals_of(run)
                      ? crashes + 1
                      : 0;
        if (crashes >= MOST_CRASHES)
            blame("attempts are bounded", run, "the last should have been that of",
                  earlier->began.time);
    }
}

/* What has failed for good, or was lost under `recover = skip`, runs again only by hand. */
static void check_revivals(const struct evidence *evidence, const struct run *run)
{
    unsigned retries = 0;

    EACH_REQUEST (request) {
        retries += request->operation.kind == OPERATION_RETRY &&
                   request->operation.job == run->job && may_count(request) &&
                   request->asked.order < run->began.order;
    }
    if (revivals_of(run) > retries)
        blame("attempts are bounded", run, "it had failed for good before", run->began.time);
}

/* A pause holds on its own node once it is answered, and on another once that has heard of it. */
static void check_pauses(const struct evidence *evidence, const struct run *run)
{
    /* A backfill or a retry by hand only names a trigger, and is no firing of it. */
    const bool is_fired = run->trigger != NONE && revivals_of(run) == 0;

    EACH_REQUEST (pause) {
        const struct operation *const operation = &pause->operation;
        const uint64_t known = operation->node == run->node ? run->began.order : run->heard.order;

        if (pause->answered.order < known && pause_must_stand(evidence, pause, run->began.order) &&
            scope_selects(pause, run) && (is_fired || operation->scope != SCOPE_TRIGGER))
            blame("nothing paused runs", run, "it was paused at", pause->answered.time);
    }
}

void check_safety(const struct evidence *evidence)
{
    EACH_RUN (run) {
        if (!run->enabled)
            blame("nothing disabled runs", run, "its node lacked the job at", run->began.time);
        if (run->outlived_lease && !run->was_suspended)
            blame("a run is dead before its lease ends", run, "it went on until", run->ended.time);
        check_overlap(evidence, run);
        check_repeat(evidence, run);
        check_revivals(evidence, run);
        if (run->key != NONE)
            check_key(evidence, run);
        if (run->key != NONE || run->trigger != NONE)
            check_pauses(evidence, run);
    }
}
