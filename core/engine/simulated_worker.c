/*
 * Workers without threads, for simulation. A simulated worker takes the same steps as a worker, but
 * an alarm takes the place of its waking, and another that of the job.
 */
#include "engine/executor.h"
#include "engine/thread.h"

#include <limits.h>
#include <stdlib.h>

/* Threads would get their turn only after all the firings of an instant. */
enum { AFTER_FIRINGS = INT_MIN };

struct simulated_worker {
    struct tb_execution execution;
    struct tb_alarm ends;
    struct tb_seat seat;
};

void tb_engine_simulate_workers(tickbox_scheduler *scheduler, tb_run_time_model *takes,
                                void *argument)
{
    scheduler->run_time_model = takes;
    scheduler->model_argument = argument;
}

static void finish(struct tb_alarm *alarm)
{
    struct simulated_worker *const worker = TB_CONTAINER(alarm, struct simulated_worker, ends);
    struct tb_executor *const executor = worker->execution.executor;

    worker->execution.ends = NULL;
    worker->execution.ended = tb_now(executor->scheduler);
    executor->busy--;
    tb_executor_finished(executor, worker->execution.run);
    tb_run_end(executor->scheduler, &worker->execution);
    tb_seat_leave(&worker->seat);
    free(worker);

    tb_executor_call_worker(executor);
    tb_executor_check_end(executor);
}

static void serve(struct tb_executor *executor, tickbox_run *run)
{
    tickbox_scheduler *const scheduler = executor->scheduler;
    struct simulated_worker *const worker = calloc(1, sizeof *worker);

    if (!worker) {
        tb_log(scheduler, TICKBOX_LOG_ERROR, "out of memory: the simulation skips a run");
        tb_executor_finished(executor, run);
        tb_run_decline(scheduler, run);
        return;
    }

    tb_seat_take(scheduler, &worker->seat);
    tb_alarm_init(&worker->ends, finish, AFTER_FIRINGS);
    worker->execution.executor = executor;
    worker->execution.worker = worker->seat.name;
    worker->execution.ends = &worker->ends;

    if (tb_run_begin(scheduler, run, &worker->execution)) {
        const tickbox_duration takes = scheduler->run_time_model(run, scheduler->model_argument);

        executor->busy++;
        tb_alarm_set(scheduler, &worker->ends, tb_add(tb_now(scheduler), takes));
    } else {
        tb_seat_leave(&worker->seat);
        free(worker);
        tb_executor_finished(executor, run);
        tb_run_discard(scheduler, run);
    }
}

static void start(struct tb_alarm *alarm)
{
    struct tb_executor *const executor = TB_CONTAINER(alarm, struct tb_executor, start_alarm);
    tickbox_run *run;

    while (executor->busy < executor->traits.threads && (run = tb_executor_take(executor)))
        serve(executor, run);
    executor->searching--;
    tb_executor_check_end(executor);
}

void tb_simulated_worker_call(struct tb_executor *executor)
{
    executor->searching++;
    tb_alarm_set(executor->scheduler, &executor->start_alarm, tb_now(executor->scheduler));
}

void tb_simulated_workers_init(struct tb_executor *executor)
{
    tb_alarm_init(&executor->start_alarm, start, AFTER_FIRINGS);
}
