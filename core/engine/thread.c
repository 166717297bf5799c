/* Starting, naming, parking and joining the scheduler's threads. */
#include "engine/thread.h"

#include "util/threads.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

struct tb_thread {
    struct tb_link link;
    tickbox_scheduler *scheduler;
    pthread_t id;
    tb_thread_main *body;
    void *argument;
    char name[TB_THREAD_NAME_SIZE];
};

static void join(struct tb_thread *thread)
{
    if (thread)
        (void)pthread_join(thread->id, NULL); /* cannot fail: each is joined once, by another */
    free(thread);
}

static void *thread_main(void *argument)
{
    struct tb_thread *const self = argument;
    tickbox_scheduler *const scheduler = self->scheduler;

    /* Both are niceties. The default slack would add 50 microseconds to every timed wait. */
    (void)prctl(PR_SET_NAME, self->name);
    (void)prctl(PR_SET_TIMERSLACK, 1UL);

    tb_lock(scheduler);
    self->body(self->argument);

    /* Each thread that ends joins the one before it, so at most one is ever left to join. */
    struct tb_thread *const previous = scheduler->finished_thread;
    scheduler->finished_thread = self;
    tb_list_remove(&self->link);
    tb_thread_rests(scheduler);
    (void)pthread_cond_broadcast(&scheduler->changed);
    tb_unlock(scheduler);

    join(previous);
    return NULL;
}

void tb_engine_let_threads_take_signals(tickbox_scheduler *scheduler)
{
    scheduler->threads_take_signals = true;
}

/* Signals are the program's business, so by default a thread takes only those of its faults. */
static int create_without_signals(struct tb_thread *thread)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigset_t before;

    (void)sigfillset(&blocked);
    for (size_t i = 0; i < TB_COUNT(faults); i++)
        (void)sigdelset(&blocked, faults[i]);

    if (thread->scheduler->threads_take_signals)
        (void)sigemptyset(&blocked);

    int result = -pthread_sigmask(SIG_SETMASK, &blocked, &before);
    if (result == 0) {
        result = tb_thread_create(&thread->id, thread_main, thread);
        (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    return result;
}

int tb_thread_start(tickbox_scheduler *scheduler, const char *name, tb_thread_main *body,
                    void *argument)
{
    struct tb_thread *const thread = malloc(sizeof *thread);

    if (!thread)
        return -ENOMEM;
    *thread = (struct tb_thread){.scheduler = scheduler, .body = body, .argument = argument};
    (void)snprintf(thread->name, sizeof thread->name, "%.*s", TB_THREAD_NAME_SIZE - 1, name);

    tb_lock_expect_threads(&scheduler->lock);

    const int result = create_without_signals(thread);
    if (result < 0) {
        free(thread);
        return result;
    }
    tb_list_append(&scheduler->threads, &thread->link);
    scheduler->awake++;
    return 0;
}

bool tb_thread_is_own(const tickbox_scheduler *scheduler)
{
    TB_LIST_EACH (link, &scheduler->threads) {
        if (pthread_equal(TB_CONTAINER(link, struct tb_thread, link)->id, pthread_self()))
            return true;
    }
    return false;
}

void tb_threads_join(tickbox_scheduler *scheduler)
{
    while (!tb_list_is_empty(&scheduler->threads))
        tb_wait(scheduler, &scheduler->changed, TICKBOX_NEVER);

    struct tb_thread *const last = scheduler->finished_thread;
    scheduler->finished_thread = NULL;
    tb_unlock(scheduler);
    join(last);
    tb_lock(scheduler);
}

void tb_thread_rests(tickbox_scheduler *scheduler)
{
    if (--scheduler->awake <= 1 && scheduler->clock)
        (void)pthread_cond_broadcast(&scheduler->at_rest);
}

void tb_thread_let_others_rest(tickbox_scheduler *scheduler)
{
    while (scheduler->awake > 1)
        tb_wait(scheduler, &scheduler->at_rest, TICKBOX_NEVER);
}

int64_t tb_wait_limit(tickbox_duration timeout)
{
    if (timeout == TICKBOX_FOREVER)
        return TICKBOX_NEVER;
    return tb_add(tb_clock_read(CLOCK_MONOTONIC), TB_MAX(timeout, 0));
}

bool tb_wait(tickbox_scheduler *scheduler, pthread_cond_t *condition, int64_t limit)
{
    struct tb_lock *const lock = &scheduler->lock;
    const struct timespec until = tb_timespec(limit);

    tb_assert_locked(scheduler);
    tb_lock_expect_threads(lock); /* A condition needs the mutex. */
    lock->is_held = false;

    const int result = limit == TICKBOX_NEVER
                           ? pthread_cond_wait(condition, &lock->mutex)
                           : pthread_cond_timedwait(condition, &lock->mutex, &until);

    lock->is_held = true;
    return result == 0;
}

bool tb_sleep(tickbox_scheduler *scheduler, struct tb_sleeper *sleeper, tickbox_duration timeout)
{
    const int64_t limit = tb_wait_limit(timeout);

    sleeper->asleep = true;
    tb_thread_rests(scheduler);
    while (sleeper->asleep) {
        if (!tb_wait(scheduler, &sleeper->condition, limit) && sleeper->asleep) {
            sleeper->asleep = false;
            scheduler->awake++;
            return false;
        }
    }
    return true;
}

void tb_wake(tickbox_scheduler *scheduler, struct tb_sleeper *sleeper)
{
    if (!sleeper->asleep)
        return;
    sleeper->asleep = false;
    scheduler->awake++;
    (void)pthread_cond_signal(&sleeper->condition);
}

void tb_seat_take(tickbox_scheduler *scheduler, struct tb_seat *seat)
{
    struct tb_link *place = scheduler->seats.next;

    seat->number = 1;
    while (place != &scheduler->seats &&
           TB_CONTAINER(place, struct tb_seat, link)->number == seat->number) {
        seat->number++;
        place = place->next;
    }
    tb_list_append(place, &seat->link);
    (void)snprintf(seat->name, sizeof seat->name, "worker-%u", seat->number);
}

void tb_seat_leave(struct tb_seat *seat)
{
    tb_list_remove(&seat->link);
}
