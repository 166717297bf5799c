/*
 * Asking a run to stop, and the three ways in which it can notice. Each also honours the run's
 * deadline by itself, because nobody else may be free to: an inline run occupies the loop.
 */
#include "engine/detach.h"
#include "engine/run.h"
#include "engine/thread.h"

#include <errno.h>

/* A suspend does not count towards a real sleep, so a long one looks at the clock now and then. */
#define LONGEST_NAP TICKBOX_MINUTE

struct nap {
    struct tb_link link;
    struct tb_alarm alarm;
    struct tb_sleeper sleeper;
    tickbox_scheduler *scheduler;
};

void tb_execution_stop(tickbox_scheduler *scheduler, struct tb_execution *execution,
                       enum tb_stop reason)
{
    if (execution->stop != TB_STOP_NONE)
        return;

    execution->stop = reason;
    if (execution->cancel_fd >= 0)
        tb_timerfd_set(execution->cancel_fd, 0);
    if (execution->is_detached)
        tb_detached_run_stop(scheduler, execution);
    if (execution->ends)
        tb_alarm_set(scheduler, execution->ends, tb_now(scheduler));
    TB_LIST_EACH (link, &execution->naps)
        tb_wake(scheduler, &TB_CONTAINER(link, struct nap, link)->sleeper);
}

void tb_executions_stop(tickbox_scheduler *scheduler, enum tb_stop reason)
{
    TB_LIST_EACH (link, &scheduler->executions)
        tb_execution_stop(scheduler, TB_CONTAINER(link, struct tb_execution, link), reason);
    TB_LIST_EACH (link, &scheduler->detached_executions)
        tb_execution_stop(scheduler, TB_CONTAINER(link, struct tb_execution, link), reason);
}

const struct tb_execution *tb_execution_of_this_thread(const tickbox_scheduler *scheduler)
{
    for (const struct tb_link *link = scheduler->executions.previous;
         link != &scheduler->executions; link = link->previous) {
        const struct tb_execution *const execution =
            TB_CONST_CONTAINER(link, struct tb_execution, link);

        if (!execution->ends && pthread_equal(execution->thread, pthread_self()))
            return execution;
    }
    return NULL;
}

bool tickbox_run_cancelled(tickbox_run *run)
{
    const struct tb_execution *const execution = run->node.out.execution;

    return execution->stop != TB_STOP_NONE ||
           (execution->deadline != TICKBOX_NEVER &&
            tb_now(tickbox_run_scheduler(run)) >= execution->deadline);
}

int tickbox_run_cancel_fd(tickbox_run *run)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);
    struct tb_execution *const execution = run->node.out.execution;

    tb_lock(scheduler);
    if (execution->cancel_fd < 0) {
        execution->cancel_fd =
            scheduler->spare_cancel_fd >= 0 ? scheduler->spare_cancel_fd : tb_timerfd_open();
        scheduler->spare_cancel_fd = -1;
        if (execution->cancel_fd >= 0 && execution->stop != TB_STOP_NONE)
            tb_timerfd_set(execution->cancel_fd, 0);
        else if (execution->cancel_fd >= 0 && execution->deadline != TICKBOX_NEVER &&
                 !scheduler->clock)
            tb_timerfd_set(execution->cancel_fd, execution->deadline);
    }
    const int result = execution->cancel_fd;
    tb_unlock(scheduler);
    return result;
}

void tb_run_give_back_cancel_fd(tickbox_run *run)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);
    struct tb_execution *const execution = run->node.out.execution;

    tb_lock(scheduler);
    if (execution->cancel_fd >= 0 && scheduler->spare_cancel_fd < 0) {
        if (execution->stop != TB_STOP_NONE || execution->deadline != TICKBOX_NEVER)
            tb_timerfd_set(execution->cancel_fd, TICKBOX_NEVER);
        scheduler->spare_cancel_fd = execution->cancel_fd;
        execution->cancel_fd = -1;
    }
    tb_unlock(scheduler);
}

static void end_nap(struct tb_alarm *alarm)
{
    struct nap *const nap = TB_CONTAINER(alarm, struct nap, alarm);

    tb_wake(nap->scheduler, &nap->sleeper);
}

/* An inline run of a threadless scheduler occupies the one thread that moves a virtual clock. */
static bool moves_clock_itself(const tickbox_scheduler *scheduler)
{
    return scheduler->clock && scheduler->threadless && tb_loop_is_self(scheduler);
}

/* Returns at `until` at the latest. */
static void doze(tickbox_scheduler *scheduler, struct nap *nap, tb_elapsed until)
{
    if (!scheduler->clock) {
        const tickbox_duration left = until - tb_now(scheduler);

        tb_sleep(scheduler, &nap->sleeper, TB_MIN(left, LONGEST_NAP));
    } else if (moves_clock_itself(scheduler)) {
        tb_virtual_step(scheduler, until);
    } else {
        tb_alarm_set(scheduler, &nap->alarm, until);
        tb_sleep(scheduler, &nap->sleeper, TICKBOX_FOREVER);
        tb_alarm_set(scheduler, &nap->alarm, TICKBOX_NEVER);
    }
}

int tickbox_run_sleep(tickbox_run *run, tickbox_duration duration)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);
    struct tb_execution *const execution = run->node.out.execution;
    struct nap nap = {.scheduler = scheduler};

    if (duration < 0)
        return -EINVAL;
    if (execution->is_detached)
        return -ENOTSUP;

    tb_sleeper_init(&nap.sleeper);
    tb_lock(scheduler);
    const tb_elapsed end = tb_add(tb_now(scheduler), duration);

    if (TB_MIN(end, execution->deadline) == TICKBOX_NEVER && moves_clock_itself(scheduler)) {
        tb_unlock(scheduler);
        return -EDEADLK;
    }
    tb_alarm_init(&nap.alarm, end_nap, 0);
    tb_list_append(&execution->naps, &nap.link);
    while (!tickbox_run_cancelled(run) && tb_now(scheduler) < end)
        doze(scheduler, &nap, TB_MIN(end, execution->deadline));
    tb_list_remove(&nap.link);
    tb_unlock(scheduler);

    (void)pthread_cond_destroy(&nap.sleeper.condition);
    return tickbox_run_cancelled(run) ? -ECANCELED : 0;
}
