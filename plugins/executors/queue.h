/*
 * A first-in, first-out queue of runs.
 *
 * A queue is one pointer, to its last run, which links back to its first; NULL is an empty queue.
 * So one fits in a run's scope.
 */
#ifndef EXECUTORS_QUEUE_H
#define EXECUTORS_QUEUE_H

#include <tickbox/plugin.h>

static inline void queue_add(const tickbox_host *host, tickbox_run **queue, tickbox_run *run)
{
    tickbox_run **const link = host->link(run);

    if (*queue) {
        tickbox_run **const last_link = host->link(*queue);

        *link = *last_link;
        *last_link = run;
    } else {
        *link = run;
    }
    *queue = run;
}

/* NULL if the queue is empty. */
static inline tickbox_run *queue_take(const tickbox_host *host, tickbox_run **queue)
{
    if (!*queue)
        return NULL;

    tickbox_run **const last_link = host->link(*queue);
    tickbox_run *const first = *last_link;

    if (first == *queue)
        *queue = NULL;
    else
        *last_link = *host->link(first);
    __builtin_prefetch(*last_link);
    return first;
}

#endif
