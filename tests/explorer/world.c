/* Playing a plan: its operations, the time between them, and the calm that follows. */
#include "explorer/world.h"

#include "explorer/links.h"
#include "explorer/operations.h"
#include "explorer/scope.h"
#include "explorer/verdict.h"
#include "util/basics.h"
#include "util/hash.h"

#include <stdlib.h>
#include <unistd.h>

/* Long enough for the longest run, its retries, and then the longest period. */
#define CALM_AT_THE_END SECONDS(75)
#define LONGEST_ENDING  SECONDS(3000)

enum { MOST_ROUNDS = 200 };

static uint64_t entropy;

/* This replaces the C library's, so that the ids of nodes and runs follow from the seed too. */
int getentropy(void *buffer, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        entropy = tb_hash_number(entropy, i + 1);
        ((unsigned char *)buffer)[i] = (unsigned char)(entropy >> 32);
    }
    return 0;
}

void world_lock(struct world *world)
{
    pthread_mutex_lock(&world->evidence->lock);
}

void world_unlock(struct world *world)
{
    pthread_mutex_unlock(&world->evidence->lock);
}

/* The nodes take turns to be first. */
static struct node *node_in_turn(struct world *world, int turn)
{
    const uint64_t first = tb_hash_number(world->plan->seed, (uint64_t)world->time) % MAX_NODES;

    return &world->nodes[((int)first + turn) % world->plan->nodes];
}

void world_settle(struct world *world)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool busy = false;

        for (int turn = 0; turn < world->plan->nodes; turn++)
            busy = node_settle(node_in_turn(world, turn)) || busy;
        if (!busy)
            return;
    }
    violation("it comes to rest", "the nodes keep writing at one instant");
}

static void tick(struct world *world, tickbox_duration duration)
{
    for (int turn = 0; turn < world->plan->nodes; turn++)
        node_advance(node_in_turn(world, turn), duration);

    world_lock(world);
    world->time += duration;
    world_unlock(world);

    leases_expire(world);
    world_settle(world);
    conditions_observe(world);
    EACH_NODE (node)
        node_recover(node);
    world_settle(world);
}

void world_wait(struct world *world, tickbox_duration duration)
{
    for (; duration > 0; duration -= TICK)
        tick(world, TB_MIN(duration, TICK));
}

bool world_is_calm(struct world *world)
{
    int up = 0;

    EACH_NODE (node) {
        if (node->state != NODE_DOWN && !node_is_well(node))
            return false;
        up += node->state != NODE_DOWN;
    }
    return up > 0 && world->leases.count <= up;
}

/* Ends the faults and pauses. Nodes that are down stay so, and definitions go on differing. */
static struct node *make_calm(struct world *world)
{
    for (;; world_wait(world, TICK)) {
        bool all_down = true;

        if (world->time > LONGEST_ENDING)
            violation("it comes to rest", "the nodes do not recover");
        EACH_NODE (node) {
            all_down = all_down && node->state == NODE_DOWN;
            if (node->state == NODE_UP && world_is_calm(world))
                return node;
        }
        if (all_down)
            operation_perform(world, &(struct operation){.kind = OPERATION_START});
    }
}

/* A pause that is about a job stays if no node has that. */
static void resume(struct world *world, const struct request *pause)
{
    struct operation operation = pause->operation;
    const bool needs_job = operation.scope != SCOPE_ALL && operation.scope != SCOPE_GROUP;

    operation.kind = OPERATION_RESUME;
    while (pause_may_stand(world->evidence, pause)) {
        operation.node = make_calm(world)->index;
        EACH_NODE (node) {
            if (node_is_well(node) && node->jobs[operation.job].presence != PRESENCE_ABSENT)
                operation.node = node->index;
        }
        if (needs_job &&
            world->nodes[operation.node].jobs[operation.job].presence == PRESENCE_ABSENT)
            return;
        operation_perform(world, &operation);
        world_wait(world, TICKBOX_MILLISECOND);
    }
}

/* Under a low rate, the triggers alone can keep a backlog from ever ending. */
static void raise_rates(struct world *world)
{
    enum { AMPLE_RATE = 1000 };

    for (int lock = 0; lock < LOCKS; lock++) {
        const struct operation raise = {.kind = OPERATION_SET_LOCK,
                                        .lock = lock,
                                        .limits = {world->common.locks[lock].holders, AMPLE_RATE}};

        while (world->common.locks[lock].rate % AMPLE_RATE != 0) {
            make_calm(world);
            operation_perform(world, &raise);
        }
    }
}

static bool is_any_run_going(const struct evidence *evidence)
{
    EACH_RUN (run) {
        if (run->end == RUN_GOING)
            return true;
    }
    return false;
}

static struct node *come_to_an_end(struct world *world)
{
    const struct evidence *const evidence = world->evidence;

    world_lock(world);
    evidence_tell(world->evidence, world->time, 0, "> no more faults; runs are short and succeed");
    for (int job = 0; job < JOBS; job++)
        world->behaviours[job] = (struct behaviour){0};
    EACH_NODE (node)
        node->fault.kind = FAULT_NONE;
    world_unlock(world);

    EACH_REQUEST (request)
        resume(world, request);
    raise_rates(world);

    tickbox_duration end = world->time + CALM_AT_THE_END;
    while (world->time < end || is_any_run_going(world->evidence)) {
        if (!world_is_calm(world)) {
            make_calm(world);
            end = world->time + CALM_AT_THE_END;
        }
        world_wait(world, TICK);
    }

    /* A key that was put off by a clock that went back comes due at last. */
    world_wait(world, TB_MIN(steps_since(world->evidence, (struct moment){0}, -1), SECONDS(100)));
    while (is_any_run_going(world->evidence))
        world_wait(world, TICK / 3);
    return make_calm(world);
}

struct evidence *world_play(const struct plan *plan, enum backend backend, bool detailed)
{
    struct world *const world = calloc(1, sizeof *world);
    struct evidence *const evidence = evidence_new(plan);

    REQUIRE(world);
    entropy = plan->seed;
    world->plan = plan;
    world->evidence = evidence;
    world->database = backend == BACKEND_MEMORY ? NULL : database_open(backend, plan->seed);
    world->detailed = detailed;
    world->zero = START;
    world->common = plan->common;
    EACH_NODE (node)
        node_init(node, world);

    for (int i = 0; i < plan->operation_count; i++) {
        operation_perform(world, &plan->operations[i]);
        world_wait(world, plan->operations[i].then_wait);
    }
    node_report(come_to_an_end(world));
    conditions_close(world);
    link_records(evidence);
    verdict_count_runs(evidence->run_count);

    EACH_NODE (node)
        node_crash(node);
    leases_free(world);
    database_close(world->database);
    free(world);
    return evidence;
}
