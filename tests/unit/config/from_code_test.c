/* Configuring a scheduler from code, and schedules without one. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>

static int count_run(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    fixture.runs++;
    return 0;
}

static void count_destruction(void *argument)
{
    ++*(atomic_int *)argument;
}

static int add_job(const char *name, const char *const *settings)
{
    return tickbox_job_add_function(fixture.scheduler, name, settings, count_run, NULL, NULL,
                                    &fixture.error);
}

static int add_trigger(const char *name, const char *const *settings)
{
    return tickbox_trigger_add(fixture.scheduler, name, settings, &fixture.error);
}

static void a_job_takes_its_own_triggers_along_and_no_shared_one(void)
{
    set_up();
    REQUIRE(add_job("a", NULL) == 0 && add_job("b", NULL) == 0);
    REQUIRE(add_trigger("own", PAIRS("job=a", "after=1s")) == 0);
    REQUIRE(add_trigger("shared", PAIRS("job=a, b", "after=1s")) == 0);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "a", NULL), -EBUSY);
    CHECK_INT(tickbox_trigger_remove(fixture.scheduler, "shared", NULL), 0);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "a", NULL), 0);

    /* The name is free again, and the trigger lasts over a change that builds a new model. */
    CHECK_INT(add_trigger("own", PAIRS("job=b", "after=1s")), 0);
    CHECK_INT(tickbox_scheduler_configure(fixture.scheduler, PAIRS("timezone=Asia/Tokyo"), NULL),
              0);
    pass(2 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 1);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "b", NULL), 0);
    CHECK_INT(tickbox_trigger_remove(fixture.scheduler, "own", NULL), -ENOENT);
    tear_down();
}

static void values_from_code_are_taken_exactly(void)
{
    set_up();
    CHECK_INT(tickbox_job_add(fixture.scheduler, "a",
                              PAIRS("Plugin=probe", "text=\" a\" ; b", "data.k='v' "), NULL),
              0);
    CHECK_TEXT(fixture.options, "\" a\" ; b|||0");
    CHECK_TEXT(tb_pairs_get(spec_of("a")->data, "k"), "'v' ");
    CHECK_TEXT(logged(), "");
    tear_down();
}

static void a_refused_call_says_why_and_leaves_nothing(void)
{
    atomic_int destroyed = 0;

    set_up();
    CHECK_INT(tickbox_job_add_function(fixture.scheduler, "a",
                                       PAIRS("evry=1s", "executor=thread-pool", "retries"),
                                       count_run, &destroyed, count_destruction, &fixture.error),
              -EINVAL);
    CHECK_CONTAINS(fixture.error.message,
                   "job \"a\": unknown key \"evry\"; did you mean \"every\"?");
    CHECK_CONTAINS(fixture.error.message, "a setting lacks \"=\"");
    CHECK_INT(add_job(NULL, NULL), -EINVAL);
    CHECK_INT(add_job("a\nb", NULL), -EINVAL);
    CHECK_INT(add_job("a", PAIRS("isolate=yes")), -EINVAL);
    CHECK_INT(add_job("a", PAIRS("on_success=a")), -EINVAL);
    CHECK_INT(tickbox_executor_add(fixture.scheduler, "thread-pool", NULL, NULL), 0);
    CHECK_INT(tickbox_executor_add(fixture.scheduler, "thread-pool", NULL, NULL), -EEXIST);
    CHECK_INT(add_job("a", NULL), 0);
    CHECK_INT(add_job("a", NULL), -EEXIST);
    CHECK_INT(add_trigger("t", PAIRS("job=a, b", "every=1s")), -EINVAL);
    pass(2 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 0);
    tear_down();
    CHECK_INT(destroyed, 0);
}

static void execute_here(tickbox_run *run, void *argument)
{
    (void)argument;
    tickbox_run_execute(run);
}

static void jobs_go_to_the_hook_until_something_names_an_executor(void)
{
    set_up();
    CHECK_INT(add_job("a", NULL), 0);
    CHECK(!spec_of("a")->executor && !spec_of("a")->executor_name);
    CHECK_INT(tickbox_scheduler_set_hook(fixture.scheduler, execute_here, NULL), 0);
    REQUIRE(load("[job b]\nplugin = probe\n") == 0);
    CHECK(!spec_of("b")->executor);

    CHECK_INT(tickbox_scheduler_configure(fixture.scheduler, PAIRS("executor=single-thread"), NULL),
              0);
    CHECK_TEXT(spec_of("a")->executor_name, "single-thread");
    CHECK(spec_of("b")->executor && spec_of("b")->executor == spec_of("a")->executor);
    CHECK_INT(fixture.inits, 1);
    tear_down();
}

static void the_settings_of_the_program_add_up_and_win_over_the_file(void)
{
    set_up();
    CHECK_INT(tickbox_scheduler_configure(fixture.scheduler, PAIRS("timezone=Asia/Tokyo"), NULL),
              0);
    CHECK_INT(tickbox_scheduler_configure(fixture.scheduler, PAIRS("plugin_path=/a"), NULL), 0);
    CHECK_INT(tickbox_scheduler_configure(fixture.scheduler, PAIRS("include=a.ini"), NULL),
              -EINVAL);
    REQUIRE(load("[scheduler]\ntimezone = Europe/Oslo\nplugin_path = /b : /c\n") == 0);
    CHECK_CONTAINS(logged(), ":2: timezone: not used, because the program has set it");
    CHECK_TEXT(tb_zone_name(tb_config_settings(fixture.scheduler).zone), "Asia/Tokyo");
    CHECK_TEXT(tb_config_settings(fixture.scheduler).plugin_path, "/a:/b:/c");
    tear_down();
}

static void triggers_come_and_go_while_it_runs(void)
{
    set_up();
    CHECK_INT(tickbox_calendar_add(fixture.scheduler, "c", PAIRS("weekdays=mon"), NULL), 0);
    CHECK_INT(add_job("a", PAIRS("every=10s", "after=10s")), 0);
    pass(5 * TICKBOX_SECOND);
    CHECK_INT(add_trigger("fast", PAIRS("job=a", "after=2s", "every=2s")), 0);
    CHECK_INT(add_trigger("idle", PAIRS("job=a", "every=1s", "except=c")), 0);
    pass(5 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 3);
    CHECK_INT(tickbox_trigger_remove(fixture.scheduler, "fast", NULL), 0);
    CHECK_INT(tickbox_trigger_remove(fixture.scheduler, "fast", NULL), -ENOENT);
    pass(10 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 4);
    tear_down();
}

static void a_job_goes_with_its_triggers_once_nothing_else_needs_it(void)
{
    set_up();
    CHECK_INT(add_job("a", NULL), 0);
    CHECK_INT(add_job("b", PAIRS("on_failure=a")), 0);
    CHECK_INT(add_trigger("own", PAIRS("job=a", "after=1s")), 0);
    CHECK_INT(add_trigger("shared", PAIRS("job=a,b", "after=1s")), 0);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "b", NULL), -EBUSY);
    CHECK_INT(tickbox_trigger_remove(fixture.scheduler, "shared", NULL), 0);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "a", NULL), -EBUSY);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "b", NULL), 0);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "a", NULL), 0);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "a", NULL), -ENOENT);
    CHECK_INT(tickbox_trigger_remove(fixture.scheduler, "own", NULL), -ENOENT);
    pass(TICKBOX_MINUTE);
    CHECK_INT(fixture.runs, 0);
    tear_down();
}

static void a_listener_from_code_outlasts_a_load_and_can_be_replaced(void)
{
    set_up();
    CHECK_INT(tickbox_listener_add(fixture.scheduler, "port", PAIRS("port=1"), NULL), 0);
    CHECK_INT(tickbox_listener_add(fixture.scheduler, "port", PAIRS("port=2"), NULL), -EEXIST);
    REQUIRE(load("[job a]\nplugin = probe\nafter = 1s\nevery = 1s\n") == 0);
    pass(TICKBOX_SECOND);
    CHECK_INT(tickbox_listener_remove(fixture.scheduler, "port"), 0);
    CHECK_INT(tickbox_listener_add(fixture.scheduler, "port", PAIRS("port=2"), NULL), 0);
    pass(TICKBOX_SECOND);
    CHECK(fixture.events[1] == 1 && fixture.events[2] == 1);
    tear_down();
}

static int remove_itself(tickbox_run *run, void *argument)
{
    (void)argument;
    CHECK_INT(tickbox_config_reload(tickbox_run_scheduler(run), NULL), 0);
    CHECK_INT(tickbox_job_remove(tickbox_run_scheduler(run), tickbox_run_job(run), NULL), 0);
    return 0;
}

static void add_heir(void *argument)
{
    count_destruction(argument);
    CHECK_INT(add_job("heir", PAIRS("after=1s")), 0);
}

static void a_run_and_a_destructor_may_change_the_configuration(void)
{
    atomic_int destroyed = 0;

    set_up();
    REQUIRE(load("") == 0);
    CHECK_INT(tickbox_job_add_function(fixture.scheduler, "a", PAIRS("every=1s"), remove_itself,
                                       &destroyed, add_heir, NULL),
              0);
    CHECK_INT(tickbox_job_add_function(fixture.scheduler, "idle", NULL, count_run, &destroyed,
                                       add_heir, NULL),
              0);
    pass(5 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 1);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "heir", NULL), 0);
    CHECK_INT(tickbox_job_remove(fixture.scheduler, "idle", NULL), 0);
    pass(5 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 2);
    tear_down();
    CHECK_INT(destroyed, 2);
}

static void *churn(void *name)
{
    char job[16];

    snprintf(job, sizeof job, "job=%s", (const char *)name);
    for (int i = 0; i < 100; i++) {
        CHECK_INT(tickbox_job_add(fixture.scheduler, name, PAIRS("plugin=probe"), NULL), 0);
        CHECK_INT(tickbox_trigger_add(fixture.scheduler, name, PAIRS(job, "every=1s"), NULL), 0);
        CHECK_INT(tickbox_config_reload(fixture.scheduler, NULL), 0);
        CHECK_INT(tickbox_job_remove(fixture.scheduler, name, NULL), 0);
    }
    return NULL;
}

static void threads_may_configure_at_once(void)
{
    char names[][2] = {"x", "y", "z"};
    pthread_t threads[3];

    set_up();
    REQUIRE(load("[job a]\nplugin = probe\n[listener port]\nport = 1\n") == 0);
    pass(0);
    for (size_t i = 0; i < 3; i++)
        REQUIRE(pthread_create(&threads[i], NULL, churn, names[i]) == 0);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    CHECK_INT(fixture.inits, 302);
    tear_down();
}

static void a_schedule_needs_no_scheduler(void)
{
    tickbox_schedule *schedule;
    tickbox_error error;

    REQUIRE(tickbox_schedule_new(PAIRS("cron=0 14 * * *", "timezone=Europe/Berlin", "count=2"),
                                 MONDAY_NOON, &schedule, NULL) == 0);
    CHECK_INT(tickbox_schedule_next(schedule, 0), MONDAY_NOON + TICKBOX_HOUR);
    CHECK_INT(tickbox_schedule_next(schedule, MONDAY_NOON + TICKBOX_HOUR),
              MONDAY_NOON + 25 * TICKBOX_HOUR);
    CHECK_INT(tickbox_schedule_next(schedule, MONDAY_NOON + 25 * TICKBOX_HOUR), TICKBOX_NEVER);
    CHECK_CONTAINS(tickbox_schedule_describe(schedule), "14:00");
    tickbox_schedule_free(schedule);

    REQUIRE(tickbox_schedule_new(PAIRS("every=1h", "after=1m"), MONDAY_NOON, &schedule, NULL) == 0);
    CHECK_INT(tickbox_schedule_next(schedule, MONDAY_NOON + TICKBOX_HOUR),
              MONDAY_NOON + 61 * TICKBOX_MINUTE);
    tickbox_schedule_free(schedule);

    CHECK_INT(tickbox_schedule_new(PAIRS("cron=61 * * * *"), 0, &schedule, &error), -EINVAL);
    CHECK_CONTAINS(error.message, "cron: ");
    CHECK_INT(tickbox_schedule_new(PAIRS("every=1s", "jitter=1s"), 0, &schedule, NULL), -EINVAL);
    CHECK_INT(tickbox_schedule_new(NULL, 0, &schedule, NULL), -EINVAL);
}

TESTS(TEST(a_job_takes_its_own_triggers_along_and_no_shared_one),
      TEST(values_from_code_are_taken_exactly), TEST(a_refused_call_says_why_and_leaves_nothing),
      TEST(jobs_go_to_the_hook_until_something_names_an_executor),
      TEST(the_settings_of_the_program_add_up_and_win_over_the_file),
      TEST(triggers_come_and_go_while_it_runs),
      TEST(a_job_goes_with_its_triggers_once_nothing_else_needs_it),
      TEST(a_listener_from_code_outlasts_a_load_and_can_be_replaced),
      TEST(a_run_and_a_destructor_may_change_the_configuration),
      TEST(threads_may_configure_at_once), TEST(a_schedule_needs_no_scheduler));
