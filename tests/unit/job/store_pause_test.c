/* Pauses in a store, through failures, restarts and upgrades. */
#include "unit/job/gated_store.h"

static void firings_that_were_missed_in_a_pause_blame_it_after_a_restart(void)
{
    begin();
    rig_add_function(&rig, "a", PAIRS("every=10s"), succeed, NULL);
    rig_advance(&rig, 5);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 1);
    rig_advance(&rig, 60);

    rig_restart(&rig, "single-thread");
    open_store_and_start();
    rig_add_function(&rig, "a", PAIRS("every=10s"), succeed, NULL);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 1);
    rig_advance(&rig, 1);
    CHECK_CONTAINS(rig.cause, "the job was paused");
    rig_close(&rig);
}

static void a_resume_that_has_failed_is_not_made_once_the_store_works_again(void)
{
    const tickbox_selector job = {.job = "a"};

    begin();
    rig_add_function(&rig, "a", PAIRS("after=10s"), succeed, NULL);
    CHECK_INT(tickbox_pause(rig.scheduler, &job, NULL), 1);
    rig_advance(&rig, 1);

    failure = -EIO;
    CHECK_INT(tickbox_resume(rig.scheduler, &job, NULL), -EIO);
    failure = 0;
    tb_store_poll(rig.scheduler);
    rig_advance(&rig, 19);
    CHECK_TEXT(rig_trace(&rig), "");

    CHECK_INT(tickbox_resume(rig.scheduler, &job, NULL), 1);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "a ok 10@20");
    rig_close(&rig);
}

static void a_job_that_is_paused_anew_after_an_upgrade_stays_so_when_all_is_resumed(void)
{
    begin();
    rig_advance(&rig, 0);
    foreign_fact = &(tickbox_fact){.job = "a", .name = "paused", .value = "migrated"};
    rig_add_function(&rig, "a", PAIRS("after=10s"), succeed, NULL);
    rig_advance(&rig, 1);

    CHECK_INT(tickbox_pause(rig.scheduler, &(tickbox_selector){.job = "a"}, NULL), 1);
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 1);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "");
    rig_close(&rig);
}

static void a_pause_is_answered_after_a_shutdown_before_the_start(void)
{
    for (int round = 0; round < 20; round++) {
        rig_open(&rig, "single-thread");
        open_store();
        CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);

        const int result = tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL);

        CHECK(result == 0 || result == -ESHUTDOWN);
        rig_close(&rig);
    }
}

TESTS(TEST(firings_that_were_missed_in_a_pause_blame_it_after_a_restart),
      TEST(a_resume_that_has_failed_is_not_made_once_the_store_works_again),
      TEST(a_job_that_is_paused_anew_after_an_upgrade_stays_so_when_all_is_resumed),
      TEST(a_pause_is_answered_after_a_shutdown_before_the_start));
