/* A request may wait for another node, so it is made on a thread of its own. */
#include "explorer/request.h"

#include "explorer/calls.h"
#include "explorer/scope.h"
#include "explorer/verdict.h"
#include "store/store.h"
#include "time/clock.h"

#include <errno.h>

/* A request may have to wait out a suspended node's lease, and then its own node's cut. */
#define LONGEST_WAIT SECONDS(120)

struct call {
    struct node *node;
    struct request *request;
    unsigned failed_exchanges; /* of the node, before the call */
};

static bool resumes_an_empty_group(const struct node *node, const struct operation *operation)
{
    for (int job = 0; job < GROUPED_JOBS; job++) {
        if (node->jobs[job].presence != PRESENCE_ABSENT)
            return false;
    }
    return operation->kind == OPERATION_RESUME && operation->scope == SCOPE_GROUP;
}

static enum answer judge_result(const struct call *call, int result, const tickbox_error *error)
{
    const struct request *const request = call->request;
    const struct operation *const operation = &request->operation;
    const struct node *const node = call->node;
    const enum presence presence = node->jobs[operation->job].presence;
    const bool store_failed = node->store_failed || node_is_cut_off(node) ||
                              node->failed_exchanges != call->failed_exchanges;

    /* A removal does not wait for the store. */
    if (node->crashed || (result == -EIO && store_failed) ||
        operation->kind == OPERATION_SET_PRESENCE)
        return ANSWER_UNCERTAIN;

    /* A range without a firing replaces nothing. */
    if (operation->kind == OPERATION_BACKFILL && result == 0)
        return ANSWER_REFUSED;
    if (result >= 0)
        return ANSWER_DONE;

    /* A cancel works on a job that is absent, and gives this in place of 0. */
    if (result == -ENOENT && presence == PRESENCE_ABSENT)
        return operation->kind == OPERATION_CANCEL ? ANSWER_DONE : ANSWER_REFUSED;
    if (result == -EPERM && presence == PRESENCE_DISABLED)
        return ANSWER_REFUSED;

    /* The node lacks the trigger, or all jobs of the group, and knows of no pause of it. */
    if (result == -ENOENT &&
        (operation->scope == SCOPE_TRIGGER || resumes_an_empty_group(node, operation)))
        return operation->kind == OPERATION_RESUME && request->calm ? ANSWER_DONE : ANSWER_REFUSED;
    violation("valid calls succeed", "one gave %d: %s", result, error->message);
}

static void *make_call(void *argument)
{
    const struct call *const call = argument;
    struct request *const request = call->request;
    struct node *const node = call->node;
    tickbox_error error = {""};
    const int result = call_library(node, request, &error);

    world_lock(node->world);
    request->answer = judge_result(call, result, &error);
    request->result = result > 0 ? result : 0;
    request->answered = node_tell(node, "  answers %d %s", result, result < 0 ? error.message : "");
    world_unlock(node->world);
    return NULL;
}

/* Waits until the call has returned, or is blocked by another node, and tells which it is. */
static bool has_returned(const struct call *call, pthread_t thread)
{
    for (;;) {
        const struct timespec soon =
            tb_timespec(tb_clock_read(CLOCK_REALTIME) + TICKBOX_MILLISECOND);

        if (pthread_timedjoin_np(thread, NULL, &soon) == 0)
            return true;
        if (call->node->world->database && tb_store_waits_for_peer(call->node->scheduler)) {
            node_advance(call->node, 0);
            if (tb_store_waits_for_peer(call->node->scheduler))
                return false;
        }
    }
}

/* Runs that begin at one instant do so in any order, so neither is the older. */
static bool has_twin(const struct evidence *evidence, const struct run *run)
{
    EACH_RUN (other) {
        if (other != run && other->job == run->job && other->began.time == run->began.time)
            return true;
    }
    return false;
}

/* The trigger or run that an operation's scope names. A resume takes up the name that is paused. */
static struct name target_of(const struct node *node, const struct operation *operation)
{
    const struct evidence *const evidence = node->world->evidence;
    const int job = operation->job;

    if (operation->scope == SCOPE_RUN) {
        EACH_RUN (run) {
            if (run->job == job && run->end == RUN_GOING && !has_twin(evidence, run))
                return run->id;
        }
        return (struct name){"0000000000000000"};
    }
    if (operation->scope != SCOPE_TRIGGER)
        return (struct name){""};

    EACH_REQUEST (pause) {
        if (operation->kind == OPERATION_RESUME && pause->operation.scope == SCOPE_TRIGGER &&
            scope_covers(&pause->operation, job, operation->trigger, NONE) &&
            pause_may_stand(evidence, pause))
            return pause->target;
    }
    return trigger_name(job, operation->trigger, &node->jobs[job].triggers[operation->trigger]);
}

struct request *request_note(struct node *node, const struct operation *operation)
{
    struct world *const world = node->world;
    struct evidence *const evidence = world->evidence;
    const bool calm = world_is_calm(world);

    world_lock(world);
    REQUIRE(evidence->request_count < MAX_REQUESTS);

    const struct name target = target_of(node, operation);
    struct request *const request = &evidence->requests[evidence->request_count++];
    const struct moment now = {++evidence->order, world->time};

    *request = (struct request){*operation, now, now, ANSWER_DONE, .calm = calm, .target = target};
    world_unlock(world);
    return request;
}

static void make_in_sql(struct node *any, const struct operation *operation)
{
    struct world *const world = any->world;
    struct request *const request = request_note(any, operation);

    /*
     * A node will refuse a wrong one, and leave its key as it is. The removal of a job does not
     * wait for the store, and takes along what comes before it is done.
     */
    if (operation->is_wrong)
        request->answer = ANSWER_REFUSED;
    else if (!request->calm &&
             last_request(world->evidence, OPERATION_SET_PRESENCE, operation->job, UINT64_MAX))
        request->answer = ANSWER_UNCERTAIN;
    call_sql(world, request);
    world_lock(world);
    world->has_inbox = true;
    EACH_NODE (node)
        node->has_news = true;
    world_unlock(world);
}

static void make_through(struct node *node, const struct operation *operation)
{
    struct world *const world = node->world;
    struct call call = {node, request_note(node, operation), node->failed_exchanges};
    pthread_t thread;

    node->in_call = true;
    REQUIRE(pthread_create(&thread, NULL, make_call, &call) == 0);
    for (bool first = true; !has_returned(&call, thread); first = false) {
        if (first)
            world_settle(world);
        else if (world->time < call.request->asked.time + LONGEST_WAIT)
            world_wait(world, TICK);
        else
            violation("requests are answered", "one waits for another node for ever");
    }
    node->in_call = false;

    node_advance(node, 0);
    world_settle(world);
    call.request->calm = call.request->calm && world_is_calm(world);
}

void request_make(struct node *node, const struct operation *operation)
{
    if (operation->by_sql)
        make_in_sql(node, operation);
    else
        make_through(node, operation);
}
