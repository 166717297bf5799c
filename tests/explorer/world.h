/*
 * The nodes of one history, each a scheduler on a virtual clock of its own, and the passing of time
 * for all of them. Only one node acts at a time, and it comes to rest before the next one does.
 */
#ifndef EXPLORER_WORLD_H
#define EXPLORER_WORLD_H

#include "explorer/conditions.h"
#include "explorer/database.h"
#include "explorer/faulty_store.h"
#include "explorer/node.h"

struct world {
    const struct plan *plan;
    struct evidence *evidence; /* Its lock guards what the nodes' threads use of the world. */
    struct database *database; /* NULL for memory */
    bool detailed;             /* the story shows each exchange */

    tickbox_duration time; /* since the history began */
    tickbox_instant zero;  /* what the clocks would have shown at the time 0 */
    struct node nodes[MAX_NODES];
    struct common_sections common;
    struct behaviour behaviours[JOBS + 1];
    struct leases leases;
    bool has_inbox; /* there are requests from SQL that no exchange has read */
    struct conditions conditions;
};

#define EACH_NODE(each)                                                                            \
    for (struct node * (each) = world->nodes; (each) < world->nodes + world->plan->nodes; (each)++)

void world_lock(struct world *world);
void world_unlock(struct world *world);

/* Lets the nodes act, and hear of each other, until none has more to do at this time. */
void world_settle(struct world *world);

void world_wait(struct world *world, tickbox_duration duration);

/* Whether every node that is up works as it should, and no other still has a lease. */
bool world_is_calm(struct world *world);

/* Plays a plan to a calm end. The caller frees the result. */
struct evidence *world_play(const struct plan *plan, enum backend backend, bool detailed);

#endif
