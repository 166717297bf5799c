/* Waiting for the scheduler's lock. */
#include "engine/lock.h"

#include "time/clock.h"
#include "util/threads.h"

enum { MOST_SLICES = 2 }; /* that a thread stays away for, before it queues like any other */

#define SLICE (100 * TICKBOX_MICROSECOND)

/* The lock is contended if, over a window, it was taken more often than once in this time. */
#define CONTENDED_INTERVAL (4 * TICKBOX_MICROSECOND)
#define WINDOW             (200 * TICKBOX_MICROSECOND)
#define CONTENDED_FOR      (2 * TICKBOX_MILLISECOND)

void tb_lock_init(struct tb_lock *lock)
{
    *lock = (struct tb_lock){.mutex = PTHREAD_MUTEX_INITIALIZER,
                             .recall_mutex = PTHREAD_MUTEX_INITIALIZER};
    tb_condition_init(&lock->recall);
}

void tb_lock_destroy(struct tb_lock *lock)
{
    (void)pthread_cond_destroy(&lock->recall);
    (void)pthread_mutex_destroy(&lock->recall_mutex);
    (void)pthread_mutex_destroy(&lock->mutex);
}

void tb_lock_elide(struct tb_lock *lock)
{
    if (lock->expects_threads)
        return;
    lock->is_elided = true;
    (void)pthread_mutex_unlock(&lock->mutex);
}

void tb_lock_expect_threads(struct tb_lock *lock)
{
    lock->expects_threads = true;
    if (!lock->is_elided)
        return;
    (void)pthread_mutex_lock(&lock->mutex);
    lock->is_elided = false;
}

/* Returns whether that got it the lock. */
static bool stay_away(struct tb_lock *lock)
{
    bool recalled = false;

    for (int i = 0; i < MOST_SLICES && !recalled; i++) {
        const struct timespec until = tb_timespec(tb_clock_read(CLOCK_MONOTONIC) + SLICE);

        (void)pthread_mutex_lock(&lock->recall_mutex);
        lock->absent++;
        recalled = pthread_cond_timedwait(&lock->recall, &lock->recall_mutex, &until) == 0;
        lock->absent--;
        (void)pthread_mutex_unlock(&lock->recall_mutex);
        if (pthread_mutex_trylock(&lock->mutex) == 0)
            return true;
    }
    return false;
}

void tb_lock_contend(struct tb_lock *lock)
{
    const int64_t now = tb_clock_read(CLOCK_MONOTONIC);

    if (now >= lock->contended_until || !stay_away(lock))
        (void)pthread_mutex_lock(&lock->mutex);

    if (now - lock->measured_at < WINDOW)
        return;
    if ((int64_t)lock->acquisitions > (now - lock->measured_at) / CONTENDED_INTERVAL)
        lock->contended_until = now + CONTENDED_FOR;
    lock->measured_at = now;
    lock->acquisitions = 0;
}

bool tb_lock_is_contended(const struct tb_lock *lock)
{
    return tb_clock_read(CLOCK_MONOTONIC) < lock->contended_until;
}

static void release_and_recall(struct tb_lock *lock)
{
    tb_lock_release(lock);
    if (lock->absent > 0) {
        (void)pthread_mutex_lock(&lock->recall_mutex);
        (void)pthread_cond_signal(&lock->recall);
        (void)pthread_mutex_unlock(&lock->recall_mutex);
    }
}

static void sleep_for_a_slice(void)
{
    const struct timespec slice = tb_timespec(SLICE);

    (void)nanosleep(&slice, NULL); /* a signal only makes it shorter */
}

void tb_lock_stand_back(struct tb_lock *lock)
{
    release_and_recall(lock);
    sleep_for_a_slice();
    tb_lock_acquire(lock);
}

void tb_lock_stand_by(struct tb_lock *lock, const atomic_uint *progress)
{
    release_and_recall(lock);
    for (int i = 0; i < TB_LONGEST_STAND_BY; i++) {
        const unsigned before = *progress;

        sleep_for_a_slice();
        if (*progress - before < TB_BUSY_SLICE)
            break;
    }
    tb_lock_acquire(lock);
}
