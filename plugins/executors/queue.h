/* A first-in, first-out queue of runs, from which a named job's run can be removed at any place. */
#ifndef EXECUTORS_QUEUE_H
#define EXECUTORS_QUEUE_H

#include <tickbox/plugin.h>

/* All zero is an empty queue. */
struct queue {
    tickbox_run *first;
    tickbox_run **end; /* the link of the last run, if there is one */
};

/* Where a named job's run is. It lives in the run's memory. */
struct place {
    struct queue *queue;
    tickbox_run **from; /* the link that points to the run, unless that is the first */
};

_Static_assert(sizeof(struct place) <= TICKBOX_RUN_MEMORY_SIZE, "a place must fit in a run");

/* `place` is the run's memory, so NULL for a timer's run. */
static inline void queue_add(const tickbox_host *host, struct queue *queue, tickbox_run *run,
                             struct place *place)
{
    tickbox_run **const from = queue->first ? queue->end : &queue->first;

    if (place)
        *place = (struct place){queue, from};
    *from = run;
    queue->end = host->link(run);
    *queue->end = NULL;
}

/* NULL if the queue is empty. */
static inline tickbox_run *queue_take(const tickbox_host *host, struct queue *queue)
{
    tickbox_run *const run = queue->first;

    if (run) {
        queue->first = *host->link(run);
        __builtin_prefetch(queue->first);
    }
    return run;
}

/* Removes a named job's run from the queue that it is in, and returns that queue. */
static inline struct queue *queue_remove(const tickbox_host *host, tickbox_run *run)
{
    const struct place *const place = host->run_memory(run);
    struct queue *const queue = place->queue;
    tickbox_run **const from = queue->first == run ? &queue->first : place->from;
    tickbox_run *const next = *host->link(run);
    struct place *const next_place = next ? host->run_memory(next) : NULL;

    *from = next;
    if (!next)
        queue->end = from;
    if (next_place)
        next_place->from = from;
    return queue;
}

#endif
