/* The checks that no run happened that must not. */
#include "explorer/checks.h"
#include "explorer/describe.h"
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
            (!earlier->suspended || earlier->node == run->node))
            blame("nothing exclusive overlaps", run, "it overlaps that of", earlier->began.time);
    }
}

static void check_key(const struct evidence *evidence, const struct run *run)
{
    if (run->request == NONE)
        blame("a key gets its data", run, "it has none at", run->began.time);

    const struct request *const submit = &evidence->requests[run->request];
    const tickbox_duration due = submit->asked.time + submit->operation.amount;

    if (!may_count(submit) || !concerns_key(submit, run->job, run->key))
        blame("a key gets its data", run, "it has that of the submit at", submit->asked.time);
    if (run->began.time < due - steps_since(evidence, submit->asked, 1))
        blame("nothing runs early", run, "it was due at", due);

    EACH_REQUEST (later) {
        if (later > submit && later->answer == ANSWER_DONE &&
            concerns_key(later, run->job, run->key) && later->answered.order < run->began.order &&
            (later->operation.kind != OPERATION_SET_PRESENCE || later->operation.node == run->node))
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
    if (a->request != NONE)
        return a->request == b->request;
    /* Code cannot rename a trigger, so two nodes that name theirs differently have two. */
    if (a->job == CODE_JOB && a->definition.renames != b->definition.renames)
        return false;
    return a->trigger != NONE && a->job == b->job && a->trigger == b->trigger &&
           a->planned == b->planned &&
           steps_since(evidence, (struct moment){0}, -1) == steps_since(evidence, b->began, -1);
}

static void check_repeat(const struct evidence *evidence, const struct run *run)
{
    const struct job_traits *const traits = &evidence->plan->traits[run->job];
    unsigned failures = 0;
    unsigned crashes = 0;

    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        if (!is_same_firing(evidence, earlier, run))
            continue;

        const struct record *const record = record_of(evidence, earlier);
        const unsigned outcome = record ? 1U << record->outcome : 0;

        if (!(outcome & (FAILURES | OUTCOME(LOST))) || earlier->attempt >= run->attempt)
            blame("nothing runs twice without a record", run, "it repeats that of",
                  earlier->began.time);
        if (outcome == OUTCOME(LOST) && !traits->reruns)
            blame("recover = skip reruns nothing", run, "it repeats that of", earlier->began.time);

        failures += (outcome & FAILURES) != 0;
        crashes = earlier->end == RUN_KILLED ? crashes + 1 : 0;
        if (failures > traits->retries || crashes >= MOST_CRASHES)
            blame("attempts are bounded", run, "the last should have been that of",
                  earlier->began.time);
    }
}

static bool is_pause_or_resume(const struct operation *operation)
{
    return operation->kind == OPERATION_PAUSE || operation->kind == OPERATION_RESUME;
}

/* Whether something may have undone a pause of a run's job before that run began. */
static bool may_be_resumed(const struct evidence *evidence, const struct request *pause,
                           const struct run *run)
{
    EACH_REQUEST (later) {
        const struct operation *const operation = &later->operation;
        const bool of_all = is_pause_or_resume(operation) && operation->all;

        if (later > pause && may_count(later) && later->asked.order < run->began.order &&
            (operation->kind == OPERATION_RESUME || operation->kind == OPERATION_SET_PRESENCE) &&
            (of_all ? pause->operation.all : operation->job == run->job))
            return true;
    }
    return false;
}

/* A pause holds on its own node once it is answered, and on another once that has heard of it. */
static void check_pauses(const struct evidence *evidence, const struct run *run)
{
    EACH_REQUEST (pause) {
        const struct operation *const operation = &pause->operation;
        const uint64_t known = operation->node == run->node ? run->began.order : run->heard.order;

        if (operation->kind == OPERATION_PAUSE && pause->answer == ANSWER_DONE &&
            (operation->all || operation->job == run->job) && pause->answered.order < known &&
            !may_be_resumed(evidence, pause, run))
            blame("nothing paused runs", run, "it was paused at", pause->answered.time);
    }
}

void check_safety(const struct evidence *evidence)
{
    EACH_RUN (run) {
        if (!run->enabled)
            blame("nothing disabled runs", run, "its node lacked the job at", run->began.time);
        check_overlap(evidence, run);
        check_repeat(evidence, run);
        if (run->key != NONE)
            check_key(evidence, run);
        if (run->key != NONE || run->trigger != NONE)
            check_pauses(evidence, run);
    }
}
