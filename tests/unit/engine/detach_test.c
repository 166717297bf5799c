/* Runs that are completed after their function has returned. */
#include "unit/rig.h"
#include "util/basics.h"

#include <poll.h>
#include <stdatomic.h>
#include <tickbox/plugin.h>

enum { MOST_RUNS = 8, RACES = 300 };

/* Every scenario must come out the same in each of these. */
static const struct place {
    const char *executor;
    bool threadless;
    bool with_store;
} places[] = {
    {NULL, false, false},
    {NULL, true, false},
    {"single-thread", false, false},
    {"non-overlapping-pool", true, false},
#ifdef WITH_STORE
    {NULL, true, true},
    {"non-overlapping-pool", false, true},
#endif
};

static struct rig rig;
static tickbox_run *runs[MOST_RUNS];
static atomic_int started;

static void begin(const struct place *place)
{
    static int store_number;

    started = 0;
    rig_open(&rig, place->executor);
    if (place->with_store)
        rig_open_store(&rig, ++store_number);
    if (place->threadless)
        REQUIRE(tickbox_scheduler_start_threadless(rig.scheduler) >= 0);
    else
        rig_start(&rig);
}

static void everywhere(void (*scenario)(void))
{
    for (size_t i = 0; i < TB_COUNT(places); i++) {
        begin(&places[i]);
        scenario();
        rig_close(&rig);
    }
}

static void give_up(tickbox_run *run, void *argument)
{
    (void)argument;
    rig_note(&rig, "stop");
    CHECK(tickbox_run_cancelled(run));
    CHECK_INT(tickbox_run_complete(run, 1), 0);
}

static int detach(tickbox_run *run, void *argument)
{
    const int number = started++;

    (void)argument;
    REQUIRE(number < MOST_RUNS);
    CHECK_INT(tickbox_run_complete(run, 0), -EINVAL);
    CHECK_INT(tickbox_run_detach(run, give_up, NULL), 0);
    CHECK_INT(tickbox_run_detach(run, give_up, NULL), -EALREADY);
    CHECK_INT(tickbox_run_sleep(run, 1), -ENOTSUP);
    runs[number] = run;
    return 1;
}

/* Completes the newest run, and lets what follows from that happen. */
static void complete(int expected_runs, int result)
{
    REQUIRE(started == expected_runs);
    CHECK_INT(tickbox_run_complete(runs[expected_runs - 1], result), 0);
    rig_advance(&rig, 0);
}

static int keep_data(tickbox_run *run)
{
    CHECK_INT(tickbox_run_print(run, "later"), 0);
    CHECK_INT(tickbox_run_set_data(run, "seen", "yes"), 0);
    CHECK_INT(tickbox_run_checkpoint(run, NULL), 0);
    return tickbox_run_fail(run, "refused");
}

static void fail_and_retry(void)
{
    rig_add_function(&rig, "job", PAIRS("retries=1", "retry_delay=5s"), detach, NULL);
    rig_submit(&rig, "job", "key", 0, NULL);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "");
    CHECK_INT(rig_status(&rig, "job").running, 1);

    complete(1, keep_data(runs[0]));
    CHECK_TEXT(rig.cause, "refused");
    rig_advance(&rig, 10);
    REQUIRE(started == 2);
    CHECK_TEXT(tickbox_run_data(runs[1], "seen"), "yes");
    complete(2, 0);
    CHECK_TEXT(rig_trace(&rig), "\"later\", job failed 0/key, job ok 0@15#2/key");
}

static void the_completion_decides_the_outcome_and_the_retry(void)
{
    everywhere(fail_and_retry);
}

static void wait_in_line(void)
{
    rig_add_function(&rig, "job", NULL, detach, NULL);
    rig_submit(&rig, "job", "a", 0, NULL);
    rig_submit(&rig, "job", "b", 1, NULL);
    rig_submit(&rig, "job", "c", 2, NULL);
    rig_submit(&rig, "job", "d", 3, NULL);
    rig_advance(&rig, 10);
    CHECK(tickbox_job_cancel(rig.scheduler, "job", "b", NULL) >= 0);
    for (int i = 1; i <= 3; i++)
        complete(i, 0);
    CHECK_TEXT(rig_trace(&rig), "job ok 0/a, job ok 2@10/c, job ok 3@10/d");
}

static void skip_meanwhile(void)
{
    rig_add_function(&rig, "job", PAIRS("every=10s", "count=3", "overlap=skip"), detach, NULL);
    rig_advance(&rig, 15);
    complete(1, 0);
    rig_advance(&rig, 10);
    complete(2, 0);
    CHECK_TEXT(rig_trace(&rig), "job skipped 10, job ok 0, job ok 20");
}

static void a_job_does_not_overlap_its_detached_run(void)
{
    everywhere(wait_in_line);

    begin(&(struct place){.executor = "non-overlapping-pool"});
    skip_meanwhile();
    rig_close(&rig);
}

static void be_exclusive(const void *instance, tickbox_executor_traits *traits)
{
    (void)instance;
    traits->exclusive = true;
}

static bool mark_and_execute(const tickbox_host *host, void *instance, tickbox_run *run)
{
    bool *const is_marked = host->run_memory(run);

    (void)instance;
    CHECK(!*is_marked);
    *is_marked = true;
    host->execute(run);
    return true;
}

static void an_executor_with_its_own_threads_gets_a_run_that_had_to_wait_as_new(void)
{
    static const tickbox_executor_functions functions = {.describe = be_exclusive,
                                                         .execute_in_a_box = mark_and_execute};
    static const tickbox_plugin plugin = {.abi_version = TICKBOX_ABI_VERSION,
                                          .size = sizeof plugin,
                                          .kind = TICKBOX_PLUGIN_EXECUTOR,
                                          .name = "own",
                                          .functions = &functions};

    begin(&(struct place){0});
    REQUIRE(tickbox_plugin_register(rig.scheduler, &plugin, NULL) == 0);
    REQUIRE(tickbox_scheduler_configure(rig.scheduler, PAIRS("executor=own"), NULL) == 0);
    wait_in_line();
    rig_close(&rig);
}

static void share_a_lock(void)
{
    rig_add_function(&rig, "one", PAIRS("lock=disk"), detach, NULL);
    rig_add_function(&rig, "two", PAIRS("lock=disk"), detach, NULL);
    rig_submit(&rig, "one", "a", 0, NULL);
    rig_submit(&rig, "two", "b", 1, NULL);
    rig_advance(&rig, 10);
    complete(1, 0);
    complete(2, 0);
    CHECK_TEXT(rig_trace(&rig), "one ok 0/a, two ok 1@10/b");
}

static void a_detached_run_keeps_its_locks(void)
{
    everywhere(share_a_lock);
}

static void be_stopped(void)
{
    rig_add_function(&rig, "job", PAIRS("timeout=5s"), detach, NULL);
    rig_submit(&rig, "job", "slow", 0, NULL);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "stop, job timed-out 0/slow");

    rig_submit(&rig, "job", "unwanted", 0, NULL);
    rig_advance(&rig, 1);
    CHECK(tickbox_job_interrupt(rig.scheduler, "job", NULL) >= 0);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "stop, job cancelled 10/unwanted");

    rig_submit(&rig, "job", "last", 0, NULL);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_scheduler_await(rig.scheduler, 0), -ETIMEDOUT);
    CHECK_TEXT(rig_trace(&rig), "");
    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_NOW), 0);
    CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_FOREVER), 0);
    CHECK_TEXT(rig.cause, "the scheduler shut down");
}

static void a_time_out_an_interrupt_and_a_shutdown_call_the_stop_function(void)
{
    everywhere(be_stopped);
}

static void repeat_a_timer(void)
{
    const tickbox_timer_options options = {
        .flags = TICKBOX_TIMER_REPEAT, .mode = TICKBOX_FIXED_DELAY, .period = SECONDS(5)};
    tickbox_timer timer;

    CHECK_INT(tickbox_timer_schedule(rig.scheduler, &options, detach, NULL, &timer), 0);
    rig_advance(&rig, 20);
    complete(1, 0);
    rig_advance(&rig, 20);
    REQUIRE(started == 2);
    CHECK_INT(rig_seconds(tickbox_run_planned(runs[1])), 25);
    CHECK(tickbox_timer_cancel_and_wait(rig.scheduler, timer, 0) != -EDEADLK);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "stop");
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_TIMERS), 0);
}

static void a_timer_goes_on_from_the_completion(void)
{
    everywhere(repeat_a_timer);
}

static int cancel_and_wait(tickbox_run *run, void *timer)
{
    return tickbox_timer_cancel_and_wait(tickbox_run_scheduler(run), *(const tickbox_timer *)timer,
                                         0);
}

static int detach_and_return_when_cancelled(tickbox_run *run, void *latch)
{
    CHECK_INT(tickbox_run_detach(run, give_up, NULL), 0);

    struct pollfd cancelled = {tickbox_run_cancel_fd(run), POLLIN, 0};

    latch_raise(latch);
    CHECK_INT(poll(&cancelled, 1, -1), 1);
    return 0;
}

static void a_wait_on_the_schedulers_thread_does_not_hold_up_the_stop_function(void)
{
    static struct latch detached = LATCH_INIT;
    const tickbox_timer_options later = {.flags = TICKBOX_TIMER_KEEP_RESULT, .delay = SECONDS(1)};
    tickbox_timer timer;
    tickbox_timer canceller;
    int result = 0;

    begin(&(struct place){0});
    CHECK_INT(tickbox_timer_after(rig.scheduler, 0, detach, NULL, &timer), 0);
    CHECK_INT(tickbox_timer_schedule(rig.scheduler, &later, cancel_and_wait, &timer, &canceller),
              0);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_timer_wait(rig.scheduler, canceller, 0, &result), 0);
    CHECK_INT(result, TICKBOX_TOO_LATE);
    rig_close(&rig);

    begin(&(struct place){.executor = "thread-pool", .threadless = true});
    CHECK_INT(tickbox_timer_after(rig.scheduler, 0, detach, NULL, &timer), 0);
    rig_advance(&rig, 1);
    REQUIRE(tickbox_timer_cancel_and_wait(rig.scheduler, timer, 0) == TICKBOX_TOO_LATE);

    CHECK_INT(
        tickbox_timer_after(rig.scheduler, 0, detach_and_return_when_cancelled, &detached, &timer),
        0);
    latch_await(&detached, 1);
    CHECK_INT(tickbox_timer_cancel_and_wait(rig.scheduler, timer, TICKBOX_FOREVER),
              TICKBOX_TOO_LATE);
    CHECK_TEXT(rig_trace(&rig), "stop, stop");
    rig_close(&rig);
}

static void wait_for_own_timer(tickbox_run *run, void *timer)
{
    CHECK_INT(cancel_and_wait(run, timer), -EDEADLK);
    give_up(run, NULL);
}

static int detach_to_wait(tickbox_run *run, void *timer)
{
    return tickbox_run_detach(run, wait_for_own_timer, timer);
}

static void wait_in_the_stop_function(void)
{
    static tickbox_timer timer;

    CHECK_INT(tickbox_timer_after(rig.scheduler, 0, detach_to_wait, &timer, &timer), 0);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_timer_cancel(rig.scheduler, timer), TICKBOX_TOO_LATE);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "stop");
}

static void a_stop_function_cannot_wait_for_its_own_timer(void)
{
    everywhere(wait_in_the_stop_function);
}

static void runs_side_by_side_count_towards_the_limit_and_hold_no_thread(void)
{
    begin(&(struct place){.executor = "thread-pool"});
    CHECK_INT(tickbox_executor_resize(rig.scheduler, NULL, 3), 0);
    for (int i = 0; i < 4; i++)
        CHECK_INT(tickbox_timer_after(rig.scheduler, SECONDS(i), detach, NULL, NULL), 0);
    rig_advance(&rig, 3600);
    CHECK_INT(tickbox_executor_count(rig.scheduler, NULL, TICKBOX_EXECUTOR_THREADS), 0);
    complete(3, 0);
    CHECK_INT(started, 4);
    rig_close(&rig);

    begin(&(struct place){.threadless = true});
    rig_add_function(&rig, "job", PAIRS("overlap_scope=key"), detach, NULL);
    rig_submit(&rig, "job", "a", 0, NULL);
    rig_submit(&rig, "job", "b", 0, NULL);
    rig_advance(&rig, 1);
    CHECK_INT(started, 2);
    rig_close(&rig);
}

struct race {
    tickbox_run *run;
    struct latch detached;
    atomic_bool is_over;
};

static void expect_to_be_in_time(tickbox_run *run, void *argument)
{
    const struct race *const race = argument;

    CHECK(tickbox_run_cancelled(run) && !race->is_over);
}

static int hand_over(tickbox_run *run, void *argument)
{
    struct race *const race = argument;

    CHECK_INT(tickbox_run_detach(run, expect_to_be_in_time, race), 0);
    race->run = run;
    latch_raise(&race->detached);
    return 0;
}

static void a_completion_may_race_with_the_function_and_the_stop_function(void)
{
    static struct race race = {.detached = LATCH_INIT};
    const tickbox_timer_options options = {.flags = TICKBOX_TIMER_KEEP_RESULT};

    begin(&(struct place){.executor = "thread-pool"});
    for (int i = 1; i <= RACES; i++) {
        const bool cancels = i % 2 == 0;
        tickbox_timer timer;
        int result = 0;

        race.is_over = false;
        CHECK_INT(tickbox_timer_schedule(rig.scheduler, &options, hand_over, &race, &timer), 0);
        latch_await(&race.detached, i);
        if (cancels)
            CHECK_INT(tickbox_timer_cancel(rig.scheduler, timer), TICKBOX_TOO_LATE);
        CHECK_INT(tickbox_run_complete(race.run, i), 0);
        race.is_over = true;
        if (!cancels) {
            CHECK_INT(tickbox_timer_wait(rig.scheduler, timer, TICKBOX_FOREVER, &result), 0);
            CHECK_INT(result, i);
        }
    }
    rig_close(&rig);
}

TESTS(TEST(the_completion_decides_the_outcome_and_the_retry),
      TEST(a_job_does_not_overlap_its_detached_run),
      TEST(an_executor_with_its_own_threads_gets_a_run_that_had_to_wait_as_new),
      TEST(a_detached_run_keeps_its_locks),
      TEST(a_time_out_an_interrupt_and_a_shutdown_call_the_stop_function),
      TEST(a_timer_goes_on_from_the_completion),
      TEST(a_wait_on_the_schedulers_thread_does_not_hold_up_the_stop_function),
      TEST(a_stop_function_cannot_wait_for_its_own_timer),
      TEST(runs_side_by_side_count_towards_the_limit_and_hold_no_thread),
      TEST(a_completion_may_race_with_the_function_and_the_stop_function));
