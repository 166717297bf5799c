/*
 * The one path of every run, a timer's or a named job's. The lock is held for all of this.
 *
 *     submit -> execute_in_a_box -+-> begin -> body -> end -> tidy
 *                                 |     |        `-> detach ... complete -> wrap up -> end
 *                                 |     `-> discard, if it was withdrawn while it waited
 *                                 `-> decline
 */
#ifndef TB_ENGINE_RUN_H
#define TB_ENGINE_RUN_H

#include "engine/engine.h"

/* Why a run in progress should stop. The first reason stands. */
enum tb_stop {
    TB_STOP_NONE,
    TB_STOP_CANCELLED,
    TB_STOP_TIMED_OUT,
    TB_STOP_SHUTDOWN,
    TB_STOP_LOST, /* its scheduler may no longer run it */
};

/*
 * What a run has only while it is in progress. It lives on the stack of the executing thread,
 * unless the run is detached.
 */
struct tb_execution {
    struct tb_link link;
    tickbox_run *run;
    struct tb_executor *executor; /* whose worker this is, or NULL */
    const char *worker;           /* that worker's name */
    pthread_t thread;
    tb_elapsed deadline; /* of its time-out, or TICKBOX_NEVER */
    tb_elapsed moved_to; /* for a timer that is `moved` */
    tb_elapsed ended;    /* for a named job's run */
    tb_elapsed started;  /* if its kind needs to know */
    _Atomic enum tb_stop stop;
    int cancel_fd;
    int result;
    bool untidy;           /* `end` has left something for `tidy` */
    bool was_moved;        /* it is on the stack, and the run was detached */
    bool is_detached;      /* it is on the heap */
    bool is_threadless;    /* it is in none of its functions, so `thread` means nothing */
    struct tb_link naps;   /* the calls of tickbox_run_sleep() */
    struct tb_alarm *ends; /* for a simulated worker */
};

/* What differs between timers and named jobs. */
struct tb_run_class {
    /* Returns false if the run is no longer wanted. */
    bool (*begin)(tickbox_scheduler *scheduler, struct tb_execution *execution);
    int (*body)(tickbox_run *run); /* without the lock */
    void (*end)(tickbox_scheduler *scheduler, struct tb_execution *execution);
    void (*tidy)(tickbox_scheduler *scheduler, struct tb_execution *execution); /* may unlock */
    void (*decline)(tickbox_scheduler *scheduler, tickbox_run *run);
    void (*discard)(tickbox_scheduler *scheduler, tickbox_run *run);

    /* For a named run that was detached: what `body` has left undone. Without the lock. */
    void (*wrap_up)(tickbox_run *run, int result);
};

/*
 * What an executor keeps for one job. It starts as zeros, and outlives the runs that point to it.
 */
struct tb_job_memory {
    uint64_t words[TICKBOX_JOB_MEMORY_SIZE / sizeof(uint64_t)];

    /* These are the engine's own; see detach.h. */
    tickbox_run *turn;
    struct tb_run_queue awaiting_turn;
};

/* The engine's part of a named job's run. Whoever owns the run may read it without the lock. */
struct tb_named_run {
    tickbox_run run;
    const struct tb_run_class *class;
    tickbox_scheduler *scheduler;
    struct tb_executor *executor; /* NULL for the hook */
    const char *job;
    tickbox_run **scope;
    struct tb_job_memory *job_memory;
    tickbox_instant planned;
    int priority;
    bool skippable;

    /* These start as zeros, and only the engine and the executor touch them. */
    bool in_executor_queue; /* an executor on lent threads took it, and has not given it out */
    uint64_t memory[TICKBOX_RUN_MEMORY_SIZE / sizeof(uint64_t)];
};

/* NULL for a timer's run. */
static inline const struct tb_named_run *tb_named_run_of(const tickbox_run *run)
{
    if (run->node.kind != TB_NODE_NAMED_RUN)
        return NULL;
    return TB_CONST_CONTAINER(run, struct tb_named_run, run);
}

/* For a run in progress. It needs no lock. */
static inline bool tb_run_is_detached(const tickbox_run *run)
{
    return run->node.out.execution->is_detached;
}

/* NULL for the hook. */
static inline struct tb_executor *tb_run_executor(const tickbox_scheduler *scheduler,
                                                  const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    if (named)
        return named->executor;

    /* A timer whose executor has gone falls back on the default. */
    struct tb_executor *const chosen = scheduler->executors[run->node.executor].executor;
    return chosen ? chosen : scheduler->executors[0].executor;
}

/* The part of the next function for a run that has an executor. */
void tb_run_submit_to(struct tb_executor *executor, tickbox_run *run);

/* Sends a run that is due on its way. It may have been declined by the time this returns. */
static inline void tb_run_submit(tickbox_scheduler *scheduler, tickbox_run *run)
{
    struct tb_executor *const executor = tb_run_executor(scheduler, run);

    scheduler->waiting_count++;
    if (executor)
        tb_run_submit_to(executor, run);
    else
        tb_loop_enqueue(scheduler, run);
}

/*
 * Says that a named run which was submitted and has not begun is no longer wanted, while its key
 * and data can still be read. Returns true if its executor let go of it: then the caller must pass
 * it to tb_run_discard() before the lock is dropped. Otherwise it comes back through `begin` or
 * `decline`, from which this may be called too.
 */
bool tb_run_withdrawn(tickbox_run *run);

/*
 * Why the executor holds back a named run that waits: a clause to copy at once. NULL if it gives no
 * reason, or the run only waits for a thread.
 */
const char *tb_run_why_waiting(tickbox_run *run);

/* The steps, for a worker, which has to tell its executor in between. */
bool tb_run_begin(tickbox_scheduler *scheduler, tickbox_run *run, struct tb_execution *execution);
void tb_run_perform(tickbox_scheduler *scheduler, struct tb_execution *execution); /* unlocks */
void tb_run_catch_up(tickbox_scheduler *scheduler, const struct tb_execution *execution);
void tb_run_end(tickbox_scheduler *scheduler, struct tb_execution *execution);
void tb_run_tidy(tickbox_scheduler *scheduler, struct tb_execution *execution); /* if `untidy` */
void tb_run_discard(tickbox_scheduler *scheduler, tickbox_run *run);
void tb_run_decline(tickbox_scheduler *scheduler, tickbox_run *run);

/* All the steps. Drops the lock. */
void tb_run_execute_here(tickbox_scheduler *scheduler, tickbox_run *run);

/* ---- stop.c ---- */

void tb_execution_stop(tickbox_scheduler *scheduler, struct tb_execution *execution,
                       enum tb_stop reason);
void tb_executions_stop(tickbox_scheduler *scheduler, enum tb_stop reason);

/*
 * For a run's only user of tickbox_run_cancel_fd(), once that is done with it: keeps it for the
 * next run, since making and closing one is a good part of a short run. It takes the lock itself.
 */
void tb_run_give_back_cancel_fd(tickbox_run *run);

/* The innermost run that the calling thread is in, or NULL. */
const struct tb_execution *tb_execution_of_this_thread(const tickbox_scheduler *scheduler);

#endif
