/* Timers on the virtual clock: when they run, and how they are moved, cancelled and waited for. */
#include "unit/rig.h"

#include <inttypes.h>

static struct rig rig;

struct task {
    const char *name;
    int64_t takes;
    int result;
    tickbox_timer timer;
};

/* Notes "NAME PLANNED@STARTED", and "stopped" if it is cancelled. */
static int perform(tickbox_run *run, void *argument)
{
    const struct task *const task = argument;

    rig_note(&rig, "%s %" PRId64 "@%" PRId64, task->name, rig_seconds(tickbox_run_planned(run)),
             rig_seconds(tickbox_scheduler_now(rig.scheduler)));
    if (tickbox_run_sleep(run, SECONDS(task->takes)) == -ECANCELED && tickbox_run_cancelled(run))
        rig_note(&rig, "stopped");
    return task->result;
}

static void destroy(void *argument)
{
    rig_note(&rig, "~%s", ((const struct task *)argument)->name);
}

static void schedule(struct task *task, tickbox_timer_options options)
{
    REQUIRE(tickbox_timer_schedule(rig.scheduler, &options, perform, task, &task->timer) == 0);
}

static void repeat(struct task *task, tickbox_mode mode, unsigned flags, uint32_t count)
{
    schedule(task, (tickbox_timer_options){.flags = TICKBOX_TIMER_REPEAT | flags,
                                           .mode = mode,
                                           .delay = SECONDS(1),
                                           .period = SECONDS(5),
                                           .count = count,
                                           .destroy = destroy});
}

static void begin(const char *executor)
{
    rig_open(&rig, executor);
    rig_start(&rig);
}

static void timers_wait_for_the_start_and_run_in_order_of_time_then_scheduling(void)
{
    struct task a = {.name = "a"};
    struct task b = {.name = "b", .result = 1};
    struct task c = {.name = "c"};

    rig_open(&rig, NULL);
    schedule(&c, (tickbox_timer_options){.delay = SECONDS(3)});
    schedule(&a, (tickbox_timer_options){.flags = TICKBOX_TIMER_AT, .at = RIG_START + SECONDS(3)});
    schedule(&b, (tickbox_timer_options){.delay = SECONDS(1)});
    rig_advance(&rig, 2);
    CHECK_TEXT(rig_trace(&rig), "");

    rig_start(&rig);
    CHECK_INT(tickbox_scheduler_start(rig.scheduler), -EALREADY);
    CHECK_INT(tickbox_clock_advance(rig.clock, SECONDS(1) - 1), 0);
    CHECK_TEXT(rig_trace(&rig), "b 1@2");
    CHECK_INT(tickbox_clock_advance(rig.clock, 1), 0);
    CHECK_TEXT(rig_trace(&rig), "c 3@3, a 3@3");
    rig_close(&rig);
}

static void each_mode_counts_its_period_from_its_own_moment(void)
{
    static const struct {
        tickbox_mode mode;
        unsigned flags;
        int64_t takes;
        const char *expected;
    } cases[] = {
        {TICKBOX_FIXED_RATE, 0, 2, "t 1@1, t 6@6, t 11@11, t 16@16, ~t"},
        {TICKBOX_FIXED_RATE, 0, 12, "t 1@1, t 6@13, t 11@25, t 16@37, ~t"},
        {TICKBOX_FIXED_RATE, TICKBOX_TIMER_SKIP_MISSED, 12, "t 1@1, t 11@13, t 16@25, ~t"},
        {TICKBOX_FIXED_DELAY, 0, 2, "t 1@1, t 8@8, t 15@15, t 22@22, ~t"},
        {TICKBOX_FROM_START, 0, 7, "t 1@1, t 6@8, t 13@15, t 20@22, ~t"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct task task = {.name = "t", .takes = cases[i].takes, .result = 1};

        begin("thread-pool");
        repeat(&task, cases[i].mode, cases[i].flags, 4);
        rig_advance(&rig, 100);
        CHECK_TEXT(rig_trace(&rig), cases[i].expected);
        CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_TIMERS), 0);
        rig_close(&rig);
    }
}

static void senseless_options_are_refused(void)
{
    static const tickbox_timer_options bad[] = {
        {.delay = -1},
        {.flags = TICKBOX_TIMER_REPEAT},
        {.flags = TICKBOX_TIMER_REPEAT, .period = -1},
        {.period = 1},
        {.at = 1},
        {.flags = TICKBOX_TIMER_AT, .delay = 1},
        {.flags = TICKBOX_TIMER_REPEAT | TICKBOX_TIMER_KEEP_RESULT, .period = 1},
        {.flags = 1 << 20},
    };

    begin(NULL);
    for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++)
        CHECK_INT(tickbox_timer_schedule(rig.scheduler, &bad[i], perform, NULL, NULL), -EINVAL);
    CHECK_INT(tickbox_timer_every(rig.scheduler, 0, 0, perform, NULL, NULL), -EINVAL);
    CHECK_INT(tickbox_timer_after(rig.scheduler, 0, NULL, NULL, NULL), -EINVAL);
    CHECK_INT(tickbox_timer_schedule(rig.scheduler, &(tickbox_timer_options){.executor = "none"},
                                     perform, NULL, NULL),
              -ENOENT);
    rig_close(&rig);
}

static void cancelling_destroys_once_whether_pending_waiting_or_running(void)
{
    struct task running = {.name = "running", .takes = 10};
    struct task waiting = {.name = "waiting"};
    struct task pending = {.name = "pending"};

    begin("single-thread");
    repeat(&running, TICKBOX_FIXED_RATE, 0, 0);
    repeat(&waiting, TICKBOX_FIXED_RATE, 0, 0);
    schedule(&pending, (tickbox_timer_options){.delay = TICKBOX_FOREVER, .destroy = destroy});
    rig_advance(&rig, 2);

    CHECK_INT(tickbox_timer_cancel(rig.scheduler, pending.timer), 0);
    CHECK_INT(tickbox_timer_cancel(rig.scheduler, waiting.timer), 0);
    CHECK_INT(tickbox_timer_cancel(rig.scheduler, waiting.timer), -ENOENT);
    CHECK_INT(tickbox_timer_cancel_and_wait(rig.scheduler, running.timer, TICKBOX_FOREVER),
              TICKBOX_TOO_LATE);
    CHECK_TEXT(rig_trace(&rig), "running 1@1, ~pending, ~waiting, stopped, ~running");

    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "");
    rig_close(&rig);
}

static void a_stale_handle_does_not_reach_the_timer_that_took_its_place(void)
{
    struct task old = {.name = "old"};
    struct task fresh = {.name = "fresh"};
    tickbox_instant planned;

    begin(NULL);
    schedule(&old, (tickbox_timer_options){0});
    rig_advance(&rig, 0);
    schedule(&fresh, (tickbox_timer_options){.delay = SECONDS(1)});

    CHECK_INT(tickbox_timer_cancel(rig.scheduler, old.timer), -ENOENT);
    CHECK_INT(tickbox_timer_cancel(rig.scheduler, 0), -ENOENT);
    CHECK_INT(tickbox_timer_reschedule(rig.scheduler, old.timer, 0), -ENOENT);
    CHECK_INT(tickbox_timer_set_period(rig.scheduler, old.timer, 1), -ENOENT);
    CHECK_INT(tickbox_timer_planned(rig.scheduler, old.timer, &planned), -ENOENT);
    CHECK_INT(tickbox_timer_wait(rig.scheduler, old.timer, 0, NULL), -ENOENT);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "old 0@0, fresh 1@1");
    rig_close(&rig);
}

static void rescheduling_works_whether_pending_waiting_or_running(void)
{
    struct task running = {.name = "running", .takes = 3};
    struct task waiting = {.name = "waiting"};
    struct task pending = {.name = "pending"};
    tickbox_instant planned;

    begin("single-thread");
    schedule(&running, (tickbox_timer_options){0});
    schedule(&waiting, (tickbox_timer_options){0});
    schedule(&pending, (tickbox_timer_options){.delay = SECONDS(100)});
    rig_advance(&rig, 1);

    CHECK_INT(tickbox_timer_reschedule(rig.scheduler, running.timer, SECONDS(19)), 0);
    CHECK_INT(tickbox_timer_reschedule(rig.scheduler, waiting.timer, SECONDS(9)), 0);
    CHECK_INT(tickbox_timer_reschedule_at(rig.scheduler, pending.timer, RIG_START + SECONDS(5)), 0);
    CHECK_INT(tickbox_timer_planned(rig.scheduler, waiting.timer, &planned), 0);
    CHECK_INT(rig_seconds(planned), 10);
    rig_advance(&rig, 200);
    CHECK_TEXT(rig_trace(&rig), "running 0@0, pending 5@5, waiting 10@10, running 20@20");
    rig_close(&rig);
}

static void a_new_period_counts_from_the_run_that_is_already_planned(void)
{
    struct task task = {.name = "t"};

    begin(NULL);
    repeat(&task, TICKBOX_FIXED_RATE, 0, 4);
    rig_advance(&rig, 2);
    CHECK_INT(tickbox_timer_set_period(rig.scheduler, task.timer, 0), -EINVAL);
    CHECK_INT(tickbox_timer_set_period(rig.scheduler, task.timer, SECONDS(2)), 0);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "t 1@1, t 6@6, t 8@8, t 10@10, ~t");
    rig_close(&rig);
}

static void a_kept_result_can_be_waited_for_once(void)
{
    struct task task = {.name = "t", .result = -42};
    int result = 0;

    begin("thread-pool");
    schedule(&task, (tickbox_timer_options){.flags = TICKBOX_TIMER_KEEP_RESULT,
                                            .delay = SECONDS(1),
                                            .destroy = destroy});
    CHECK_INT(tickbox_timer_wait(rig.scheduler, task.timer, 1, &result), -ETIMEDOUT);

    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(1)), 0);
    CHECK_INT(tickbox_timer_wait(rig.scheduler, task.timer, TICKBOX_FOREVER, &result), 0);
    CHECK_INT(result, -42);
    CHECK_INT(tickbox_timer_wait(rig.scheduler, task.timer, 0, &result), -ENOENT);
    CHECK_TEXT(rig_trace(&rig), "t 1@1, ~t");
    rig_close(&rig);
}

static void setting_the_clock_moves_instants_and_not_delays(void)
{
    struct task instant = {.name = "instant"};
    struct task delay = {.name = "delay"};

    begin(NULL);
    schedule(&instant,
             (tickbox_timer_options){.flags = TICKBOX_TIMER_AT, .at = RIG_START + SECONDS(10)});
    schedule(&delay, (tickbox_timer_options){.delay = SECONDS(10)});

    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START - SECONDS(100)), 0);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "delay -90@-90");
    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START + SECONDS(50)), 0);
    rig_advance(&rig, 0);
    CHECK_TEXT(rig_trace(&rig), "instant 10@50");
    rig_close(&rig);
}

static void each_way_of_shutting_down_spares_what_it_says(void)
{
    static const char *const expected[] = {
        [TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS] = "~repeats, once 7@7, ~once",
        [TICKBOX_SHUTDOWN_GRACEFUL] = "~repeats, ~once",
        [TICKBOX_SHUTDOWN_NOW] = "stopped",
    };

    for (tickbox_shutdown how = 0; how <= TICKBOX_SHUTDOWN_NOW; how++) {
        struct task running = {.name = "running", .takes = 3};
        struct task repeats = {.name = "repeats"};
        struct task once = {.name = "once"};

        begin("single-thread");
        schedule(&running, (tickbox_timer_options){0});
        if (how != TICKBOX_SHUTDOWN_NOW) {
            repeat(&repeats, TICKBOX_FIXED_RATE, 0, 0);
            schedule(&once, (tickbox_timer_options){.delay = SECONDS(7), .destroy = destroy});
        }
        rig_advance(&rig, 2);
        CHECK_TEXT(rig_trace(&rig), "running 0@0");

        CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, how), 0);
        CHECK_INT(tickbox_timer_after(rig.scheduler, 0, perform, &once, NULL), -ESHUTDOWN);
        if (how != TICKBOX_SHUTDOWN_NOW)
            CHECK_INT(tickbox_scheduler_await(rig.scheduler, 1), -ETIMEDOUT);
        rig_advance(&rig, 10);
        CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_FOREVER), 0);
        CHECK_TEXT(rig_trace(&rig), expected[how]);
        rig_close(&rig);
    }
}

static int turn_on_itself(tickbox_run *run, void *argument)
{
    tickbox_scheduler *const scheduler = tickbox_run_scheduler(run);
    const struct task *const self = argument;
    struct task other = {.name = "other"};

    schedule(&other, (tickbox_timer_options){.flags = TICKBOX_TIMER_KEEP_RESULT});
    CHECK_INT(tickbox_timer_wait(scheduler, other.timer, TICKBOX_FOREVER, NULL), -EDEADLK);
    CHECK_INT(tickbox_timer_cancel_and_wait(scheduler, self->timer, TICKBOX_FOREVER), -EDEADLK);
    CHECK(tickbox_run_cancelled(run));
    CHECK_INT(tickbox_scheduler_shutdown(scheduler, TICKBOX_SHUTDOWN_NOW), 0);
    CHECK_INT(tickbox_scheduler_await(scheduler, TICKBOX_FOREVER), -EDEADLK);
    rig_note(&rig, "survived");
    return 0;
}

static void a_run_may_cancel_itself_and_shut_down_without_deadlock(void)
{
    static const char *const executors[] = {NULL, "single-thread"};

    for (size_t i = 0; i < sizeof executors / sizeof executors[0]; i++) {
        struct task self = {0};

        begin(executors[i]);
        REQUIRE(tickbox_timer_every(rig.scheduler, 0, 1, turn_on_itself, &self, &self.timer) == 0);
        CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_FOREVER), 0);
        CHECK_TEXT(rig_trace(&rig), "survived");
        rig_close(&rig);
    }
}

static void freeing_a_scheduler_that_never_started_destroys_its_timers(void)
{
    struct task task = {.name = "t"};

    rig_open(&rig, "thread-pool");
    repeat(&task, TICKBOX_FIXED_RATE, 0, 0);
    rig_restart(&rig, NULL);
    CHECK_TEXT(rig_trace(&rig), "~t");
    rig_close(&rig);
}

TESTS(TEST(timers_wait_for_the_start_and_run_in_order_of_time_then_scheduling),
      TEST(each_mode_counts_its_period_from_its_own_moment), TEST(senseless_options_are_refused),
      TEST(cancelling_destroys_once_whether_pending_waiting_or_running),
      TEST(a_stale_handle_does_not_reach_the_timer_that_took_its_place),
      TEST(rescheduling_works_whether_pending_waiting_or_running),
      TEST(a_new_period_counts_from_the_run_that_is_already_planned),
      TEST(a_kept_result_can_be_waited_for_once),
      TEST(setting_the_clock_moves_instants_and_not_delays),
      TEST(each_way_of_shutting_down_spares_what_it_says),
      TEST(a_run_may_cancel_itself_and_shut_down_without_deadlock),
      TEST(freeing_a_scheduler_that_never_started_destroys_its_timers));
