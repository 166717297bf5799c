/*
 * The rules of named jobs, on real threads and plugins and the virtual clock. This is built
 * twice, to run in memory and on SQLite: a store must change none of them.
 */
#include "unit/rig.h"

#include <stdio.h>

static struct rig rig;

#ifdef WITH_STORE
static const bool stored = true;
#else
static const bool stored = false;
#endif

static void begin(const char *executor)
{
    static int stores;
    char path[256];

    rig_open(&rig, executor);
    if (stored) {
        (void)snprintf(path, sizeof path, "path=%s%d", scratch_path("store"), stores++);
        REQUIRE(tickbox_store_open(rig.scheduler, PAIRS("plugin=sqlite", path), NULL) == 0);
    }
    rig_start(&rig);
}

#define SLEEPER(...) PAIRS("plugin=sleep", __VA_ARGS__)

static int nothing(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    return 0;
}

static int fail_slowly(tickbox_run *run, void *argument)
{
    (void)argument;
    (void)tickbox_run_sleep(run, SECONDS(1));
    CHECK_INT(tickbox_run_set_data(run, "spoilt", "yes"), 0);
    return tickbox_run_fail(run, "attempt %u went wrong", tickbox_run_attempt(run));
}

static int print_cause(tickbox_run *run, void *argument)
{
    (void)argument;
    return tickbox_run_print(run, "%s", tickbox_run_cause(run));
}

static int print_data(tickbox_run *run, void *argument)
{
    for (const char *const *pair = tickbox_run_all_data(run); *pair; pair++)
        CHECK_INT(tickbox_run_print(run, "%s", *pair), 0);
    CHECK_TEXT(tickbox_run_trigger(run), tickbox_run_key(run) ? NULL : "t");
    return argument ? tickbox_run_sleep(run, SECONDS(10)) : 0;
}

static void a_slow_job_follows_its_executor_and_overlap(void)
{
    static const char *const cases[][3] = {
        {"thread-pool", "group=g", "a ok 1, a ok 6, a ok 11, a ok 16, a ok 21"},
        {"single-thread", "group=g",
         "a ok 1, a missed 6, a ok 11, a missed 16, a ok 21, a missed 26"},
        {"non-overlapping-pool", "overlap=wait",
         "a ok 1, a missed 6, a ok 11, a missed 16, a ok 21, a missed 26"},
        {"non-overlapping-pool", "overlap=skip",
         "a skipped 6, a skipped 11, a ok 1, a skipped 21, a skipped 26, a ok 16"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        begin(cases[i][0]);
        rig_add(&rig, "a", SLEEPER("duration=10s", "after=1s", "every=5s", cases[i][1]));
        rig_advance(&rig, 31);
        CHECK_TEXT(rig_trace(&rig), cases[i][2]);
        rig_close(&rig);
    }
}

static void each_misfire_policy_accounts_for_every_firing_of_a_suspend(void)
{
    static const char *const cases[][3] = {
        {"misfire=run-once", "group=g", "a missed 10x4, a ok 50@55, a ok 60"},
        {"misfire=skip", "grace=5s", "a missed 10x4, a ok 50@55, a ok 60"},
        {"misfire=skip", "grace=4s", "a missed 10x5, a ok 60"},
        {"misfire=run-all", "max_catch_up=3",
         "a missed 10x2, a ok 30@55, a ok 40@56, a ok 50@57, a ok 60"},
        {"count=3", "group=g", "a missed 10, a ok 20@55"},
        {"mode=fixed-delay", "group=g", "a ok 11@55"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        begin("thread-pool");
        rig_add(&rig, "a", SLEEPER("duration=1s", "every=10s", cases[i][0], cases[i][1]));
        rig_advance(&rig, 1);
        CHECK_TEXT(rig_trace(&rig), "a ok 0");
        CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(54)), 0);
        rig_advance(&rig, 7);
        CHECK_TEXT(rig_trace(&rig), cases[i][2]);
        rig_close(&rig);
    }
}

static void runs_due_together_go_by_priority_then_by_order(void)
{
    begin("single-thread");
    rig_add(&rig, "low", SLEEPER("duration=1s", "after=5s", "priority=-1"));
    rig_add(&rig, "plain", SLEEPER("duration=1s", "at=2027-01-01T00:00:05Z"));
    rig_add(&rig, "high", SLEEPER("duration=1s", "cron=5 0 * * * ?", "priority=1"));
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "high ok 5, plain ok 5@6, low ok 5@7");
    rig_close(&rig);
}

static void retries_back_off_hold_later_firings_and_end_in_on_failure(void)
{
    begin("non-overlapping-pool");
    rig_add_function(&rig, "page", NULL, print_cause, NULL);
    rig_add_function(&rig, "a",
                     PAIRS("every=6s", "count=3", "retries=3", "retry_delay=2s",
                           "retry_max_delay=5s", "misfire=skip", "grace=1s", "on_failure=page"),
                     fail_slowly, NULL);
    rig_advance(&rig, 5);
    CHECK_INT(rig_status(&rig, "a").state, TICKBOX_STATE_RETRYING);
    rig_advance(&rig, 9);
    CHECK_TEXT(rig_trace(&rig), "a failed 0, a failed 0@3#2, a failed 0@8#3");

    rig_advance(&rig, 30);
    const char *const trace = rig_trace(&rig);
    CHECK_CONTAINS(trace, "a failed 0@14#4");
    CHECK_CONTAINS(trace, "a missed 6x2");
    CHECK_CONTAINS(trace, "\"job 'a' failed: attempt 4 went wrong\"");
    CHECK_CONTAINS(trace, "page ok 15");
    rig_close(&rig);
}

static void a_timeout_cancels_a_run_also_inline(void)
{
    static const char *const executors[] = {NULL, "thread-pool"};

    for (size_t i = 0; i < sizeof executors / sizeof executors[0]; i++) {
        begin(executors[i]);
        rig_add(&rig, "a",
                SLEEPER("duration=1h", "every=1m", "timeout=3s", "retries=1", "retry_delay=1s"));
        rig_advance(&rig, 8);
        CHECK_TEXT(rig_trace(&rig), "a timed-out 0, a timed-out 0@4#2");
        CHECK_CONTAINS(rig.cause, "timeout of 3s");
        rig_close(&rig);
    }
}

static void data_is_layered_and_kept_only_from_runs_that_succeed(void)
{
    begin("single-thread");
    rig_add(&rig, "count", PAIRS("plugin=counter", "every=1s", "count=3"));
    rig_advance(&rig, 5);
    CHECK_TEXT(rig_trace(&rig),
               "\"count=1\", count ok 0, \"count=2\", count ok 1, \"count=3\", count ok 2");

    rig_add_function(&rig, "show", PAIRS("data.a=job", "data.b=job"), print_data, NULL);
    REQUIRE(tickbox_trigger_add(rig.scheduler, "t", PAIRS("job=show", "after=1s", "data.b=trigger"),
                                NULL) == 0);
    rig_submit(&rig, "show", "k", 2, PAIRS("a=key"));
    rig_advance(&rig, 5);
    CHECK_TEXT(rig_trace(&rig),
               "\"a=job\", \"b=trigger\", show ok 6, \"a=key\", \"b=job\", show ok 7/k");
    rig_close(&rig);
}

static void a_key_is_moved_cancelled_or_succeeded(void)
{
    begin("thread-pool");
    rig_add_function(&rig, "a", NULL, print_data, &rig);
    rig_submit(&rig, "a", "moved", 5, PAIRS("v=1"));
    rig_submit(&rig, "a", "moved", 2, PAIRS("v=2"));
    rig_submit(&rig, "a", "cancelled", 3, NULL);
    CHECK_INT(rig_status(&rig, "a").one_shots, 2);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "cancelled", NULL), 1);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "cancelled", NULL), 0);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "b", "cancelled", NULL), -ENOENT);

    rig_advance(&rig, 3);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "moved", NULL), 0);
    rig_submit(&rig, "a", "moved", 0, PAIRS("v=3"));
    rig_submit(&rig, "a", "moved", 1, PAIRS("v=4"));
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "\"v=2\", a ok 2/moved, \"v=4\", a ok 4@12/moved");
    rig_close(&rig);
}

static void a_key_that_waits_for_its_turn_can_still_be_cancelled(void)
{
    begin("non-overlapping-pool");
    rig_add(&rig, "a", SLEEPER("duration=10s", "overlap=skip"));
    rig_submit(&rig, "a", "first", 0, NULL);
    rig_submit(&rig, "a", "second", 1, NULL);
    rig_submit(&rig, "a", "third", 2, NULL);
    rig_advance(&rig, 3);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "second", NULL), 1);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a ok 0/first, a ok 2@10/third");
    rig_close(&rig);
}

static void keys_run_side_by_side_with_overlap_scope_key(void)
{
    begin("non-overlapping-pool");
    rig_add(&rig, "a", SLEEPER("duration=10s", "overlap_scope=key"));
    rig_submit(&rig, "a", "x", 0, NULL);
    rig_submit(&rig, "a", "y", 1, NULL);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a ok 0/x, a ok 1/y");
    rig_close(&rig);
}

static void note_outcome(const tickbox_record *record, void *argument)
{
    *(tickbox_outcome *)argument = record->outcome;
}

static void a_pause_holds_all_but_run_now_and_takes_in_later_jobs(void)
{
    tickbox_outcome outcome = TICKBOX_OUTCOME_LOST;

    begin("single-thread");
    rig_add_function(&rig, "a", PAIRS("after=10s", "every=10s", "group=g"), nothing, NULL);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_GROUP, "h", NULL), -ENOENT);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_GROUP, "g", NULL), 1);
    rig_add_function(&rig, "b", PAIRS("after=1s", "group=g"), nothing, NULL);
    rig_advance(&rig, 35);
    CHECK_INT(rig_status(&rig, "b").state, TICKBOX_STATE_PAUSED);

    CHECK_INT(tickbox_job_run_now(rig.scheduler, "a", note_outcome, &outcome, NULL), 0);
    CHECK_INT(outcome, TICKBOX_OUTCOME_OK);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, "b", NULL), 1);
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_GROUP, "g", NULL), 2);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "a ok 35, a missed 10x2, a ok 30@35");
    CHECK_CONTAINS(rig.cause, "paused");

    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, "b", NULL), 1);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "b ok 1@36");
    rig_close(&rig);
}

static void an_interrupted_run_is_cancelled_and_not_retried(void)
{
    begin("non-overlapping-pool");
    rig_add(&rig, "a", SLEEPER("duration=1h", "after=1s", "retries=3"));
    rig_advance(&rig, 5);
    CHECK_INT(rig_status(&rig, "a").state, TICKBOX_STATE_RUNNING);
    CHECK_INT(tickbox_job_interrupt(rig.scheduler, "a", NULL), 1);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a cancelled 1");
    CHECK_INT(rig_status(&rig, "a").state, TICKBOX_STATE_IDLE);
    rig_close(&rig);
}

static int detach_and_ignore_stops(tickbox_run *run, void *place)
{
    *(tickbox_run **)place = run;
    return tickbox_run_detach(run, NULL, NULL);
}

static void a_run_that_is_interrupted_after_its_timeout_has_failed_for_good(void)
{
    static tickbox_run *run;

    begin("non-overlapping-pool");
    rig_add_function(&rig, "a", PAIRS("after=1s", "timeout=1s", "retries=3"),
                     detach_and_ignore_stops, &run);
    rig_advance(&rig, 5);
    CHECK_INT(tickbox_job_interrupt(rig.scheduler, "a", NULL), 1);
    CHECK_INT(tickbox_run_complete(run, 1), 0);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a timed-out 1");
    CHECK_TEXT(rig.cause, "it took longer than its timeout of 1s, and it was interrupted");
    CHECK_INT(rig_status(&rig, "a").failed, 1);
    rig_close(&rig);
}

static void a_new_version_waits_for_the_old_one_even_on_another_executor(void)
{
    begin(NULL);
    rig_load(&rig, "[job a]\nplugin=sleep\nduration=12s\nevery=10s\nexecutor=single-thread\n");
    rig_advance(&rig, 1);
    rig_load(&rig, "[job a]\nplugin=sleep\nduration=1s\nevery=10s\nexecutor=thread-pool\n");
    rig_advance(&rig, 21);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a ok 10@12, a ok 20");
    rig_close(&rig);
}

/* Loads a file whose last section is job `a`, with more lines. */
static void load_with(const char *ini, const char *more)
{
    char whole[512];

    (void)snprintf(whole, sizeof whole, "%s%s\n", ini, more);
    rig_load(&rig, whole);
}

static void a_changed_schedule_lets_the_old_run_and_its_retry_finish(void)
{
    static const char job[] =
        "[job a]\nplugin=sleep\nduration=1h\ntimeout=3s\nretries=1\nretry_delay=2s\n";

    for (int64_t reloaded = 1; reloaded <= 4; reloaded += 3) { /* as it runs; as it waits */
        begin("non-overlapping-pool");
        load_with(job, "every=1h");
        rig_advance(&rig, reloaded);
        load_with(job, "at=2027-01-01T00:00:20Z");
        rig_advance(&rig, 24 - reloaded);
        CHECK_TEXT(rig_trace(&rig), "a timed-out 0, a timed-out 0@5#2, a timed-out 20");
        rig_close(&rig);
    }
}

static void a_new_schedule_follows_overlap_beside_a_run_of_the_old_one(void)
{
    static const char job[] = "[job a]\nplugin=sleep\nduration=5s\noverlap=skip\n";

    begin("non-overlapping-pool");
    load_with(job, "every=1h");
    rig_advance(&rig, 1);
    load_with(job, "every=4s");
    rig_advance(&rig, 12);
    CHECK_TEXT(rig_trace(&rig), "a skipped 4, a ok 0, a skipped 12, a ok 8");
    rig_close(&rig);
}

static void editing_calendars_end_or_count_keeps_the_phase_and_the_count(void)
{
    static const char job[] = "[job a]\nplugin=sleep\nduration=0\nevery=10s\ntimezone=UTC\n";
    static const struct {
        const char *lines;
        int64_t seconds;
        const char *trace;
    } steps[] = {
        {"count=3\nexcept=c\n[calendar c]\ncron=10,20 * * * * ?", 13, "a ok 0"},
        {"count=3\nexcept=c\n[calendar c]\ncron=30 * * * * ?", 20, "a ok 20"},
        {"count=3\nend=2030-01-01", 30, "a ok 40"},
        {"count=3", 20, ""},
        {"count=4", 30, "a ok 90"},
    };

    begin("non-overlapping-pool");
    for (size_t i = 0; i < sizeof steps / sizeof steps[0]; i++) {
        load_with(job, steps[i].lines);
        rig_advance(&rig, steps[i].seconds);
        CHECK_TEXT(rig_trace(&rig), steps[i].trace);
    }
    rig_close(&rig);
}

static void a_paused_trigger_keeps_its_backlog_unless_its_rule_changes(void)
{
    static const char job[] = "[job a]\nplugin=sleep\nduration=0\n";
    static const char *const cases[][2] = {
        {"every=10s\nend=2030-01-01", "a ok 10@15"},
        {"every=10s\ncount=1", "a cancelled 10"},
        {"after=1h", "a cancelled 10"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        begin("non-overlapping-pool");
        load_with(job, "every=10s");
        rig_advance(&rig, 1);
        CHECK_TEXT(rig_trace(&rig), "a ok 0");
        CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
        rig_advance(&rig, 12);
        load_with(job, cases[i][0]);
        rig_advance(&rig, 2);
        CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
        rig_advance(&rig, 1);
        CHECK_TEXT(rig_trace(&rig), cases[i][1]);
        rig_close(&rig);
    }
}

static void the_end_of_an_old_run_does_not_move_a_new_fixed_delay(void)
{
    static const char job[] = "[job a]\nplugin=sleep\nduration=5s\n";

    begin("non-overlapping-pool");
    load_with(job, "every=1h");
    rig_advance(&rig, 1);
    load_with(job, "every=2s\nmode=fixed-delay\nafter=20s");
    rig_advance(&rig, 34);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a ok 22, a ok 29");
    rig_close(&rig);
}

static void a_schedule_that_a_job_had_only_while_disabled_is_forgotten(void)
{
    static const char job[] = "[job a]\nplugin=sleep\nduration=5s\n";

    begin("non-overlapping-pool");
    load_with(job, "every=10s");
    rig_advance(&rig, 1);
    load_with(job, "enabled=no\nat=2030-01-01 00:00");
    rig_advance(&rig, 6);
    load_with(job, "every=10s");
    rig_advance(&rig, 60);
    CHECK(rig_status(&rig, "a").last_success > RIG_START + SECONDS(50));
    rig_close(&rig);
}

static void a_trigger_that_is_removed_and_put_back_during_its_run_fires_again(void)
{
    static const char job[] = "[job a]\nplugin=sleep\nduration=5s\n";

    begin("non-overlapping-pool");
    load_with(job, "every=1h");
    rig_advance(&rig, 1);
    load_with(job, "");
    load_with(job, "every=1h");
    rig_advance(&rig, 2 * 3600 - 1);
    CHECK(rig_status(&rig, "a").last_success > RIG_START + SECONDS(3600));
    rig_close(&rig);
}

static void a_job_that_is_removed_and_added_again_does_not_overlap_itself(void)
{
    begin("thread-pool");
    rig_add(&rig, "a", SLEEPER("duration=10s", "after=1s"));
    rig_advance(&rig, 2);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "a", NULL), 0);
    rig_add(&rig, "a", SLEEPER("duration=1s", "after=2s"));
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&rig), "a ok 1, a ok 4@11");
    rig_close(&rig);
}

static void a_run_that_is_planned_anew_while_it_waits_is_not_skipped(void)
{
    begin(NULL);
    rig_load(&rig, "[executor non-overlapping-pool]\nthreads=1\n"
                   "[job slow]\nplugin=sleep\nduration=10s\nafter=0\n"
                   "[job b]\nplugin=sleep\nduration=0\nafter=1s\noverlap=skip\n");
    rig_advance(&rig, 2);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, "b", NULL), 1);
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, "b", NULL), 1);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "slow ok 0, b ok 1@10");
    rig_close(&rig);
}

static void the_pause_of_a_group_that_has_gone_can_be_ended(void)
{
    begin(NULL);
    rig_add_function(&rig, "a", PAIRS("group=g"), nothing, NULL);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_GROUP, "g", NULL), 1);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "a", NULL), 0);
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_GROUP, "g", NULL), 0);
    rig_add_function(&rig, "a", PAIRS("group=g"), nothing, NULL);
    CHECK(!rig_status(&rig, "a").paused);
    rig_close(&rig);
}

static void *run_now_in_vain(void *argument)
{
    CHECK_INT(tickbox_job_run_now(rig.scheduler, "b", note_outcome, argument, NULL), -ECANCELED);
    return NULL;
}

static void whoever_waits_for_a_run_is_let_go_when_its_job_is_removed(void)
{
    tickbox_outcome outcome;
    pthread_t thread;

    begin("single-thread");
    rig_add(&rig, "slow", SLEEPER("duration=1h", "after=0"));
    rig_add_function(&rig, "b", NULL, nothing, NULL);
    rig_advance(&rig, 1);
    REQUIRE(pthread_create(&thread, NULL, run_now_in_vain, &outcome) == 0);
    while (rig_status(&rig, "b").waiting == 0)
        sched_yield();
    CHECK_INT(tickbox_job_remove(rig.scheduler, "b", NULL), 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    rig_close(&rig);
}

static void setting_the_clock_back_repeats_no_fixed_time_and_stalls_nothing(void)
{
    begin("single-thread");
    rig_add_function(&rig, "fixed", PAIRS("cron=0 0 * * *", "timezone=UTC"), nothing, NULL);
    rig_add_function(&rig, "wildcard", PAIRS("cron=* * * * *"), nothing, NULL);
    rig_add_function(&rig, "interval", PAIRS("after=50s", "every=50s"), nothing, NULL);
    rig_advance(&rig, 10);
    CHECK_CONTAINS(rig_trace(&rig), "fixed ok 0");

    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START - SECONDS(110)), 0);
    rig_advance(&rig, 120);
    CHECK_TEXT(rig_trace(&rig), "interval ok -70, wildcard ok -60, interval ok -20, wildcard ok 0");
    rig_close(&rig);
}

static void setting_the_clock_forward_floods_nothing_and_leaves_a_record(void)
{
    begin("single-thread");
    rig_add_function(&rig, "fixed", PAIRS("cron=0 1-59 0 * * ?", "timezone=UTC"), nothing, NULL);
    rig_add_function(&rig, "interval", PAIRS("after=20s", "every=1m"), nothing, NULL);
    rig_advance(&rig, 10);

    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START + SECONDS(610)), 0);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "fixed missed 60x9, fixed ok 600@610, interval ok 620");
    CHECK_CONTAINS(rig.cause, "the clock was set forward");
    rig_close(&rig);
}

TESTS(TEST(a_slow_job_follows_its_executor_and_overlap),
      TEST(each_misfire_policy_accounts_for_every_firing_of_a_suspend),
      TEST(runs_due_together_go_by_priority_then_by_order),
      TEST(retries_back_off_hold_later_firings_and_end_in_on_failure),
      TEST(a_timeout_cancels_a_run_also_inline),
      TEST(data_is_layered_and_kept_only_from_runs_that_succeed),
      TEST(a_key_is_moved_cancelled_or_succeeded),
      TEST(a_key_that_waits_for_its_turn_can_still_be_cancelled),
      TEST(keys_run_side_by_side_with_overlap_scope_key),
      TEST(a_pause_holds_all_but_run_now_and_takes_in_later_jobs),
      TEST(an_interrupted_run_is_cancelled_and_not_retried),
      TEST(a_run_that_is_interrupted_after_its_timeout_has_failed_for_good),
      TEST(a_new_version_waits_for_the_old_one_even_on_another_executor),
      TEST(a_changed_schedule_lets_the_old_run_and_its_retry_finish),
      TEST(a_new_schedule_follows_overlap_beside_a_run_of_the_old_one),
      TEST(editing_calendars_end_or_count_keeps_the_phase_and_the_count),
      TEST(a_paused_trigger_keeps_its_backlog_unless_its_rule_changes),
      TEST(the_end_of_an_old_run_does_not_move_a_new_fixed_delay),
      TEST(a_schedule_that_a_job_had_only_while_disabled_is_forgotten),
      TEST(a_trigger_that_is_removed_and_put_back_during_its_run_fires_again),
      TEST(a_job_that_is_removed_and_added_again_does_not_overlap_itself),
      TEST(a_run_that_is_planned_anew_while_it_waits_is_not_skipped),
      TEST(the_pause_of_a_group_that_has_gone_can_be_ended),
      TEST(whoever_waits_for_a_run_is_let_go_when_its_job_is_removed),
      TEST(setting_the_clock_back_repeats_no_fixed_time_and_stalls_nothing),
      TEST(setting_the_clock_forward_floods_nothing_and_leaves_a_record));
