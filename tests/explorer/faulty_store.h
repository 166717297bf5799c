/*
 * A store plugin that stands between a scheduler and the real one. It fails calls, before or after
 * their commit, keeps the leases in virtual time, and decides when a node hears of the others.
 */
#ifndef EXPLORER_FAULTY_STORE_H
#define EXPLORER_FAULTY_STORE_H

#include "explorer/evidence.h"

#include <tickbox/store.h>

#define LEASE SECONDS(30)

struct node;
struct world;

/* The leases that have not ended. The world's lock guards them. */
struct leases {
    struct lease {
        uint64_t node;
        struct node *holder;
        tickbox_instant joined;
        tickbox_duration renewed;

        /* The real store of a node that went away unable to say so. Destroying it would. */
        struct tb_plugin_instance *abandoned;
    } all[MAX_OPERATIONS];
    int count;
};

/*
 * It serves the node whose scheduler is being configured on this thread:
 * see node_being_loaded().
 */
extern const tickbox_plugin faulty_store;

/* Ends those that were not renewed in time, and lets the nodes know. */
void leases_expire(struct world *world);
void leases_free(struct world *world);

#endif
