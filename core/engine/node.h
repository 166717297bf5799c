/* The things that have a deadline: timers, the runs of named jobs, and the engine's own alarms. */
#ifndef TB_ENGINE_NODE_H
#define TB_ENGINE_NODE_H

#include "time/clock.h"
#include "util/list.h"

enum tb_node_kind {
    TB_NODE_FIXED_RATE = TICKBOX_FIXED_RATE,
    TB_NODE_FIXED_DELAY = TICKBOX_FIXED_DELAY,
    TB_NODE_FROM_START = TICKBOX_FROM_START,
    TB_NODE_ONE_SHOT, /* this and the above are timers */
    TB_NODE_NAMED_RUN,
    TB_NODE_ALARM,
};

/*
 * Guarded by the scheduler's lock. While a run is out of the wheel, `kind` and `deadline` do not
 * change, so that its owner may read them without the lock.
 */
struct tb_node {
    union {
        struct tb_link link; /* in the wheel */
        struct {
            tickbox_run *next; /* for whoever owns the run */
            union {
                tb_elapsed moved_to;            /* while it waits, if `moved` */
                struct tb_execution *execution; /* while it is in progress */
            };
        } out;
    };
    tb_elapsed deadline;
    uint8_t kind;

    /* The rest is for timers. It lives here because it would be padding otherwise. */
    uint8_t state;
    uint8_t executor;       /* the index of its name; 0 for the default */
    bool follows_clock : 1; /* the deadline stands for an instant */
    bool has_destructor : 1;
    bool has_count : 1;
    bool skips_missed : 1;
    bool keeps_result : 1;
    bool moved : 1;   /* rescheduled while out of the wheel */
    bool watched : 1; /* a thread waits for it to end */
    uint32_t serial;  /* the upper half of its handle */
};

struct tickbox_run {
    struct tb_node node;
};

/* Destructor, period and count are kept apart; see slab.h. */
struct tb_timer {
    tickbox_run run;
    tickbox_function *function;
    void *argument;
};

/* A deadline that bypasses the hook: `ring` is called under the lock, on any thread. */
struct tb_alarm {
    struct tb_node node;
    void (*ring)(struct tb_alarm *alarm);
    int priority; /* among equal deadlines the highest goes first; timers have 0 */
};

#endif
