/* One node of the world: its definitions, which last, and its scheduler, which comes and goes. */
#ifndef EXPLORER_NODE_H
#define EXPLORER_NODE_H

#include "explorer/evidence.h"
#include "util/list.h"

enum node_state { NODE_DOWN, NODE_UP, NODE_STOPPING };

/* A fault that waits for its exchange. */
struct fault {
    enum { FAULT_NONE, FAULT_CRASH, FAULT_CUT } kind;
    struct fault_point point;
    tickbox_duration lasts;
};

struct node {
    struct world *world;
    int index;

    /* Only the main thread changes these. */
    struct job_definition jobs[JOBS];
    enum node_state state;
    tickbox_clock *clock;
    tickbox_scheduler *scheduler;
    tickbox_duration time_offset; /* from its clock's elapsed time to the world's time */
    tickbox_duration deaf_until;
    tickbox_duration suspended_until; /* 0 unless it is suspended */
    struct tb_link lingering; /* runs that are slow to stop; the scheduler's lock guards it */
    bool in_call;             /* another thread is using the scheduler */

    /* The world's lock guards these. */
    struct fault fault;
    tickbox_duration cut_until;
    bool crashed;  /* Its scheduler is yet to be freed, and what that does counts for nothing. */
    bool restarts; /* by itself, once it is down */
    bool store_failed; /* in its last exchange */
    unsigned failed_exchanges;
    bool has_news;       /* another node has written since its last exchange */
    struct moment heard; /* these two are as in a run */
    struct moment fetched;
    struct lock_definition widest_limits[LOCKS]; /* that a run which has its locks may have had */
};

void node_init(struct node *node, struct world *world);

void node_start(struct node *node);
void node_stop(struct node *node, tickbox_shutdown how);
void node_crash(struct node *node); /* and frees its scheduler, if it has one */
void node_suspend(struct node *node, tickbox_duration duration);

/* Sets its clock to what the world's shows. */
void node_set_clock(struct node *node);

void node_advance(struct node *node, tickbox_duration duration);

/* Lets it hear the news, or go if it has crashed or stopped. Returns whether it did any of that. */
bool node_settle(struct node *node);

/* Wakes it, starts it again or kills its runs, if the time for that has come. */
void node_recover(struct node *node);

/* Whether it is up and awake, and so takes requests. */
bool node_is_reachable(struct node *node);

/* Whether, besides, it is in touch with the store. */
bool node_is_well(struct node *node);

/* Puts the history, the status and the health, as this node shows them, into the evidence. */
void node_report(struct node *node);

/* The caller of these holds the world's lock. */
tickbox_duration node_time(const struct node *node);
struct moment node_tell(struct node *node, const char *format, ...) TICKBOX_PRINTF(2, 3);
bool node_is_cut_off(const struct node *node);
void node_mark_crashed(struct node *node);
void node_note_end_of_lease(struct node *node);
void node_suffer_fault(struct node *node);

#endif
