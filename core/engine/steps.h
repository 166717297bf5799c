/*
 * The steps of a run, for a given class. They are inline so that timers get a copy in which no call
 * goes through the class; everything else uses the functions of run.h. The lock is held.
 */
#ifndef TB_ENGINE_STEPS_H
#define TB_ENGINE_STEPS_H

#include "engine/detach.h"

#include <unistd.h>

#define TB_STEP static inline __attribute__((always_inline))

/* The caller sets `executor`, `worker` and `ends`. */
TB_STEP bool tb_step_begin(const struct tb_run_class *class, tickbox_scheduler *scheduler,
                           tickbox_run *run, struct tb_execution *execution)
{
    execution->run = run;
    execution->thread = pthread_self();
    execution->deadline = TICKBOX_NEVER;
    execution->started = 0;
    execution->cancel_fd = -1;
    execution->result = 0;
    execution->untidy = false;
    execution->was_moved = false;
    execution->is_detached = false;
    execution->is_threadless = false;
    atomic_init(&execution->stop, TB_STOP_NONE);
    tb_list_init(&execution->naps);

    if (!class->begin(scheduler, execution))
        return false;

    run->node.out.execution = execution;
    tb_list_append(&scheduler->executions, &execution->link);
    scheduler->waiting_count--;
    scheduler->running_count++;
    return true;
}

TB_STEP void tb_step_perform(const struct tb_run_class *class, tickbox_scheduler *scheduler,
                             struct tb_execution *execution)
{
    tb_unlock(scheduler);
    execution->result = class->body(execution->run);
    if (tb_named_run_of(execution->run))
        execution->ended = tb_now(scheduler);
    tb_lock(scheduler);
}

TB_STEP void tb_step_close(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    if (execution->cancel_fd >= 0)
        (void)close(execution->cancel_fd);
    tb_list_remove(&execution->link);
    scheduler->running_count--;
    scheduler->completed_count++;
    tb_engine_note_progress(scheduler);
}

TB_STEP void tb_step_end(const struct tb_run_class *class, tickbox_scheduler *scheduler,
                         struct tb_execution *execution)
{
    class->end(scheduler, execution);
    if (!execution->untidy)
        tb_step_close(scheduler, execution);
}

#endif
