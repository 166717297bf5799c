/* The loop: it waits for deadlines and calls the hook, on its own thread or on the caller's. */
#include "engine/detach.h"
#include "engine/engine.h"
#include "engine/executor.h"
#include "engine/run.h"
#include "engine/thread.h"
#include "engine/timer.h"
#include "time/duration.h"

#include <errno.h>
#include <stdlib.h>

/* The kernel also reports a resume as a set clock. A step this small is the error of measuring. */
#define SMALLEST_STEP (100 * TICKBOX_MICROSECOND)

/* Of many timers that are due, this many run before the next are taken from the wheel. */
enum { TIMERS_AT_A_TIME = 512 };

/* A listener that the loop serves must not fall behind, and lose events, within one long turn. */
enum { RUNS_BETWEEN_DELIVERIES = 256 };

void tb_loop_wake(tickbox_scheduler *scheduler)
{
    if (!scheduler->listening)
        return;
    scheduler->listening = false;
    if (!scheduler->threadless)
        scheduler->awake++;
    tb_wakeup_signal(&scheduler->wakeup);
}

/* The one place where a run that is not for a worker goes through execute_in_a_box. */
static void call_hook(tickbox_scheduler *scheduler, tickbox_run *run)
{
    struct tb_executor *const executor = tb_run_executor(scheduler, run);

    if (executor) {
        tb_executor_hand_over(executor, run);
    } else if (scheduler->hook) {
        tb_unlock(scheduler);
        scheduler->hook(run, scheduler->hook_argument);
        tb_lock(scheduler);
    } else if (tb_named_run_of(run)) {
        tb_run_execute_here(scheduler, run);
    } else {
        tb_timer_execute_here(scheduler, run);
    }
}

void tb_loop_turn(tickbox_scheduler *scheduler)
{
    struct tb_run_queue *const inbox = &scheduler->inbox;
    const tb_elapsed now = tb_now(scheduler);
    bool has_more = true;

    /* Both counts are taken beforehand, so that a turn ends whatever its runs schedule. */
    for (uint64_t batches = scheduler->timer_count / TIMERS_AT_A_TIME + 1; has_more && batches > 0;
         batches--) {
        scheduler->shared_now = 0;
        has_more = tb_deadlines_expire_some(scheduler, now, TIMERS_AT_A_TIME);
        for (size_t left = inbox->length; left > 0; left--) {
            call_hook(scheduler, tb_run_queue_take(inbox));
            if (left % RUNS_BETWEEN_DELIVERIES == 0 && scheduler->client)
                scheduler->client->deliver(scheduler);
        }
    }
    tb_detached_runs_tell(scheduler);
    tb_deferred_calls_run(scheduler);
    if (scheduler->client)
        scheduler->client->deliver(scheduler);
}

static void notice(tickbox_scheduler *scheduler, unsigned happened)
{
    if (!(happened & TB_WAKEUP_CLOCK_SET) || scheduler->clock)
        return;

    const tickbox_duration offset = tb_clock_offset(NULL);
    const tickbox_duration step = offset - scheduler->offset;

    if (llabs(step) < SMALLEST_STEP)
        return;
    tb_log(scheduler, TICKBOX_LOG_INFO, "the clock was set %s by %s", step < 0 ? "back" : "forward",
           tb_duration_format_roughly(llabs(step)).text);
    tb_deadlines_follow_clock(scheduler, offset);
}

/* From here on, whatever there is to do makes the wakeup readable. */
static void listen_for_work(tickbox_scheduler *scheduler)
{
    scheduler->listening = true;
    if (!scheduler->threadless)
        scheduler->awake--;

    if (tb_loop_has_work(scheduler))
        tb_loop_wake(scheduler);
    else
        tb_deadlines_watch(scheduler);

    if (scheduler->awake <= 1 && scheduler->clock)
        (void)pthread_cond_broadcast(&scheduler->at_rest);
}

static void loop_main(void *argument)
{
    tickbox_scheduler *const scheduler = argument;

    scheduler->loop_thread = pthread_self();
    scheduler->dispatching = true;
    while (!scheduler->quitting) {
        const bool has_work = tb_loop_has_work(scheduler);
        const bool idle = !has_work && !tb_should_stand_back(scheduler);

        if (idle)
            listen_for_work(scheduler);
        else if (!has_work)
            tb_lock_stand_back(&scheduler->lock);
        tb_unlock(scheduler);
        const unsigned happened = tb_wakeup_read(&scheduler->wakeup, idle);
        tb_lock(scheduler);

        if (scheduler->listening)
            scheduler->awake++;
        scheduler->listening = false;
        notice(scheduler, happened);
        tb_loop_turn(scheduler);
    }
    scheduler->dispatching = false;
}

bool tb_loop_enter(tickbox_scheduler *scheduler)
{
    if (scheduler->dispatching)
        return false;
    scheduler->loop_thread = pthread_self();
    scheduler->dispatching = true;
    scheduler->listening = false;
    notice(scheduler, tb_wakeup_read(&scheduler->wakeup, false));
    return true;
}

void tb_loop_leave(tickbox_scheduler *scheduler)
{
    scheduler->dispatching = false;
    listen_for_work(scheduler);
    if (scheduler->wakeup_waiters > 0)
        tb_engine_check_end(scheduler); /* this turn may have taken the ring that was theirs */
    if (scheduler->shutting_down)
        (void)pthread_cond_broadcast(&scheduler->changed); /* whoever awaits may dispatch now */
}

int tickbox_scheduler_dispatch(tickbox_scheduler *scheduler)
{
    int result = 0;

    tb_lock(scheduler);
    if (!scheduler->threadless) {
        result = -EINVAL;
    } else if (!tb_loop_enter(scheduler)) {
        result = -EBUSY;
    } else {
        tb_loop_turn(scheduler);
        tb_loop_leave(scheduler);
    }
    tb_unlock(scheduler);
    return result;
}

static int start(tickbox_scheduler *scheduler, bool threadless)
{
    int result = 0;

    tb_lock(scheduler);
    if (scheduler->shutting_down)
        result = -ESHUTDOWN;
    else if (scheduler->started)
        result = -EALREADY;
    else if (!threadless)
        result = tb_thread_start(scheduler, "scheduler", loop_main, scheduler);

    if (result == 0) {
        scheduler->started = true;
        scheduler->threadless = threadless;
        notice(scheduler, tb_wakeup_read(&scheduler->wakeup, false));
        if (scheduler->client)
            scheduler->client->started(scheduler);
        if (threadless)
            tb_loop_leave(scheduler);
    }
    tb_unlock(scheduler);
    return result;
}

int tickbox_scheduler_start(tickbox_scheduler *scheduler)
{
    return start(scheduler, false);
}

int tickbox_scheduler_start_threadless(tickbox_scheduler *scheduler)
{
    const int result = start(scheduler, true);

    return result < 0 ? result : scheduler->wakeup.fd;
}

int tickbox_scheduler_start_single_threaded(tickbox_scheduler *scheduler)
{
    const int result = tickbox_scheduler_start_threadless(scheduler);

    if (result >= 0) {
        tb_lock(scheduler);
        scheduler->loop_thread = pthread_self();
        tb_lock_elide(&scheduler->lock);
        tb_unlock(scheduler);
    }
    return result;
}
