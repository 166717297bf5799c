/* Past records and the cluster's nodes. They are collected first, so that no visitor holds a lock.
 */
#include "job/durable.h"
#include "job/job.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

/* An array of pointers that remembers running out of memory. */
struct collection {
    void **things;
    size_t count;
    size_t capacity;
    bool incomplete;
};

struct node {
    tickbox_node_status status;
    char name[];
};

/* Returns false if `thing` is NULL or there is no room for it. */
static bool collect(struct collection *collection, void *thing)
{
    if (thing && collection->count == collection->capacity) {
        const size_t capacity = collection->capacity * 2 + 1;
        void **const things = reallocarray(collection->things, capacity, sizeof *things);

        if (things)
            *collection =
                (struct collection){things, collection->count, capacity, collection->incomplete};
    }
    if (!thing || collection->count == collection->capacity) {
        collection->incomplete = true;
        return false;
    }
    collection->things[collection->count++] = thing;
    return true;
}

static void collect_event(struct collection *records, struct tb_event *event)
{
    if (!collect(records, event))
        tb_event_unref(event);
}

static void collect_stored(const tickbox_record *record, void *argument)
{
    collect_event(argument, tb_event_new(TICKBOX_EVENT_RECORD, record));
}

/* Collects, oldest first, all that memory has of one job or of all. */
static void collect_remembered(const struct tb_jobs *jobs, const struct tb_job *job,
                               struct collection *records)
{
    const uint64_t end = jobs->events.record_count;
    const uint64_t begin = end - TB_MIN(end, (uint64_t)TB_HISTORY_RECORDS);

    for (size_t i = 0; job && i < TB_RECENT_RECORDS; i++) {
        struct tb_event *const event = job->recent[(job->record_count + i) % TB_RECENT_RECORDS];

        if (event && event->sequence < begin)
            collect_event(records, tb_event_ref(event));
    }
    for (uint64_t i = begin; jobs->events.history && i < end; i++) {
        struct tb_event *const event = jobs->events.history[i % TB_HISTORY_RECORDS];

        if (event && (!job || strcmp(event->record.job, job->name) == 0))
            collect_event(records, tb_event_ref(event));
    }
}

static int collect_history(struct tb_jobs *jobs, const char *name, size_t limit,
                           struct collection *records, tickbox_error *error)
{
    struct tb_durable *const durable = jobs->durable;
    struct tb_job *job = NULL;
    const int found = name ? tb_job_find(jobs, name, &job, error) : 0;

    if (durable) {
        tickbox_error problem = {"it gives no reason"};

        tb_durable_take_turn(durable);
        const int stored =
            durable->functions->history(durable->store.host, durable->store.state, name, limit,
                                        collect_stored, records, &problem);
        tb_durable_end_turn(durable);
        if (stored != 0)
            return tb_fail(error, -EIO, "the store is failing: %s", problem.message);
    } else if (found == 0) {
        collect_remembered(jobs, job, records);
    }
    if (records->incomplete)
        return tb_fail_memory(error);
    return records->count > 0 ? 0 : found;
}

int tickbox_job_get_history(tickbox_scheduler *scheduler, const char *job, size_t limit,
                            tickbox_record_visitor *visit, void *argument, tickbox_error *error)
{
    struct collection records = {0};

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    tb_lock(scheduler);
    const int result = collect_history(tb_jobs_of(scheduler), job, limit, &records, error);
    tb_unlock(scheduler);

    for (size_t i = 0; i < records.count; i++) {
        struct tb_event *const event = records.things[i];

        if (result == 0 && records.count - i <= limit)
            visit(&event->record, argument);
        tb_event_unref(event);
    }
    free(records.things);
    return result;
}

static void collect_node(const tickbox_node_status *status, void *argument)
{
    const size_t size = strlen(status->node) + 1;
    struct node *const node = malloc(sizeof *node + size);

    if (node) {
        node->status = *status;
        node->status.node = memcpy(node->name, status->node, size);
    }
    if (!collect(argument, node))
        free(node);
}

int tickbox_scheduler_get_nodes(tickbox_scheduler *scheduler, tickbox_node_visitor *visit,
                                void *argument, tickbox_error *error)
{
    struct collection nodes = {0};
    tickbox_error problem = {"it gives no reason"};
    int result = 0;

    if (!visit)
        return tb_fail(error, -EINVAL, "a visitor is needed");

    tb_lock(scheduler);
    struct tb_durable *const durable = tb_jobs_of(scheduler)->durable;
    if (durable && durable->functions->nodes) {
        tb_durable_await_offers(durable);
        tb_durable_take_turn(durable);
        result = durable->functions->nodes(durable->store.host, durable->store.state, collect_node,
                                           &nodes, &problem);
        tb_durable_end_turn(durable);
    }
    tb_unlock(scheduler);

    if (result != 0)
        result = tb_fail(error, -EIO, "the store is failing: %s", problem.message);
    else if (nodes.incomplete)
        result = tb_fail_memory(error);

    for (size_t i = 0; i < nodes.count; i++) {
        if (result == 0)
            visit(&((const struct node *)nodes.things[i])->status, argument);
        free(nodes.things[i]);
    }
    free(nodes.things);
    return result;
}
