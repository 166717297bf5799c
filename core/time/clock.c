/* The system's clock and the virtual one. */
#include "time/clock.h"

#include "util/basics.h"

#include <errno.h>
#include <stdlib.h>

enum { OFFSET_SAMPLES = 3 };

int64_t tb_clock_read(clockid_t id)
{
    struct timespec time = {0};

    (void)clock_gettime(id, &time); /* fails only for a clock that does not exist */
    return time.tv_sec * TICKBOX_SECOND + time.tv_nsec;
}

tickbox_duration tb_clock_offset(const tickbox_clock *clock)
{
    tickbox_duration best = INT64_MIN;

    if (clock)
        return atomic_load(&clock->offset);

    /* Each sample is too low by the time between its two readings. */
    for (int i = 0; i < OFFSET_SAMPLES; i++) {
        const tickbox_instant wall = tb_clock_read(CLOCK_REALTIME);
        const tickbox_duration sample = wall - tb_clock_read(CLOCK_BOOTTIME);

        best = TB_MAX(best, sample);
    }
    return best;
}

struct timespec tb_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / TICKBOX_SECOND, (long)(nanoseconds % TICKBOX_SECOND)};
}

int tickbox_clock_new(tickbox_instant start, tickbox_clock **clock)
{
    if (!clock || start < 0 || start == TICKBOX_NEVER)
        return -EINVAL;

    tickbox_clock *const made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;

    atomic_init(&made->offset, start);
    *clock = made;
    return 0;
}

void tickbox_clock_free(tickbox_clock *clock)
{
    free(clock);
}

int tb_clock_attach(tickbox_clock *clock, const struct tb_clock_driver *driver, void *owner)
{
    void *nobody = NULL;

    if (!atomic_compare_exchange_strong(&clock->owner, &nobody, owner))
        return -EBUSY;
    clock->driver = driver;
    return 0;
}

void tb_clock_detach(tickbox_clock *clock)
{
    atomic_store(&clock->owner, NULL);
}

static int leap(tickbox_clock *clock, tb_elapsed elapsed, tickbox_duration offset)
{
    if (clock->owner) {
        clock->driver->leap(clock->owner, elapsed, offset);
    } else {
        clock->elapsed = elapsed;
        clock->offset = offset;
    }
    return 0;
}

static bool can_move(const tickbox_clock *clock, tickbox_duration duration)
{
    if (!clock || duration < 0)
        return false;

    const tb_elapsed target = tb_add(clock->elapsed, duration);
    return target != TICKBOX_NEVER && tb_add(target, clock->offset) != TICKBOX_NEVER;
}

int tickbox_clock_jump(tickbox_clock *clock, tickbox_duration duration)
{
    if (!can_move(clock, duration))
        return -EINVAL;
    return leap(clock, clock->elapsed + duration, clock->offset);
}

int tickbox_clock_advance(tickbox_clock *clock, tickbox_duration duration)
{
    if (!can_move(clock, duration) || !clock->owner)
        return tickbox_clock_jump(clock, duration);
    return clock->driver->advance(clock->owner, clock->elapsed + duration);
}

int tickbox_clock_set(tickbox_clock *clock, tickbox_instant instant)
{
    if (!clock || instant < 0 || instant == TICKBOX_NEVER)
        return -EINVAL;
    return leap(clock, clock->elapsed, instant - clock->elapsed);
}
