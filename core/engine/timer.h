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

/* For a timer that is due and is not in the wheel. */
static inline void tb_timer_fire(tickbox_scheduler *scheduler, struct tb_timer *timer)
{
    timer->run.node.state = TB_TIMER_WAITING;
    timer->run.node.moved = false;
    tb_run_submit(scheduler, &timer->run);
}

static inline void tb_timer_put_in_wheel(tickbox_scheduler *scheduler, struct tb_timer *timer,
                                         tb_elapsed deadline)
{
    timer->run.node.state = TB_TIMER_PENDING;
    timer->run.node.deadline = deadline;
    tb_deadlines_add(scheduler, &timer->run.node);
}

/* Makes a timer pending. `now` may be a moment ago. */
static inline void tb_timer_plan(tickbox_scheduler *scheduler, struct tb_timer *timer,
                                 tb_elapsed deadline, tb_elapsed now)
{
    /* What is due, and has nothing to overtake, need not wait for somebody to look at the wheel. */
    if (deadline <= now && scheduler->started && tb_wheel_next(&scheduler->wheel) > deadline) {
        timer->run.node.deadline = deadline;
        tb_timer_fire(scheduler, timer);
    } else {
        tb_timer_put_in_wheel(scheduler, timer, deadline);
    }
}

/* Does what tb_run_execute_here() does, in fewer instructions. Drops the lock. */
void tb_timer_execute_here(tickbox_scheduler *scheduler, tickbox_run *run);

/*
 * A timer's neighbours in the wheel are two cache misses, and those of many timers overlap. So
 * cancelled timers are swept out of the wheel in batches, and before anything in it comes due.
 */
void tb_timers_sweep(tickbox_scheduler *scheduler);
void tb_timers_begin_batch(tickbox_scheduler *scheduler);

static inline void tb_timer_count_as_ended(tickbox_scheduler *scheduler,
                                           const struct tb_timer *timer)
{
    if (timer->run.node.watched)
        (void)pthread_cond_broadcast(&scheduler->changed);
    scheduler->timer_count--;
    tb_engine_note_progress(scheduler);
}

/* Ends a timer that is pending or waiting. Its destructor is left to the caller. */
static inline void tb_timer_withdraw(tickbox_scheduler *scheduler, struct tb_timer *timer)
{
    if (timer->run.node.state == TB_TIMER_PENDING) {
        if (scheduler->cancelled_count % TB_CANCELLED_BATCH == 0)
            tb_timers_begin_batch(scheduler);
        scheduler->cancelled[scheduler->cancelled_count++] = timer;
    }
    timer->run.node.state = TB_TIMER_WITHDRAWN;
    tb_timer_count_as_ended(scheduler, timer);
}

/* Returns what tickbox_timer_cancel() does. `destructor` is all zero unless a destructor is due. */
int tb_timer_cancel(tickbox_scheduler *scheduler, struct tb_timer *timer,
                    struct tb_pending_destructor *destructor);

/* The same for tickbox_timer_finish(). */
int tb_timer_finish(tickbox_scheduler *scheduler, struct tb_timer *timer,
                    struct tb_pending_destructor *destructor);

/* Sets the next deadline of a timer that is pending, waiting or running. */
void tb_timer_move(tickbox_scheduler *scheduler, struct tb_timer *timer, tb_elapsed deadline,
                   bool follows_clock);

/* Frees the place of a timer that is done. */
void tb_timer_forget(tickbox_scheduler *scheduler, struct tb_timer *timer);

void tb_timers_follow_clock(tickbox_scheduler *scheduler, tickbox_duration step);

/* Ends the timers that the scheduler's way of shutting down does not spare. Drops the lock. */
void tb_timers_shut_down(tickbox_scheduler *scheduler);

#endif
