/*
 * Who wakes for the wheel's first deadline, and what happens then.
 *
 * The loop always can, through the wakeup. But if the default executor has an idle worker, that
 * one is the deadline waiter: it sleeps until the deadline itself, and so starts the run without
 * waiting for a second thread to wake. The wakeup is then set a little later, for a suspend, which
 * the deadline waiter's sleep does not count.
 */
#include "engine/engine.h"
#include "engine/executor.h"
#include "engine/thread.h"
#include "engine/timer.h"

#include <sched.h>

#define DEADLINE_WAITER_HEAD_START (10 * TICKBOX_MILLISECOND)

static void set_wakeup(tickbox_scheduler *scheduler, tb_elapsed deadline)
{
    if (deadline != scheduler->armed)
        tb_timerfd_set(scheduler->wakeup.deadline_fd, deadline);
    scheduler->armed = deadline;
}

void tb_deadlines_watch(tickbox_scheduler *scheduler)
{
    scheduler->watch_wanted = scheduler->watch_postponed;
    if (!scheduler->started || scheduler->watch_postponed)
        return;

    const tb_elapsed next = tb_deadlines_next(scheduler);

    scheduler->watched_until = next;
    if (scheduler->clock) {
        if (next <= tb_now(scheduler))
            tb_loop_wake(scheduler);
    } else if (scheduler->deadline_waiter) {
        if (next < scheduler->waiter_deadline)
            tb_wake(scheduler, scheduler->deadline_waiter);
        set_wakeup(scheduler, tb_add(next, DEADLINE_WAITER_HEAD_START));
    } else if (scheduler->listening) {
        set_wakeup(scheduler, next);
    } else {
        scheduler->watched_until = INT64_MIN; /* the loop is awake, and looks before it sleeps */
    }
}

void tb_deadlines_yield(tickbox_scheduler *scheduler)
{
    scheduler->watch_postponed = false;
    tb_unlock(scheduler);
    (void)sched_yield();
    tb_lock(scheduler);
    tb_deadlines_postpone_watch(scheduler);
}

static bool has_due_nodes(const tickbox_scheduler *scheduler, tb_elapsed now)
{
    return scheduler->started && tb_deadlines_next(scheduler) <= now;
}

static struct tb_node *take_due_node(tickbox_scheduler *scheduler, tb_elapsed now)
{
    tb_deadlines_catch_up(scheduler);
    return tb_wheel_take(&scheduler->wheel, now);
}

bool tb_deadlines_expire_some(tickbox_scheduler *scheduler, tb_elapsed now, size_t most)
{
    if (!has_due_nodes(scheduler, now))
        return false;

    /* One look at the end serves all that is added meanwhile. */
    scheduler->watched_until = INT64_MIN;
    for (struct tb_node *node; most > 0 && (node = take_due_node(scheduler, now));) {
        if (node->kind == TB_NODE_ALARM) {
            struct tb_alarm *const alarm = TB_CONTAINER(node, struct tb_alarm, node);

            node->deadline = TICKBOX_NEVER;
            alarm->ring(alarm);
        } else {
            struct tb_timer *const timer = TB_CONTAINER(node, struct tb_timer, run.node);

            if (node->kind == TB_NODE_ONE_SHOT)
                tb_slab_unmark_plain(timer);
            tb_timer_fire(scheduler, timer);
            most--;
        }
    }
    tb_deadlines_watch(scheduler);
    if (!tb_list_is_empty(&scheduler->deferred_calls))
        tb_loop_wake(scheduler);
    return most == 0;
}

bool tb_deadlines_expire(tickbox_scheduler *scheduler, tb_elapsed now)
{
    if (!has_due_nodes(scheduler, now))
        return false;
    tb_deadlines_expire_some(scheduler, now, SIZE_MAX);
    return true;
}

void tb_deadlines_follow_clock(tickbox_scheduler *scheduler, tickbox_duration offset)
{
    const tickbox_duration step = offset - scheduler->offset;

    if (step == 0)
        return;
    scheduler->offset = offset;
    tb_timers_follow_clock(scheduler, step);
    if (scheduler->client)
        scheduler->client->clock_set(scheduler, step);
    tb_executors_ask_again(scheduler);
}

void tb_alarm_change(tickbox_scheduler *scheduler, struct tb_alarm *alarm, tb_elapsed deadline)
{
    if (tb_alarm_is_set(alarm))
        tb_wheel_remove(&scheduler->wheel, &alarm->node);
    alarm->node.deadline = deadline;
    if (tb_alarm_is_set(alarm))
        tb_deadlines_add(scheduler, &alarm->node);
}
