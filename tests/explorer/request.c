/* A request may wait for another node, so it is made on a thread of its own. */
#include "explorer/request.h"

#include "explorer/verdict.h"
#include "store/store.h"
#include "time/clock.h"

#include <errno.h>
#include <stdio.h>

/* A request may have to wait out a suspended node's lease, and then its own node's cut. */
#define LONGEST_WAIT SECONDS(120)

struct call {
    struct node *node;
    struct request *request;
    unsigned failed_exchanges; /* of the node, before the call */
};

static int submit(tickbox_scheduler *scheduler, const struct operation *operation, ptrdiff_t number,
                  tickbox_error *error)
{
    char datum[32];
    const char *const data[] = {datum, NULL};
    tickbox_one_shot one_shot = {.key = key_name(operation->key), .data = data};

    (void)snprintf(datum, sizeof datum, "request=%td", number);
    if (operation->absolute)
        one_shot.at = tickbox_scheduler_now(scheduler) + operation->amount;
    else
        one_shot.delay = operation->amount;
    return tickbox_job_submit(scheduler, job_name(operation->job), &one_shot, 1, error);
}

static int ask(const struct call *call, tickbox_error *error)
{
    const struct operation *const operation = &call->request->operation;
    const tickbox_selection selection = operation->all ? TICKBOX_SELECT_ALL : TICKBOX_SELECT_JOB;
    tickbox_scheduler *const scheduler = call->node->scheduler;
    const char *const job = job_name(operation->job);

    switch (operation->kind) {
    case OPERATION_SUBMIT:
        return submit(scheduler, operation, call->request - call->node->world->evidence->requests,
                      error);
    case OPERATION_CANCEL:
        return tickbox_job_cancel(scheduler, job, key_name(operation->key), error);
    case OPERATION_RUN_NOW:
        return tickbox_job_run_now(scheduler, job, NULL, NULL, error);
    case OPERATION_INTERRUPT:
        return tickbox_job_interrupt(scheduler, job, error);
    case OPERATION_PAUSE:
        return tickbox_job_pause(scheduler, selection, job, error);
    case OPERATION_RESUME:
        return tickbox_job_resume(scheduler, selection, job, error);
    default:
        return tickbox_job_remove(scheduler, job, error);
    }
}

static void *make_call(void *argument)
{
    const struct call *const call = argument;
    struct request *const request = call->request;
    struct node *const node = call->node;
    tickbox_error error = {""};
    const int result = ask(call, &error);
    const bool is_removal = request->operation.kind == OPERATION_SET_PRESENCE;

    world_lock(node->world);
    const bool store_failed =
        node->store_failed || node->failed_exchanges != call->failed_exchanges;
    const bool may_refuse = node->jobs[request->operation.job].presence != PRESENCE_ENABLED;

    /* A removal does not wait for the store. */
    if (node->crashed || (result == -EIO && store_failed) || is_removal)
        request->answer = ANSWER_UNCERTAIN;
    else if (result >= 0)
        request->answer = ANSWER_DONE;
    else if (may_refuse && (result == -ENOENT || result == -EPERM))
        request->answer = ANSWER_REFUSED;
    else
        violation("valid calls succeed", "one gave %d: %s", result, error.message);

    request->result = result;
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

struct request *request_note(struct node *node, const struct operation *operation)
{
    struct world *const world = node->world;
    struct evidence *const evidence = world->evidence;
    const bool calm = world_is_calm(world);

    world_lock(world);
    REQUIRE(evidence->request_count < MAX_REQUESTS);

    struct request *const request = &evidence->requests[evidence->request_count++];
    const struct moment now = {++evidence->order, world->time};

    *request = (struct request){*operation, now, now, ANSWER_DONE, .calm = calm};
    world_unlock(world);
    return request;
}

void request_make(struct node *node, const struct operation *operation)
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
