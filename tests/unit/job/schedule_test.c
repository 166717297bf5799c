/*
 * Schedules that a program makes and changes while it runs: stored ones, and sections that are
 * replaced. This is built twice, to run in memory and on SQLite.
 */
#include "unit/rig.h"

#include "config/zones.h"
#include "util/basics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct rig rig;

#ifdef WITH_STORE
static const bool stored = true;
#else
static const bool stored = false;
#endif

enum { HOUR = 3600, DAY = 24 * HOUR };

static int store_number;

/* Fails for the key "bad", takes 10s for "slow", and prints the value of `say`. */
static int work(tickbox_run *run, void *argument)
{
    const char *const key = tickbox_run_key(run) ? tickbox_run_key(run) : "";
    const char *const text = tickbox_run_data(run, "say");

    (void)argument;
    if (text)
        CHECK_INT(tickbox_run_print(run, "%s", text), 0);
    if (strcmp(key, "slow") == 0)
        return tickbox_run_sleep(run, SECONDS(10));
    return strcmp(key, "bad") == 0 ? tickbox_run_fail(run, "no such customer") : 0;
}

static void boot(void)
{
    rig_restart(&rig, "thread-pool");
    REQUIRE(tickbox_scheduler_configure(rig.scheduler, PAIRS("timezone=UTC"), NULL) == 0);
    if (stored)
        rig_open_store(&rig, store_number);
    rig_add_function(&rig, "a", NULL, work, NULL);
    rig_start(&rig);
}

static void begin(void)
{
    store_number++;
    rig_open(&rig, NULL);
    boot();
}

static void schedule(const char *key, const char *const *settings)
{
    tickbox_error error;

    if (tickbox_job_schedule(rig.scheduler, "a", key, settings, &error) < 0)
        FAIL("%s", error.message);
}

static const char *trace_of_next(int64_t seconds)
{
    rig_advance(&rig, seconds);
    return rig_trace(&rig);
}

static void each_key_fires_in_its_own_zone_with_its_own_data(void)
{
    begin();
    schedule("seoul", PAIRS("cron=0 8 * * *", "timezone=Asia/Seoul", "data.say=ko"));
    schedule("home", PAIRS("cron=0 8 * * *", "Data.say=en"));
    CHECK_TEXT(trace_of_next(DAY + 9 * HOUR), "\"en\", a ok 28800/home, \"ko\", a ok 82800/seoul, "
                                              "\"en\", a ok 115200/home");
    rig_close(&rig);
}

static void a_key_is_replaced_paused_and_cancelled(void)
{
    const tickbox_selector key = {.job = "a", .key = "k"};

    begin();
    schedule("k", PAIRS("after=10s", "every=10s"));
    CHECK_TEXT(trace_of_next(25), "a ok 10/k, a ok 20/k");
    schedule("k", PAIRS("cron=* * * * *"));
    schedule("other", PAIRS("after=100s"));
    CHECK_TEXT(trace_of_next(40), "a ok 60/k");

    CHECK(tickbox_pause(rig.scheduler, &key, NULL) >= 0);
    CHECK_TEXT(trace_of_next(120), "a ok 125/other");
    CHECK(tickbox_resume(rig.scheduler, &key, NULL) >= 0);
    CHECK_TEXT(trace_of_next(60), "a missed 120/k, a ok 180@185/k, a ok 240/k");

    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 1);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 0);
    CHECK(!strstr(trace_of_next(HOUR), " ok "));
    CHECK_INT(rig_status(&rig, "a").state, TICKBOX_STATE_IDLE);
    rig_close(&rig);
}

static void a_key_never_overlaps_itself_even_when_it_is_replaced_or_cancelled_in_a_run(void)
{
    begin();
    schedule("slow", PAIRS("every=1m"));
    rig_advance(&rig, 5);
    schedule("slow", PAIRS("every=30s"));
    CHECK_TEXT(trace_of_next(35), "a ok 0/slow, a ok 5@10/slow");
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "slow", NULL), 1);
    CHECK_TEXT(trace_of_next(HOUR), "a ok 35/slow");
    rig_close(&rig);
}

static void count_and_end_finish_a_schedule(void)
{
    begin();
    schedule("count", PAIRS("every=10s", "count=3"));
    schedule("end", PAIRS("after=5s", "every=10s", "end=2027-01-01T00:00:16Z"));
    CHECK_TEXT(trace_of_next(HOUR),
               "a ok 0/count, a ok 5/end, a ok 10/count, a ok 15/end, a ok 20/count");
    CHECK_INT(rig_status(&rig, "a").one_shots, 0);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "count", NULL), 0);
    rig_close(&rig);
}

static void a_store_keeps_a_schedule_with_its_count_and_data_over_a_restart(void)
{
    begin();
    schedule("k", PAIRS("every=10s", "count=5", "data.say=x"));
    CHECK_TEXT(trace_of_next(5), "\"x\", a ok 0/k");
    rig_restart(&rig, NULL);
    (void)rig_trace(&rig);
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(30)), 0);
    boot();
    CHECK_TEXT(trace_of_next(HOUR),
               stored ? "a missed 10x2/k, \"x\", a ok 30@35/k, \"x\", a ok 40/k" : "");
    rig_close(&rig);
}

static void a_schedule_follows_its_calendar_and_the_zone_as_they_change(void)
{
    begin();
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=fri, sat"));
    schedule("k", PAIRS("cron=0 8 * * *", "except=off"));
    CHECK_TEXT(trace_of_next(HOUR), "");
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sat"));
    CHECK_TEXT(trace_of_next(DAY), "a ok 28800/k");
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sat, sun"));
    CHECK_TEXT(trace_of_next(DAY), "");
    CHECK_INT(tickbox_scheduler_configure(rig.scheduler, PAIRS("timezone=Etc/GMT-2"), NULL), 0);
    CHECK_TEXT(trace_of_next(2 * DAY), "a ok 280800/k");
    rig_close(&rig);
}

static void a_schedule_whose_calendar_has_gone_fails_until_that_is_back(void)
{
    begin();
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    schedule("k", PAIRS("cron=0 8 * * *", "except=off"));
    CHECK_INT(tickbox_config_remove(rig.scheduler, "calendar", "off", NULL), 0);
    CHECK(!strstr(trace_of_next(9 * HOUR), " ok "));
    CHECK_CONTAINS(rig.cause, "there is no calendar \"off\"");
    CHECK_INT(rig_status(&rig, "a").failing, 1);

    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    CHECK_CONTAINS(trace_of_next(DAY), "a ok 115200/k");
    CHECK_INT(rig_status(&rig, "a").failing, 0);
    rig_close(&rig);
}

static void a_schedule_goes_on_as_soon_as_its_calendar_is_back(void)
{
    begin();
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    schedule("k", PAIRS("every=1m", "except=off"));
    CHECK_TEXT(trace_of_next(5), "a ok 0/k");
    CHECK_INT(tickbox_config_remove(rig.scheduler, "calendar", "off", NULL), 0);
    CHECK(!strstr(trace_of_next(180), " ok "));

    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    CHECK_TEXT(trace_of_next(60), "a missed 60x2/k, a ok 180@185/k, a ok 240/k");
    rig_close(&rig);
}

static void a_missing_calendar_starts_on_failure_and_its_return_on_recovery(void)
{
    begin();
    rig_add_function(&rig, "page", NULL, work, NULL);
    rig_add_function(&rig, "calm", NULL, work, NULL);
    rig_add_function(&rig, "b", PAIRS("on_failure=page", "on_recovery=calm"), work, NULL);
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "b", "k", PAIRS("every=1m", "except=off"), NULL),
              0);
    CHECK_TEXT(trace_of_next(5), "b ok 0/k");
    CHECK_INT(tickbox_config_remove(rig.scheduler, "calendar", "off", NULL), 0);
    CHECK_TEXT(trace_of_next(180),
               stored ? "b failed 5/k, page ok 5" : "b failed 60/k, page ok 60");

    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    CHECK_CONTAINS(trace_of_next(1), "calm ok 185");
    rig_close(&rig);
}

static void put_zone(const char *name)
{
    char path[64];

    (void)snprintf(path, sizeof path, "/usr/share/zoneinfo/%s", name);
    (void)unlink(scratch_path("Office"));
    REQUIRE(symlink(path, scratch_path("Office")) == 0);
}

static void a_schedule_follows_an_update_of_its_own_zone(void)
{
    REQUIRE(symlink("/usr/share/zoneinfo/UTC", scratch_path("UTC")) == 0);
    REQUIRE(setenv("TZDIR", scratch_path("."), 1) == 0);
    put_zone("Etc/GMT-2");
    begin();
    schedule("k", PAIRS("cron=0 8 * * *", "timezone=Office"));
    CHECK_TEXT(trace_of_next(DAY), "a ok 21600/k");
    put_zone("Etc/GMT-1");
    CHECK_INT(tb_config_refresh_zones(rig.scheduler, NULL), 0);
    CHECK_TEXT(trace_of_next(DAY), "a ok 111600/k");
    put_zone("Etc/GMT-2");
    CHECK_INT(tb_config_refresh_zones(rig.scheduler, NULL), 0);
    CHECK_CONTAINS(trace_of_next(DAY), "a ok 194400");
    rig_close(&rig);
    REQUIRE(unsetenv("TZDIR") == 0);
}

static void a_failing_key_shows_while_the_others_succeed(void)
{
    begin();
    schedule("bad", PAIRS("every=1h"));
    schedule("good", PAIRS("after=1s", "every=1m"));
    rig_advance(&rig, HOUR + 600);
    CHECK_INT(rig_status(&rig, "a").failing, 1);
    CHECK_CONTAINS(rig_why(&rig, "a", NULL), "1 of its stored schedules failed: 'bad'");
    CHECK_CONTAINS(rig_why(&rig, "a", "bad"), "no such customer");
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "bad", NULL), 1);
    CHECK_INT(rig_status(&rig, "a").failing, 0);
    rig_close(&rig);
}

static void bad_settings_are_refused_and_leave_the_key_as_it_was(void)
{
    static const char *const cases[][3] = {
        {"cron=@reboot", NULL, "only for the triggers of jobs"},
        {"cron=@start", NULL, "only for the triggers of jobs"},
        {"cron=61 * * * *", NULL, "cron: "},
        {"timezone=UTC", NULL, "nothing says when to fire"},
        {"at=2020-01-01 00:00", NULL, "would never fire"},
        {"every=1h", "job=a", "job: not a key"},
        {"every=1h", "command=true", "command"},
        {"every=1h", "timezone=Asia/Soul", "Asia/Seoul"},
        {"every=1h", "except=none", "there is no calendar"},
    };
    tickbox_error error;

    begin();
    schedule("k", PAIRS("after=5s"));
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        const char *const *const settings = PAIRS(cases[i][0], cases[i][1]);

        CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "k", settings, &error), -EINVAL);
        CHECK_CONTAINS(error.message, cases[i][2]);
    }
    CHECK_TEXT(trace_of_next(DAY), "a ok 5/k");
    rig_close(&rig);
}

static void a_preview_knows_the_calendars_and_outlives_the_scheduler(void)
{
    tickbox_schedule *preview;

    begin();
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sat, sun"));
    CHECK_INT(
        tickbox_schedule_preview(rig.scheduler, PAIRS("every=1h", "except=x"), &preview, NULL),
        -EINVAL);
    REQUIRE(tickbox_schedule_preview(rig.scheduler,
                                     PAIRS("cron=0 8 * * *", "except=off", "count=2", "data.x=1"),
                                     &preview, NULL) == 0);
    rig_close(&rig);

    const tickbox_instant first = tickbox_schedule_next(preview, RIG_START);
    const tickbox_instant second = tickbox_schedule_next(preview, first);

    CHECK_INT(rig_seconds(first), 8 * HOUR);
    CHECK_INT(rig_seconds(second), 3 * DAY + 8 * HOUR);
    CHECK_INT(tickbox_schedule_next(preview, second), TICKBOX_NEVER);
    tickbox_schedule_free(preview);
}

static void a_replaced_job_keeps_its_data_its_triggers_and_its_pending_work(void)
{
    begin();
    rig_set(&rig, "job", "c", PAIRS("plugin=counter", "after=1s"));
    rig_set(&rig, "trigger", "t", PAIRS("job=c", "after=20s"));
    rig_submit(&rig, "c", "k", 10, NULL);
    CHECK_TEXT(trace_of_next(5), "\"count=1\", c ok 1");
    CHECK_INT(tickbox_config_set(rig.scheduler, "job", "c", PAIRS("plugin=none"), NULL), -EINVAL);
    rig_set(&rig, "job", "c", PAIRS("plugin=counter", "retries=1"));
    CHECK_TEXT(trace_of_next(HOUR), "\"count=2\", c ok 10/k, \"count=3\", c ok 20");
    rig_close(&rig);
}

static void note_name(const tickbox_pending *pending, void *argument)
{
    (void)argument;
    rig_note(&rig, "%s/%s", pending->job, pending->name);
}

static void a_trigger_is_replaced_in_one_step_also_the_own_one_of_a_job(void)
{
    begin();
    rig_set(&rig, "job", "a", PAIRS("data.say=x", "cron=* * * * *", "count=1"));
    rig_add_function(&rig, "b", NULL, work, NULL);
    rig_set(&rig, "trigger", "t", PAIRS("job=a", "cron=2 * * * *"));
    CHECK_TEXT(trace_of_next(5), "\"x\", a ok 0");
    rig_set(&rig, "trigger", "a", PAIRS("cron=3 * * * *"));
    rig_set(&rig, "trigger", "t", PAIRS("job=b", "cron=4 * * * *"));
    CHECK_TEXT(trace_of_next(600), "\"x\", a ok 180, b ok 240");

    rig_set(&rig, "trigger", "a", NULL);
    rig_advance(&rig, 0);
    CHECK(tickbox_get_pending(rig.scheduler, &(tickbox_selector){0}, note_name, NULL, NULL) >= 0);
    CHECK_TEXT(trace_of_next(HOUR), "b/t, b ok 3840");
    rig_close(&rig);
}

static void note_change(tickbox_event event, const tickbox_record *record, void *argument)
{
    (void)event;
    (void)argument;
    if (record->change == TICKBOX_DID_CHANGE)
        rig_note(&rig, "%s %s", record->trigger ? "trigger" : "job", record->job);
}

static void only_what_differs_is_announced_as_changed(void)
{
    begin();
    rig_set(&rig, "job", "a", PAIRS("cron=0 8 * * *"));
    rig_advance(&rig, 0);
    CHECK_INT(tickbox_listener_add_function(rig.scheduler, "changes", TICKBOX_EVENT_CHANGE,
                                            note_change, NULL, NULL),
              0);
    rig_set(&rig, "job", "a", PAIRS("cron=0 8 * * *"));
    CHECK_TEXT(trace_of_next(1), "");
    rig_set(&rig, "job", "a", PAIRS("cron=0 8 * * *", "priority=1"));
    CHECK_TEXT(trace_of_next(1), "trigger a");
    rig_set(&rig, "job", "a", PAIRS("priority=1", "cron=0 8 * * *", "data.x=1"));
    CHECK_TEXT(trace_of_next(1), "job a");
    rig_close(&rig);
}

static void what_is_needed_or_belongs_to_a_file_stays(void)
{
    tickbox_error error;

    begin();
    rig_load(&rig, "[calendar off]\nweekdays = fri\n");
    rig_set(&rig, "trigger", "a", PAIRS("cron=0 8 * * *", "except=off"));
    CHECK_INT(tickbox_config_set(rig.scheduler, "calendar", "off", NULL, &error), -EPERM);
    CHECK_CONTAINS(error.message, "rig.ini:1");
    CHECK_INT(tickbox_config_remove(rig.scheduler, "calendar", "off", &error), -EBUSY);
    CHECK_CONTAINS(error.message, "job \"a\"");
    CHECK_INT(tickbox_config_remove(rig.scheduler, "lock", "off", NULL), -ENOENT);
    CHECK_INT(tickbox_config_set(rig.scheduler, "store", "x", NULL, NULL), -EINVAL);
    CHECK_TEXT(trace_of_next(2 * DAY), "a ok 115200");
    rig_close(&rig);
}

static void a_standby_leaves_single_pauses_alone(void)
{
    const tickbox_selector everything = {0};

    begin();
    schedule("held", PAIRS("after=5s"));
    schedule("free", PAIRS("after=5s"));
    CHECK(tickbox_pause(rig.scheduler, &(tickbox_selector){.job = "a", .key = "held"}, NULL) >= 0);
    CHECK(tickbox_pause(rig.scheduler, &everything, NULL) >= 0);
    CHECK_TEXT(trace_of_next(10), "");
    CHECK(tickbox_resume(rig.scheduler, &everything, NULL) >= 0);
    CHECK_TEXT(trace_of_next(10), "a ok 5@10/free");
    rig_close(&rig);
}

static int sleep_and_note(tickbox_run *run, void *argument)
{
    (void)argument;
    rig_note(&rig, "slept: %d", tickbox_run_sleep(run, SECONDS(10)));
    return 0;
}

static void a_finished_timer_ends_its_run_undisturbed(void)
{
    tickbox_timer running;
    tickbox_timer pending;

    begin();
    REQUIRE(tickbox_timer_every(rig.scheduler, 0, SECONDS(1), sleep_and_note, NULL, &running) == 0);
    REQUIRE(tickbox_timer_after(rig.scheduler, SECONDS(9), sleep_and_note, NULL, &pending) == 0);
    rig_advance(&rig, 5);
    CHECK_INT(tickbox_timer_finish(rig.scheduler, running), TICKBOX_TOO_LATE);
    CHECK_INT(tickbox_timer_finish(rig.scheduler, pending), 0);
    CHECK_TEXT(trace_of_next(60), "slept: 0");
    CHECK_INT(tickbox_timer_finish(rig.scheduler, running), -ENOENT);

    CHECK(!tickbox_scheduler_is_shutting_down(rig.scheduler));
    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);
    CHECK(tickbox_scheduler_is_shutting_down(rig.scheduler));
    rig_close(&rig);
}

TESTS(TEST(each_key_fires_in_its_own_zone_with_its_own_data),
      TEST(a_key_is_replaced_paused_and_cancelled),
      TEST(a_key_never_overlaps_itself_even_when_it_is_replaced_or_cancelled_in_a_run),
      TEST(count_and_end_finish_a_schedule),
      TEST(a_store_keeps_a_schedule_with_its_count_and_data_over_a_restart),
      TEST(a_schedule_follows_its_calendar_and_the_zone_as_they_change),
      TEST(a_schedule_whose_calendar_has_gone_fails_until_that_is_back),
      TEST(a_schedule_goes_on_as_soon_as_its_calendar_is_back),
      TEST(a_missing_calendar_starts_on_failure_and_its_return_on_recovery),
      TEST(a_schedule_follows_an_update_of_its_own_zone),
      TEST(a_failing_key_shows_while_the_others_succeed),
      TEST(bad_settings_are_refused_and_leave_the_key_as_it_was),
      TEST(a_preview_knows_the_calendars_and_outlives_the_scheduler),
      TEST(a_replaced_job_keeps_its_data_its_triggers_and_its_pending_work),
      TEST(a_trigger_is_replaced_in_one_step_also_the_own_one_of_a_job),
      TEST(only_what_differs_is_announced_as_changed),
      TEST(what_is_needed_or_belongs_to_a_file_stays), TEST(a_standby_leaves_single_pauses_alone),
      TEST(a_finished_timer_ends_its_run_undisturbed));
