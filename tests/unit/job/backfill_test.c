/* Running the firings of a past range. */
#include "unit/job/work_rig.h"

static int backfill(int64_t from, int64_t to)
{
    return tickbox_job_backfill(rig.scheduler, "a", AT(from), AT(to), NULL);
}

static void add_job_with_two_triggers(const char *const *settings)
{
    add_work("a", settings);
    add_trigger("u", PAIRS("job=a", "cron=0,30 * 23 * * ?", "data.v=u"));
    add_trigger("t", PAIRS("job=a", "cron=0,20 * 23 * * ?", "data.v=t"));
}

static void a_backfill_runs_the_firings_of_all_triggers_in_order_and_one_at_a_time(void)
{
    begin();
    add_job_with_two_triggers(NULL);
    CHECK_INT(backfill(-120, -60), 4);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "\"23:58:00 t\", a ok -120@0, \"23:58:00 u\", a ok -120@1, "
                                "\"23:58:20 t\", a ok -100@2, \"23:58:30 u\", a ok -90@3");
    CHECK_TEXT(pending(SELECT(.job = "a", .key = "backfill")), "");

    CHECK_INT(backfill(-10, 0), 0);
    CHECK_INT(backfill(-60, -120), -EINVAL);
    CHECK_INT(backfill(-60, 60), -EINVAL);
    CHECK_INT(tickbox_job_backfill(rig.scheduler, "b", AT(-60), AT(0), NULL), -ENOENT);
    end();
}

static void a_backfill_waits_for_retries_and_goes_on_after_a_failure(void)
{
    begin();
    is_broken = true;
    add_job_with_two_triggers(PAIRS("retries=1", "retry_delay=2s"));
    CHECK_INT(backfill(-40, 0), 2);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "\"23:59:20 t\", a failed -40@0, \"23:59:20 t\", a failed -40@3#2, "
                                "\"23:59:30 u\", a failed -30@4, \"23:59:30 u\", a failed -30@7#2");

    is_broken = false;
    CHECK_INT(retry(SELECT(.job = "a", .trigger = "t")), 1);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "\"23:59:20 t\", a ok -40@20#3");
    end();
}

static void why_does_not_put_a_paused_backfill_under_misfire(void)
{
    begin();
    add_job_with_two_triggers(NULL);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a"), NULL), 1);
    CHECK_INT(backfill(-40, 0), 2);
    rig_advance(&rig, 0);
    CHECK_CONTAINS(rig_why(&rig, "a", NULL), "has been due since 2026-12-31 23:59:20 (40s ago).");
    end();
}

static void a_backfill_is_paused_replaced_and_cancelled_by_its_key(void)
{
    const tickbox_selector key = {.job = "a", .key = "backfill"};

    begin();
    add_job_with_two_triggers(NULL);
    CHECK_INT(tickbox_pause(rig.scheduler, &key, NULL), 1);
    CHECK_INT(backfill(-600, 0), 40);
    CHECK_INT(backfill(-40, 0), 2);
    rig_advance(&rig, 5);
    CHECK_INT(
        tickbox_job_submit(rig.scheduler, "a", &(tickbox_one_shot){.key = "backfill"}, 1, NULL),
        -EEXIST);
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "backfill", PAIRS("every=1h"), NULL),
              -EEXIST);
    CHECK_TEXT(pending(&key), "backfill backfill paused -40 v=t");

    CHECK_INT(tickbox_resume(rig.scheduler, &key, NULL), 1);
    rig_advance(&rig, 0);
    CHECK_TEXT(pending(&key), "backfill backfill running -40 v=t");
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "backfill", NULL), 1);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "backfill", NULL), 0);
    rig_advance(&rig, 5);
    CHECK_TEXT(rig_trace(&rig), "\"23:59:20 t\", a ok -40@5");

    rig_submit(&rig, "a", "backfill", 60, NULL);
    CHECK_INT(backfill(-40, 0), -EEXIST);
    CHECK_TEXT(pending(&key), "one-shot backfill scheduled 70");
    end();
}

#ifdef WITH_STORE
static void a_backfill_goes_on_where_a_restart_cut_it_short(void)
{
    begin();
    add_job_with_two_triggers(NULL);
    CHECK_INT(backfill(-120, -60), 4);
    rig_advance(&rig, 1);
    restart();
    CHECK_CONTAINS(rig_trace(&rig), "\"23:58:00 u\", a lost -120@1");

    /* As in a file, the job and its triggers arrive before anything runs. */
    rig_restart(&rig, "thread-pool");
    open_store();
    add_job_with_two_triggers(NULL);
    rig_start(&rig);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "\"23:58:00 u\", a ok -120@1#2, \"23:58:20 t\", a ok -100@2, "
                                "\"23:58:30 u\", a ok -90@3");
    end();
}

static void an_interrupt_through_a_node_without_the_job_loses_no_later_firing(void)
{
    begin();
    is_broken = true;
    add_job_with_two_triggers(PAIRS("retries=1", "retry_delay=1m"));
    CHECK_INT(backfill(-40, 0), 2);
    rig_advance(&rig, 2);
    CHECK_TEXT(history(SELECT(.job = "a")), "a/ failed");

    const tickbox_id id = seen_id;
    is_broken = false;
    restart();
    CHECK_INT(tickbox_interrupt(rig.scheduler, SELECT(.job = "a", .run = id.text), NULL), 1);
    restart();

    rig_restart(&rig, "thread-pool");
    open_store();
    add_job_with_two_triggers(NULL);
    rig_start(&rig);
    rig_advance(&rig, 90);
    CHECK_TEXT(history(SELECT(.job = "a")), "a/ failed, a/ cancelled, a/ ok");
    end();
}

#define RESTART_TESTS                                                                              \
    TEST(a_backfill_goes_on_where_a_restart_cut_it_short),                                         \
        TEST(an_interrupt_through_a_node_without_the_job_loses_no_later_firing),
#else
#define RESTART_TESTS
#endif

TESTS(RESTART_TESTS TEST(a_backfill_runs_the_firings_of_all_triggers_in_order_and_one_at_a_time),
      TEST(a_backfill_waits_for_retries_and_goes_on_after_a_failure),
      TEST(why_does_not_put_a_paused_backfill_under_misfire),
      TEST(a_backfill_is_paused_replaced_and_cancelled_by_its_key));
