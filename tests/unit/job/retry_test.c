/* Retrying by hand what has failed for good, and runs that postpone themselves. */
#include "unit/job/work_rig.h"

static void a_retry_keeps_the_id_key_data_and_planned_time(void)
{
    begin();
    is_broken = true;
    add_work("a", PAIRS("retries=1", "retry_delay=2s"));
    rig_submit(&rig, "a", "k", 1, PAIRS("v=7"));
    rig_advance(&rig, 3);
    CHECK_TEXT(pending(SELECT(.job = "a")), "retry k retrying 4 v=7");
    CHECK_INT(retry(SELECT(.job = "a")), 0);

    rig_advance(&rig, 7);
    (void)rig_trace(&rig);
    CHECK_TEXT(pending(SELECT(.job = "a")), "");
    CHECK_TEXT(pending(SELECT(.failed = true)), "one-shot k failed v=7");
    CHECK_INT(rig_status(&rig, "a").failed, 1);
    CHECK_INT(rig_status(&rig, "a").state, TICKBOX_STATE_IDLE);

    /* It has all of its retries again. */
    const tickbox_id id = seen_id;
    CHECK_INT(retry(SELECT(.job = "a", .run = "0000000000000000")), 0);
    CHECK_INT(retry(SELECT(.job = "a", .run = id.text)), 1);
    CHECK_INT(retry(SELECT(.job = "a")), 0);
    rig_advance(&rig, 2);
    is_broken = false;
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:01 7\", a failed 1@10#3/k, \"00:00:01 7\", a ok 1@13#4/k");
    CHECK_TEXT(history(SELECT(.limit = 1)), "a/k ok");
    CHECK_TEXT(seen_id.text, id.text);
    CHECK_INT(rig_status(&rig, "a").failed, 0);
    end();
}

static void a_retried_firing_keeps_its_trigger_and_leaves_the_schedule_alone(void)
{
    begin();
    is_broken = true;
    add_work("a", NULL);
    add_trigger("t", PAIRS("job=a", "after=5s", "every=1m", "data.v=t"));
    add_trigger("u", PAIRS("job=a", "after=7s", "every=1m", "data.v=u"));
    rig_advance(&rig, 10);
    (void)rig_trace(&rig);
    CHECK_TEXT(pending(SELECT(.failed = true)), "trigger t failed v=t, trigger u failed v=u");
    CHECK_TEXT(pending(SELECT(.failed = true, .since = AT(8))), "trigger u failed v=u");

    is_broken = false;
    CHECK_INT(retry(SELECT(.job = "a", .trigger = "u")), 1);
    rig_advance(&rig, 2);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:07 u\", a ok 7@10#2");
    CHECK_TEXT(pending(SELECT(.failed = true)), "trigger t failed v=t");
    CHECK_TEXT(pending(SELECT(.job = "a")),
               "trigger t scheduled 65 v=t, trigger u scheduled 67 v=u");
    end();
}

static void a_retry_never_replaces_newer_work_of_its_key(void)
{
    begin();
    is_broken = true;
    add_work("a", NULL);
    rig_submit(&rig, "a", "k", 0, PAIRS("v=1"));
    rig_advance(&rig, 2);
    rig_submit(&rig, "a", "k", 0, PAIRS("v=2"));
    rig_advance(&rig, 2);
    rig_submit(&rig, "a", "k", 60, PAIRS("v=3"));
    CHECK_INT(retry(SELECT(.job = "a")), 0);
    CHECK_TEXT(pending(SELECT(.job = "a")), "one-shot k scheduled 64 v=3");

    is_broken = false;
    (void)rig_trace(&rig);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 1);
    CHECK_INT(retry(SELECT(.job = "a", .key = "k")), 1);
    rig_advance(&rig, 2);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:02 2\", a ok 2@4#2/k");
    CHECK_TEXT(pending(SELECT(.job = "a", .key = "k", .failed = true)), "one-shot k failed v=1");
    end();
}

static void more_failures_than_fit_a_page_are_each_retried_once(void)
{
    enum { COUNT = 600 };
    static char keys[COUNT][12];
    static tickbox_one_shot one_shots[COUNT];

    begin();
    is_broken = true;
    add_work("a", NULL);
    for (int i = 0; i < COUNT; i++) {
        (void)snprintf(keys[i], sizeof keys[i], "%d", i);
        one_shots[i].key = keys[i];
    }
    CHECK_INT(tickbox_job_submit(rig.scheduler, "a", one_shots, COUNT, NULL), 0);
    rig_advance(&rig, 60);
    CHECK_INT(rig_status(&rig, "a").failed, COUNT);

    is_broken = false;
    CHECK_INT(retry(SELECT(.job = "a", .failed = true)), COUNT);
    rig_advance(&rig, 60);
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_COMPLETED), 2 * COUNT);
    CHECK_INT(rig_status(&rig, "a").failed, 0);
    end();
}

/* Leaves the firings at 0, 10 and 20 failed, and the time at 25. */
static void fail_three_firings(void)
{
    begin();
    is_broken = true;
    add_work("a", NULL);
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("every=10s", "data.v=1"), NULL),
              0);
    rig_advance(&rig, 25);
    is_broken = false;
    (void)rig_trace(&rig);
}

static void the_firings_of_a_schedule_are_retried_in_order_and_overlap_nothing_of_its_key(void)
{
    fail_three_firings();
    rig_advance(&rig, 3);
    CHECK_INT(retry(SELECT(.job = "a")), 3);
    rig_advance(&rig, 13);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:00 1\", a ok 0@28#2/k, \"00:00:10 1\", a ok 10@29#2/k, "
                                "\"00:00:20 1\", a ok 20@30#2/k, \"00:00:30 1\", a ok 30@31/k, "
                                "\"00:00:40 1\", a ok 40/k");
    CHECK_TEXT(pending(SELECT(.failed = true)), "");
    end();
}

static void the_retry_of_a_paused_schedule_waits_for_its_resume(void)
{
    fail_three_firings();
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a", .key = "k"), NULL), 1);
    CHECK_INT(retry(SELECT(.job = "a")), 3);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "");
    CHECK_INT(tickbox_resume(rig.scheduler, SELECT(.job = "a", .key = "k"), NULL), 1);
    rig_advance(&rig, 3);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:00 1\", a ok 0@26#2/k, \"00:00:10 1\", a ok 10@27#2/k, "
                                "\"00:00:20 1\", a ok 20@28#2/k");
    end();
}

static void a_schedule_that_is_gone_is_retried_as_a_one_shot_and_not_brought_back(void)
{
    fail_three_firings();
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 1);
    CHECK_CONTAINS(rig_why(&rig, "a", NULL), "no stored schedule, only the newest each time");
    CHECK_INT(retry(SELECT(.job = "a")), 1);
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:20 1\", a ok 20@25#2/k");
    CHECK_INT(rig_status(&rig, "a").failed, 2);

    CHECK_INT(retry(SELECT(.job = "a")), 1);
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:10 1\", a ok 10@55#2/k");
    CHECK_CONTAINS(rig_why(&rig, "a", NULL), "would run it again.");
    end();
}

/* Fails its first attempt, and has no wish for another. */
static int fail_and_skip(tickbox_run *run, void *argument)
{
    (void)argument;
    return tickbox_run_attempt(run) == 1 ? 1 : tickbox_run_skip(run, "not now");
}

static void a_retry_that_is_skipped_leaves_its_run_failed_for_good(void)
{
    begin();
    add_work("tell", NULL);
    rig_add_function(&rig, "a", PAIRS("retries=3", "retry_delay=2s", "on_failure=tell"),
                     fail_and_skip, NULL);
    rig_submit(&rig, "a", "k", 0, NULL);
    rig_advance(&rig, 60);
    CHECK_TEXT(history(SELECT(0)), "a/k failed, a/k failed, tell/ ok");
    CHECK_TEXT(rig.cause, "an attempt failed, and its retry was skipped: not now");
    CHECK_TEXT(pending(SELECT(.failed = true)), "one-shot k failed");
    end();
}

static tickbox_duration ten_seconds = SECONDS(10);

static int postpone(tickbox_run *run, void *delay)
{
    return tickbox_run_postpone(run, *(const tickbox_duration *)delay, "busy");
}

static void run_now(const char *job)
{
    CHECK_INT(tickbox_job_run_now(rig.scheduler, job, NULL, NULL, NULL), 0);
}

static void on_start_follows_a_postponed_firing_once(void)
{
    begin();
    add_work("b", NULL);
    rig_add_function(&rig, "a", PAIRS("on_start=b"), postpone, &ten_seconds);
    run_now("a");
    rig_advance(&rig, 25);
    CHECK_TEXT(history(SELECT(.job = "a")), "a/ skipped, a/ skipped, a/ skipped");
    CHECK_TEXT(history(SELECT(.job = "b")), "b/ ok");
    end();
}

static void the_cause_of_a_postponed_run_has_its_delay_or_what_is_wrong_with_that(void)
{
    static struct {
        const char *job;
        tickbox_duration delay;
        const char *cause;
    } cases[] = {
        {"a", TICKBOX_HOUR, "it was postponed by 1h: busy"},
        {"b", -1, "it asked to come back after a negative delay"},
        {"c", TICKBOX_FOREVER,
         "it asked to come back after TICKBOX_FOREVER, but the delay must be finite"},
    };

    begin();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rig_add_function(&rig, cases[i].job, NULL, postpone, &cases[i].delay);
        run_now(cases[i].job);
        rig_advance(&rig, 1);
        (void)rig_trace(&rig);
        CHECK_TEXT(rig.cause, cases[i].cause);
    }
    CHECK_TEXT(history(SELECT(.failed = true)), "b/ failed, c/ failed");
    end();
}

static void a_postponed_firing_counts_as_waiting_from_its_planned_time(void)
{
    begin();
    is_broken = true;
    add_work("b", PAIRS("every=1s", "max_wait=25s", "retries=1", "retry_delay=1m"));
    rig_add_function(&rig, "a", PAIRS("every=1s", "misfire=run-all", "max_wait=25s"), postpone,
                     &ten_seconds);
    rig_advance(&rig, 24);
    CHECK_INT(tickbox_scheduler_get_health(rig.scheduler, NULL, NULL), 0);
    rig_advance(&rig, 3);
    *seen = '\0';
    CHECK_INT(tickbox_scheduler_get_health(rig.scheduler, see_sentence, NULL), 1);
    CHECK_CONTAINS(seen, "Job 'a' is not getting to run");
    end();
}

static int interrupt(const char *job, const char *id)
{
    return tickbox_interrupt(rig.scheduler, SELECT(.job = job, .run = id), NULL);
}

static tickbox_id last_id(const char *job)
{
    (void)history(SELECT(.job = job, .limit = 1));
    return seen_id;
}

static void a_single_run_is_interrupted_by_its_id_between_attempts(void)
{
    begin();
    is_broken = true;
    add_work("alarm", NULL);
    add_work("a", PAIRS("retries=1", "retry_delay=1m", "on_failure=alarm"));
    run_now("a");
    rig_advance(&rig, 2);
    run_now("a");
    rig_advance(&rig, 2);

    const tickbox_id id = last_id("a");

    (void)rig_trace(&rig);
    CHECK_INT(interrupt("a", NULL), 0);
    CHECK_INT(interrupt("a", "0000000000000000"), 0);
    CHECK_INT(
        tickbox_interrupt(rig.scheduler, SELECT(.job = "a", .key = "k", .run = id.text), NULL), 0);
    CHECK_INT(interrupt("a", id.text), 1);
    CHECK_TEXT(history(SELECT(.job = "a", .limit = 1)), "a/ cancelled");
    CHECK_TEXT(seen_id.text, id.text);
    CHECK_INT(interrupt("a", id.text), 0);

    /* The other run keeps its retry. */
    is_broken = false;
    rig_advance(&rig, 120);
    CHECK_TEXT(rig_trace(&rig), "a cancelled 2, \"00:00:00 -\", a ok 0@61#2");
    CHECK_TEXT(pending(SELECT(.job = "a")), "");
    end();
}

static void a_trigger_goes_on_when_its_postponed_firing_is_interrupted(void)
{
    static tickbox_duration a_day = 24 * TICKBOX_HOUR;

    begin();
    rig_add_function(&rig, "a", PAIRS("after=1s", "every=1m"), postpone, &a_day);
    rig_advance(&rig, 5);
    CHECK_INT(interrupt("a", last_id("a").text), 1);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a skipped 1, a cancelled 1, a skipped 61");
    end();
}

static void why_tells_a_postponement_from_a_retry(void)
{
    char command[64];

    begin();
    rig_add_function(&rig, "a", PAIRS("every=1m"), postpone, &ten_seconds);
    rig_advance(&rig, 65);
    (void)snprintf(command, sizeof command, "`tickbox interrupt --run %s a`", last_id("a").text);

    const char *const told = rig_why(&rig, "a", NULL);

    CHECK_CONTAINS(told, "holds back the later firings");
    CHECK_CONTAINS(told, command);
    CHECK_INT(strstr(told, "retry_delay") != NULL, false);
    end();
}

#ifdef WITH_STORE
static void a_lost_run_that_is_not_rerun_can_be_retried(void)
{
    begin();
    add_work("a", PAIRS("recover=skip"));
    rig_submit(&rig, "a", "k", 1, PAIRS("v=7"));
    rig_advance(&rig, 1);
    restart();
    add_work("a", PAIRS("recover=skip"));
    rig_advance(&rig, 4);
    CHECK_TEXT(history(SELECT(.failed = true)), "a/k lost");
    CHECK_TEXT(pending(SELECT(.failed = true)), "one-shot k failed v=7");

    (void)rig_trace(&rig);
    CHECK_INT(retry(SELECT(.job = "a")), 1);
    rig_advance(&rig, 2);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:01 7\", a ok 1@5#2/k");
    end();
}

static void a_postponed_run_is_interrupted_after_a_restart(void)
{
    begin();
    rig_add_function(&rig, "a", NULL, postpone, &ten_seconds);
    run_now("a");
    rig_advance(&rig, 1);
    restart();
    rig_add_function(&rig, "a", NULL, postpone, &ten_seconds);
    CHECK_INT(interrupt("a", last_id("a").text), 1);
    CHECK_TEXT(pending(SELECT(.job = "a")), "");
    rig_advance(&rig, 30);
    CHECK_TEXT(history(SELECT(.job = "a")), "a/ skipped, a/ cancelled");
    end();
}

#define RESTART_TESTS                                                                              \
    TEST(a_lost_run_that_is_not_rerun_can_be_retried),                                             \
        TEST(a_postponed_run_is_interrupted_after_a_restart),
#else
#define RESTART_TESTS
#endif

TESTS(RESTART_TESTS TEST(a_retry_keeps_the_id_key_data_and_planned_time),
      TEST(a_retried_firing_keeps_its_trigger_and_leaves_the_schedule_alone),
      TEST(a_retry_never_replaces_newer_work_of_its_key),
      TEST(more_failures_than_fit_a_page_are_each_retried_once),
      TEST(the_firings_of_a_schedule_are_retried_in_order_and_overlap_nothing_of_its_key),
      TEST(the_retry_of_a_paused_schedule_waits_for_its_resume),
      TEST(a_schedule_that_is_gone_is_retried_as_a_one_shot_and_not_brought_back),
      TEST(on_start_follows_a_postponed_firing_once),
      TEST(the_cause_of_a_postponed_run_has_its_delay_or_what_is_wrong_with_that),
      TEST(a_postponed_firing_counts_as_waiting_from_its_planned_time),
      TEST(a_single_run_is_interrupted_by_its_id_between_attempts),
      TEST(a_trigger_goes_on_when_its_postponed_firing_is_interrupted),
      TEST(why_tells_a_postponement_from_a_retry),
      TEST(a_retry_that_is_skipped_leaves_its_run_failed_for_good));
