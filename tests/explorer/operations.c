/* What each kind of operation does, and when it applies. */
#include "explorer/operations.h"

#include "explorer/describe.h"
#include "explorer/loading.h"
#include "explorer/request.h"
#include "explorer/verdict.h"
#include "util/basics.h"

#include <string.h>

/* ---- Definitions --------------------------------------------------------------------------- */

/* Gives a node a definition, which one that is down finds when it starts. */
static void redefine(struct node *node, int job, struct job_definition definition)
{
    const struct job_definition before = node->jobs[job];
    const bool is_sure_to_be_stored =
        node->world->plan->nodes == 1 && node_is_well(node) && node->fault.kind == FAULT_NONE;

    /* A job from code has no switch that could be turned later. */
    if (job == CODE_JOB && definition.presence == PRESENCE_DISABLED)
        definition.presence = PRESENCE_ABSENT;
    if (memcmp(&before, &definition, sizeof before) == 0)
        return;

    request_note(node, &(struct operation){OPERATION_SET_TRIGGER, node->index, .job = job});
    world_lock(node->world);
    node->jobs[job] = definition;
    node->world->evidence->ending.may_have_orphans |= job == CODE_JOB && !is_sure_to_be_stored;
    world_unlock(node->world);
    if (node->state == NODE_DOWN || !node_is_reachable(node))
        return;

    conditions_interrupt(node->world, job);
    if (job != CODE_JOB)
        node_load_file(node);
    else if (definition.presence == PRESENCE_ABSENT && before.presence != PRESENCE_ABSENT)
        request_make(node, &(struct operation){OPERATION_SET_PRESENCE, node->index, .job = job});
    else
        node_load_code(node, &before);
    node_advance(node, 0);
}

static void edit(struct node *node, const struct operation *operation)
{
    struct job_definition job = node->jobs[operation->job];
    struct trigger_definition *const trigger = &job.triggers[operation->trigger];
    const struct trigger_definition before = *trigger;

    if (operation->kind == OPERATION_SET_PRESENCE) {
        job.presence = operation->presence;
    } else if (operation->kind == OPERATION_RENAME_TRIGGER) {
        trigger->renames++;
    } else if (operation->kind == OPERATION_SET_PRIORITY) {
        trigger->priority = operation->definition.priority;
    } else {
        *trigger = operation->definition;
        trigger->renames = before.renames;
    }
    redefine(node, operation->job, job);
}

static void copy_jobs(struct node *node, const struct operation *operation)
{
    for (int job = 0; job < JOBS; job++)
        redefine(node, job, node->world->nodes[operation->other_node].jobs[job]);
}

/* The nodes reload one after another, with no time between. */
static void edit_common_sections(struct node *first, const struct operation *operation)
{
    struct world *const world = first->world;
    struct lock_definition *const lock = &world->common.locks[operation->lock];

    world_lock(world);
    if (operation->kind == OPERATION_SET_CALENDAR) {
        world->common.calendar = operation->calendar;
        conditions_interrupt(world, NONE);
    } else {
        lock->holders = operation->limits.holders;
        lock->rate = lock->rate > 0 ? operation->limits.rate : 0;
    }
    EACH_NODE (node) {
        struct lock_definition *const widest = &node->widest_limits[operation->lock];

        widest->holders = TB_MAX(widest->holders, lock->holders);
        widest->rate = TB_MAX(widest->rate, lock->rate);
    }
    world_unlock(world);

    EACH_NODE (node) {
        if (!node_is_reachable(node))
            continue;
        node_load_file(node);
        node_advance(node, 0);
    }
}

static void behave(struct node *node, const struct operation *operation)
{
    world_lock(node->world);
    node->world->behaviours[operation->job] = operation->behaviour;
    world_unlock(node->world);
}

/* Only with a store does it pass over a schedule that is running or about to, as the manual says.
 */
static void retry(struct node *node, const struct operation *operation)
{
    const struct evidence *const evidence = node->world->evidence;
    bool may_be_claimed = evidence->plan->traits[operation->job].locks != 0;

    EACH_RUN (run)
        may_be_claimed |= run->end == RUN_GOING;
    if (evidence->plan->kind != PLAN_SAME || !may_be_claimed ||
        !last_request(evidence, OPERATION_SCHEDULE, operation->job, UINT64_MAX))
        request_make(node, operation);
}

/* ---- Nodes and faults ---------------------------------------------------------------------- */

static void step_clock(struct node *first, const struct operation *operation)
{
    struct world *const world = first->world;

    conditions_interrupt(world, NONE);
    world->zero += operation->amount;
    EACH_NODE (node) {
        if (node->state == NODE_DOWN)
            continue;
        node_set_clock(node);
        node_advance(node, 0);
    }
}

static void start(struct node *node, const struct operation *operation)
{
    (void)operation;
    node_start(node);
}

static void stop(struct node *node, const struct operation *operation)
{
    node_stop(node, operation->at_once ? TICKBOX_SHUTDOWN_NOW : TICKBOX_SHUTDOWN_GRACEFUL);
}

static void plan_fault(struct node *node, const struct operation *operation)
{
    world_lock(node->world);
    node->fault = (struct fault){
        .kind = operation->kind == OPERATION_CRASH ? FAULT_CRASH : FAULT_CUT,
        .point = operation->point,
        .lasts = operation->amount,
    };
    if (operation->point.exchanges == NONE)
        node_suffer_fault(node);
    world_unlock(node->world);
}

static void deafen(struct node *node, const struct operation *operation)
{
    node->deaf_until = node->world->time + operation->amount;
}

static void suspend(struct node *node, const struct operation *operation)
{
    node_suspend(node, operation->amount);
}

/* ---- The table ----------------------------------------------------------------------------- */

static bool always(struct node *node)
{
    (void)node;
    return true;
}

static bool is_down(struct node *node)
{
    return node->state == NODE_DOWN;
}

static bool is_awake(struct node *node)
{
    return node->state != NODE_DOWN && node->suspended_until == 0;
}

static bool can_be_edited(struct node *node)
{
    return is_down(node) || node_is_reachable(node);
}

static bool all_can_be_edited(struct node *any)
{
    struct world *const world = any->world;

    EACH_NODE (node) {
        if (!can_be_edited(node))
            return false;
    }
    return true;
}

/* Setting the clock of a suspended node would wake it. */
static bool none_is_suspended(struct node *any)
{
    struct world *const world = any->world;

    EACH_NODE (node) {
        if (!is_down(node) && !is_awake(node))
            return false;
    }
    return true;
}

static const struct {
    bool (*applies)(struct node *node);
    void (*perform)(struct node *node, const struct operation *operation);
} kinds[OPERATION_KINDS] = {
    [OPERATION_SUBMIT] = {node_is_reachable, request_make},
    [OPERATION_SCHEDULE] = {node_is_reachable, request_make},
    [OPERATION_BACKFILL] = {node_is_reachable, request_make},
    [OPERATION_RETRY] = {node_is_reachable, retry},
    [OPERATION_LOOK] = {node_is_well, request_make},
    [OPERATION_CANCEL] = {node_is_reachable, request_make},
    [OPERATION_RUN_NOW] = {node_is_reachable, request_make},
    [OPERATION_INTERRUPT] = {node_is_reachable, request_make},
    [OPERATION_PAUSE] = {node_is_reachable, request_make},
    [OPERATION_RESUME] = {node_is_reachable, request_make},
    [OPERATION_BEHAVE] = {always, behave},
    [OPERATION_SET_TRIGGER] = {can_be_edited, edit},
    [OPERATION_SET_PRIORITY] = {can_be_edited, edit},
    [OPERATION_RENAME_TRIGGER] = {can_be_edited, edit},
    [OPERATION_SET_PRESENCE] = {can_be_edited, edit},
    [OPERATION_COPY_JOBS] = {can_be_edited, copy_jobs},
    [OPERATION_SET_LOCK] = {all_can_be_edited, edit_common_sections},
    [OPERATION_SET_CALENDAR] = {all_can_be_edited, edit_common_sections},
    [OPERATION_STEP_CLOCK] = {none_is_suspended, step_clock},
    [OPERATION_START] = {is_down, start},
    [OPERATION_STOP] = {is_awake, stop},
    [OPERATION_CRASH] = {is_awake, plan_fault},
    [OPERATION_CUT] = {is_awake, plan_fault},
    [OPERATION_DEAFEN] = {is_awake, deafen},
    [OPERATION_SUSPEND] = {is_awake, suspend},
};

void operation_perform(struct world *world, const struct operation *operation)
{
    struct node *const node = &world->nodes[operation->node];
    struct tb_text words = {0};

    if (!operation->by_sql && !kinds[operation->kind].applies(node))
        return;

    describe_operation(&words, operation);
    world_lock(world);
    evidence_tell(world->evidence, world->time, node->index, "> %s", tb_text_string(&words));
    world_unlock(world);
    tb_text_free(&words);

    conditions_note_operation(world);
    if (operation->kind >= OPERATION_SET_LOCK)
        request_note(node, operation);
    kinds[operation->kind].perform(node, operation);
    node_advance(node, 0);
    world_settle(world);
    conditions_observe(world);
}
