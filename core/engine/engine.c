/* The life of the base scheduler: making it, shutting it down and freeing it. */
#include "engine/engine.h"

#include "engine/executor.h"
#include "engine/run.h"
#include "engine/thread.h"
#include "engine/timer.h"
#include "util/threads.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LOG_LINE_SIZE = 4096 };

int tb_engine_new(tickbox_clock *clock, tickbox_scheduler **result)
{
    tickbox_scheduler *const scheduler = calloc(1, sizeof *scheduler);

    if (!scheduler)
        return -ENOMEM;

    int code = tb_wakeup_open(&scheduler->wakeup);
    if (code == 0 && clock)
        code = tb_clock_attach(clock, &tb_virtual_driver, scheduler);
    if (code < 0) {
        tb_wakeup_close(&scheduler->wakeup);
        free(scheduler);
        return code;
    }

    tb_lock_init(&scheduler->lock);
    tb_condition_init(&scheduler->changed);
    tb_condition_init(&scheduler->at_rest);
    tb_list_init(&scheduler->executions);
    tb_list_init(&scheduler->detached_executions);
    tb_list_init(&scheduler->stops_to_tell);
    tb_list_init(&scheduler->deferred_calls);
    tb_list_init(&scheduler->threads);
    tb_list_init(&scheduler->seats);
    tb_list_init(&scheduler->all_executors);
    scheduler->watched_until = INT64_MIN;
    scheduler->armed = TICKBOX_NEVER;
    scheduler->spare_cancel_fd = -1;
    scheduler->clock = clock;
    scheduler->offset = tb_clock_offset(clock);
    tb_wheel_init(&scheduler->wheel, tb_now(scheduler));
    tb_timers_init(scheduler);

    *result = scheduler;
    return 0;
}

struct tb_layers *tb_engine_layers(tickbox_scheduler *scheduler)
{
    return &scheduler->layers;
}

void tickbox_scheduler_set_log(tickbox_scheduler *scheduler, tickbox_log_function *log,
                               void *argument)
{
    scheduler->log = log;
    scheduler->log_argument = argument;
}

void tb_vlog(const tickbox_scheduler *scheduler, tickbox_log_level level, const char *format,
             va_list arguments)
{
    char message[LOG_LINE_SIZE];

    if (scheduler->log && vsnprintf(message, sizeof message, format, arguments) >= 0)
        scheduler->log(level, message, scheduler->log_argument);
}

void tb_log(const tickbox_scheduler *scheduler, tickbox_log_level level, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tb_vlog(scheduler, level, format, arguments);
    va_end(arguments);
}

int tickbox_scheduler_set_hook(tickbox_scheduler *scheduler, tickbox_hook *execute_in_a_box,
                               void *argument)
{
    tb_lock(scheduler);
    const bool too_late = scheduler->started;
    if (!too_late) {
        scheduler->hook = execute_in_a_box;
        scheduler->hook_argument = argument;
    }
    tb_unlock(scheduler);
    return too_late ? -EBUSY : 0;
}

bool tb_engine_has_hook(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    const bool has_hook = scheduler->hook != NULL;
    tb_unlock(scheduler);
    return has_hook;
}

void tb_engine_expect_threads(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_lock_expect_threads(&scheduler->lock);
    tb_unlock(scheduler);
}

bool tb_engine_has_virtual_clock(const tickbox_scheduler *scheduler)
{
    return scheduler->clock != NULL;
}

tickbox_instant tickbox_scheduler_now(const tickbox_scheduler *scheduler)
{
    return tb_instant_of(scheduler, tb_now(scheduler));
}

bool tickbox_scheduler_is_shutting_down(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    const bool is_shutting_down = scheduler->shutting_down;
    tb_unlock(scheduler);
    return is_shutting_down;
}

int64_t tickbox_scheduler_count(tickbox_scheduler *scheduler, tickbox_counter counter)
{
    const uint64_t *const counters[] = {
        [TICKBOX_COUNTER_TIMERS] = &scheduler->timer_count,
        [TICKBOX_COUNTER_RUNNING] = &scheduler->running_count,
        [TICKBOX_COUNTER_WAITING] = &scheduler->waiting_count,
        [TICKBOX_COUNTER_COMPLETED] = &scheduler->completed_count,
        [TICKBOX_COUNTER_DROPPED_EVENTS] = &scheduler->dropped_events,
    };

    if ((size_t)counter >= TB_COUNT(counters))
        return -EINVAL;

    tb_lock(scheduler);
    const int64_t value = (int64_t)*counters[counter];
    tb_unlock(scheduler);
    return value;
}

void tb_defer(tickbox_scheduler *scheduler, struct tb_deferred_call *call,
              void (*run)(struct tb_deferred_call *call))
{
    call->run = run;
    tb_list_append(&scheduler->deferred_calls, &call->link);
    scheduler->holds++;
}

void tb_deferred_calls_run(tickbox_scheduler *scheduler)
{
    for (struct tb_link *link; (link = tb_list_take(&scheduler->deferred_calls));) {
        struct tb_deferred_call *const call = TB_CONTAINER(link, struct tb_deferred_call, link);

        tb_unlock(scheduler);
        call->run(call);
        tb_lock(scheduler);
        tb_engine_release_hold(scheduler);
    }
}

bool tb_engine_is_inside(const tickbox_scheduler *scheduler)
{
    return tb_loop_is_self(scheduler) || tb_thread_is_own(scheduler) ||
           tb_execution_of_this_thread(scheduler);
}

static bool has_ended(const tickbox_scheduler *scheduler)
{
    return scheduler->shutting_down && scheduler->timer_count == 0 &&
           scheduler->waiting_count == 0 && scheduler->running_count == 0 && scheduler->holds == 0;
}

void tb_engine_check_end(tickbox_scheduler *scheduler)
{
    if (scheduler->shutting_down && scheduler->waiting_count > 0 && scheduler->timer_count == 0 &&
        scheduler->running_count == 0)
        tb_executors_release_own_threads(scheduler);
    if (!has_ended(scheduler))
        return;
    (void)pthread_cond_broadcast(&scheduler->changed);
    tb_loop_wake(scheduler); /* a threadless scheduler is awaited at its wakeup */
}

void tb_engine_release_hold(tickbox_scheduler *scheduler)
{
    scheduler->holds--;
    tb_engine_note_progress(scheduler);
}

static void shut_down(tickbox_scheduler *scheduler, tickbox_shutdown how)
{
    const bool first = !scheduler->shutting_down;

    if (!scheduler->started)
        how = TB_MAX(how, TICKBOX_SHUTDOWN_GRACEFUL); /* one-shots would never run */
    scheduler->shutdown = first ? how : TB_MAX(scheduler->shutdown, how);
    scheduler->shutting_down = true;
    scheduler->holds++; /* it is not complete while this thread is still in a destructor */

    if (first && scheduler->client)
        scheduler->client->shutting_down(scheduler);
    if (first)
        tb_executors_shut_down(scheduler);
    if (how == TICKBOX_SHUTDOWN_NOW)
        tb_executions_stop(scheduler, TB_STOP_SHUTDOWN);
    tb_timers_shut_down(scheduler);
    if (!scheduler->started && scheduler->client)
        scheduler->client->deliver(scheduler);
    tb_deferred_calls_run(scheduler);
    tb_engine_release_hold(scheduler);
}

int tickbox_scheduler_shutdown(tickbox_scheduler *scheduler, tickbox_shutdown how)
{
    if ((unsigned)how > TICKBOX_SHUTDOWN_NOW)
        return -EINVAL;

    tb_lock(scheduler);
    shut_down(scheduler, how);
    tb_unlock(scheduler);
    return 0;
}

/* Waits once for the wakeup, as the loop of a threadless scheduler. False past the limit. */
static bool dispatch_when_rung(tickbox_scheduler *scheduler, int64_t limit)
{
    struct pollfd wakeup = {.fd = scheduler->wakeup.fd, .events = POLLIN};
    const int64_t left = limit - tb_clock_read(CLOCK_MONOTONIC);
    const struct timespec timeout = tb_timespec(TB_MAX(left, 0));

    scheduler->wakeup_waiters++;
    tb_unlock(scheduler);
    const bool rung = ppoll(&wakeup, 1, &timeout, NULL) > 0;
    tb_lock(scheduler);
    scheduler->wakeup_waiters--;
    if (rung && tb_loop_enter(scheduler)) {
        tb_loop_turn(scheduler);
        tb_loop_leave(scheduler);
    }
    return left > 0;
}

static int await(tickbox_scheduler *scheduler, int64_t limit)
{
    bool in_time = true;

    while (!has_ended(scheduler) && in_time) {
        if (scheduler->threadless && !scheduler->dispatching)
            in_time = dispatch_when_rung(scheduler, limit);
        else
            in_time = tb_wait(scheduler, &scheduler->changed, limit);
    }
    return has_ended(scheduler) ? 0 : -ETIMEDOUT;
}

int tickbox_scheduler_await(tickbox_scheduler *scheduler, tickbox_duration timeout)
{
    tb_lock(scheduler);
    const int result =
        tb_engine_is_inside(scheduler) ? -EDEADLK : await(scheduler, tb_wait_limit(timeout));
    tb_unlock(scheduler);
    return result;
}

void tb_engine_stop(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    shut_down(scheduler, TICKBOX_SHUTDOWN_NOW);
    (void)await(scheduler, TICKBOX_NEVER);

    scheduler->quitting = true;
    tb_loop_wake(scheduler);
    tb_workers_dismiss(scheduler);
    if (scheduler->client)
        scheduler->client->quitting(scheduler);
    tb_threads_join(scheduler);
    tb_unlock(scheduler);
}

void tb_engine_free(tickbox_scheduler *scheduler)
{
    tb_lock(scheduler);
    tb_deferred_calls_run(scheduler);
    tb_unlock(scheduler);

    if (scheduler->clock)
        tb_clock_detach(scheduler->clock);
    for (size_t i = 0; i < TB_COUNT(scheduler->executors); i++)
        free(scheduler->executors[i].name);
    tb_wheel_free(&scheduler->wheel);
    tb_slab_free(&scheduler->slab);
    if (scheduler->spare_cancel_fd >= 0)
        (void)close(scheduler->spare_cancel_fd);
    tb_wakeup_close(&scheduler->wakeup);
    (void)pthread_cond_destroy(&scheduler->at_rest);
    (void)pthread_cond_destroy(&scheduler->changed);
    tb_lock_destroy(&scheduler->lock);
    free(scheduler);
}
