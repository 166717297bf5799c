/* The life of a timer, for the rest of the engine. The lock is held for all of this. */
#ifndef TB_ENGINE_TIMER_H
#define TB_ENGINE_TIMER_H

#include "engine/run.h"

/*
 *             .------------------------------.
 *             v                              | it repeats, or was moved
 *     new -> PENDING -> WAITING -> RUNNING --+-> ENDING -> gone, or DONE -> gone
 *             |           |           |            ^
 *     cancel: gone    WITHDRAWN   LAST_RUN -------'
 *                         `-> gone
 */
enum tb_timer_state {
    TB_TIMER_PENDING, /* in the wheel, or noted for it; see edits.h */
    TB_TIMER_WAITING, /* with an executor or the hook */
    TB_TIMER_RUNNING,
    TB_TIMER_LAST_RUN,  /* running, and must not run again */
    TB_TIMER_ENDING,    /* its destructor is running */
    TB_TIMER_DONE,      /* ended, and keeps its result where its deadline was */
    TB_TIMER_WITHDRAWN, /* ended, but still with whoever has its run */
};

/* A destructor that is due, to call without the lock. */
struct tb_pending_destructor {
    tickbox_destructor *destroy;
    void *argument;
};

extern const struct tb_run_class tb_timer_class;

void tb_timers_init(tickbox_scheduler *scheduler);

/* Has the chunks that are empty by then unmapped in a few seconds. */
void tb_timers_plan_trim(tickbox_scheduler *scheduler);

/* For a timer that is due and is not in the wheel. */
static inline void tb_timer_fire(tickbox_scheduler *scheduler, struct tb_timer *timer)
{
    timer->run.node.state = TB_TIMER_WAITING;
    timer->run.node.moved = false;
    tb_run_submit(scheduler, &timer->run);
}

/* A plain timer is a pending one-shot whose end concerns nobody. */
static inline void tb_timer_set_pending(struct tb_timer *timer, tb_elapsed deadline)
{
    struct tb_node *const node = &timer->run.node;

    node->state = TB_TIMER_PENDING;
    node->deadline = deadline;
    if (node->kind == TB_NODE_ONE_SHOT && !node->has_destructor && !node->watched)
        tb_slab_mark_plain(timer);
}

/* This and the next two functions do not read the timer, which may not be in the cache. */
static inline void tb_timer_note_edit(tickbox_scheduler *scheduler, struct tb_edit edit)
{
    struct tb_edits *const edits = &scheduler->edits;

    if (edits->count == TB_EDIT_BATCH)
        tb_edits_apply(scheduler);
    edits->noted[edits->count++] = edit;
    edits->earliest = TB_MIN(edits->earliest, edit.deadline);
}

static inline void tb_timer_move_pending(tickbox_scheduler *scheduler, struct tb_timer *timer,
                                         tb_elapsed deadline, bool follows_clock)
{
    tb_timer_note_edit(scheduler, (struct tb_edit){timer, deadline, TB_EDIT_MOVE, follows_clock});
    __builtin_prefetch(&timer->run.node.deadline, 1);
    tb_deadlines_watch_for(scheduler, deadline);
}

/* Its handle finds nothing from here on. The caller has to count it as ended. */
static inline void tb_timer_drop_pending(tickbox_scheduler *scheduler, struct tb_timer *timer)
{
    tb_slab_drop(timer);
    tb_timer_note_edit(scheduler, (struct tb_edit){timer, TICKBOX_NEVER, TB_EDIT_CANCEL, false});
    if (scheduler->slab.chunk_count > 1 && !tb_alarm_is_set(&scheduler->trim_alarm))
        tb_timers_plan_trim(scheduler);
}

static inline void tb_timers_count_one_as_ended(tickbox_scheduler *scheduler)
{
    scheduler->timer_count--;
    tb_engine_note_progress(scheduler);
}

/* Makes a timer pending. `now` may be a moment ago. */
static inline void tb_timer_plan(tickbox_scheduler *scheduler, struct tb_timer *timer,
                                 tb_elapsed deadline, tb_elapsed now)
{
    /* What is due, and has nothing to overtake, need not wait for somebody to look at the wheel. */
    if (deadline <= now && scheduler->started && tb_deadlines_next(scheduler) > deadline) {
        timer->run.node.deadline = deadline;
        tb_timer_fire(scheduler, timer);
    } else {
        tb_timer_set_pending(timer, deadline);
        tb_timer_note_edit(scheduler, (struct tb_edit){timer, deadline, TB_EDIT_ADD, false});
        tb_deadlines_watch_for(scheduler, deadline);
    }
}

/* Does what tb_run_execute_here() does, in fewer instructions. Drops the lock. */
void tb_timer_execute_here(tickbox_scheduler *scheduler, tickbox_run *run);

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
