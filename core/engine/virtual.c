/* Driving a scheduler from a virtual clock. */
#include "engine/engine.h"
#include "engine/thread.h"

#include <errno.h>

static void wait_for_rest(tickbox_scheduler *scheduler)
{
    while (scheduler->awake > 0)
        tb_wait(scheduler, &scheduler->at_rest, TICKBOX_NEVER);
}

bool tb_virtual_step(tickbox_scheduler *scheduler, tb_elapsed target)
{
    wait_for_rest(scheduler);

    const tb_elapsed now = tb_now(scheduler);
    if (tb_deadlines_expire(scheduler, now))
        return true;
    if (now >= target)
        return false;

    const tb_elapsed next = scheduler->started ? tb_deadlines_next(scheduler) : TICKBOX_NEVER;
    scheduler->clock->elapsed = TB_MIN(next, target);
    tb_deadlines_expire(scheduler, tb_now(scheduler));
    return true;
}

static void advance_as_loop(tickbox_scheduler *scheduler, tb_elapsed target)
{
    do {
        wait_for_rest(scheduler);
        while (tb_loop_has_work(scheduler)) {
            tb_loop_turn(scheduler);
            wait_for_rest(scheduler);
        }
    } while (tb_virtual_step(scheduler, target));
}

static int advance(void *owner, tb_elapsed target)
{
    tickbox_scheduler *const scheduler = owner;
    int result = 0;

    tb_lock(scheduler);
    if (tb_engine_is_inside(scheduler)) {
        result = -EDEADLK;
    } else if (!scheduler->threadless) {
        while (tb_virtual_step(scheduler, target))
            continue;
    } else if (tb_loop_enter(scheduler)) {
        advance_as_loop(scheduler, target);
        tb_loop_leave(scheduler);
    } else {
        result = -EBUSY;
    }
    tb_unlock(scheduler);
    return result;
}

static void leap(void *owner, tb_elapsed elapsed, tickbox_duration offset)
{
    tickbox_scheduler *const scheduler = owner;

    tb_lock(scheduler);
    scheduler->clock->elapsed = elapsed;
    scheduler->clock->offset = offset;
    tb_deadlines_follow_clock(scheduler, offset);
    tb_deadlines_expire(scheduler, elapsed);
    tb_unlock(scheduler);
}

const struct tb_clock_driver tb_virtual_driver = {advance, leap};
