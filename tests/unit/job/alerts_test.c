/* Who is told of what: on_start, on_output, on_overdue and on_recovery. */
#include "unit/job/either_backend.h"

#include <inttypes.h>
#include <stdatomic.h>

static atomic_bool is_broken;
static struct rig told; /* only its trace is used, for what the followers heard */

static int work(tickbox_run *run, void *argument)
{
    (void)argument;
    if (tickbox_run_data(run, "say"))
        CHECK_INT(tickbox_run_print(run, "%s", tickbox_run_data(run, "say")), 0);
    (void)tickbox_run_sleep(run, SECONDS(1));
    return is_broken ? tickbox_run_fail(run, "it is broken") : 0;
}

static int tell(tickbox_run *run, void *argument)
{
    (void)argument;
    CHECK_TEXT(tickbox_run_parent(run)->job, "a");
    rig_note(&told, "%" PRId64 " %s",
             rig_seconds(tickbox_scheduler_now(tickbox_run_scheduler(run))),
             tickbox_run_cause(run));
    return 0;
}

static void add_jobs(const char *const *settings)
{
    rig_add_function(&rig, "tell", NULL, tell, NULL);
    rig_add_function(&rig, "a", settings, work, NULL);
}

static void begin_with(const char *const *settings)
{
    told = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    begin();
    add_jobs(settings);
}

/* Takes ten seconds in all. */
static void run_once(bool fails)
{
    is_broken = fails;
    rig_submit(&rig, "a", "k", 0, NULL);
    rig_advance(&rig, 10);
}

static void end(void)
{
    CHECK_TEXT(tb_text_string(&rig.log), "");
    is_broken = false;
    rig_close(&rig);
    tb_text_free(&told.trace);
    tb_text_free(&told.taken);
}

static void on_start_follows_a_run_once_whatever_its_retries(void)
{
    begin_with(PAIRS("on_start=tell", "retries=1", "retry_delay=2s"));
    run_once(true);
    CHECK_CONTAINS(rig_trace(&rig), "a failed 0@3#2");
    CHECK_TEXT(rig_trace(&told), "0 job 'a' started");
    end();
}

static void on_output_follows_only_a_run_that_printed(void)
{
    begin_with(PAIRS("on_output=tell"));
    run_once(false);
    run_once(true);
    CHECK_TEXT(rig_trace(&told), "");

    rig_submit(&rig, "a", "k", 0, PAIRS("say=oh"));
    rig_advance(&rig, 10);
    is_broken = false;
    rig_submit(&rig, "a", "k", 0, PAIRS("say=hi"));
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&told), "21 job 'a' failed: it is broken, 31 job 'a' printed something");
    end();
}

static void on_recovery_follows_the_first_success_after_a_failure_for_good(void)
{
    begin_with(PAIRS("on_recovery=tell", "retries=1", "retry_delay=2s"));
    run_once(false);
    run_once(true);
    run_once(true);
    CHECK_TEXT(rig_trace(&told), "");
    run_once(false);
    run_once(false);
    CHECK_TEXT(rig_trace(&told), "31 job 'a' has recovered");

    /* A retry mends this failure before anybody has been told of it. */
    is_broken = true;
    rig_submit(&rig, "a", "k", 0, NULL);
    rig_advance(&rig, 2);
    is_broken = false;
    rig_advance(&rig, 8);
    CHECK_TEXT(rig_trace(&told), "");

    run_once(true);
    run_once(false);
    CHECK_TEXT(rig_trace(&told), "71 job 'a' has recovered");
    end();
}

#define WATCHED PAIRS("expect_success_every=1m", "on_overdue=tell", "on_recovery=tell")

static void on_overdue_follows_once_until_the_job_has_recovered(void)
{
    begin_with(WATCHED);
    rig_advance(&rig, 300);
    run_once(true);
    CHECK_TEXT(rig_trace(&told), "60 job 'a' is overdue");

    run_once(false);
    run_once(false);
    rig_advance(&rig, 300);
    CHECK_TEXT(rig_trace(&told), "311 job 'a' has recovered, 381 job 'a' is overdue");
    end();
}

static void a_job_that_fails_becomes_overdue_too_and_no_general_pause_hides_it(void)
{
    begin_with(WATCHED);
    run_once(false);
    run_once(true);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(0), NULL), 2);
    rig_advance(&rig, 100);
    CHECK_TEXT(rig_trace(&told), "61 job 'a' is overdue: it is broken");
    end();
}

static atomic_bool is_mended[2];

/* Fails under the keys "0" and "1" until they are mended. */
static int work_by_key(tickbox_run *run, void *argument)
{
    const char key = *tickbox_run_key(run);

    (void)argument;
    return (key == '0' || key == '1') && !is_mended[key - '0'];
}

static void each_stored_schedule_recovers_by_itself(void)
{
    told = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    begin();
    rig_add_function(&rig, "tell", NULL, tell, NULL);
    rig_add_function(&rig, "a", PAIRS("on_recovery=tell"), work_by_key, NULL);
    for (const char *const *key = PAIRS("0", "1", "fine"); *key; key++) {
        CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", *key, PAIRS("every=10s"), NULL), 0);
        rig_advance(&rig, 1);
    }
    rig_advance(&rig, 32);
    CHECK_TEXT(rig_trace(&told), "");

    is_mended[0] = true;
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&told), "40 key '0' of job 'a' has recovered");
    is_mended[1] = true;
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&told), "71 key '1' of job 'a' has recovered");
    end();
}

static void a_success_that_mends_a_schedule_and_its_overdue_job_is_told_once(void)
{
    begin_with(WATCHED);
    is_broken = true;
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("every=10s"), NULL), 0);
    rig_advance(&rig, 75);
    is_broken = false;
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&told), "60 job 'a' is overdue: it is broken, 81 job 'a' has recovered");
    end();
}

#ifdef WITH_STORE
static void restart_with(const char *const *settings, int64_t seconds_down)
{
    tickbox_scheduler_free(rig.scheduler);
    rig.scheduler = NULL;
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(seconds_down)), 0);
    restart();
    add_jobs(settings);
}

static void a_restart_neither_repeats_an_alert_nor_loses_one(void)
{
    begin_with(WATCHED);
    rig_advance(&rig, 40);
    restart_with(WATCHED, 0);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&told), "60 job 'a' is overdue");

    restart_with(WATCHED, 0);
    rig_advance(&rig, 100);
    run_once(false);
    CHECK_TEXT(rig_trace(&told), "201 job 'a' has recovered");

    restart_with(WATCHED, 0);
    run_once(true);
    restart_with(WATCHED, 0);
    run_once(false);
    CHECK_TEXT(rig_trace(&told), "221 job 'a' has recovered");

    restart_with(WATCHED, 1000);
    rig_advance(&rig, 100);
    CHECK_TEXT(rig_trace(&told), "1230 job 'a' is overdue");
    end();
}

#define RESTART_TESTS TEST(a_restart_neither_repeats_an_alert_nor_loses_one),
#else
#define RESTART_TESTS
#endif

TESTS(RESTART_TESTS TEST(on_start_follows_a_run_once_whatever_its_retries),
      TEST(on_output_follows_only_a_run_that_printed),
      TEST(on_recovery_follows_the_first_success_after_a_failure_for_good),
      TEST(on_overdue_follows_once_until_the_job_has_recovered),
      TEST(a_job_that_fails_becomes_overdue_too_and_no_general_pause_hides_it),
      TEST(each_stored_schedule_recovers_by_itself),
      TEST(a_success_that_mends_a_schedule_and_its_overdue_job_is_told_once));
