/*
 * The checks that a store changes nothing about what one healthy scheduler does.
 *
 * Where several runs wait for one thread or lock, one backend may offer them in another order than
 * the next. Jobs that compete in this way form a party, and each party is compared up to its first
 * such choice.
 */
#include "explorer/checks.h"
#include "explorer/verdict.h"
#include "util/basics.h"

#include <string.h>

#define RULE "all backends give the same records"

/* A set of jobs has a bit for each. */
#define ALL_JOBS (~0U)

static bool is_in(unsigned jobs, int job)
{
    return (jobs & 1U << job) != 0;
}

/* ---- Parties ---- */

static bool share_an_executor(const struct plan *plan, int a, int b)
{
    return a != FOLLOWER && b != FOLLOWER &&
           (plan->traits[a].overlap == OVERLAP_FREELY) ==
               (plan->traits[b].overlap == OVERLAP_FREELY);
}

static bool was_executor_ever_full(const struct evidence *evidence, int job)
{
    EACH_RUN (run) {
        int busy = 0;

        for (const struct run *other = evidence->runs; other <= run; other++)
            busy += share_an_executor(evidence->plan, job, other->job) &&
                    other->ended.order > run->began.order;
        if (busy >= evidence->plan->threads)
            return true;
    }
    return false;
}

static unsigned party_of(const struct evidence *first, const struct evidence *second, int job)
{
    const struct plan *const plan = first->plan;
    unsigned party = 1U << job;

    for (unsigned done = 0; done != party;) {
        const int member = __builtin_ctz(party & ~done);
        const bool was_full =
            was_executor_ever_full(first, member) || was_executor_ever_full(second, member);

        for (int other = 0; other < JOBS; other++) {
            if ((plan->traits[member].locks & plan->traits[other].locks) != 0 ||
                (was_full && share_an_executor(plan, member, other)))
                party |= 1U << other;
        }
        done |= 1U << member;
    }
    return party;
}

/* ---- Choices ---- */

static bool is_same_item(const struct run *a, const struct run *b)
{
    return a->job == b->job && a->trigger == b->trigger && a->key == b->key &&
           (a->trigger != NONE || a->planned == b->planned) && a->attempt == b->attempt;
}

static bool has_run_like(const struct evidence *evidence, const struct run *model)
{
    EACH_RUN (run) {
        if (is_same_item(run, model) && run->began.time == model->began.time)
            return true;
    }
    return false;
}

/* The first run of the jobs that `other` lacks, or NULL. */
static const struct run *first_own_run(const struct evidence *evidence,
                                       const struct evidence *other, unsigned jobs)
{
    EACH_RUN (run) {
        if (is_in(jobs, run->job) && !has_run_like(other, run))
            return run;
    }
    return NULL;
}

/* Of two that come due together, the first in line may take the lock and still wait for more. */
static bool has_rival_for_a_lock(const struct evidence *evidence, const struct run *run)
{
    const struct job_traits *const traits = evidence->plan->traits;

    EACH_ANNOUNCED (record) {
        if ((traits[record->job].locks & traits[run->job].locks) != 0 &&
            record->planned == run->planned &&
            (record->job != run->job || record->trigger != run->trigger || record->key != run->key))
            return true;
    }
    return false;
}

/* When the backends first started different runs, unless priorities left them no choice. */
static tickbox_duration first_free_choice(const struct evidence *first,
                                          const struct evidence *second, unsigned jobs)
{
    const struct run *const a = first_own_run(first, second, jobs);
    const struct run *const b = first_own_run(second, first, jobs);

    if (!a || !b)
        return TICKBOX_FOREVER;

    const struct run *const earlier = a->began.time <= b->began.time ? a : b;

    if (has_rival_for_a_lock(first, earlier))
        return earlier->began.time;
    if (a->began.time != b->began.time)
        return TICKBOX_FOREVER;

    const bool is_settled = a->planned == b->planned &&
                            a->definition.priority != b->definition.priority && a->attempt == 1 &&
                            b->attempt == 1 && a->planned == a->started && b->planned == b->started;
    return is_settled ? TICKBOX_FOREVER : a->began.time;
}

static bool is_dropped(const struct record *record)
{
    return record->started == TICKBOX_NEVER &&
           has_outcome(record, OUTCOME(MISSED) | OUTCOME(SKIPPED));
}

/*
 * A choice also shows in a firing that is dropped, since that happens when it comes to the head of
 * its queue. The other backend drops it at another time, or has just given its lock to a run.
 */
static bool shows_a_choice(const struct record *record, const struct evidence *evidence)
{
    const struct job_traits *const traits = evidence->plan->traits;

    if (!is_dropped(record))
        return false;

    EACH_ANNOUNCED (other) {
        if (is_dropped(other) && other->job == record->job && other->trigger == record->trigger &&
            other->key == record->key && other->planned == record->planned &&
            other->announced != record->announced)
            return true;
    }
    EACH_RUN (run) {
        if ((traits[run->job].locks & traits[record->job].locks) != 0 &&
            run->began.time == record->announced)
            return true;
    }
    return false;
}

/* ---- Records ---- */

/* A store shows a key's successor to no node before the key's run has ended. */
static bool is_of_a_removed_successor(const struct evidence *evidence, const struct record *record)
{
    if (record->key == NONE || !strstr(record->words, "its job was removed"))
        return false;

    EACH_REQUEST (removal) {
        EACH_RUN (run) {
            if (removal->operation.kind == OPERATION_SET_PRESENCE && run->job == record->job &&
                run->key == record->key && run->began.order < removal->asked.order &&
                run->ended.order > removal->asked.order)
                return true;
        }
    }
    return false;
}

static int count_alike(const struct evidence *evidence, const struct record *model)
{
    int count = 0;

    EACH_ANNOUNCED (record)
        count += strcmp(record->words, model->words) == 0;
    return count;
}

/* The first record of the jobs before `until` that `evidence` has more often than `other`, or NULL.
 */
static const struct record *first_surplus(const struct evidence *evidence,
                                          const struct evidence *other, unsigned jobs,
                                          tickbox_duration until)
{
    EACH_ANNOUNCED (record) {
        if (is_in(jobs, record->job) && record->announced < until &&
            count_alike(evidence, record) > count_alike(other, record) &&
            !is_of_a_removed_successor(evidence, record))
            return record;
    }
    return NULL;
}

static _Noreturn void report(const struct record *first, const struct record *second)
{
    violation(RULE, "\n  the first has:  %s\n  the second has: %s",
              first ? first->words : "nothing else", second ? second->words : "nothing else");
}

/* Returns the time up to which it could compare them. */
static tickbox_duration compare_party(const struct evidence *first, const struct evidence *second,
                                      unsigned jobs, tickbox_duration end)
{
    const tickbox_duration choice = first_free_choice(first, second, jobs);
    const struct record *const lacking = first_surplus(first, second, jobs, TB_MIN(choice, end));
    const struct record *const extra = first_surplus(second, first, jobs, TB_MIN(choice, end));

    if (lacking && (!extra || lacking->announced <= extra->announced) &&
        shows_a_choice(lacking, second))
        return lacking->announced;
    if (extra && (!lacking || extra->announced <= lacking->announced) &&
        shows_a_choice(extra, first))
        return extra->announced;
    if (lacking || extra)
        report(lacking, extra);
    return choice;
}

static void check_all_were_announced(const struct evidence *second)
{
    if (second->record_count != second->announced_count)
        violation(RULE, "listeners got %d of the store's %d", second->announced_count,
                  second->record_count);
}

int check_sameness(const struct evidence *first, const struct evidence *second)
{
    const struct evidence *const evidence = first;

    /* A history lasts until no run is in progress, and so longer after some choices. */
    const tickbox_duration end = first->ending.time == second->ending.time
                                     ? TICKBOX_FOREVER
                                     : TB_MIN(first->ending.time, second->ending.time);
    tickbox_duration until[JOBS + 1] = {[FOLLOWER] = TICKBOX_FOREVER};
    bool has_chosen = false;
    int left_out = 0;

    for (int job = 0; job < JOBS; job++) {
        until[job] = compare_party(first, second, party_of(first, second, job), end);
        has_chosen |= until[job] != TICKBOX_FOREVER;
        if (evidence->plan->traits[job].followed)
            until[FOLLOWER] = TB_MIN(until[FOLLOWER], until[job]);
    }
    compare_party(first, second, 1U << FOLLOWER, TB_MIN(until[FOLLOWER], end));
    if (!has_chosen && end != TICKBOX_FOREVER)
        violation(RULE, "only one has a run in progress at the end");
    check_all_were_announced(second);

    EACH_ANNOUNCED (record)
        left_out += record->announced >= TB_MIN(until[record->job], end);
    return left_out;
}
