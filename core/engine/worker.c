/* The threads that the engine lends to an executor: started on demand, retired when idle. */
#include "engine/detach.h"
#include "engine/executor.h"
#include "engine/thread.h"
#include "util/error.h"

#include <stdlib.h>

#define START_RETRY_DELAY TICKBOX_SECOND

/* A deadline this near passes in one system call, long before a thread could sleep and be woken. */
#define IMMINENT TICKBOX_MICROSECOND

struct worker {
    struct tb_link link; /* while it is idle */
    struct tb_executor *executor;
    struct tb_sleeper sleeper;
    struct tb_seat seat;
    tb_elapsed idle_since;
    unsigned last_turn; /* the executor's `turns` when this worker took its last run */
    bool retired;
};

static struct worker *worker_of(struct tb_link *link)
{
    return TB_CONTAINER(link, struct worker, link);
}

/* Turns an idle worker into a searching one. */
static void wake_idle(struct worker *worker)
{
    tb_list_remove(&worker->link);
    worker->executor->searching++;
    tb_wake(worker->executor->scheduler, &worker->sleeper);
}

static void plan_retirement(struct tb_executor *executor)
{
    if (!tb_list_is_empty(&executor->idle))
        tb_alarm_set(
            executor->scheduler, &executor->retire_alarm,
            tb_add(worker_of(executor->idle.next)->idle_since, executor->traits.idle_timeout));
}

static void retire_idle_workers(struct tb_alarm *alarm)
{
    struct tb_executor *const executor = TB_CONTAINER(alarm, struct tb_executor, retire_alarm);
    const tb_elapsed now = tb_now(executor->scheduler);

    TB_LIST_EACH (link, &executor->idle) {
        struct worker *const worker = worker_of(link);

        if (now - worker->idle_since < executor->traits.idle_timeout)
            break;
        worker->retired = true;
        wake_idle(worker);
    }
    plan_retirement(executor);
}

/* Sleeps as the scheduler's deadline waiter; see deadlines.c. */
static void wait_for_deadline(tickbox_scheduler *scheduler, struct worker *worker)
{
    const tb_elapsed next = tb_deadlines_next(scheduler);

    scheduler->deadline_waiter = &worker->sleeper;
    scheduler->waiter_deadline = next;
    tb_deadlines_watch(scheduler);
    tb_deadlines_resume_watch(scheduler);
    tb_sleep(scheduler, &worker->sleeper,
             next == TICKBOX_NEVER ? TICKBOX_FOREVER : next - tb_now(scheduler));
    scheduler->deadline_waiter = NULL;

    if (tb_link_is_listed(&worker->link))
        wake_idle(worker);
    if (!tb_deadlines_expire(scheduler, tb_now(scheduler)))
        tb_deadlines_watch(scheduler);
}

static void rest(struct worker *worker, tb_elapsed now)
{
    struct tb_executor *const executor = worker->executor;
    tickbox_scheduler *const scheduler = executor->scheduler;

    if (tb_should_stand_back(scheduler)) {
        tb_deadlines_resume_watch(scheduler);
        tb_lock_stand_back(&scheduler->lock);
        return;
    }

    if (!scheduler->clock && tb_deadlines_next(scheduler) - now <= IMMINENT) {
        tb_deadlines_yield(scheduler);
        return;
    }

    executor->searching--;
    worker->idle_since = now;
    tb_list_append(&executor->idle, &worker->link);
    if (!tb_alarm_is_set(&executor->retire_alarm))
        plan_retirement(executor);

    if (!scheduler->deadline_waiter && !scheduler->clock &&
        scheduler->executors[0].executor == executor) {
        wait_for_deadline(scheduler, worker);
    } else {
        tb_deadlines_resume_watch(scheduler);
        tb_sleep(scheduler, &worker->sleeper, TICKBOX_FOREVER);
    }
}

/* Whether the others have been serving runs as fast as the lock allows, during this one's last. */
static bool is_surplus(const struct worker *worker)
{
    const struct tb_executor *const executor = worker->executor;

    return executor->turns - worker->last_turn >= TB_BUSY_SLICE && executor->busy > 0 &&
           tb_should_stand_back(executor->scheduler);
}

/*
 * Runs that are shorter than their scheduling gain nothing from a second worker, and lose their
 * warm cache whenever it takes over. So it only watches, and steps in once the others slow down.
 * It also takes a turn now and then, for the runs that an executor keeps behind the flood.
 */
static void stand_by(struct tb_executor *executor)
{
    tb_deadlines_resume_watch(executor->scheduler);
    tb_lock_stand_by(&executor->scheduler->lock, &executor->turns);
}

static void become_busy(struct tb_executor *executor)
{
    executor->searching--;
    executor->busy++;
    tb_executor_call_worker(executor);
    tb_deadlines_resume_watch(executor->scheduler);
}

static void become_free(struct tb_executor *executor)
{
    executor->busy--;
    executor->searching++;
    tb_deadlines_postpone_watch(executor->scheduler);
}

static void serve(struct worker *worker, tickbox_run *run)
{
    struct tb_executor *const executor = worker->executor;
    tickbox_scheduler *const scheduler = executor->scheduler;
    struct tb_execution execution = {.executor = executor, .worker = worker->seat.name};

    if (tb_run_begin(scheduler, run, &execution)) {
        become_busy(executor);
        tb_run_perform(scheduler, &execution);
        if (execution.was_moved) {
            tb_detached_run_returned(scheduler, &execution);
            become_free(executor);
        } else {
            become_free(executor);
            tb_run_catch_up(scheduler, &execution);
            tb_executor_finished(executor, run);
            tb_run_end(scheduler, &execution);
        }
    } else {
        tb_executor_finished(executor, run);
        tb_run_discard(scheduler, run);
    }

    if (execution.untidy || !tb_list_is_empty(&scheduler->deferred_calls)) {
        become_busy(executor);
        if (execution.untidy)
            tb_run_tidy(scheduler, &execution);
        tb_deferred_calls_run(scheduler);
        become_free(executor);
    }
}

static void worker_main(void *argument)
{
    struct worker *const worker = argument;
    struct tb_executor *const executor = worker->executor;
    tickbox_scheduler *const scheduler = executor->scheduler;

    if (scheduler->worker_hook) {
        const char *const name = scheduler->executors[executor->index].name;

        tb_unlock(scheduler);
        scheduler->worker_hook(name, scheduler->worker_hook_argument);
        tb_lock(scheduler);
    }

    for (;;) {
        tickbox_run *const run = tb_executor_take(executor);

        if (run) {
            worker->retired = false;
            worker->last_turn = executor->turns + 1;
            atomic_store_explicit(&executor->turns, worker->last_turn, memory_order_relaxed);
            serve(worker, run);
            if (is_surplus(worker))
                stand_by(executor);
            continue;
        }
        if (worker->retired || scheduler->quitting || tb_executor_is_spent(executor) ||
            executor->workers > executor->traits.threads)
            break;

        const tb_elapsed now = tb_now(scheduler);
        if (!tb_deadlines_expire(scheduler, now))
            rest(worker, now);
    }

    tb_deadlines_resume_watch(scheduler);
    executor->searching--;
    executor->workers--;
    tb_seat_leave(&worker->seat);
    (void)pthread_cond_destroy(&worker->sleeper.condition);
    free(worker);
    tb_executor_check_end(executor);
}

static int start_worker(struct tb_executor *executor)
{
    struct worker *const worker = malloc(sizeof *worker);

    if (!worker)
        return -ENOMEM;
    *worker = (struct worker){.executor = executor};
    tb_sleeper_init(&worker->sleeper);
    tb_list_init(&worker->link);
    tb_seat_take(executor->scheduler, &worker->seat);

    const int result = tb_thread_start(executor->scheduler, worker->seat.name, worker_main, worker);
    if (result < 0) {
        tb_seat_leave(&worker->seat);
        free(worker);
        return result;
    }
    executor->workers++;
    executor->most_workers = TB_MAX(executor->most_workers, executor->workers);
    executor->searching++;
    return 0;
}

void tb_worker_wake_or_start(struct tb_executor *executor)
{
    tickbox_scheduler *const scheduler = executor->scheduler;
    tickbox_error error;

    /* The one that was last at work is warm, and taking it lets the others retire. */
    if (!tb_list_is_empty(&executor->idle)) {
        wake_idle(worker_of(executor->idle.previous));
        return;
    }
    if (tb_alarm_is_set(&executor->start_alarm))
        return;

    const int result = start_worker(executor);
    if (result < 0) {
        tb_error_set_system(&error, result, "executor '%s' cannot start a thread, and will retry",
                            scheduler->executors[executor->index].name);
        tb_log(scheduler, TICKBOX_LOG_ERROR, "%s", error.message);
        tb_alarm_set(scheduler, &executor->start_alarm, tb_now(scheduler) + START_RETRY_DELAY);
    }
}

static void retry_start(struct tb_alarm *alarm)
{
    tb_executor_call_worker(TB_CONTAINER(alarm, struct tb_executor, start_alarm));
}

void tb_workers_init(struct tb_executor *executor)
{
    tb_list_init(&executor->idle);
    tb_alarm_init(&executor->retire_alarm, retire_idle_workers, 0);
    tb_alarm_init(&executor->start_alarm, retry_start, 0);
}

void tb_workers_release(struct tb_executor *executor)
{
    TB_LIST_EACH (link, &executor->idle)
        wake_idle(worker_of(link));
}

void tb_workers_dismiss(tickbox_scheduler *scheduler)
{
    TB_LIST_EACH (link, &scheduler->all_executors)
        tb_workers_release(tb_executor_at(link));
}
