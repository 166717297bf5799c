/*
 * The scheduler's lock: a mutex, at which threads take turns in slices while it is contended.
 *
 * Two threads that each want a mutex hundreds of thousands of times a second spend their time
 * waking each other and passing cache lines back and forth. They get several times as far if the
 * one that finds it taken stays away for a moment. At any lesser rate, it is an ordinary mutex.
 * Nobody spins.
 *
 * While only one thread can want it, the lock may be elided: taking it then does nothing.
 */
#ifndef TB_ENGINE_LOCK_H
#define TB_ENGINE_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct tb_lock {
    pthread_mutex_t mutex;
    bool is_held;          /* for asserts */
    bool is_elided;        /* changes only while no other thread can read it */
    bool expects_threads;  /* it is never elided again */
    uint64_t acquisitions; /* since `measured_at` */
    int64_t measured_at;
    _Atomic int64_t contended_until;
    atomic_uint absent;           /* threads that stay away */
    pthread_mutex_t recall_mutex; /* only for waiting on `recall` */
    pthread_cond_t recall;
};

void tb_lock_init(struct tb_lock *lock);
void tb_lock_destroy(struct tb_lock *lock);

/* Both are for the holder. The first does nothing after the second. */
void tb_lock_elide(struct tb_lock *lock);
void tb_lock_expect_threads(struct tb_lock *lock);

bool tb_lock_is_contended(const struct tb_lock *lock);

/*
 * Leaves a contended lock to the others for a slice. For a holder that has run out of work: more is
 * about to come, and being woken for each piece would cost more than the piece.
 */
void tb_lock_stand_back(struct tb_lock *lock);

enum {
    TB_BUSY_SLICE = 32,       /* the progress in one slice of threads that keep the lock busy */
    TB_LONGEST_STAND_BY = 50, /* in slices */
};

/*
 * Leaves the lock to the others for one slice after another, while they raise `progress` by
 * TB_BUSY_SLICE in each. It returns after TB_LONGEST_STAND_BY slices even so, since the others may
 * be passing over work that only the caller would do.
 */
void tb_lock_stand_by(struct tb_lock *lock, const atomic_uint *progress);

void tb_lock_contend(struct tb_lock *lock);

/* Locking and unlocking cannot fail for a default mutex. */
static inline void tb_lock_acquire(struct tb_lock *lock)
{
    if (!lock->is_elided) {
        if (pthread_mutex_trylock(&lock->mutex) != 0)
            tb_lock_contend(lock);
        lock->acquisitions++;
    }
    lock->is_held = true;
}

static inline void tb_lock_release(struct tb_lock *lock)
{
    lock->is_held = false;
    if (!lock->is_elided)
        (void)pthread_mutex_unlock(&lock->mutex);
}

#endif
