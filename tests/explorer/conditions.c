/* Finding the spans of time in which a job could run, or a trigger had one definition. */
#include "explorer/conditions.h"

#include "explorer/verdict.h"
#include "explorer/world.h"

bool conditions_may_be_paused(const struct world *world, int job)
{
    const struct evidence *const evidence = world->evidence;
    bool paused = false;

    EACH_REQUEST (request) {
        const struct operation *const operation = &request->operation;

        if ((operation->all ? JOBS : operation->job) != job)
            continue;
        if (operation->kind == OPERATION_PAUSE && may_count(request))
            paused = true;
        if (operation->kind == OPERATION_RESUME && request->answer == ANSWER_DONE)
            paused = false;
    }
    return paused;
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

static bool is_ready(struct world *world, int job)
{
    const struct evidence *const evidence = world->evidence;

    if (!is_enabled(world, job) || conditions_may_be_paused(world, job) ||
        conditions_may_be_paused(world, JOBS))
        return false;

    EACH_RUN (run) {
        if (run->job == job && run->end == RUN_GOING)
            return false;
    }
    EACH_NODE (node) {
        if (has_job(node, job) && has_free_thread(node, job))
            return true;
    }
    return false;
}

/* How the nodes that have a job define one of its triggers. */
struct opinion {
    const struct trigger_definition *slowest; /* NULL if no node has the job */
    bool all_repeat;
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
    }
    return opinion;
}

/* Extends the open span that is like `now` if the condition holds, and otherwise ends it. */
static void observe(struct world *world, struct span now, bool holds)
{
    struct evidence *const evidence = world->evidence;
    struct span **const open = &world->conditions.open[now.kind][now.job][now.trigger];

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

static void observe_trigger(struct world *world, int job, int trigger, bool calm, bool ready)
{
    const struct opinion opinion = opinion_on(world, job, trigger);
    const struct span *const agreed = world->conditions.open[SPAN_AGREED][job][trigger];
    struct span now = {.kind = SPAN_FIRING, .job = job, .trigger = trigger};

    if (opinion.slowest)
        now.definition = *opinion.slowest;
    observe(world, now, ready && opinion.all_repeat);

    /* An agreement begins when the store must know of it, and lasts through faults and outages. */
    const bool goes_on = agreed && is_same_schedule(&agreed->definition, &now.definition);
    now.kind = SPAN_AGREED;
    if (is_any_node_up(world))
        observe(world, now,
                (calm || goes_on) && opinion.alike && is_enabled(world, job) &&
                    now.definition.rule != RULE_NONE);
}

void conditions_observe(struct world *world)
{
    const bool calm = world_is_calm(world);

    world_lock(world);
    for (int job = 0; job < JOBS; job++) {
        const bool ready = calm && is_ready(world, job);

        observe(world, (struct span){.kind = SPAN_READY, .job = job}, ready);
        for (int trigger = 0; trigger < TRIGGERS; trigger++)
            observe_trigger(world, job, trigger, calm, ready);
    }
    world_unlock(world);
}

void conditions_interrupt(struct world *world, int job)
{
    for (int kind = 0; kind < SPAN_KINDS; kind++) {
        for (int each = 0; each < JOBS; each++) {
            for (int trigger = 0; trigger < TRIGGERS && (job == NONE || job == each); trigger++)
                world->conditions.open[kind][each][trigger] = NULL;
        }
    }
}

void conditions_close(struct world *world)
{
    bool *const runnable = world->evidence->ending.runnable;

    for (int job = 0; job < JOBS; job++)
        runnable[job] = is_enabled(world, job);
    runnable[FOLLOWER] = true;
}
