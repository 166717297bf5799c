/* The public functions on timers: they check their arguments, take the lock and find the timer. */
#include "engine/detach.h"
#include "engine/executor.h"
#include "engine/thread.h"
#include "engine/timer.h"

#include <errno.h>

enum {
    KNOWN_FLAGS = TICKBOX_TIMER_AT | TICKBOX_TIMER_REPEAT | TICKBOX_TIMER_SKIP_MISSED |
                  TICKBOX_TIMER_KEEP_RESULT,
};

/* A field that the flags leave unused must be zero: a forgotten flag should not go unnoticed. */
static bool are_valid(const tickbox_timer_options *options)
{
    const unsigned flags = options->flags;

    if (flags & ~(unsigned)KNOWN_FLAGS || options->reserved[0] || options->reserved[1])
        return false;
    if (flags & TICKBOX_TIMER_AT ? options->delay != 0 : options->delay < 0 || options->at != 0)
        return false;
    if (!(flags & TICKBOX_TIMER_REPEAT))
        return options->period == 0 && options->count == 0 && options->mode == TICKBOX_FIXED_RATE &&
               !(flags & TICKBOX_TIMER_SKIP_MISSED);

    return options->period > 0 && (unsigned)options->mode <= TICKBOX_FROM_START &&
           !(flags & TICKBOX_TIMER_KEEP_RESULT) &&
           (options->mode == TICKBOX_FIXED_RATE || !(flags & TICKBOX_TIMER_SKIP_MISSED));
}

static void fill(struct tb_timer *timer, const tickbox_timer_options *options, int executor)
{
    const bool repeats = options->flags & TICKBOX_TIMER_REPEAT;

    timer->run.node = (struct tb_node){
        .kind = repeats ? (uint8_t)options->mode : (uint8_t)TB_NODE_ONE_SHOT,
        .executor = (uint8_t)executor,
        .follows_clock = options->flags & TICKBOX_TIMER_AT,
        .has_destructor = options->destroy != NULL,
        .has_count = options->count > 0,
        .skips_missed = options->flags & TICKBOX_TIMER_SKIP_MISSED,
        .keeps_result = options->flags & TICKBOX_TIMER_KEEP_RESULT,
        .serial = timer->run.node.serial,
    };
    if (options->destroy)
        TB_TIMER_EXTRA(timer, destructors) = options->destroy;
    if (repeats)
        TB_TIMER_EXTRA(timer, periods) = options->period;
    if (options->count > 0)
        TB_TIMER_EXTRA(timer, counts) = options->count;
}

static int add(tickbox_scheduler *scheduler, const tickbox_timer_options *options,
               struct tb_timer **timer)
{
    const int executor = options->executor ? tb_executor_find(scheduler, options->executor) : 0;

    if (scheduler->shutting_down)
        return -ESHUTDOWN;
    if (executor < 0)
        return executor;

    *timer = tb_slab_take(&scheduler->slab, scheduler);
    if (!*timer)
        return -ENOMEM;

    fill(*timer, options, executor);
    scheduler->timer_count++;
    return 0;
}

/*
 * The time that a new timer's delay counts from. Single-threaded, the one-shots that are due at
 * once and wait for the same turn share a reading of the clock, which cannot make them early.
 */
static tb_elapsed start_of(tickbox_scheduler *scheduler, const tickbox_timer_options *options)
{
    if (options->delay != 0 || options->flags & (TICKBOX_TIMER_AT | TICKBOX_TIMER_REPEAT) ||
        !scheduler->lock.is_elided || scheduler->clock)
        return tb_now(scheduler);

    if (scheduler->shared_now == 0)
        scheduler->shared_now = tb_now(scheduler);
    return scheduler->shared_now;
}

static int schedule(tickbox_scheduler *scheduler, const tickbox_timer_options *options,
                    tickbox_function *function, void *argument, tickbox_timer *timer)
{
    struct tb_timer *made;

    if (!options || !function || !are_valid(options))
        return -EINVAL;

    const tb_elapsed now = start_of(scheduler, options);

    tb_lock(scheduler);
    const int result = add(scheduler, options, &made);
    if (result == 0) {
        made->function = function;
        made->argument = argument;
        if (timer)
            *timer = tb_slab_handle(made);
        tb_timer_plan(scheduler, made,
                      options->flags & TICKBOX_TIMER_AT ? tb_elapsed_of(scheduler, options->at)
                                                        : tb_add(now, options->delay),
                      now);
    }
    tb_unlock(scheduler);
    return result;
}

__attribute__((flatten)) int tickbox_timer_schedule(tickbox_scheduler *scheduler,
                                                    const tickbox_timer_options *options,
                                                    tickbox_function *function, void *argument,
                                                    tickbox_timer *timer)
{
    return schedule(scheduler, options, function, argument, timer);
}

/* Its own copy of the code has no tests for the options that it leaves out. */
__attribute__((flatten)) int tickbox_timer_after(tickbox_scheduler *scheduler,
                                                 tickbox_duration delay, tickbox_function *function,
                                                 void *argument, tickbox_timer *timer)
{
    const tickbox_timer_options options = {.delay = delay};

    return schedule(scheduler, &options, function, argument, timer);
}

int tickbox_timer_every(tickbox_scheduler *scheduler, tickbox_duration delay,
                        tickbox_duration period, tickbox_function *function, void *argument,
                        tickbox_timer *timer)
{
    const tickbox_timer_options options = {
        .flags = TICKBOX_TIMER_REPEAT,
        .delay = delay,
        .period = period,
    };

    return tickbox_timer_schedule(scheduler, &options, function, argument, timer);
}

/* Finds a timer that has not got beyond the state `last`. */
static struct tb_timer *find(const tickbox_scheduler *scheduler, tickbox_timer handle,
                             enum tb_timer_state last)
{
    struct tb_timer *const timer = tb_slab_find(&scheduler->slab, handle);

    return timer && timer->run.node.state <= last ? timer : NULL;
}

static bool is_running_here(const struct tb_execution *execution)
{
    return !execution->is_threadless && pthread_equal(execution->thread, pthread_self());
}

/* Waits until the timer has ended, which leaves it done or gone. */
static int wait_for_end(tickbox_scheduler *scheduler, tickbox_timer handle,
                        tickbox_duration timeout)
{
    const int64_t limit = tb_wait_limit(timeout);
    bool in_time = true;

    for (struct tb_timer *timer; (timer = find(scheduler, handle, TB_TIMER_ENDING));) {
        struct tb_execution *const execution =
            timer->run.node.state >= TB_TIMER_RUNNING ? timer->run.node.out.execution : NULL;

        if (execution && is_running_here(execution))
            return -EDEADLK;
        if (execution && tb_detached_run_tell_here(scheduler, execution))
            continue;
        if (!in_time)
            return -ETIMEDOUT;
        timer->run.node.watched = true;
        tb_slab_unmark_plain(timer);
        in_time = tb_wait(scheduler, &scheduler->changed, limit);
    }
    return 0;
}

typedef int ending(tickbox_scheduler *scheduler, struct tb_timer *timer,
                   struct tb_pending_destructor *destructor);

/* The caller takes the lock, and this releases it. */
__attribute__((noinline)) static int end(tickbox_scheduler *scheduler, tickbox_timer handle,
                                         ending *end_timer, const tickbox_duration *timeout)
{
    struct tb_pending_destructor destructor = {0};

    struct tb_timer *const timer = tb_slab_find(&scheduler->slab, handle);
    int result = timer ? end_timer(scheduler, timer, &destructor) : -ENOENT;

    if (result == TICKBOX_TOO_LATE && timeout) {
        const int waited = wait_for_end(scheduler, handle, *timeout);

        result = waited < 0 ? waited : result;
    }
    tb_unlock(scheduler);

    if (destructor.destroy)
        destructor.destroy(destructor.argument);
    return result;
}

__attribute__((flatten)) int tickbox_timer_cancel(tickbox_scheduler *scheduler, tickbox_timer timer)
{
    tb_slab_prefetch(&scheduler->slab, timer);
    tb_lock(scheduler);
    struct tb_timer *const plain = tb_slab_find_plain(&scheduler->slab, timer);

    if (!plain)
        return end(scheduler, timer, tb_timer_cancel, NULL);

    tb_timer_drop_pending(scheduler, plain);
    tb_timers_count_one_as_ended(scheduler);
    tb_unlock(scheduler);
    return 0;
}

int tickbox_timer_finish(tickbox_scheduler *scheduler, tickbox_timer timer)
{
    tb_lock(scheduler);
    return end(scheduler, timer, tb_timer_finish, NULL);
}

int tickbox_timer_cancel_and_wait(tickbox_scheduler *scheduler, tickbox_timer timer,
                                  tickbox_duration timeout)
{
    tb_lock(scheduler);
    return end(scheduler, timer, tb_timer_cancel, &timeout);
}

static int reschedule(tickbox_scheduler *scheduler, tickbox_timer handle, int64_t time,
                      bool is_instant)
{
    tb_lock(scheduler);
    const tb_elapsed deadline = is_instant ? tb_elapsed_of(scheduler, time) : time;
    struct tb_timer *const plain = tb_slab_find_plain(&scheduler->slab, handle);
    struct tb_timer *const timer = plain ? plain : find(scheduler, handle, TB_TIMER_RUNNING);
    const int result = !timer ? -ENOENT : scheduler->shutting_down ? -ESHUTDOWN : 0;

    if (result == 0 && plain)
        tb_timer_move_pending(scheduler, plain, deadline, is_instant);
    else if (result == 0)
        tb_timer_move(scheduler, timer, deadline, is_instant);
    tb_unlock(scheduler);
    return result;
}

__attribute__((flatten)) int tickbox_timer_reschedule(tickbox_scheduler *scheduler,
                                                      tickbox_timer timer, tickbox_duration delay)
{
    if (delay < 0)
        return -EINVAL;
    tb_slab_prefetch(&scheduler->slab, timer);
    return reschedule(scheduler, timer, tb_add(tb_now(scheduler), delay), false);
}

int tickbox_timer_reschedule_at(tickbox_scheduler *scheduler, tickbox_timer timer,
                                tickbox_instant instant)
{
    return reschedule(scheduler, timer, instant, true);
}

int tickbox_timer_set_period(tickbox_scheduler *scheduler, tickbox_timer timer,
                             tickbox_duration period)
{
    int result = 0;

    tb_lock(scheduler);
    const struct tb_timer *const found = find(scheduler, timer, TB_TIMER_RUNNING);

    if (!found)
        result = -ENOENT;
    else if (period <= 0 || found->run.node.kind == TB_NODE_ONE_SHOT)
        result = -EINVAL;
    else
        TB_TIMER_EXTRA(found, periods) = period;
    tb_unlock(scheduler);
    return result;
}

int tickbox_timer_planned(tickbox_scheduler *scheduler, tickbox_timer timer,
                          tickbox_instant *planned)
{
    if (!planned)
        return -EINVAL;

    tb_lock(scheduler);
    tb_deadlines_catch_up(scheduler);
    const struct tb_timer *const found = find(scheduler, timer, TB_TIMER_LAST_RUN);

    if (found) {
        const struct tb_node *const node = &found->run.node;
        const bool moved = node->state == TB_TIMER_WAITING && node->moved;

        *planned = tb_instant_of(scheduler, moved ? node->out.moved_to : node->deadline);
    }
    tb_unlock(scheduler);
    return found ? 0 : -ENOENT;
}

/* Whether the timer has yet to start, and only the calling thread could start it. */
static bool needs_this_thread(const tickbox_scheduler *scheduler, const struct tb_timer *timer)
{
    if (timer->run.node.state > TB_TIMER_WAITING)
        return false;

    const struct tb_executor *const executor = tb_run_executor(scheduler, &timer->run);
    if (!executor || !tb_executor_borrows_threads(executor))
        return tb_loop_is_self(scheduler);

    const struct tb_execution *const here = tb_execution_of_this_thread(scheduler);
    return here && here->executor == executor && executor->traits.threads == 1;
}

static int collect(tickbox_scheduler *scheduler, tickbox_timer handle, tickbox_duration timeout,
                   int *result)
{
    struct tb_timer *timer = find(scheduler, handle, TB_TIMER_DONE);

    if (!timer)
        return -ENOENT;
    if (!timer->run.node.keeps_result)
        return timer->run.node.state == TB_TIMER_LAST_RUN ? -ECANCELED : -EINVAL;
    if (needs_this_thread(scheduler, timer))
        return -EDEADLK;

    const int waited = wait_for_end(scheduler, handle, timeout);
    if (waited < 0)
        return waited;

    timer = find(scheduler, handle, TB_TIMER_DONE);
    if (!timer)
        return -ECANCELED;
    if (result)
        *result = (int)timer->run.node.deadline;
    tb_timer_forget(scheduler, timer);
    return 0;
}

int tickbox_timer_wait(tickbox_scheduler *scheduler, tickbox_timer timer, tickbox_duration timeout,
                       int *result)
{
    tb_lock(scheduler);
    const int code = collect(scheduler, timer, timeout, result);
    tb_unlock(scheduler);
    return code;
}
