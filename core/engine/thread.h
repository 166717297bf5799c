/*
 * The scheduler's threads, and how they sleep. The lock is held for all of this.
 *
 * The scheduler counts the threads that are awake, and a thread counts as awake from the moment it
 * is started or woken. So at a count of zero nothing more will happen by itself, which is what a
 * virtual clock waits for.
 */
#ifndef TB_ENGINE_THREAD_H
#define TB_ENGINE_THREAD_H

#include "engine/engine.h"
#include "util/threads.h"

enum { TB_THREAD_NAME_SIZE = 16 };

/* Called with the lock, which it must hold again when it returns. */
typedef void tb_thread_main(void *argument);

int tb_thread_start(tickbox_scheduler *scheduler, const char *name, tb_thread_main *body,
                    void *argument);

bool tb_thread_is_own(const tickbox_scheduler *scheduler);

/* Waits for every thread to end. Drops the lock. */
void tb_threads_join(tickbox_scheduler *scheduler);

/* For a thread that waits in a way of its own. Whoever wakes it calls the second. */
void tb_thread_rests(tickbox_scheduler *scheduler);

/* On a virtual clock: waits, without the lock, until this thread is the only one that is awake. */
void tb_thread_let_others_rest(tickbox_scheduler *scheduler);

static inline void tb_thread_wakes(tickbox_scheduler *scheduler)
{
    scheduler->awake++;
}

struct tb_sleeper {
    pthread_cond_t condition;
    bool asleep;
};

static inline void tb_sleeper_init(struct tb_sleeper *sleeper)
{
    tb_condition_init(&sleeper->condition);
    sleeper->asleep = false;
}

/* Sleeps, without the lock, until woken or for `timeout` in real time. Returns whether woken. */
bool tb_sleep(tickbox_scheduler *scheduler, struct tb_sleeper *sleeper, tickbox_duration timeout);

/* Does nothing unless it is asleep. */
void tb_wake(tickbox_scheduler *scheduler, struct tb_sleeper *sleeper);

/* The `limit` for tb_wait() that is `timeout` from now. */
int64_t tb_wait_limit(tickbox_duration timeout);

/*
 * Waits once for a condition, without the lock. Returns false if the limit has passed. A limit
 * needs a condition from tb_condition_init().
 */
bool tb_wait(tickbox_scheduler *scheduler, pthread_cond_t *condition, int64_t limit);

/* A worker's number and name. The lowest free number is taken, so that names stay familiar. */
struct tb_seat {
    struct tb_link link;
    unsigned number;
    char name[TB_THREAD_NAME_SIZE + 4];
};

void tb_seat_take(tickbox_scheduler *scheduler, struct tb_seat *seat);
void tb_seat_leave(struct tb_seat *seat);

#endif
