/* An executor plugin at work, and the workers that the engine lends it. The lock is held. */
#ifndef TB_ENGINE_EXECUTOR_H
#define TB_ENGINE_EXECUTOR_H

#include "engine/run.h"

struct tb_executor {
    tickbox_scheduler *scheduler;
    struct tb_instance instance;
    tickbox_executor_functions functions; /* with zeros for what an older plugin lacks */
    tickbox_executor_traits traits;       /* `threads_per_job` is INT64_MAX for no limit */
    unsigned index;                       /* of its name */
    size_t references;
    struct tb_deferred_call destruction;
    struct tb_link link; /* in the scheduler's list */

    /* For one with threads of its own. */
    size_t calls;  /* of execute_in_a_box that are in progress */
    bool released; /* a shutdown had its instance destroyed early, to get its runs back */
    struct tb_deferred_call early_release;

    /* For one that borrows threads. A worker is busy, searching or idle. */
    tickbox_run *ready; /* taken from the plugin, for the worker that is searching */
    size_t runs;        /* that it has taken, and that are not over */
    int64_t given;      /* of those, the ones that it has given out */
    atomic_uint turns;  /* runs that its workers have taken, ever; raised under the lock */
    int64_t busy;
    int64_t searching;
    int64_t workers;
    int64_t most_workers;
    bool holds_back;            /* when last asked, it gave a free worker none of its runs */
    tb_elapsed held_back_until; /* when it last gave one out after that */
    struct tb_link namesakes;   /* a ring of the executors that a reload left under one name */
    struct tb_alarm ask_alarm;  /* for the plugin's `ask_again_at` */
    struct tb_link idle;        /* the one that has been idle longest comes first */
    struct tb_alarm retire_alarm;
    struct tb_alarm start_alarm; /* to try again to start a thread, or to start simulated workers */
};

static inline struct tb_executor *tb_executor_at(struct tb_link *link)
{
    return TB_CONTAINER(link, struct tb_executor, link);
}

static inline bool tb_executor_borrows_threads(const struct tb_executor *executor)
{
    return executor->functions.next_run != NULL;
}

/* ---- executor.c ---- */

/* The index of a published executor's name, or -ENOENT. */
int tb_executor_find(const tickbox_scheduler *scheduler, const char *name);

/* Calls its execute_in_a_box. Drops the lock if it has threads of its own. */
void tb_executor_hand_over(struct tb_executor *executor, tickbox_run *run);

/* Takes a run out of the plugin's queue, if the plugin can do that. */
bool tb_executor_withdraw(struct tb_executor *executor, tickbox_run *run);

/* The rare parts of the inline functions below, which every run passes through. */
void tb_executor_find_worker(struct tb_executor *executor);
bool tb_executor_namesakes_leave_room(struct tb_executor *executor);
void tb_executor_plan_next_question(struct tb_executor *executor);
void tb_executor_call_namesakes(struct tb_executor *executor);

static inline void tb_run_mark_queued(tickbox_run *run, bool queued)
{
    if (tb_named_run_of(run))
        TB_CONTAINER(run, struct tb_named_run, run)->in_executor_queue = queued;
}

/* Finds a worker for the next run, if there is one and no worker is on its way to it. */
static inline void tb_executor_call_worker(struct tb_executor *executor)
{
    if (executor->searching == 0 && executor->busy < executor->traits.threads)
        tb_executor_find_worker(executor);
}

/*
 * The next run that may start, or NULL. After a reload, the runs of the old and the new executor
 * count together against the new one's limit.
 */
static inline tickbox_run *tb_executor_take(struct tb_executor *executor)
{
    tickbox_run *run = executor->ready;

    if (run) {
        executor->ready = NULL;
        return run;
    }
    if (executor->runs == (size_t)executor->given || executor->given >= executor->traits.threads ||
        (!tb_list_is_empty(&executor->namesakes) && !tb_executor_namesakes_leave_room(executor)))
        return NULL;

    run = executor->functions.next_run(executor->instance.host, executor->instance.state);
    if (run) {
        tb_run_mark_queued(run, false);
        executor->given++;
        if (executor->holds_back)
            executor->held_back_until = tb_now(executor->scheduler);
    } else if (executor->functions.ask_again_at) {
        tb_executor_plan_next_question(executor);
    }
    executor->holds_back = !run;
    return run;
}

/* For each run that was taken, before it ends or is discarded. */
static inline void tb_executor_finished(struct tb_executor *executor, tickbox_run *run)
{
    if (executor->functions.finished)
        executor->functions.finished(executor->instance.host, executor->instance.state, run);
    executor->runs--;
    executor->given--;
    if (!tb_list_is_empty(&executor->namesakes))
        tb_executor_call_namesakes(executor);
}

/* Tells every executor that a shutdown has begun. */
void tb_executors_shut_down(tickbox_scheduler *scheduler);

/*
 * For a shutdown that has only waiting runs left: has the instances with threads of their own
 * destroyed, since they may keep runs until then.
 */
void tb_executors_release_own_threads(tickbox_scheduler *scheduler);

/* Asks every executor for a run again, as is needed when the clock has been set. */
void tb_executors_ask_again(tickbox_scheduler *scheduler);

/* Whether nothing refers to it and it has no runs, so that its workers may go. */
static inline bool tb_executor_is_spent(const struct tb_executor *executor)
{
    return executor->references == 0 && executor->runs == 0;
}

/* Has it destroyed if it is spent and has no workers. */
void tb_executor_check_end(struct tb_executor *executor);

/* ---- worker.c ---- */

void tb_workers_init(struct tb_executor *executor);

/* Wakes or starts a worker, which counts as searching. */
void tb_worker_wake_or_start(struct tb_executor *executor);

/* Wakes the idle workers, of one executor or of all, to see that they are no longer needed. */
void tb_workers_release(struct tb_executor *executor);
void tb_workers_dismiss(tickbox_scheduler *scheduler);

/* ---- simulated_worker.c ---- */

void tb_simulated_workers_init(struct tb_executor *executor);
void tb_simulated_worker_call(struct tb_executor *executor);

#endif
