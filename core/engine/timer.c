/* The state machine of a timer; timer.h has its diagram. */
#include "engine/timer.h"

#include "engine/steps.h"

#include <errno.h>

/* Long enough that a burst of timers does not map and unmap its memory again and again. */
#define TRIM_DELAY (5 * TICKBOX_SECOND)

static struct tb_timer *timer_of(tickbox_run *run)
{
    return TB_CONTAINER(run, struct tb_timer, run);
}

static void trim(struct tb_alarm *alarm)
{
    tb_slab_trim(&TB_CONTAINER(alarm, tickbox_scheduler, trim_alarm)->slab);
}

void tb_timers_init(tickbox_scheduler *scheduler)
{
    tb_alarm_init(&scheduler->trim_alarm, trim, 0);
    scheduler->edits.earliest = TICKBOX_NEVER;
}

__attribute__((noinline)) void tb_timers_plan_trim(tickbox_scheduler *scheduler)
{
    tb_alarm_set(scheduler, &scheduler->trim_alarm, tb_now(scheduler) + TRIM_DELAY);
}

void tb_timer_forget(tickbox_scheduler *scheduler, struct tb_timer *timer)
{
    if (tb_slab_give_back(&scheduler->slab, timer))
        tb_timers_plan_trim(scheduler);
}

static struct tb_pending_destructor destructor_of(const struct tb_timer *timer)
{
    if (!timer->run.node.has_destructor)
        return (struct tb_pending_destructor){0};
    return (struct tb_pending_destructor){TB_TIMER_EXTRA(timer, destructors), timer->argument};
}

/* Drops the lock. */
static void destroy(tickbox_scheduler *scheduler, struct tb_pending_destructor destructor)
{
    if (!destructor.destroy)
        return;
    tb_unlock(scheduler);
    destructor.destroy(destructor.argument);
    tb_lock(scheduler);
}

static void put_in_wheel(tickbox_scheduler *scheduler, struct tb_timer *timer, tb_elapsed deadline)
{
    tb_timer_set_pending(timer, deadline);
    tb_deadlines_add(scheduler, &timer->run.node);
}

/* Where a timer that is out of the wheel notes that it was moved. */
static tb_elapsed *moved_to(struct tb_node *node)
{
    return node->state == TB_TIMER_WAITING ? &node->out.moved_to : &node->out.execution->moved_to;
}

void tb_timer_move(tickbox_scheduler *scheduler, struct tb_timer *timer, tb_elapsed deadline,
                   bool follows_clock)
{
    struct tb_node *const node = &timer->run.node;

    if (node->state == TB_TIMER_PENDING) {
        tb_timer_move_pending(scheduler, timer, deadline, follows_clock);
    } else {
        node->follows_clock = follows_clock;
        node->moved = true;
        *moved_to(node) = deadline;
    }
}

void tb_timers_follow_clock(tickbox_scheduler *scheduler, tickbox_duration step)
{
    uint32_t cursor = 0;

    tb_deadlines_catch_up(scheduler);
    for (struct tb_timer *timer; (timer = tb_slab_next(&scheduler->slab, &cursor));) {
        struct tb_node *const node = &timer->run.node;
        const bool pending = node->state == TB_TIMER_PENDING;

        if (!node->follows_clock || node->state > TB_TIMER_RUNNING || !(pending || node->moved))
            continue;

        const tb_elapsed deadline = pending ? node->deadline : *moved_to(node);
        if (deadline != TICKBOX_NEVER)
            tb_timer_move(scheduler, timer, tb_add(deadline, -step), true);
    }
}

static void count_as_ended(tickbox_scheduler *scheduler, const struct tb_timer *timer)
{
    if (timer->run.node.watched)
        (void)pthread_cond_broadcast(&scheduler->changed);
    tb_timers_count_one_as_ended(scheduler);
}

/* Ends a timer that is pending or waiting. Its destructor is left to the caller. */
static struct tb_pending_destructor withdraw(tickbox_scheduler *scheduler, struct tb_timer *timer)
{
    const struct tb_pending_destructor destructor = destructor_of(timer);

    count_as_ended(scheduler, timer);
    if (timer->run.node.state == TB_TIMER_PENDING)
        tb_timer_drop_pending(scheduler, timer);
    else
        timer->run.node.state = TB_TIMER_WITHDRAWN;
    return destructor;
}

int tb_timer_cancel(tickbox_scheduler *scheduler, struct tb_timer *timer,
                    struct tb_pending_destructor *destructor)
{
    struct tb_node *const node = &timer->run.node;

    *destructor = (struct tb_pending_destructor){0};
    node->keeps_result = false;
    switch ((enum tb_timer_state)node->state) {
    case TB_TIMER_PENDING:
    case TB_TIMER_WAITING:
        *destructor = withdraw(scheduler, timer);
        return 0;
    case TB_TIMER_RUNNING:
    case TB_TIMER_LAST_RUN:
        node->state = TB_TIMER_LAST_RUN;
        tb_execution_stop(scheduler, node->out.execution, TB_STOP_CANCELLED);
        return TICKBOX_TOO_LATE;
    case TB_TIMER_ENDING:
        return TICKBOX_TOO_LATE;
    case TB_TIMER_DONE:
        tb_timer_forget(scheduler, timer);
        return TICKBOX_TOO_LATE;
    case TB_TIMER_WITHDRAWN:
        break;
    }
    return -ENOENT;
}

int tb_timer_finish(tickbox_scheduler *scheduler, struct tb_timer *timer,
                    struct tb_pending_destructor *destructor)
{
    struct tb_node *const node = &timer->run.node;

    if (node->state != TB_TIMER_RUNNING && node->state != TB_TIMER_LAST_RUN)
        return tb_timer_cancel(scheduler, timer, destructor);

    *destructor = (struct tb_pending_destructor){0};
    node->keeps_result = false;
    node->state = TB_TIMER_LAST_RUN;
    return TICKBOX_TOO_LATE;
}

static bool is_spared(const tickbox_scheduler *scheduler, const struct tb_timer *timer)
{
    return !scheduler->shutting_down || (scheduler->shutdown == TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS &&
                                         timer->run.node.kind == TB_NODE_ONE_SHOT);
}

void tb_timers_shut_down(tickbox_scheduler *scheduler)
{
    uint32_t cursor = 0;

    for (struct tb_timer *timer; (timer = tb_slab_next(&scheduler->slab, &cursor));) {
        if (timer->run.node.state <= TB_TIMER_WAITING && !is_spared(scheduler, timer))
            destroy(scheduler, withdraw(scheduler, timer));
    }
}

/* Counts firings off. Returns whether any is left. */
static bool count_off(const struct tb_timer *timer, uint64_t firings)
{
    if (!timer->run.node.has_count)
        return true;

    uint32_t *const left = &TB_TIMER_EXTRA(timer, counts);
    *left -= (uint32_t)TB_MIN(firings, *left);
    return *left > 0;
}

/* Makes the run stand for the newest period that is past. */
__attribute__((noinline)) static void skip_missed(struct tb_timer *timer, tb_elapsed now)
{
    const uint64_t period = (uint64_t)TB_TIMER_EXTRA(timer, periods);
    uint64_t missed = ((uint64_t)now - (uint64_t)timer->run.node.deadline) / period;

    if (timer->run.node.has_count)
        missed = TB_MIN(missed, TB_MAX(TB_TIMER_EXTRA(timer, counts), 1) - 1);
    count_off(timer, missed);
    timer->run.node.deadline = (tb_elapsed)((uint64_t)timer->run.node.deadline + missed * period);
}

TB_STEP bool begin(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_timer *const timer = timer_of(execution->run);
    struct tb_node *const node = &timer->run.node;

    if (node->state == TB_TIMER_WITHDRAWN || node->moved || !is_spared(scheduler, timer))
        return false;

    if (node->kind == TB_NODE_FROM_START)
        execution->started = tb_now(scheduler);
    if (node->skips_missed)
        skip_missed(timer, tb_now(scheduler));
    node->state = TB_TIMER_RUNNING;
    return true;
}

static int body(tickbox_run *run)
{
    const struct tb_timer *const timer = timer_of(run);

    return timer->function(run, timer->argument);
}

static bool may_repeat(const struct tb_timer *timer)
{
    return timer->run.node.kind == TB_NODE_ONE_SHOT ? timer->run.node.moved : true;
}

/* After a firing, run or not: makes the timer pending again, if it goes on. */
__attribute__((noinline)) static bool repeat(tickbox_scheduler *scheduler, struct tb_timer *timer,
                                             tb_elapsed started)
{
    struct tb_node *const node = &timer->run.node;

    if (node->state == TB_TIMER_LAST_RUN || !is_spared(scheduler, timer))
        return false;

    const bool has_more = node->kind != TB_NODE_ONE_SHOT && count_off(timer, 1);
    if (node->moved) {
        put_in_wheel(scheduler, timer, *moved_to(node));
        return true;
    }
    if (!has_more)
        return false;

    const tb_elapsed from = node->kind == TB_NODE_FIXED_RATE   ? node->deadline
                            : node->kind == TB_NODE_FROM_START ? started
                                                               : tb_now(scheduler);
    node->follows_clock = false;
    put_in_wheel(scheduler, timer, tb_add(from, TB_TIMER_EXTRA(timer, periods)));
    return true;
}

static inline void finish(tickbox_scheduler *scheduler, struct tb_timer *timer, int result)
{
    count_as_ended(scheduler, timer);
    if (timer->run.node.keeps_result) {
        timer->run.node.state = TB_TIMER_DONE;
        timer->run.node.deadline = result;
    } else {
        tb_timer_forget(scheduler, timer);
    }
}

TB_STEP void end(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_timer *const timer = timer_of(execution->run);

    if (may_repeat(timer) && repeat(scheduler, timer, execution->started))
        return;

    if (timer->run.node.has_destructor) {
        timer->run.node.state = TB_TIMER_ENDING;
        execution->untidy = true;
    } else {
        finish(scheduler, timer, execution->result);
    }
}

static void tidy(tickbox_scheduler *scheduler, struct tb_execution *execution)
{
    struct tb_timer *const timer = timer_of(execution->run);

    destroy(scheduler, destructor_of(timer));
    finish(scheduler, timer, execution->result);
}

/* The destructor of a timer that ended without running, where the lock cannot be dropped. */
static void call_destructors(struct tb_deferred_call *call)
{
    tickbox_scheduler *const scheduler = TB_CONTAINER(call, tickbox_scheduler, destruction);

    tb_lock(scheduler);
    scheduler->destroying = false;
    while (scheduler->to_destroy) {
        struct tb_timer *const timer = timer_of(scheduler->to_destroy);
        const struct tb_pending_destructor destructor = destructor_of(timer);

        scheduler->to_destroy = timer->run.node.out.next;
        tb_timer_forget(scheduler, timer);
        destroy(scheduler, destructor);
    }
    tb_unlock(scheduler);
}

static void end_unrun(tickbox_scheduler *scheduler, struct tb_timer *timer)
{
    if (timer->run.node.has_destructor) {
        timer->run.node.state = TB_TIMER_WITHDRAWN;
        timer->run.node.out.next = scheduler->to_destroy;
        scheduler->to_destroy = &timer->run;
        if (!scheduler->destroying)
            tb_defer(scheduler, &scheduler->destruction, call_destructors);
        scheduler->destroying = true;
        count_as_ended(scheduler, timer);
    } else {
        timer->run.node.keeps_result = false;
        finish(scheduler, timer, 0);
    }
}

static void discard(tickbox_scheduler *scheduler, tickbox_run *run)
{
    struct tb_timer *const timer = timer_of(run);

    if (run->node.state == TB_TIMER_WITHDRAWN)
        tb_timer_forget(scheduler, timer);
    else if (is_spared(scheduler, timer))
        put_in_wheel(scheduler, timer, run->node.out.moved_to);
    else
        end_unrun(scheduler, timer);
}

static void decline(tickbox_scheduler *scheduler, tickbox_run *run)
{
    if (run->node.state == TB_TIMER_WITHDRAWN || run->node.moved)
        discard(scheduler, run);
    else if (!repeat(scheduler, timer_of(run), tb_now(scheduler)))
        end_unrun(scheduler, timer_of(run));
}

const struct tb_run_class tb_timer_class = {begin, body, end, tidy, decline, discard, NULL};

__attribute__((flatten)) void tb_timer_execute_here(tickbox_scheduler *scheduler, tickbox_run *run)
{
    struct tb_execution execution;

    execution.executor = NULL;
    execution.worker = NULL;
    execution.ends = NULL;
    if (!tb_step_begin(&tb_timer_class, scheduler, run, &execution)) {
        tb_run_discard(scheduler, run);
        return;
    }
    tb_step_perform(&tb_timer_class, scheduler, &execution);
    if (execution.was_moved) {
        tb_detached_run_returned(scheduler, &execution);
        return;
    }
    tb_step_end(&tb_timer_class, scheduler, &execution);
    if (execution.untidy)
        tb_run_tidy(scheduler, &execution);
}
