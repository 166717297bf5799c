/*
 * The two clocks: the system's, for which NULL stands, and the virtual one. Each gives an elapsed
 * time that nobody can set and that counts through a suspend, and the offset from it to the date
 * and time, which changes only when the clock is set.
 */
#ifndef TB_TIME_CLOCK_H
#define TB_TIME_CLOCK_H

#include <stdatomic.h>
#include <tickbox/tickbox.h>
#include <time.h>

typedef int64_t tb_elapsed; /* nanoseconds since an arbitrary moment */

/* What moves a virtual clock while a scheduler is attached, so that each move is seen in order. */
struct tb_clock_driver {
    int (*advance)(void *owner, tb_elapsed target);
    void (*leap)(void *owner, tb_elapsed elapsed, tickbox_duration offset);
};

struct tickbox_clock {
    _Atomic tb_elapsed elapsed;
    _Atomic tickbox_duration offset;
    const struct tb_clock_driver *driver;
    void *_Atomic owner;
};

/* Fails with -EBUSY if the clock has an owner. */
int tb_clock_attach(tickbox_clock *clock, const struct tb_clock_driver *driver, void *owner);
void tb_clock_detach(tickbox_clock *clock);

/* Reads one of the system's clocks. */
int64_t tb_clock_read(clockid_t id);

static inline tb_elapsed tb_clock_elapsed(const tickbox_clock *clock)
{
    return clock ? atomic_load(&clock->elapsed) : tb_clock_read(CLOCK_BOOTTIME);
}

/* Never above the true offset, so that a deadline made from an instant is never early. */
tickbox_duration tb_clock_offset(const tickbox_clock *clock);

struct timespec tb_timespec(int64_t nanoseconds);

#endif
