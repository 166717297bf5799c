/* The life of a timer, for the rest of the engine. The lock is held for all of this. */
#ifndef TB_ENGINE_TIMER_H
#define TB_ENGINE_TIMER_H

#include "engine/run.h"

/*
 *             .------------------------------.
 *             v                              | it repeats, or was moved
 *     new -> PENDING -> WAITING -> RUNNING --+-> ENDING -> gone, or DONE -> gone
 *             |           |           |            ^
 *     cancel: WITHDRAWN <-'        LAST_RUN -------'
 *             `-> gone
 */
enum tb_timer_state {
    TB_TIMER_PENDING, /* in the wheel */
    TB_TIMER_WAITING, /* with an executor or the hook */
    TB_TIMER_RUNNING,
    TB_TIMER_LAST_RUN,  /* running, and must not run again */
    TB_TIMER_ENDING,    /* its destructor is running */
    TB_TIMER_DONE,      /* ended, and keeps its result where its deadline was */
    TB_TIMER_WITHDRAWN, /* ended, but still in the wheel or with whoever has its run */
};

/* A destructor that is due, to call without the lock. */
struct tb_pending_destructor {
    tickbox_destructor *destroy;
    void *argument;
};

extern const struct tb_run_class tb_timer_class;

void tb_timers_init(tickbox_scheduler *scheduler);

/* Makes a timer pending. `now` may be a moment ago. */
void tb_timer_plan(tickbox_scheduler *scheduler, struct tb_timer *timer, tb_elapsed deadline,
                   tb_elapsed now);

/* For a timer that is due and has left the wheel. */
void tb_timer_fire(tickbox_scheduler *scheduler, struct tb_timer *timer);

/* Returns what tickbox_timer_cancel() does. `destructor` is all zero unless a destructor is due. */
int tb_timer_cancel(tickbox_scheduler *scheduler, struct tb_timer *timer,
                    struct tb_pending_destructor *destructor);

/* The same for tickbox_timer_finish(). */
int tb_timer_finish(tickbox_scheduler *scheduler, struct tb_timer *timer,
                    struct tb_pending_destructor *destructor);

/* Sets the next deadline of a timer that is pending, waiting or running. */
void tb_timer_move(tickbox_scheduler *scheduler, struct tb_timer *timer, tb_elapsed deadline,
                   bool follows_clock);

/* Takes the timer that was last cancelled out of the wheel. It must not come due there. */
void tb_timers_sweep(tickbox_scheduler *scheduler);

/* Frees the place of a timer that is done. */
void tb_timer_forget(tickbox_scheduler *scheduler, struct tb_timer *timer);

void tb_timers_follow_clock(tickbox_scheduler *scheduler, tickbox_duration step);

/* Ends the timers that the scheduler's way of shutting down does not spare. Drops the lock. */
void tb_timers_shut_down(tickbox_scheduler *scheduler);

#endif
