/* Planning the stored schedules again after a calendar is edited, or the clock is set. */
#include "unit/job/gated_store.h"

enum { SCHEDULES = 700 };

static size_t steps;
static size_t most_updates;

static void fail_after_the_second_step(tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->take_count; i++)
        steps += strcmp(exchange->takes[i].lane, TICKBOX_LANE_SCHEDULES) == 0;
    most_updates = TB_MAX(most_updates, exchange->update_count);
    if (steps >= 2)
        failure = -EIO;
}

static void boot_with_days_off(const char *days)
{
    rig_restart(&rig, "single-thread");
    failure = 0;
    REQUIRE(tickbox_scheduler_configure(rig.scheduler, PAIRS("timezone=UTC"), NULL) == 0);
    rig_set(&rig, "calendar", "off", PAIRS(days));
    open_store_and_start();
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    rig_advance(&rig, 0);
}

static void replanning_goes_in_steps_and_survives_a_crash(void)
{
    char key[16];

    rig_open(&rig, NULL);
    boot_with_days_off("weekdays=fri");
    for (int i = 0; i < SCHEDULES; i++) {
        (void)snprintf(key, sizeof key, "%d", i);
        REQUIRE(tickbox_job_schedule(rig.scheduler, "a", key, PAIRS("cron=0 8 * * *", "except=off"),
                                     NULL) == 0);
    }
    rig_advance(&rig, HOUR);

    after_exchange = fail_after_the_second_step;
    close_gate();
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    latch_raise(&opened);
    rig_advance(&rig, 0);
    rig_restart(&rig, NULL);
    after_exchange = NULL;
    CHECK(most_updates < SCHEDULES / 2);

    /* A firing that the edit has added is not lost, though its time passes before it is planned. */
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(8 * HOUR)), 0);
    boot_with_days_off("weekdays=sun");
    CHECK_INT(count_in(rig_trace(&rig), "a ok 28800@32400/"), SCHEDULES);
    rig_close(&rig);
}

static void an_edited_calendar_is_not_lost_with_the_lease(void)
{
    rig_open(&rig, NULL);
    boot_with_days_off("weekdays=fri");
    REQUIRE(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("cron=0 8 * * *", "except=off"),
                                 NULL) == 0);
    rig_advance(&rig, HOUR);

    failure = -ESTALE;
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    rig_advance(&rig, 8 * HOUR);
    CHECK_TEXT(rig_trace(&rig), "a ok 28800/k");
    rig_close(&rig);
}

static int fail_once(tickbox_run *run, void *has_failed)
{
    const bool fails = !*(bool *)has_failed;

    (void)run;
    *(bool *)has_failed = true;
    return fails;
}

/* A scheduler that lacks the job leaves the pass to the next, which is not started at first. */
static void a_schedule_that_is_retried_before_the_pass_reaches_it_still_follows_the_clock(void)
{
    bool has_failed = false;

    begin();
    rig_add_function(&rig, "a", NULL, fail_once, &has_failed);
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("every=100s"), NULL), 0);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "a failed 0/k");

    rig_restart(&rig, "single-thread");
    open_store_and_start();
    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START + SECONDS(HOUR + 10)), 0);
    rig_advance(&rig, 0);

    rig_restart(&rig, "single-thread");
    open_store();
    rig_add_function(&rig, "a", NULL, fail_once, &has_failed);
    CHECK_INT(tickbox_retry(rig.scheduler, &(tickbox_selector){.job = "a"}, NULL), 1);
    rig_start(&rig);
    rig_advance(&rig, 100);
    CHECK_TEXT(rig_trace(&rig), "a ok 0@3610#2/k, a ok 3700/k");
    rig_close(&rig);
}

TESTS(TEST(replanning_goes_in_steps_and_survives_a_crash),
      TEST(an_edited_calendar_is_not_lost_with_the_lease),
      TEST(a_schedule_that_is_retried_before_the_pass_reaches_it_still_follows_the_clock));
