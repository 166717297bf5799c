/* The checks that locks and rates are exact, and fair. progress.c finds a deadlock. */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/verdict.h"

/* In a fair queue a firing overtakes another once. The rest allows for nodes that take turns. */
enum { MOST_OVERTAKINGS = 3 };

static bool needs(const struct evidence *evidence, const struct run *run, int lock)
{
    return has_lock(&evidence->plan->traits[run->job], lock);
}

static void check_holders(const struct evidence *evidence, const struct run *run, int lock)
{
    int holders = 1;

    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        holders += needs(evidence, earlier, lock) && earlier->ended.order > run->began.order &&
                   (!earlier->outlived_lease || earlier->node == run->node);
    }
    if (holders > run->limits[lock].holders)
        violation("no lock has too many holders",
                  "the run of %s that began at %.6f on n%d is number %d of lock%d",
                  job_name(run->job), in_seconds(run->began.time), run->node, holders, lock);
}

/*
 * A rate is as exact as the nodes' times agree. The starts of a node that is not running cannot
 * follow a clock that is set forward.
 */
static void check_rate(const struct evidence *evidence, const struct run *run, int lock)
{
    const tickbox_duration period = RATE_PERIOD - (evidence->plan->nodes > 1 ? TICK : 0);
    int starts = 1;

    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        const bool may_seem_older =
            evidence->plan->kind != PLAN_SAME &&
            steps_since(evidence, earlier->began, 1) > steps_since(evidence, run->began, 1);

        starts += needs(evidence, earlier, lock) &&
                  earlier->began.time > run->began.time - period && !may_seem_older;
    }
    if (starts > run->limits[lock].rate)
        violation("no rate is exceeded",
                  "the run of %s that began at %.6f on n%d is number %d of lock%d in its period",
                  job_name(run->job), in_seconds(run->began.time), run->node, starts, lock);
}

/* Whether a submitted key was due throughout a span, and had yet to begin at its start. */
static bool was_due_in(const struct evidence *evidence, const struct span *span)
{
    const struct request *last = NULL;

    EACH_REQUEST (request) {
        if (request->asked.time <= span->from && may_count(request) &&
            concerns_key(request, span->job, span->key))
            last = request;
    }
    if (!last || last->operation.kind != OPERATION_SUBMIT || last->answer != ANSWER_DONE ||
        last->answered.time + last->operation.amount > span->from + TICK)
        return false;

    EACH_RECORD (record) {
        if (record->job == span->job && record->key == span->key &&
            record->ended - START >= last->asked.time && record->ended - START <= span->from + TICK)
            return false;
    }
    return true;
}

/* When the job of a span first ran or dropped something in it, or else the span's end. */
static tickbox_duration first_turn(const struct evidence *evidence, const struct span *span)
{
    tickbox_duration turn = span->to;

    EACH_RECORD (record) {
        const tickbox_duration time =
            (record->started < record->ended ? record->started : record->ended) - START;

        if (record->job == span->job && time >= span->from && time < turn)
            turn = time;
    }
    return turn;
}

static void check_not_overtaken(const struct evidence *evidence, const struct span *span, int lock)
{
    const tickbox_duration until = first_turn(evidence, span);
    int counts[JOBS][TRIGGERS + ALL_KEYS] = {{0}};

    EACH_RUN (run) {
        if (!needs(evidence, run, lock) || (run->trigger == NONE && run->key == NONE) ||
            run->record->revivals > 0 || run->limits[lock].holders > 1 ||
            run->began.time <= span->from + TICK || run->began.time >= until)
            continue;
        if (++counts[run->job][run->key == NONE ? run->trigger : TRIGGERS + run->key] >=
            MOST_OVERTAKINGS)
            violation("nobody starves for a lock",
                      "%s/%s waits from %.6f, and %s overtakes it again at %.6f",
                      job_name(span->job), key_name(span->key), in_seconds(span->from),
                      job_name(run->job), in_seconds(run->began.time));
    }
}

void check_locks(const struct evidence *evidence)
{
    for (int lock = 0; lock < LOCKS; lock++) {
        EACH_RUN (run) {
            if (needs(evidence, run, lock))
                check_holders(evidence, run, lock);
            if (needs(evidence, run, lock) && run->limits[lock].rate > 0)
                check_rate(evidence, run, lock);
        }
        EACH_SPAN (span) {
            if (span->kind == SPAN_IN_LINE && has_lock(&evidence->plan->traits[span->job], lock) &&
                !was_clock_set(evidence) && was_due_in(evidence, span))
                check_not_overtaken(evidence, span, lock);
        }
    }
}
