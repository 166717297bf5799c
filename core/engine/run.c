/* The path of a run from its deadline to its end, and what the hook may ask about it. */
#include "engine/run.h"

#include "engine/detach.h"
#include "engine/executor.h"
#include "engine/steps.h"
#include "engine/thread.h"
#include "engine/timer.h"

static const struct tb_run_class *class_of(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named ? named->class : &tb_timer_class;
}

void tb_run_submit_to(struct tb_executor *executor, tickbox_run *run)
{
    if (tb_executor_borrows_threads(executor))
        tb_executor_hand_over(executor, run);
    else
        tb_loop_enqueue(executor->scheduler, run);
}

/* The executor on lent threads that has the run in its queue, or NULL. */
static struct tb_executor *queue_owner(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named && named->in_executor_queue ? named->executor : NULL;
}

bool tb_run_withdrawn(tickbox_run *run)
{
    return queue_owner(run) && tb_executor_withdraw(queue_owner(run), run);
}

const char *tb_run_why_waiting(tickbox_run *run)
{
    const struct tb_executor *const executor = queue_owner(run);

    if (!executor || !executor->functions.why_waiting)
        return NULL;
    return executor->functions.why_waiting(executor->instance.host, executor->instance.state, run);
}

bool tb_run_begin(tickbox_scheduler *scheduler, tickbox_run *run, struct tb_execution *execution)
{
    return tb_step_begin(class_of(run), scheduler, run, execution);
}

void tb_run_perform(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    tb_step_perform(class_of(execution->run), scheduler, execution);
}

/* At one instant, a job's firings come before its completions. */
void tb_run_catch_up(tickbox_scheduler *scheduler, const struct tb_execution *execution)
{
    if (tb_named_run_of(execution->run))
        tb_deadlines_expire(scheduler, execution->ended);
}

static void give_up_turn(tickbox_scheduler *scheduler, const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    if (named && named->job_memory->turn == run)
        tb_turn_pass_on(scheduler, named);
}

void tb_run_end(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    give_up_turn(scheduler, execution->run);
    tb_step_end(class_of(execution->run), scheduler, execution);
}

void tb_run_tidy(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    class_of(execution->run)->tidy(scheduler, execution);
    tb_step_close(scheduler, execution);
}

void tb_run_discard(tickbox_scheduler *scheduler, tickbox_run *run)
{
    scheduler->waiting_count--;
    give_up_turn(scheduler, run);
    class_of(run)->discard(scheduler, run);
    tb_engine_note_progress(scheduler);
    if (!tb_list_is_empty(&scheduler->deferred_calls))
        tb_loop_wake(scheduler);
}

void tb_run_decline(tickbox_scheduler *scheduler, tickbox_run *run)
{
    scheduler->waiting_count--;
    give_up_turn(scheduler, run);
    class_of(run)->decline(scheduler, run);
    tb_engine_note_progress(scheduler);
    if (!tb_list_is_empty(&scheduler->deferred_calls))
        tb_loop_wake(scheduler);
}

void tb_run_execute_here(tickbox_scheduler *scheduler, tickbox_run *run)
{
    struct tb_execution execution = {0};

    if (tb_named_run_of(run) && tb_turn_holds_back(scheduler, run))
        return;
    if (!tb_run_begin(scheduler, run, &execution)) {
        tb_run_discard(scheduler, run);
        return;
    }
    tb_run_perform(scheduler, &execution);
    if (execution.was_moved) {
        tb_detached_run_returned(scheduler, &execution);
        return;
    }
    tb_run_catch_up(scheduler, &execution);
    tb_run_end(scheduler, &execution);
    if (execution.untidy)
        tb_run_tidy(scheduler, &execution);
}

void tickbox_run_execute(tickbox_run *run)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);

    tb_lock(scheduler);
    const bool visiting = !tb_loop_is_self(scheduler);

    if (visiting)
        scheduler->awake++;
    tb_run_execute_here(scheduler, run);
    if (!tb_list_is_empty(&scheduler->deferred_calls))
        tb_loop_wake(scheduler); /* one of them might join this very thread */
    if (visiting)
        tb_thread_rests(scheduler);
    tb_unlock(scheduler);
}

void tickbox_run_decline(tickbox_run *run)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);

    tb_lock(scheduler);
    tb_run_decline(scheduler, run);
    tb_unlock(scheduler);
}

tickbox_scheduler *tickbox_run_scheduler(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    if (named)
        return named->scheduler;
    return tb_chunk_of(TB_CONST_CONTAINER(run, struct tb_timer, run))->scheduler;
}

tickbox_instant tickbox_run_planned(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named ? named->planned : tb_instant_of(tickbox_run_scheduler(run), run->node.deadline);
}

const char *tickbox_run_job(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named ? named->job : NULL;
}

tickbox_run **tb_run_link(tickbox_run *run)
{
    return &run->node.out.next;
}

tickbox_run **tb_run_scope(tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named ? named->scope : NULL;
}

bool tb_run_is_on_lent_threads(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named && named->executor && tb_executor_borrows_threads(named->executor);
}

void *tb_run_memory(tickbox_run *run)
{
    return tb_named_run_of(run) ? TB_CONTAINER(run, struct tb_named_run, run)->memory : NULL;
}

void *tb_run_job_memory(tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named ? named->job_memory : NULL;
}

bool tb_run_skippable(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named && named->skippable;
}

int tb_run_priority(const tickbox_run *run)
{
    const struct tb_named_run *const named = tb_named_run_of(run);

    return named ? named->priority : 0;
}
