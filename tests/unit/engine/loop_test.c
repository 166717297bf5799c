/* A scheduler in the caller's loop: the single-threaded mode, and turns with many timers. */
#include "engine/engine.h"
#include "unit/rig.h"

#include <poll.h>
#include <stdio.h>

enum { MANY = 3000 };

static struct rig rig;
static int numbers[MANY];
static int runs;

static int expect_in_order(tickbox_run *run, void *number)
{
    (void)run;
    CHECK_INT((int *)number - numbers, runs++);
    return 0;
}

static int expect_not_before(tickbox_run *run, void *earliest)
{
    CHECK(tb_now(tickbox_run_scheduler(run)) >= *(const tb_elapsed *)earliest);
    runs++;
    return 0;
}

static void a_single_threaded_scheduler_is_never_early_however_old_its_last_turn(void)
{
    static tb_elapsed earliest[MANY];
    tickbox_scheduler *scheduler;

    runs = 0;
    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    struct pollfd wakeup = {tickbox_scheduler_start_single_threaded(scheduler), POLLIN, 0};

    REQUIRE(wakeup.fd >= 0);
    for (int i = 0; i < MANY; i++) {
        const tickbox_duration delay = i % 3 * 5 * TICKBOX_MILLISECOND;
        tickbox_timer timer;

        earliest[i] = tb_now(scheduler) + delay;
        CHECK_INT(tickbox_timer_after(scheduler, i % 2 ? 0 : delay, expect_not_before, &earliest[i],
                                      &timer),
                  0);
        if (i % 2)
            CHECK_INT(tickbox_timer_reschedule(scheduler, timer, delay), 0);
    }
    while (runs < MANY)
        REQUIRE(poll(&wakeup, 1, -1) == 1 && tickbox_scheduler_dispatch(scheduler) == 0);
    CHECK(scheduler->lock.is_elided);

    /* A later turn has a reading of its own. */
    const tickbox_instant before = tickbox_scheduler_now(scheduler);
    tickbox_instant planned;
    tickbox_timer timer;

    CHECK_INT(tickbox_timer_after(scheduler, 0, expect_not_before, earliest, &timer), 0);
    CHECK_INT(tickbox_timer_planned(scheduler, timer, &planned), 0);
    CHECK(planned >= before);
    tickbox_scheduler_free(scheduler);
}

static int do_nothing(tickbox_run *run, void *unused)
{
    (void)run;
    (void)unused;
    return 0;
}

static int schedule_another(tickbox_run *run, void *unused)
{
    return tickbox_timer_after(tickbox_run_scheduler(run), 0, do_nothing, unused, NULL);
}

static void a_shared_reading_of_the_clock_does_not_outlast_its_timers(void)
{
    /* One of these fills a batch exactly, so that the same turn runs what the timers schedule. */
    for (int count = 64; count <= 2048; count *= 2) {
        tickbox_scheduler *scheduler;
        tickbox_instant planned;
        tickbox_timer timer;

        REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
        for (int i = 0; i < count; i++)
            CHECK_INT(tickbox_timer_after(scheduler, 0, schedule_another, NULL, NULL), 0);
        REQUIRE(tickbox_scheduler_start_single_threaded(scheduler) >= 0);
        while (tickbox_scheduler_count(scheduler, TICKBOX_COUNTER_TIMERS) > 0)
            CHECK_INT(tickbox_scheduler_dispatch(scheduler), 0);

        const tickbox_instant before = tickbox_scheduler_now(scheduler);

        CHECK_INT(tickbox_timer_after(scheduler, 0, do_nothing, NULL, &timer), 0);
        CHECK_INT(tickbox_timer_planned(scheduler, timer, &planned), 0);
        CHECK(planned >= before);
        tickbox_scheduler_free(scheduler);
    }
}

static void a_single_threaded_scheduler_takes_its_lock_once_it_has_a_plugin(void)
{
    rig_open(&rig, NULL);
    REQUIRE(tickbox_scheduler_start_single_threaded(rig.scheduler) >= 0);
    CHECK(rig.scheduler->lock.is_elided);
    CHECK_INT(tickbox_scheduler_configure(rig.scheduler, PAIRS("executor=thread-pool"), NULL), 0);
    CHECK(!rig.scheduler->lock.is_elided);
    rig_add(&rig, "job", PAIRS("plugin=counter", "every=1s", "count=1"));
    rig_advance(&rig, 5);
    CHECK_TEXT(rig_trace(&rig), "\"count=1\", job ok 0");
    rig_close(&rig);

    rig_open(&rig, "thread-pool");
    REQUIRE(tickbox_scheduler_start_single_threaded(rig.scheduler) >= 0);
    CHECK(!rig.scheduler->lock.is_elided);
    rig_close(&rig);
}

static int count_waiting(tickbox_run *run, void *number)
{
    CHECK(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING) < MANY / 2);
    return expect_in_order(run, number);
}

static int run_again_at_once(tickbox_run *run, void *timer)
{
    (void)run;
    runs++;
    return tickbox_timer_reschedule_at(rig.scheduler, *(const tickbox_timer *)timer, 0);
}

static void one_turn_runs_all_that_is_due_in_batches_and_ends(void)
{
    static tickbox_timer timers[MANY];

    runs = 0;
    rig_open(&rig, NULL);
    for (int i = 0; i < MANY; i++)
        CHECK_INT(tickbox_timer_after(rig.scheduler, 0, count_waiting, &numbers[i], NULL), 0);
    REQUIRE(tickbox_scheduler_start_threadless(rig.scheduler) >= 0);
    CHECK_INT(tickbox_scheduler_dispatch(rig.scheduler), 0);
    CHECK_INT(runs, MANY);

    for (int i = 0; i < MANY; i++)
        CHECK_INT(tickbox_timer_after(rig.scheduler, 0, run_again_at_once, &timers[i], &timers[i]),
                  0);
    CHECK_INT(tickbox_scheduler_dispatch(rig.scheduler), 0);
    CHECK_INT(tickbox_scheduler_dispatch(rig.scheduler), 0);
    CHECK(runs >= 3 * MANY);
    rig_close(&rig);
}

static struct tb_deferred_call deferred;

static void count_call(struct tb_deferred_call *call)
{
    (void)call;
    runs++;
}

static void defer_a_call(struct tb_alarm *alarm)
{
    (void)alarm;
    tb_defer(rig.scheduler, &deferred, count_call);
}

static void the_loop_hears_of_work_that_an_alarm_defers_on_another_thread(void)
{
    struct tb_alarm alarm;

    runs = 0;
    rig_open(&rig, NULL);
    struct pollfd wakeup = {tickbox_scheduler_start_threadless(rig.scheduler), POLLIN, 0};

    rig_advance(&rig, 1);
    tb_alarm_init(&alarm, defer_a_call, 0);
    tb_lock(rig.scheduler);
    tb_alarm_set(rig.scheduler, &alarm, tb_now(rig.scheduler) + SECONDS(1));
    tb_unlock(rig.scheduler);
    CHECK_INT(poll(&wakeup, 1, 0), 0);

    /* A jump rings alarms outside the loop, as an idle worker does on the system's clock. */
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(1)), 0);
    CHECK_INT(poll(&wakeup, 1, 0), 1);
    CHECK_INT(tickbox_scheduler_dispatch(rig.scheduler), 0);
    CHECK_INT(runs, 1);
    rig_close(&rig);
}

static void the_memory_of_cancelled_timers_is_given_back(void)
{
    static tickbox_timer timers[TB_CHUNK_TIMERS + 1];

    rig_open(&rig, NULL);
    REQUIRE(tickbox_scheduler_start_single_threaded(rig.scheduler) >= 0);
    for (size_t i = 0; i < TB_COUNT(timers); i++)
        REQUIRE(tickbox_timer_after(rig.scheduler, TICKBOX_HOUR, expect_in_order, NULL,
                                    &timers[i]) == 0);
    CHECK_INT(rig.scheduler->slab.chunk_count, 2);
    for (size_t i = 0; i < TB_COUNT(timers); i++)
        REQUIRE(tickbox_timer_cancel(rig.scheduler, timers[i]) == 0);
    CHECK_INT(tickbox_timer_cancel(rig.scheduler, timers[TB_CHUNK_TIMERS]), -ENOENT);
    rig_advance(&rig, 60);
    CHECK_INT(rig.scheduler->slab.chunk_count, 1);
    rig_close(&rig);
}

static void count_event(tickbox_event event, const tickbox_record *record, void *count)
{
    (void)event;
    (void)record;
    ++*(int *)count;
}

static void a_listener_hears_all_of_a_turn_that_is_longer_than_its_queue(void)
{
    enum { RUNS = 17000, KEY_LENGTH = 1000 };
    tickbox_scheduler *scheduler;
    char key[KEY_LENGTH + 1];
    int heard = 0;

    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    REQUIRE(tickbox_job_add_function(scheduler, "job", NULL, do_nothing, NULL, NULL, NULL) == 0);
    REQUIRE(tickbox_listener_add_function(scheduler, "count", TICKBOX_EVENT_RECORD, count_event,
                                          &heard, NULL) == 0);
    for (int i = 0; i < RUNS; i++) {
        (void)snprintf(key, sizeof key, "%0*d", KEY_LENGTH, i);
        REQUIRE(tickbox_job_submit(scheduler, "job", &(tickbox_one_shot){.key = key}, 1, NULL) ==
                0);
    }
    REQUIRE(tickbox_scheduler_start_threadless(scheduler) >= 0);
    CHECK_INT(tickbox_scheduler_dispatch(scheduler), 0);
    CHECK_INT(heard, RUNS);
    tickbox_scheduler_free(scheduler);
}

TESTS(TEST(a_listener_hears_all_of_a_turn_that_is_longer_than_its_queue),
      TEST(a_single_threaded_scheduler_is_never_early_however_old_its_last_turn),
      TEST(a_shared_reading_of_the_clock_does_not_outlast_its_timers),
      TEST(a_single_threaded_scheduler_takes_its_lock_once_it_has_a_plugin),
      TEST(one_turn_runs_all_that_is_due_in_batches_and_ends),
      TEST(the_loop_hears_of_work_that_an_alarm_defers_on_another_thread),
      TEST(the_memory_of_cancelled_timers_is_given_back));
