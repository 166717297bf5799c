/* Detached runs: their execution moves from the stack to the heap, and whoever is last ends it. */
#include "engine/detach.h"

#include "engine/executor.h"
#include "engine/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct detached_run {
    struct tb_execution execution;
    char worker[TB_THREAD_NAME_SIZE + 4];
    tickbox_stop_function *stop;
    void *argument;
    struct tb_link stop_link; /* while that call is due */

    /* The run ends once it is completed, and is in neither of its functions. */
    bool is_completed;
    bool in_function;
    bool in_stop_function;
};

static struct detached_run *detached_of(struct tb_execution *execution)
{
    return TB_CONTAINER(execution, struct detached_run, execution);
}

/* ---- Turns --------------------------------------------------------------------------------- */

/* NULL if the run may overlap the others of its job. */
static struct tb_job_memory *turns_of(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    if (!named || !named->scope || (named->executor && !named->executor->traits.exclusive))
        return NULL;
    return named->job_memory;
}

bool tb_turn_holds_back(tickbox_scheduler *scheduler, tickbox_run *run)
{
    struct tb_job_memory *const job = turns_of(run);

    if (!job || !job->turn || job->turn == run)
        return false;

    if (tb_run_skippable(run))
        tb_run_decline(scheduler, run);
    else
        tb_run_queue_append(&job->awaiting_turn, run);
    return true;
}

void tb_turn_pass_on(tickbox_scheduler *scheduler, const struct tb_named_run *run)
{
    struct tb_job_memory *const job = run->job_memory;

    job->turn = tb_run_queue_take(&job->awaiting_turn);
    if (!job->turn)
        return;

    /* To its executor this is a new run, as the one that it gave back was gone. */
    memset(tb_run_memory(job->turn), 0, TICKBOX_RUN_MEMORY_SIZE);
    tb_loop_enqueue(scheduler, job->turn);
}

/* ---- Detaching ----------------------------------------------------------------------------- */

/* What stays on the stack only marks its thread as being in a run, until the function returns. */
static void move_to_heap(tickbox_scheduler *scheduler, struct tb_execution *on_stack,
                         struct detached_run *detached)
{
    struct tb_execution *const execution = &detached->execution;

    *execution = *on_stack;
    execution->is_detached = true;
    tb_list_init(&execution->naps); /* No thread sleeps in the run while it is being detached. */
    tb_list_append(&scheduler->detached_executions, &execution->link);
    if (execution->worker) {
        (void)snprintf(detached->worker, sizeof detached->worker, "%s", execution->worker);
        execution->worker = detached->worker;
    }
    execution->run->node.out.execution = execution;

    on_stack->cancel_fd = -1;
    on_stack->was_moved = true;
}

int tickbox_run_detach(tickbox_run *run, tickbox_stop_function *stop, void *argument)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);
    struct tb_execution *const on_stack = run->node.out.execution;

    if (on_stack->is_detached)
        return -EALREADY;

    struct detached_run *const detached = malloc(sizeof *detached);
    if (!detached)
        return -ENOMEM;

    *detached = (struct detached_run){.stop = stop, .argument = argument, .in_function = true};
    tb_list_init(&detached->stop_link);

    tb_lock(scheduler);
    struct tb_job_memory *const job = on_stack->executor ? NULL : turns_of(run);

    if (job && !job->turn)
        job->turn = run;
    move_to_heap(scheduler, on_stack, detached);
    tb_unlock(scheduler);
    return 0;
}

/* ---- Ending -------------------------------------------------------------------------------- */

/* Takes the steps that follow the function of any other run. Drops the lock. */
static void end_here(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_executor *const executor = execution->executor;
    const struct tb_named_run *const named = tb_named_run_of(execution->run);

    execution->thread = pthread_self();
    execution->is_threadless = false;
    tb_list_remove(&execution->link);
    tb_list_append(&scheduler->executions, &execution->link);

    if (named) {
        tb_unlock(scheduler);
        named->class->wrap_up(execution->run, execution->result);
        tb_lock(scheduler);
        execution->ended = tb_now(scheduler);
    }
    tb_run_catch_up(scheduler, execution);
    if (executor)
        tb_executor_finished(executor, execution->run);
    tb_run_end(scheduler, execution);
    if (executor) {
        tb_executor_call_worker(executor);
        tb_executor_check_end(executor);
    }
    if (execution->untidy)
        tb_run_tidy(scheduler, execution);
    if (!tb_list_is_empty(&scheduler->deferred_calls))
        tb_loop_wake(scheduler);
}

static void end_if_over(tickbox_scheduler *scheduler, struct detached_run *detached)
{
    if (!detached->is_completed || detached->in_function || detached->in_stop_function)
        return;
    end_here(scheduler, &detached->execution);
    free(detached);
}

void tb_detached_run_returned(tickbox_scheduler *scheduler, struct tb_execution *on_stack)
{
    struct tb_execution *const execution = on_stack->run->node.out.execution;
    struct detached_run *const detached = detached_of(execution);

    tb_list_remove(&on_stack->link);
    detached->in_function = false;
    execution->is_threadless = true;
    if (execution->stop != TB_STOP_NONE)
        tb_detached_run_stop(scheduler, execution);
    end_if_over(scheduler, detached);
}

int tickbox_run_complete(tickbox_run *run, int result)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);

    if (!run->node.out.execution->is_detached)
        return -EINVAL;

    struct detached_run *const detached = detached_of(run->node.out.execution);

    tb_lock(scheduler);
    while (detached->in_stop_function && !tb_loop_is_self(scheduler))
        tb_wait(scheduler, &scheduler->changed, TICKBOX_NEVER);

    tb_list_remove(&detached->stop_link);
    detached->execution.result = result;
    detached->is_completed = true;

    tb_thread_wakes(scheduler); /* A virtual clock waits while the run ends. */
    end_if_over(scheduler, detached);
    tb_thread_rests(scheduler);
    tb_unlock(scheduler);
    return 0;
}

/* ---- Stopping ------------------------------------------------------------------------------ */

void tb_detached_run_stop(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct detached_run *const detached = detached_of(execution);

    if (!detached->stop || detached->in_function || detached->is_completed)
        return;
    tb_list_append(&scheduler->stops_to_tell, &detached->stop_link);
    tb_loop_wake(scheduler);
    (void)pthread_cond_broadcast(&scheduler->changed); /* The loop may be waiting for the run. */
}

/* Drops the lock. */
static void call_stop_function(tickbox_scheduler *scheduler, struct detached_run *detached)
{
    struct tb_execution *const execution = &detached->execution;

    tb_list_remove(&detached->stop_link);
    detached->in_stop_function = true;
    execution->thread = pthread_self();
    execution->is_threadless = false;
    tb_unlock(scheduler);
    detached->stop(execution->run, detached->argument);
    tb_lock(scheduler);
    execution->is_threadless = true;
    detached->in_stop_function = false;
    (void)pthread_cond_broadcast(&scheduler->changed);
    end_if_over(scheduler, detached);
}

void tb_detached_runs_tell(tickbox_scheduler *scheduler)
{
    const struct tb_link *const due = &scheduler->stops_to_tell;

    while (!tb_list_is_empty(due))
        call_stop_function(scheduler, TB_CONTAINER(due->next, struct detached_run, stop_link));
}

bool tb_detached_run_tell_here(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    if (!execution->is_detached || !tb_link_is_listed(&detached_of(execution)->stop_link) ||
        !pthread_equal(scheduler->loop_thread, pthread_self()))
        return false;

    const bool was_outside = tb_loop_enter(scheduler);

    call_stop_function(scheduler, detached_of(execution));
    if (was_outside)
        tb_loop_leave(scheduler);
    return true;
}
