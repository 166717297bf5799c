/* Finding the spans of time in which a job could run, or a trigger had one definition. */
#include "explorer/conditions.h"

#include "explorer/scope.h"
#include "explorer/verdict.h"
#include "explorer/world.h"
#include "util/basics.h"

#include <string.h>

static bool may_be_paused(const struct evidence *evidence, int job, int trigger, int key)
{
    EACH_REQUEST (pause) {
        if (pause->operation.kind == OPERATION_PAUSE &&
            scope_covers(&pause->operation, job, trigger, key) && pause_may_stand(evidence, pause))
            return true;
    }
    return false;
}

static bool has_job(const struct node *node, int job)
{
    return node->state != NODE_DOWN && node->jobs[job].presence != PRESENCE_ABSENT;
}

/* Where nodes differ on whether a job is enabled, nothing is expected of it. */
static bool is_enabled(struct world *world, int job)
{
    bool found = false;

    EACH_NODE (node) {
        if (has_job(node, job) && node->jobs[job].presence == PRESENCE_DISABLED)
            return false;
        found = found || has_job(node, job);
    }
    return found;
}

static bool has_free_thread(const struct node *node, int job)
{
    const struct evidence *const evidence = node->world->evidence;
    const struct job_traits *const traits = evidence->plan->traits;
    int busy = 0;

    EACH_RUN (run) {
        busy +=
            run->end == RUN_GOING && run->node == node->index && run->job != FOLLOWER &&
            (traits[run->job].overlap == OVERLAP_FREELY) == (traits[job].overlap == OVERLAP_FREELY);
    }
    return busy < evidence->plan->threads;
}

/* Runs that were lost twice in a row go one at a time, whatever their jobs. */
static bool may_be_a_suspect(const struct evidence *evidence, const struct run *run)
{
    EACH_ANNOUNCED (record) {
        if (run->attempt > 2 && record->outcome == TICKBOX_OUTCOME_LOST &&
            is_same_id(&record->id, &run->id))
            return true;
    }
    return false;
}

/* Whether a run of the job could start, pauses and locks aside. */
static bool has_room(struct world *world, int job)
{
    const struct evidence *const evidence = world->evidence;

    if (!is_enabled(world, job))
        return false;

    EACH_RUN (run) {
        if (run->end == RUN_GOING && (run->job == job || may_be_a_suspect(evidence, run)))
            return false;
    }
    EACH_NODE (node) {
        if (has_job(node, job) && has_free_thread(node, job))
            return true;
    }
    return false;
}

/* A run that has its locks may keep them while it waits for a thread. */
static bool can_locks_be_used_at_once(struct world *world)
{
    for (int job = 0; job < JOBS; job++) {
        EACH_NODE (node) {
            if (world->plan->traits[job].locks != 0 && has_job(node, job) &&
                !has_free_thread(node, job))
                return false;
        }
    }
    return true;
}

/* A node that went away may have left starts that count for a period, by a clock that is ahead. */
static bool has_rate_room(const struct world *world, int lock)
{
    const struct evidence *const evidence = world->evidence;
    const struct span *const calm = world->conditions.open[SPAN_CALM][0][0];
    const int rate = world->common.locks[lock].rate;
    const tickbox_duration since =
        world->time - RATE_PERIOD - 2 * TICK - short_steps_back(evidence);
    int starts = 0;

    if (rate == 0)
        return true;
    EACH_RUN (run)
        starts += has_lock(&world->plan->traits[run->job], lock) && run->began.time > since;
    return starts < rate && calm && calm->from <= since;
}

/* A run waits behind those that need another lock too, so this asks that none is in use. */
static bool are_locks_free(struct world *world)
{
    const struct evidence *const evidence = world->evidence;

    EACH_RUN (run) {
        if (run->end == RUN_GOING && world->plan->traits[run->job].locks != 0)
            return false;
    }
    for (int lock = 0; lock < LOCKS; lock++) {
        if (!has_rate_room(world, lock))
            return false;
    }
    return can_locks_be_used_at_once(world);
}

/* How the nodes that have a job define one of its triggers. */
struct opinion {
    const struct trigger_definition *slowest; /* NULL if no node has the job */
    bool all_repeat;
    bool any_excepts;
    bool alike;
};

static struct opinion opinion_on(struct world *world, int job, int trigger)
{
    struct opinion opinion = {.all_repeat = true, .alike = true};

    EACH_NODE (node) {
        const struct trigger_definition *const definition = &node->jobs[job].triggers[trigger];

        if (!has_job(node, job))
            continue;
        opinion.all_repeat = opinion.all_repeat && repeats(definition);
        opinion.alike =
            opinion.alike && (!opinion.slowest || is_same_schedule(definition, opinion.slowest));
        if (!opinion.slowest || definition->seconds > opinion.slowest->seconds)
            opinion.slowest = definition;
        opinion.any_excepts = opinion.any_excepts || definition->excepts;
    }
    return opinion;
}

/* Extends the open span that is like `now` if the condition holds, and otherwise ends it. */
static void observe(struct world *world, struct span now, bool holds)
{
    struct evidence *const evidence = world->evidence;
    const int part = TB_MAX(TB_MAX(now.trigger, now.key), 0);
    struct span **const open = &world->conditions.open[now.kind][now.job][part];

    if (!holds || (*open && !is_same_schedule(&(*open)->definition, &now.definition)))
        *open = NULL;
    if (!holds)
        return;

    if (!*open) {
        REQUIRE(evidence->span_count < MAX_SPANS);
        *open = &evidence->spans[evidence->span_count++];
        **open = now;
        (*open)->from = world->time;
        (*open)->zero = world->zero;
    }
    (*open)->to = world->time;
}

static bool is_any_node_up(struct world *world)
{
    EACH_NODE (node) {
        if (node->state != NODE_DOWN)
            return true;
    }
    return false;
}

/* Differs from what it was before whenever another node's definitions may have come into force. */
static int count_changes_of_rule(struct world *world)
{
    const struct evidence *const evidence = world->evidence;
    int count = 0;

    EACH_REQUEST (request) {
        const enum operation_kind kind = request->operation.kind;

        count += kind >= OPERATION_SET_TRIGGER && kind <= OPERATION_STOP ? MAX_NODES + 1 : 0;
    }
    EACH_NODE (node)
        count += node->state == NODE_DOWN;
    return count;
}

/* A change between the definitions of two nodes is an edit, after which the wait begins anew. */
static void note_dispute(struct world *world, int job, int trigger, bool is_disputed)
{
    struct dispute *const dispute = &world->conditions.disputes[job][trigger];
    const int changes = is_disputed ? count_changes_of_rule(world) : 0;

    if (is_disputed != dispute->is_open || changes != dispute->changes)
        world->conditions.open[SPAN_FIRING][job][trigger] = NULL;
    *dispute = (struct dispute){is_disputed, changes};
}

/* Where nodes differ on a trigger, only some of them may have the one in force. */
static bool have_all_a_free_thread(struct world *world, int job)
{
    EACH_NODE (node) {
        if (has_job(node, job) && !has_free_thread(node, job))
            return false;
    }
    return true;
}

static void observe_trigger(struct world *world, int job, int trigger, bool calm, bool ready)
{
    const struct opinion opinion = opinion_on(world, job, trigger);
    const struct span *const agreed = world->conditions.open[SPAN_AGREED][job][trigger];
    struct span now = {.kind = SPAN_FIRING, .job = job, .trigger = trigger, .key = NONE};

    if (opinion.slowest)
        now.definition = *opinion.slowest;
    now.definition.excepts = opinion.any_excepts;
    note_dispute(world, job, trigger, !opinion.alike);
    observe(world, now,
            ready && opinion.all_repeat && (opinion.alike || have_all_a_free_thread(world, job)) &&
                !may_be_paused(world->evidence, job, trigger, NONE));

    /* An agreement begins when the store must know of it, and lasts through faults and outages. */
    const bool goes_on = agreed && is_same_schedule(&agreed->definition, &now.definition);
    now.kind = SPAN_AGREED;
    if (is_any_node_up(world))
        observe(world, now,
                (calm || goes_on) && opinion.alike && is_enabled(world, job) &&
                    now.definition.rule != RULE_NONE);
}

static void observe_key(struct world *world, int job, int key, bool in_line, bool ready)
{
    const bool is_held = in_line && may_be_paused(world->evidence, job, NONE, key);
    struct span now = {.kind = SPAN_READY, .job = job, .trigger = NONE, .key = key};

    observe(world, now, ready && !is_held);
    now.kind = SPAN_IN_LINE;
    observe(world, now, in_line && !is_held && world->plan->traits[job].locks != 0);
}

/* A node that works, and has no run in progress, has none that has its locks and waits. */
static void forget_old_limits(struct node *node)
{
    const struct evidence *const evidence = node->world->evidence;

    EACH_RUN (run) {
        if (run->node == node->index && run->end == RUN_GOING)
            return;
    }
    memcpy(node->widest_limits, node->world->common.locks, sizeof node->widest_limits);
}

void conditions_observe(struct world *world)
{
    const bool calm = world_is_calm(world);

    world_lock(world);
    observe(world, (struct span){.kind = SPAN_CALM, .trigger = NONE, .key = NONE}, calm);
    for (int job = 0; job < JOBS; job++) {
        const bool in_line = calm && has_room(world, job);
        const bool ready =
            in_line && (world->plan->traits[job].locks == 0 || are_locks_free(world));

        for (int key = 0; key < ALL_KEYS; key++)
            observe_key(world, job, key, in_line, ready);
        for (int trigger = 0; trigger < TRIGGERS; trigger++)
            observe_trigger(world, job, trigger, calm, ready);
    }
    EACH_NODE (node) {
        if (calm)
            forget_old_limits(node);
    }
    world_unlock(world);
}

void conditions_interrupt(struct world *world, int job)
{
    for (int kind = 0; kind < SPAN_KINDS; kind++) {
        for (int each = 0; each < JOBS; each++) {
            if (job == NONE || (job == each && kind != SPAN_CALM))
                memset(world->conditions.open[kind][each], 0,
                       sizeof world->conditions.open[kind][each]);
        }
    }
}

void conditions_note_operation(struct world *world)
{
    memset(world->conditions.open[SPAN_IN_LINE], 0, sizeof world->conditions.open[SPAN_IN_LINE]);
}

void conditions_close(struct world *world)
{
    bool *const runnable = world->evidence->ending.runnable;

    for (int job = 0; job < JOBS; job++)
        runnable[job] = is_enabled(world, job);
    runnable[FOLLOWER] = true;
}
