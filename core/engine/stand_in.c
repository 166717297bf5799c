/*
 * Workers without threads, for simulation. A stand-in takes the same steps as a worker, but an
 * alarm takes the place of its waking, and another that of the job.
 */
#include "engine/executor.h"
#include "engine/thread.h"

#include <limits.h>
#include <stdlib.h>

/* Threads would get their turn only after all the firings of an instant. */
enum { AFTER_FIRINGS = INT_MIN };

struct stand_in {
    struct tb_execution execution;
    struct tb_alarm ends;
    struct tb_seat seat;
};

void tb_engine_use_stand_ins(tickbox_scheduler *scheduler, tb_stand_in *takes, void *argument)
{
    scheduler->stand_in = takes;
    scheduler->stand_in_argument = argument;
}

static void finish(struct tb_alarm *alarm)
{
    struct stand_in *const stand_in = TB_CONTAINER(alarm, struct stand_in, ends);
    struct tb_executor *const executor = stand_in->execution.executor;

    stand_in->execution.ends = NULL;
    stand_in->execution.ended = tb_now(executor->scheduler);
    executor->busy--;
    tb_executor_finished(executor, stand_in->execution.run);
    tb_run_end(executor->scheduler, &stand_in->execution);
    tb_seat_leave(&stand_in->seat);
    free(stand_in);

    tb_executor_call_worker(executor);
    tb_executor_check_end(executor);
}

static void serve(struct tb_executor *executor, tickbox_run *run)
{
    tickbox_scheduler *const scheduler = executor->scheduler;
    struct stand_in *const stand_in = calloc(1, sizeof *stand_in);

    if (!stand_in) {
        tb_log(scheduler, TICKBOX_LOG_ERROR, "out of memory: the simulation skips a run");
        tb_executor_finished(executor, run);
        tb_run_decline(scheduler, run);
        return;
    }

    tb_seat_take(scheduler, &stand_in->seat);
    tb_alarm_init(&stand_in->ends, finish, AFTER_FIRINGS);
    stand_in->execution.executor = executor;
    stand_in->execution.worker = stand_in->seat.name;
    stand_in->execution.ends = &stand_in->ends;

    if (tb_run_begin(scheduler, run, &stand_in->execution)) {
        const tickbox_duration takes = scheduler->stand_in(run, scheduler->stand_in_argument);

        executor->busy++;
        tb_alarm_set(scheduler, &stand_in->ends, tb_add(tb_now(scheduler), takes));
    } else {
        tb_seat_leave(&stand_in->seat);
        free(stand_in);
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

void tb_stand_in_summon(struct tb_executor *executor)
{
    executor->searching++;
    tb_alarm_set(executor->scheduler, &executor->start_alarm, tb_now(executor->scheduler));
}

void tb_stand_ins_init(struct tb_executor *executor)
{
    tb_alarm_init(&executor->start_alarm, start, AFTER_FIRINGS);
}
