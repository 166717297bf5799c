/*
 * The node's lease, and the time-outs that nest in it. In parts of the lease, from the beginning of
 * the last exchange that succeeded:
 *
 *     0.20    the next exchange begins
 *     0.40    its connection is given up, and another is tried
 *     0.60    runs are told to stop, and no more start
 *     0.92    those that can be killed are dead
 *     0.95    the earliest that another node takes over
 */
#ifndef TB_STORE_LEASE_H
#define TB_STORE_LEASE_H

#include "engine/node.h"

#include <tickbox/store.h>

struct tb_store;

/* Bounds on how far the store's clock is ahead of another. */
struct tb_lead {
    tickbox_duration least;
    tickbox_duration most;
};

struct tb_lease {
    uint64_t node;     /* this node's id, until it loses the lease */
    uint64_t sequence; /* of its last exchange that succeeded */
    bool has_joined;
    bool follows_virtual_clock;
    bool compares_virtual_clock;
    bool clock_is_off;  /* this node's clock is so far from the store's that it claims nothing */
    tb_elapsed stop_at; /* or TICKBOX_NEVER */
    tb_elapsed kill_by;
    tb_elapsed enforced_for; /* the last `stop_at` that was logged */
    struct tb_alarm alarm;

    tb_elapsed called_at; /* when the latest call began */
    bool knows_store_clock;
    struct tb_lead lead; /* over the scheduler's elapsed time */
};

/* Takes a new id, with which the next exchange joins. */
int tb_lease_init(struct tb_lease *lease);

bool tb_lease_is_valid(const struct tb_store *store);

/* After an exchange that began at `began` has succeeded. */
void tb_lease_renew(struct tb_store *store, tb_elapsed began, const tickbox_exchange *exchange);

/* How long a call may take, and how long after the last one the next is needed. */
tickbox_duration tb_lease_call_timeout(const struct tb_store *store);
tickbox_duration tb_lease_renewal_interval(const struct tb_store *store);

/*
 * Stops the runs if that is due. The store's thread calls it too, as the loop may be in a run, and
 * so must not be away for longer than the second says.
 */
void tb_lease_enforce(struct tb_store *store);
tickbox_duration tb_lease_time_to_enforce(const struct tb_store *store);

/* The store has said that this node has gone: drops all that rested on its claims. */
void tb_lease_lose(struct tb_store *store);

#endif
