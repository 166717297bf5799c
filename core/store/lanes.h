/*
 * The node's copy of the store's lanes. An item's lane says all that decides who may claim it, and
 * when, so that the store need not know of pauses, and counts of lanes give a job's status.
 */
#ifndef TB_STORE_LANES_H
#define TB_STORE_LANES_H

#include "store/node.h"

enum tb_lane_class {
    TB_LANE_KEYS,
    TB_LANE_RUNS,
    TB_LANE_ALERTS,
    TB_LANE_URGENT,
    TB_LANE_NODE, /* runs for the node that its name ends with */
    TB_LANE_SUCCESSORS,
    TB_LANE_PROPOSALS,
    TB_LANE_FAILED,
    TB_LANE_UNREADABLE,
    TB_LANE_UNKNOWN,
};

#define TB_LANE_NAME_UNREADABLE "unreadable"

enum tb_lane_condition { TB_LANE_PLAIN, TB_LANE_RETRYING, TB_LANE_FAILING, TB_LANE_PAUSED };

struct tb_lane_place {
    tickbox_instant due;
    uint64_t ticket;
};

struct tb_lane {
    struct tb_entry entry;
    struct tb_link link;
    struct tb_link wait_link; /* while it is due, unsettled or sent */
    struct tb_stored_job *stored;
    enum tb_lane_class class;
    enum tb_lane_condition condition;
    const char *argument; /* in its name: a node or a paused key; or "" */
    uint64_t count;
    tickbox_instant first_due;
    struct tb_array wanted; /* the places of items that are to be claimed once, at once */
    uint64_t generation;
    bool is_expected; /* to have an item that is due, though no news has said so yet */
    bool is_sent;     /* the sealed batch has a take for it */
    struct tb_alarm alarm;
    char name[];
};

static inline struct tb_lane *tb_lane_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_lane, link);
}

static inline struct tb_lane *tb_waiting_lane_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_lane, wait_link);
}

/* The name of the lane that an item belongs in, in the batch's memory. NULL without any. */
const char *tb_lane_name_for(struct tb_stored_job *stored, const struct tb_item *item);

enum tb_urgency tb_lane_urgency(const struct tb_lane *lane);

int tb_lane_receive(struct tb_store *store, const tickbox_lane *reported);

/* After a report of everything: frees the lanes that were not in it. */
void tb_lanes_sweep(struct tb_stored_job *stored);

/* Has the next batch try a lane, or a job's keys, without waiting for news of it. */
void tb_lane_expect_item(struct tb_stored_job *stored, const char *name);
void tb_lane_expect(struct tb_store *store, const char *job);

/* Has an item of a lane claimed soon, without waiting for its time. */
void tb_lane_fetch(struct tb_stored_job *stored, const char *name, struct tb_lane_place place);

/* Sets its alarm, or lists it as due or unsettled. Frees it if it is empty. */
void tb_lane_review(struct tb_lane *lane);

/* Adds a take to the batch. */
int tb_lane_take(struct tb_lane *lane, tickbox_instant until, size_t count, tickbox_hold hold,
                 size_t group);

/* A step of sealing: takes the items that are only to be cancelled or judged. */
int tb_lanes_settle(struct tb_store *store);

/* The batch is over: looks again at the lanes that it had takes for. */
void tb_lanes_unseal(struct tb_stored_job *stored);

void tb_lanes_summarize(const struct tb_stored_job *stored, struct tb_summary *summary);

void tb_lane_free(struct tb_lane *lane);

#endif
