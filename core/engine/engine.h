/*
 * The base scheduler, from inside: for the engine's own files and for the job layer.
 *
 * One lock guards the scheduler and all that hangs on it, named jobs included. Every function here
 * wants it held, and keeps it unless it says otherwise. It is never held while a job, a hook, a
 * listener, a destructor or a store runs.
 */
#ifndef TB_ENGINE_ENGINE_H
#define TB_ENGINE_ENGINE_H

#include "engine/assembly.h"
#include "engine/edits.h"
#include "engine/lock.h"
#include "engine/slab.h"
#include "engine/wheel.h"
#include "time/wakeup.h"

#include <assert.h>
#include <pthread.h>

/* What the job layer is told. */
struct tb_engine_client {
    void (*started)(tickbox_scheduler *scheduler);
    void (*shutting_down)(tickbox_scheduler *scheduler); /* once, before runs are cancelled */
    void (*clock_set)(tickbox_scheduler *scheduler, tickbox_duration step);
    bool (*has_events)(const tickbox_scheduler *scheduler); /* that wait for a threadless loop */
    void (*deliver)(tickbox_scheduler *scheduler);          /* those events; it drops the lock */
    void (*quitting)(tickbox_scheduler *scheduler);         /* its threads must end */
};

/* Something that has to be done without the lock, by whichever thread can spare it next. */
struct tb_deferred_call {
    struct tb_link link;
    void (*run)(struct tb_deferred_call *call);
};

/* Runs in order of arrival. All zero is an empty queue. */
struct tb_run_queue {
    tickbox_run *first;
    tickbox_run *last;
    size_t length;
};

static inline void tb_run_queue_append(struct tb_run_queue *queue, tickbox_run *run)
{
    run->node.out.next = NULL;
    if (queue->first)
        queue->last->node.out.next = run;
    else
        queue->first = run;
    queue->last = run;
    queue->length++;
}

/* NULL if it is empty. */
static inline tickbox_run *tb_run_queue_take(struct tb_run_queue *queue)
{
    tickbox_run *const run = queue->first;

    if (run) {
        queue->first = run->node.out.next;
        queue->length--;
    }
    return run;
}

struct tb_executor_name {
    char *name;
    struct tb_executor *executor; /* not a reference */
};

struct tickbox_scheduler {
    struct tb_lock lock;

    /* What keeps a shutdown from completing. */
    uint64_t timer_count;
    uint64_t waiting_count; /* runs that are out of the wheel and not in progress */
    uint64_t holds;         /* deferred calls, undelivered events, unsaved work */
    uint64_t running_count;

    uint64_t dropped_events;
    uint64_t completed_count;
    struct tb_link executions;          /* that have a thread */
    struct tb_link detached_executions; /* see detach.h */
    struct tb_link stops_to_tell;       /* of those, the ones whose stop function is due */
    struct tb_link deferred_calls;
    int spare_cancel_fd; /* not set, and with no run; or -1 */

    bool started;
    bool threadless;
    bool shutting_down;
    bool quitting; /* the shutdown is complete, and threads must end */
    tickbox_shutdown shutdown;
    pthread_cond_t changed; /* a watched timer ended, or the shutdown completed, or a thread did */

    /* The loop: the scheduler's thread, or whoever dispatches; see loop.c. */
    struct tb_run_queue inbox; /* runs for a hook */
    bool listening;            /* it is idle, and does new work only once it is woken */
    bool dispatching;
    size_t wakeup_waiters;    /* threads that await the end of a threadless scheduler */
    pthread_t loop_thread;    /* the one that is `dispatching`, or was last */
    tb_elapsed watched_until; /* somebody will look at the wheel by then */
    tb_elapsed armed;         /* the wakeup's deadline */
    tb_elapsed shared_now;    /* see timer_api.c; 0 until it is read after a batch has begun */
    bool watch_postponed;
    bool watch_wanted;
    struct tb_sleeper *deadline_waiter;
    tb_elapsed waiter_deadline;

    /* The threads; see thread.c. */
    struct tb_link threads;
    struct tb_thread *finished_thread;
    bool threads_take_signals;
    struct tb_link seats; /* in order of number */
    struct tb_link all_executors;
    size_t awake;
    pthread_cond_t at_rest;

    /* Set before the start, and read without the lock. */
    tickbox_clock *clock;
    struct tb_wakeup wakeup;
    tickbox_log_function *log;
    void *log_argument;
    tickbox_hook *hook;
    void *hook_argument;
    tickbox_worker_hook *worker_hook;
    void *worker_hook_argument;
    tb_run_time_model *run_time_model;
    void *model_argument;
    const struct tb_engine_client *client;
    struct tb_layers layers;

    _Atomic tickbox_duration offset; /* from elapsed time to instants; changed under the lock */
    struct tb_alarm trim_alarm;
    tickbox_run *to_destroy; /* timers that ended unrun, with a destructor to call */
    struct tb_deferred_call destruction;
    bool destroying;
    struct tb_executor_name executors[TB_MAX_EXECUTOR_NAMES + 1]; /* the first is the default */
    struct tb_edits edits; /* its end is read with the beginning of the wheel */
    struct tb_wheel wheel;
    struct tb_slab slab;
};

static inline void tb_lock(tickbox_scheduler *scheduler)
{
    tb_lock_acquire(&scheduler->lock);
}

static inline void tb_unlock(tickbox_scheduler *scheduler)
{
    tb_lock_release(&scheduler->lock);
}

/* Under ThreadSanitizer this also reports a lock that some other thread holds. */
#define tb_assert_locked(scheduler) assert((scheduler)->lock.is_held)

/* A virtual clock would only be kept waiting by a thread that stands back. */
static inline bool tb_should_stand_back(const tickbox_scheduler *scheduler)
{
    return !scheduler->clock && tb_lock_is_contended(&scheduler->lock);
}

/* ---- Time; these need no lock ---- */

static inline tb_elapsed tb_now(const tickbox_scheduler *scheduler)
{
    return tb_clock_elapsed(scheduler->clock);
}

static inline tickbox_instant tb_instant_of(const tickbox_scheduler *scheduler, tb_elapsed time)
{
    return time == TICKBOX_NEVER ? time : tb_add(time, scheduler->offset);
}

static inline tb_elapsed tb_elapsed_of(const tickbox_scheduler *scheduler, tickbox_instant instant)
{
    return instant == TICKBOX_NEVER ? instant : tb_add(instant, -scheduler->offset);
}

/* ---- engine.c ---- */

/* Counts events that a listener did not get, for TICKBOX_COUNTER_DROPPED_EVENTS. */
static inline void tb_engine_count_dropped_event(tickbox_scheduler *scheduler)
{
    scheduler->dropped_events++;
}

/* A hold keeps a shutdown from completing until tb_engine_release_hold(). */
static inline void tb_engine_take_hold(tickbox_scheduler *scheduler)
{
    scheduler->holds++;
}

/* Call it after lowering one of the counts that a shutdown waits for. */
void tb_engine_check_end(tickbox_scheduler *scheduler);

static inline void tb_engine_note_progress(tickbox_scheduler *scheduler)
{
    if (scheduler->shutting_down)
        tb_engine_check_end(scheduler);
}

void tb_engine_release_hold(tickbox_scheduler *scheduler);

/* Whether the calling thread is the scheduler's, or in a run. */
bool tb_engine_is_inside(const tickbox_scheduler *scheduler);

/*
 * The loop does deferred calls as it goes, and so does a worker after a run. The loop is woken for
 * those of an alarm. Anybody else must do them, or wake the loop.
 */
void tb_defer(tickbox_scheduler *scheduler, struct tb_deferred_call *call,
              void (*run)(struct tb_deferred_call *call));

/* Drops the lock for each. */
void tb_deferred_calls_run(tickbox_scheduler *scheduler);

/* ---- deadlines.c ---- */

static inline void tb_alarm_init(struct tb_alarm *alarm, void (*ring)(struct tb_alarm *alarm),
                                 int priority)
{
    *alarm = (struct tb_alarm){
        .node = {.kind = TB_NODE_ALARM, .deadline = TICKBOX_NEVER},
        .ring = ring,
        .priority = priority,
    };
}

/* The part of the next function for a deadline that is new. */
void tb_alarm_change(tickbox_scheduler *scheduler, struct tb_alarm *alarm, tb_elapsed deadline);

/* Sets or moves it; TICKBOX_NEVER clears it. Never rings it on the spot. */
static inline void tb_alarm_set(tickbox_scheduler *scheduler, struct tb_alarm *alarm,
                                tb_elapsed deadline)
{
    tb_assert_locked(scheduler);
    if (deadline != alarm->node.deadline)
        tb_alarm_change(scheduler, alarm, deadline);
}

static inline bool tb_alarm_is_set(const struct tb_alarm *alarm)
{
    return alarm->node.deadline != TICKBOX_NEVER;
}

/* Rings the alarms and submits the timers that are due. Returns whether there were any. */
bool tb_deadlines_expire(tickbox_scheduler *scheduler, tb_elapsed now);

/* The same, but it stops after `most` timers. Returns whether it did. */
bool tb_deadlines_expire_some(tickbox_scheduler *scheduler, tb_elapsed now, size_t most);

/* Sees to it that somebody wakes for the first deadline. */
void tb_deadlines_watch(tickbox_scheduler *scheduler);

/* The first deadline, or TICKBOX_NEVER. It may be too early, but never too late. */
static inline tb_elapsed tb_deadlines_next(const tickbox_scheduler *scheduler)
{
    const tb_elapsed next = tb_wheel_next(&scheduler->wheel);

    return TB_MIN(next, scheduler->edits.earliest);
}

/* Sees to it that somebody wakes for a deadline that is new. */
static inline void tb_deadlines_watch_for(tickbox_scheduler *scheduler, tb_elapsed deadline)
{
    if (deadline < scheduler->watched_until || (scheduler->clock && scheduler->listening))
        tb_deadlines_watch(scheduler);
}

static inline void tb_deadlines_catch_up(tickbox_scheduler *scheduler)
{
    if (scheduler->edits.count > 0)
        tb_edits_apply(scheduler);
}

/* Puts a node in the wheel, and sees to it that somebody wakes for it. */
static inline void tb_deadlines_add(tickbox_scheduler *scheduler, struct tb_node *node)
{
    tb_deadlines_catch_up(scheduler);
    tb_wheel_add(&scheduler->wheel, node);
    tb_deadlines_watch_for(scheduler, node->deadline);
}

/*
 * For a worker between two runs, which is about to look at the wheel itself: nobody else is woken
 * for a deadline until it resumes the watch, which it must before it drops the lock.
 */
static inline void tb_deadlines_postpone_watch(tickbox_scheduler *scheduler)
{
    scheduler->watch_postponed = true;
}

static inline void tb_deadlines_resume_watch(tickbox_scheduler *scheduler)
{
    scheduler->watch_postponed = false;
    if (scheduler->watch_wanted)
        tb_deadlines_watch(scheduler);
}

/*
 * For a worker that has postponed the watch: drops the lock for one system call, and wakes nobody
 * for the first deadline, since it will look at the wheel again itself.
 */
void tb_deadlines_yield(tickbox_scheduler *scheduler);

/* The date and time are now `offset` ahead of the elapsed time. */
void tb_deadlines_follow_clock(tickbox_scheduler *scheduler, tickbox_duration offset);

/* ---- loop.c ---- */

void tb_loop_wake(tickbox_scheduler *scheduler);

static inline void tb_loop_enqueue(tickbox_scheduler *scheduler, tickbox_run *run)
{
    tb_run_queue_append(&scheduler->inbox, run);
    if (scheduler->listening)
        tb_loop_wake(scheduler);
}

/* Makes the calling thread the loop of a threadless scheduler; false if another one is. */
bool tb_loop_enter(tickbox_scheduler *scheduler);
void tb_loop_leave(tickbox_scheduler *scheduler);

/* Does what is due now. Drops the lock. */
void tb_loop_turn(tickbox_scheduler *scheduler);

static inline bool tb_loop_has_work(const tickbox_scheduler *scheduler)
{
    return scheduler->inbox.first || !tb_list_is_empty(&scheduler->deferred_calls) ||
           !tb_list_is_empty(&scheduler->stops_to_tell) ||
           (scheduler->client && scheduler->client->has_events(scheduler));
}

static inline bool tb_loop_is_self(const tickbox_scheduler *scheduler)
{
    return scheduler->dispatching && pthread_equal(scheduler->loop_thread, pthread_self());
}

/* ---- virtual.c ---- */

extern const struct tb_clock_driver tb_virtual_driver;

/* Waits until no thread is awake, then goes on to the next deadline; false at `target`. */
bool tb_virtual_step(tickbox_scheduler *scheduler, tb_elapsed target);

#endif
