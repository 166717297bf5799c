/* How long a thread stands by at the scheduler's lock. */
#include "engine/lock.h"
#include "unit/rig.h"

#include <time.h>

static atomic_uint progress;
static int busy_slices;
static int slices;

/* This takes the place of the C library's, so that each slice has just the progress it is given. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    (void)duration;
    (void)remaining;
    progress += slices++ < busy_slices ? TB_BUSY_SLICE : TB_BUSY_SLICE - 1;
    return 0;
}

static int slices_stood_by(int busy)
{
    struct tb_lock lock;

    busy_slices = busy;
    slices = 0;
    tb_lock_init(&lock);
    tb_lock_acquire(&lock);
    tb_lock_stand_by(&lock, &progress);
    CHECK(lock.is_held);
    tb_lock_release(&lock);
    tb_lock_destroy(&lock);
    return slices;
}

static void standing_by_ends_with_the_first_slow_slice(void)
{
    CHECK_INT(slices_stood_by(0), 1);
    CHECK_INT(slices_stood_by(3), 4);
}

static void standing_by_ends_although_the_flood_goes_on(void)
{
    CHECK_INT(slices_stood_by(100 * TB_LONGEST_STAND_BY), TB_LONGEST_STAND_BY);
}

TESTS(TEST(standing_by_ends_with_the_first_slow_slice),
      TEST(standing_by_ends_although_the_flood_goes_on));
