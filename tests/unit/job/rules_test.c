/*
 * The rules that keep a job from running when it should not, and from staying silent when it does
 * not. This is built twice, to run in memory and on SQLite.
 */
#include "unit/rig.h"

#include <stdio.h>

#define HOURS(count) ((count)*INT64_C(3600))

static struct rig rig;
static char store_path[256];

#ifdef WITH_STORE
static const bool stored = true;
#else
static const bool stored = false;
#endif

static void open_store(void)
{
    if (stored)
        REQUIRE(tickbox_store_open(rig.scheduler, PAIRS("plugin=sqlite", store_path), NULL) == 0);
}

static void begin(void)
{
    static int stores;

    (void)snprintf(store_path, sizeof store_path, "path=%s%d", scratch_path("store"), stores++);
    rig_open(&rig, "non-overlapping-pool");
    open_store();
    rig_start(&rig);
}

static int succeed(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    return 0;
}

static int fail(tickbox_run *run, void *argument)
{
    (void)argument;
    return tickbox_run_fail(run, "it went wrong");
}

static void add(const char *job, const char *const *settings)
{
    rig_add_function(&rig, job, settings, succeed, NULL);
    rig_advance(&rig, 0);
}

static void load(const char *keys)
{
    char ini[512];

    (void)snprintf(ini, sizeof ini,
                   "[scheduler]\ntimezone=UTC\n[job a]\nplugin=sleep\nduration=0\n%s\n", keys);
    rig_load(&rig, ini);
    rig_advance(&rig, 0);
}

static void suspend(int64_t seconds)
{
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(seconds)), 0);
    rig_advance(&rig, 0);
}

static int problems(void)
{
    return tickbox_scheduler_get_health(rig.scheduler, NULL, NULL);
}

/* ---- Left-out time ---- */

static void a_catch_up_waits_for_the_window_to_open(void)
{
    begin();
    add("a", PAIRS("every=1h", "window=01:00-02:00", "timezone=UTC"));
    suspend(HOURS(5));
    rig_advance(&rig, HOURS(19));
    CHECK_TEXT(rig_trace(&rig), "");

    rig_advance(&rig, HOURS(1));
    CHECK_TEXT(rig_trace(&rig), "a missed 3600x2, a ok 90000");
    rig_close(&rig);
}

static void a_catch_up_within_grace_of_allowed_time_still_starts(void)
{
    begin();
    add("a", PAIRS("every=2h", "window=01:00-02:00", "timezone=UTC"));
    suspend(HOURS(2) + 60);
    CHECK_TEXT(rig_trace(&rig), "a ok 3600@7260");
    rig_close(&rig);
}

static void a_retry_waits_for_the_end_of_a_freeze(void)
{
    begin();
    CHECK_INT(tickbox_calendar_add(rig.scheduler, "freeze", PAIRS("hours=01:00-06:00"), NULL), 0);
    rig_add_function(
        &rig, "a",
        PAIRS("cron=50 0 * * *", "timezone=UTC", "except=freeze", "retries=1", "retry_delay=20m"),
        fail, NULL);
    rig_advance(&rig, HOURS(7));
    CHECK_TEXT(rig_trace(&rig), "a failed 3000, a failed 3000@21600#2");
    rig_close(&rig);
}

static void a_run_that_waited_for_its_job_does_not_start_in_left_out_time(void)
{
    begin();
    rig_add(
        &rig, "a",
        PAIRS("plugin=sleep", "duration=3h", "every=30m", "window=00:00-00:30", "timezone=UTC"));
    rig_advance(&rig, HOURS(23));
    CHECK_TEXT(rig_trace(&rig), "a ok 0");
    rig_close(&rig);
}

static void nothing_starts_after_the_end_but_run_now(void)
{
    begin();
    add("a", PAIRS("cron=0 * * * *", "timezone=UTC", "after=1s", "end=2027-01-01 02:00",
                   "misfire=run-all"));
    suspend(HOURS(5));
    CHECK_TEXT(rig_trace(&rig), "a missed 3600x2");
    CHECK_CONTAINS(rig.cause, "no run starts after its end");

    CHECK_INT(tickbox_job_run_now(rig.scheduler, "a", NULL, NULL, NULL), 0);
    rig_advance(&rig, 0);
    CHECK_TEXT(rig_trace(&rig), "a ok 18000");
    rig_close(&rig);
}

/* ---- Jitter ---- */

static int note_start(tickbox_run *run, void *started)
{
    *(_Atomic int64_t *)started = rig_seconds(tickbox_scheduler_now(tickbox_run_scheduler(run)));
    return 0;
}

/* When a job with these settings starts on a node of this name, after a suspend of `asleep`. */
static int64_t start_on(unsigned node, const char *const *settings, int64_t asleep)
{
    _Atomic int64_t started = -1;
    char name[32];

    (void)snprintf(name, sizeof name, "node=host%u", node);
    rig_open(&rig, "single-thread");
    REQUIRE(tickbox_scheduler_configure(rig.scheduler, PAIRS(name), NULL) == 0);
    (void)snprintf(store_path, sizeof store_path, "path=%s-%u-%d", scratch_path("jitter"), node,
                   (int)asleep);
    open_store();
    rig_start(&rig);
    CHECK_INT(tickbox_calendar_add(rig.scheduler, "day", PAIRS("hours=02:00-23:00"), NULL), 0);
    rig_add_function(&rig, "a", settings, note_start, &started);
    rig_advance(&rig, 0);
    suspend(asleep);
    rig_advance(&rig, HOURS(13));
    rig_close(&rig);
    return started;
}

static void check_spread(const char *const *settings, int64_t asleep, int64_t from, int64_t to)
{
    int64_t earliest = INT64_MAX;
    int64_t latest = 0;

    for (unsigned node = 0; node < 8; node++) {
        const int64_t started = start_on(node, settings, asleep);

        earliest = started < earliest ? started : earliest;
        latest = started > latest ? started : latest;
    }
    CHECK(earliest >= from && latest < to);
    CHECK(latest - earliest > (to - from) / 8);
}

static void jitter_differs_between_hosts_and_stays_out_of_left_out_time(void)
{
    check_spread(PAIRS("cron=0 1 1 1 *", "timezone=UTC", "jitter=12h", "except=day"), 0, HOURS(1),
                 HOURS(2));
}

static void a_catch_up_is_jittered_too(void)
{
    check_spread(PAIRS("cron=0 1 1 1 *", "timezone=UTC", "jitter=1h"), HOURS(5), HOURS(5),
                 HOURS(6));
}

/* ---- Edits ---- */

static void the_time_while_a_job_was_disabled_is_no_backlog(void)
{
    begin();
    load("every=10s");
    rig_advance(&rig, 5);
    load("every=10s\nenabled=no");
    rig_advance(&rig, 100);
    load("every=10s");
    rig_advance(&rig, 6);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a ok 110");
    rig_close(&rig);
}

static void an_edited_interval_counts_from_the_last_firing(void)
{
    begin();
    load("every=7 days");
    rig_advance(&rig, HOURS(24));
    load("every=14 days");
    rig_advance(&rig, HOURS(24) * 14);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a ok 1209600");
    rig_close(&rig);
}

static void a_renamed_trigger_does_not_fire_at_once(void)
{
    begin();
    load("[trigger old]\njob=a\nevery=100s");
    rig_advance(&rig, 100);
    load("[trigger new]\njob=a\nevery=100s");
    rig_advance(&rig, 150);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a ok 100, a ok 200");
    rig_close(&rig);
}

static void a_job_that_is_removed_and_added_again_starts_afresh(void)
{
    begin();
    add("a", PAIRS("after=1s"));
    rig_submit(&rig, "a", "k", 50, NULL);
    rig_advance(&rig, 2);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "a", NULL), 0);
    add("a", PAIRS("after=1s"));
    rig_advance(&rig, 100);
    CHECK_TEXT(rig_trace(&rig), "a ok 1, a cancelled 50/k, a ok 3");
    rig_close(&rig);
}

static void a_clock_that_goes_far_back_plans_every_trigger_afresh(void)
{
    begin();
    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START + SECONDS(HOURS(24) * 365 + 1)), 0);
    add("a", PAIRS("cron=0 1 * * *", "timezone=UTC"));
    rig_advance(&rig, HOURS(1));
    CHECK_CONTAINS(rig_trace(&rig), "a ok");

    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START), 0);
    rig_advance(&rig, HOURS(2));
    CHECK_TEXT(rig_trace(&rig), "a ok 3600");
    rig_close(&rig);
}

/* ---- Pauses, keys and health ---- */

static void resuming_everything_leaves_a_jobs_own_pause(void)
{
    begin();
    add("a", PAIRS("after=1s"));
    add("b", PAIRS("after=1s"));
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 2);
    rig_advance(&rig, 5);
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 2);
    rig_advance(&rig, 5);
    CHECK_TEXT(rig_trace(&rig), "b ok 1@5");
    CHECK(rig_status(&rig, "a").paused);
    rig_close(&rig);
}

static void pausing_everything_does_not_hold_the_followers_of_a_failure(void)
{
    begin();
    add("page", NULL);
    add("report", NULL);
    rig_add_function(&rig, "bad", PAIRS("on_failure=page"), fail, NULL);
    add("good", PAIRS("on_success=report"));
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 4);

    CHECK_INT(tickbox_job_run_now(rig.scheduler, "bad", NULL, NULL, NULL), 0);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_job_run_now(rig.scheduler, "good", NULL, NULL, NULL), 0);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "bad failed 0, page ok 0, good ok 1");
    rig_close(&rig);
}

static int fail_unless_mended(tickbox_run *run, void *argument)
{
    (void)argument;
    (void)tickbox_run_sleep(run, SECONDS(2));
    return tickbox_run_data(run, "mended") ? 0 : 1;
}

static void the_last_request_for_a_key_ends_the_retries_of_its_run(void)
{
    begin();
    rig_add_function(&rig, "a", PAIRS("retries=3", "retry_delay=10s"), fail_unless_mended, NULL);
    rig_submit(&rig, "a", "again", 0, NULL);
    rig_advance(&rig, 1);
    rig_submit(&rig, "a", "again", 0, PAIRS("mended=yes"));
    rig_advance(&rig, 99);
    CHECK_TEXT(rig_trace(&rig), "a failed 0/again, a ok 1@2/again");

    rig_submit(&rig, "a", "cancelled", 0, NULL);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "cancelled", NULL), 0);
    rig_advance(&rig, 99);
    CHECK_TEXT(rig_trace(&rig), "a failed 100/cancelled");
    rig_close(&rig);
}

static void a_job_that_hangs_fails_health_after_max_wait(void)
{
    begin();
    rig_add(&rig, "a", PAIRS("plugin=sleep", "duration=10h", "every=1m"));
    rig_advance(&rig, HOURS(1));
    CHECK_INT(problems(), 0);
    rig_advance(&rig, 61);
    CHECK_INT(problems(), 1);

    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
    CHECK_INT(problems(), 0);
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
    CHECK_INT(problems(), 0);
    rig_close(&rig);
}

static void left_out_time_does_not_count_towards_max_wait(void)
{
    begin();
    rig_add(
        &rig, "a",
        PAIRS("plugin=sleep", "duration=100h", "every=10m", "window=00:00-00:40", "timezone=UTC"));
    rig_advance(&rig, HOURS(24) + 20 * INT64_C(60));
    CHECK_INT(problems(), 0);
    rig_advance(&rig, 15 * INT64_C(60));
    CHECK_INT(problems(), 1);
    rig_close(&rig);
}

static void a_miss_has_its_true_cause(void)
{
    begin();
    add("a", PAIRS("every=10s"));
    suspend(100);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a missed 10x9, a ok 100");
    CHECK_CONTAINS(rig.cause, "suspended");
    rig_close(&rig);
}

#ifdef WITH_STORE
/* ---- Over a restart ---- */

/* Leaves a scheduler that has its store, and is not started. */
static void restart_at(int64_t seconds)
{
    rig_restart(&rig, "non-overlapping-pool");
    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START + SECONDS(seconds)), 0);
    open_store();
}

static void one_start_with_a_wrong_clock_stops_nothing(void)
{
    static const char *const daily[] = {"cron=0 1 * * *", "timezone=UTC", NULL};

    begin();
    restart_at(HOURS(24) * 365 * 71);
    add("a", daily);
    rig_start(&rig);
    rig_advance(&rig, HOURS(25));
    CHECK_CONTAINS(rig_trace(&rig), "a ok");

    restart_at(0);
    add("a", daily);
    rig_start(&rig);
    rig_advance(&rig, HOURS(2));
    CHECK_TEXT(rig_trace(&rig), "a ok 3600");
    rig_close(&rig);
}

static void a_job_that_never_succeeded_stays_overdue(void)
{
    begin();
    add("a", PAIRS("expect_success_every=1h"));
    restart_at(HOURS(2));
    add("a", PAIRS("expect_success_every=1h"));
    rig_start(&rig);
    rig_advance(&rig, 0);
    CHECK_INT(problems(), 1);
    rig_close(&rig);
}

static void a_trigger_that_is_added_after_its_job_keeps_its_place(void)
{
    begin();
    for (int64_t start = 0; start <= 200; start += 100) {
        restart_at(start);
        rig_start(&rig);
        add("a", NULL);
        CHECK_INT(
            tickbox_trigger_add(rig.scheduler, "monthly", PAIRS("job=a", "every=1 month"), NULL),
            0);
        CHECK_INT(tickbox_trigger_add(rig.scheduler, "once",
                                      PAIRS("job=a", "at=2027-01-01T00:00:50Z"), NULL),
                  0);
        rig_advance(&rig, 1);
    }
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a ok 50@100");
    rig_close(&rig);
}

static void a_lost_run_that_is_not_rerun_has_failed_for_good(void)
{
    static const char *const once[] = {"plugin=sleep", "duration=1h",     "after=0",
                                       "recover=skip", "on_failure=page", NULL};

    begin();
    for (int64_t start = 0; start <= 100; start += 100) {
        restart_at(start);
        add("page", NULL);
        rig_add(&rig, "a", once);
        rig_start(&rig);
        rig_advance(&rig, 1);
    }
    CHECK_TEXT(rig_trace(&rig), "a lost 0, page ok 1@100");
    rig_close(&rig);
}

static void a_reboot_job_fires_once_and_a_start_job_each_time(void)
{
    begin();
    for (int64_t start = 0; start <= 100; start += 100) {
        restart_at(start);
        add("boot", PAIRS("cron=@reboot"));
        rig_add(&rig, "start", PAIRS("plugin=sleep", "duration=1s", "cron=@start"));
        rig_start(&rig);
        rig_advance(&rig, 2);
    }
    CHECK_TEXT(rig_trace(&rig), "boot ok 0, start ok 0, start ok 100");
    rig_close(&rig);
}

static void due_work_that_no_scheduler_can_run_fails_health(void)
{
    begin();
    add("a", NULL);
    rig_submit(&rig, "a", "k", 10, NULL);
    restart_at(0);
    rig_start(&rig);
    rig_advance(&rig, 9);
    CHECK_INT(problems(), 0);
    rig_advance(&rig, 1);
    CHECK_INT(problems(), 1);

    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 1);
    CHECK_INT(problems(), 0);
    rig_close(&rig);
}
#endif

const struct test tests[] = {
    TEST(a_catch_up_waits_for_the_window_to_open),
    TEST(a_catch_up_within_grace_of_allowed_time_still_starts),
    TEST(a_retry_waits_for_the_end_of_a_freeze),
    TEST(a_run_that_waited_for_its_job_does_not_start_in_left_out_time),
    TEST(nothing_starts_after_the_end_but_run_now),
    TEST(jitter_differs_between_hosts_and_stays_out_of_left_out_time),
    TEST(a_catch_up_is_jittered_too),
    TEST(the_time_while_a_job_was_disabled_is_no_backlog),
    TEST(an_edited_interval_counts_from_the_last_firing),
    TEST(a_renamed_trigger_does_not_fire_at_once),
    TEST(a_job_that_is_removed_and_added_again_starts_afresh),
    TEST(a_clock_that_goes_far_back_plans_every_trigger_afresh),
    TEST(resuming_everything_leaves_a_jobs_own_pause),
    TEST(pausing_everything_does_not_hold_the_followers_of_a_failure),
    TEST(the_last_request_for_a_key_ends_the_retries_of_its_run),
    TEST(a_job_that_hangs_fails_health_after_max_wait),
    TEST(left_out_time_does_not_count_towards_max_wait),
    TEST(a_miss_has_its_true_cause),
#ifdef WITH_STORE
    TEST(one_start_with_a_wrong_clock_stops_nothing),
    TEST(a_job_that_never_succeeded_stays_overdue),
    TEST(a_trigger_that_is_added_after_its_job_keeps_its_place),
    TEST(a_lost_run_that_is_not_rerun_has_failed_for_good),
    TEST(a_reboot_job_fires_once_and_a_start_job_each_time),
    TEST(due_work_that_no_scheduler_can_run_fails_health),
#endif
    {NULL, NULL},
};
