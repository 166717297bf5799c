/* What happens to a run while a store takes its time to commit the start. */
#include "job/handover.h"
#include "unit/job/gated_store.h"

#include <sched.h>

static void a_run_that_waits_for_its_commit_does_not_use_up_its_timeout(void)
{
    begin();
    rig_add(&rig, "slow", PAIRS("plugin=sleep", "duration=10s", "after=0"));
    rig_add(&rig, "a", PAIRS("plugin=counter", "timeout=2s"));
    rig_submit(&rig, "a", "k", 1, NULL);
    rig_advance(&rig, 5);

    close_gate();
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(5)), 0);
    while (tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING) > 0)
        sched_yield();
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(3)), 0);
    latch_raise(&opened);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "slow ok 0, \"count=1\", a ok 1@13/k");
    rig_close(&rig);
}

/* Adds the job `a`, and returns once its first run awaits its commit. */
static void hold_up_a_trigger(const char *setting)
{
    begin();
    REQUIRE(tickbox_scheduler_configure(rig.scheduler, PAIRS("timezone=UTC"), NULL) == 0);
    close_gate_at_a_start();
    rig_add_function(&rig, "a", PAIRS("recover=skip", "every=1h", setting), succeed, NULL);
    latch_await(&arrived, closings);
}

static void a_held_start_is_cancelled_when_its_job_is_disabled(void)
{
    hold_up_a_trigger(NULL);
    rig_set(&rig, "job", "a", PAIRS("every=1h", "enabled=no"));
    CHECK_TEXT(trace_after_the_commit(60), "a cancelled 0");
    CHECK_TEXT(rig.cause, "its job was disabled");
    rig_close(&rig);
}

static void a_held_start_is_cancelled_when_its_trigger_is_removed(void)
{
    hold_up_a_trigger(NULL);
    rig_set(&rig, "job", "a", NULL);
    CHECK_TEXT(trace_after_the_commit(60), "a cancelled 0");
    rig_close(&rig);
}

static void a_held_start_waits_for_a_pause_to_end(void)
{
    hold_up_a_trigger(NULL);
    foreign_fact = &(tickbox_fact){.job = "a", .name = "paused", .value = "0 "};
    CHECK_TEXT(trace_after_the_commit(HOUR + 60), "");
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
    rig_advance(&rig, 0);
    CHECK_TEXT(rig_trace(&rig), "a missed 0, a ok 3600@3660");
    rig_close(&rig);
}

static void a_held_start_does_not_come_after_the_end(void)
{
    hold_up_a_trigger("end=2027-01-01 00:01");
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(600)), 0);
    CHECK_TEXT(trace_after_the_commit(60), "a missed 0");
    CHECK_CONTAINS(rig.cause, "no run starts after its end");
    rig_close(&rig);
}

static void a_held_start_waits_for_the_next_window(void)
{
    hold_up_a_trigger("window=00:00-00:05");
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(600)), 0);
    CHECK_TEXT(trace_after_the_commit(24 * HOUR), "a missed 0, a ok 86400");
    rig_close(&rig);
}

static void a_held_one_shot_is_kept_while_its_job_is_disabled(void)
{
    begin();
    rig_add_function(&rig, "a", PAIRS("recover=skip"), succeed, NULL);
    close_gate_at_a_start();
    rig_submit(&rig, "a", "k", 0, NULL);
    latch_await(&arrived, closings);
    CHECK_TEXT(tb_jobs_unfinished(rig.scheduler).longest_job, "a");

    rig_set(&rig, "job", "a", PAIRS("enabled=no"));
    CHECK_TEXT(trace_after_the_commit(60), "");
    rig_set(&rig, "job", "a", NULL);
    rig_advance(&rig, 0);
    CHECK_TEXT(rig_trace(&rig), "a ok 0@60/k");
    rig_close(&rig);
}

static void *cancel_the_key(void *answer)
{
    *(int *)answer = tickbox_job_cancel(rig.scheduler, "a", "k", NULL);
    return NULL;
}

static void a_cancel_that_is_committed_with_a_start_says_that_it_prevented_the_run(void)
{
    pthread_t thread;
    int answer = -1;

    begin();
    rig_add(&rig, "slow", PAIRS("plugin=sleep", "duration=10s", "after=0"));
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_submit(&rig, "a", "k", 1, NULL);
    rig_advance(&rig, 5);

    close_gate();
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(5)), 0);
    while (tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING) > 0)
        sched_yield();
    REQUIRE(pthread_create(&thread, NULL, cancel_the_key, &answer) == 0);
    while (!is_a_request_awaited())
        sched_yield();
    CHECK_CONTAINS(trace_after_the_commit(60), "a cancelled 1");
    REQUIRE(pthread_join(thread, NULL) == 0);
    CHECK_INT(answer, 1);
    rig_close(&rig);
}

TESTS(TEST(a_run_that_waits_for_its_commit_does_not_use_up_its_timeout),
      TEST(a_held_start_is_cancelled_when_its_job_is_disabled),
      TEST(a_held_start_is_cancelled_when_its_trigger_is_removed),
      TEST(a_held_start_waits_for_a_pause_to_end), TEST(a_held_start_does_not_come_after_the_end),
      TEST(a_held_start_waits_for_the_next_window),
      TEST(a_held_one_shot_is_kept_while_its_job_is_disabled),
      TEST(a_cancel_that_is_committed_with_a_start_says_that_it_prevented_the_run));
