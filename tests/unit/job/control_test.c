/* Acting on a part of a job: pausing, interrupting, running on demand and forgetting. */
#include "unit/job/work_rig.h"

/* Goes on from its checkpoint, and then sleeps until it is stopped. */
static int import(tickbox_run *run, void *argument)
{
    const char *const position = tickbox_run_data(run, "position");

    (void)argument;
    CHECK_INT(tickbox_run_progress(run, "from %s", position ? position : "0"), 0);
    CHECK_INT(tickbox_run_set_data(run, "position", "400"), 0);
    CHECK_INT(tickbox_run_checkpoint(run, NULL), 0);
    CHECK_INT(tickbox_run_set_data(run, "position", "900"), 0);
    return tickbox_run_sleep(run, TICKBOX_HOUR);
}

static void see_progress(const tickbox_job_status *status, void *argument)
{
    (void)argument;
    (void)snprintf(seen, sizeof seen, "%s", status->progress ? status->progress : "-");
}

static void a_paused_trigger_or_key_holds_nothing_else(void)
{
    begin();
    add_work("a", NULL);
    add_trigger("t", PAIRS("job=a", "after=2s", "every=1m", "data.v=t"));
    add_trigger("u", PAIRS("job=a", "after=4s", "every=1m", "data.v=u"));
    rig_submit(&rig, "a", "k", 6, NULL);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a", .trigger = "x"), NULL), -ENOENT);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a", .trigger = "t"), NULL), 1);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a", .key = "k"), NULL), 1);
    CHECK_INT(tickbox_resume(rig.scheduler, SELECT(.job = "a"), NULL), 1);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:04 u\", a ok 4");
    CHECK_TEXT(pending(SELECT(0)),
               "trigger t paused 2 v=t, trigger u scheduled 64 v=u, one-shot k paused 6");

    CHECK_INT(tickbox_resume(rig.scheduler, SELECT(.job = "a", .trigger = "t"), NULL), 1);
    rig_advance(&rig, 2);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:02 t\", a ok 2@10");
    CHECK_INT(tickbox_resume(rig.scheduler, SELECT(.job = "a", .key = "k"), NULL), 1);
    rig_advance(&rig, 2);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:06 -\", a ok 6@12/k");
    end();
}

static void a_group_may_be_paused_before_it_has_a_job(void)
{
    begin();
    CHECK_INT(tickbox_resume(rig.scheduler, SELECT(.group = "g"), NULL), -ENOENT);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.group = "g"), NULL), 0);
    add_work("a", PAIRS("group=g", "after=1s"));
    rig_advance(&rig, 5);
    CHECK_TEXT(rig_trace(&rig), "");
    CHECK_INT(tickbox_resume(rig.scheduler, SELECT(.group = "g"), NULL), 1);
    rig_advance(&rig, 5);
    CHECK_CONTAINS(rig_trace(&rig), "a ok 1@5");
    end();
}

static void an_interrupt_finds_its_run_by_key_or_id(void)
{
    begin();
    rig_add_function(&rig, "a", NULL, import, NULL);
    rig_submit(&rig, "a", "x", 0, NULL);
    rig_submit(&rig, "a", "y", 1, NULL);
    rig_submit(&rig, "a", "z", 2, NULL);
    rig_advance(&rig, 3);
    CHECK_TEXT(runs(SELECT(0)), "a/x from 0, a/y from 400, a/z from 400");
    CHECK_INT(tickbox_job_get_status(rig.scheduler, "a", see_progress, NULL, NULL), 0);
    CHECK_TEXT(seen, "from 0");

    CHECK_INT(tickbox_interrupt(rig.scheduler, SELECT(.job = "a", .key = "w"), NULL), 0);
    CHECK_INT(tickbox_interrupt(rig.scheduler, SELECT(.job = "a", .key = "y"), NULL), 1);
    rig_advance(&rig, 1);
    CHECK_TEXT(runs(SELECT(.job = "a", .key = "x")), "a/x from 0");
    CHECK_INT(tickbox_interrupt(rig.scheduler, SELECT(.job = "a", .run = seen_id.text), NULL), 1);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "a cancelled 1/y, a cancelled 0/x");
    CHECK_TEXT(runs(SELECT(0)), "a/z from 400");
    CHECK_INT(rig_status(&rig, "a").failed, 0);
    end();
}

static void a_run_on_demand_takes_data_and_tells_its_id(void)
{
    tickbox_id id;

    begin();
    add_work("a", PAIRS("data.v=job"));
    CHECK_INT(tickbox_job_run_with(rig.scheduler, "a", PAIRS("v"), &id, NULL, NULL, NULL), -EINVAL);
    CHECK_INT(tickbox_job_run_with(rig.scheduler, "a", PAIRS("v=own"), &id, NULL, NULL, NULL), 0);
    rig_advance(&rig, 2);
    CHECK_TEXT(history(SELECT(0)), "a/ ok");
    CHECK_TEXT(seen_id.text, id.text);

    CHECK_INT(tickbox_job_run_with(rig.scheduler, "a", NULL, NULL, NULL, NULL, NULL), 0);
    rig_advance(&rig, 2);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:00 own\", a ok 0, \"00:00:02 job\", a ok 2");
    end();
}

static void only_a_job_that_is_gone_is_forgotten(void)
{
    begin();
    add_work("a", NULL);
    CHECK_INT(tickbox_job_forget(rig.scheduler, "a", NULL), -EBUSY);
    CHECK_INT(tickbox_job_forget(rig.scheduler, "", NULL), -EINVAL);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "a", NULL), 0);
    CHECK_INT(tickbox_job_forget(rig.scheduler, "a", NULL), 0);
    end();
}

static void an_interrupt_of_a_trigger_spares_the_other_runs(void)
{
    begin();
    rig_add_function(&rig, "a", NULL, import, NULL);
    add_trigger("t", PAIRS("job=a", "after=1s"));
    add_trigger("u", PAIRS("job=a", "after=2s"));
    rig_submit(&rig, "a", "t", 3, NULL);
    rig_advance(&rig, 4);
    CHECK_INT(tickbox_interrupt(rig.scheduler, SELECT(.job = "a", .trigger = "t"), NULL), 1);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "a cancelled 1");
    CHECK_TEXT(runs(SELECT(0)), "a/ from 400, a/t from 400");
    CHECK_INT(tickbox_interrupt(rig.scheduler, SELECT(.job = "a", .trigger = "t"), NULL), 0);
    end();
}

#ifdef WITH_STORE
static void a_checkpoint_outlives_its_run_and_its_scheduler(void)
{
    begin();
    rig_add_function(&rig, "a", NULL, import, NULL);
    rig_submit(&rig, "a", "k", 0, NULL);
    rig_advance(&rig, 1);
    restart();
    rig_add_function(&rig, "a", NULL, import, NULL);
    rig_advance(&rig, 1);
    CHECK_TEXT(runs(SELECT(0)), "a/k from 400");
    end();
}

static void a_job_that_was_forgotten_comes_back_as_new(void)
{
    begin();
    is_broken = true;
    add_work("a", PAIRS("every=1h"));
    add_work("b", NULL);
    rig_submit(&rig, "a", "k", 60, NULL);
    rig_submit(&rig, "b", "k", 60, NULL);
    rig_advance(&rig, 2);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a"), NULL), 1);
    restart();
    CHECK_TEXT(pending(SELECT(.job = "a", .key = "k")), "one-shot k orphaned 60");

    CHECK_INT(tickbox_job_forget(rig.scheduler, "a", NULL), 0);
    CHECK_TEXT(history(SELECT(0)), "");
    CHECK_TEXT(pending(SELECT(0)), "one-shot k orphaned 60");
    CHECK_TEXT(pending(SELECT(.failed = true)), "");

    restart();
    (void)rig_trace(&rig);
    is_broken = false;
    add_work("a", PAIRS("every=1h"));
    rig_advance(&rig, 100);
    CHECK_TEXT(rig_trace(&rig), "\"00:00:02 -\", a ok 2");
    end();
}

#define RESTART_TESTS                                                                              \
    TEST(a_checkpoint_outlives_its_run_and_its_scheduler),                                         \
        TEST(a_job_that_was_forgotten_comes_back_as_new),
#else
#define RESTART_TESTS
#endif

TESTS(RESTART_TESTS TEST(a_paused_trigger_or_key_holds_nothing_else),
      TEST(a_group_may_be_paused_before_it_has_a_job),
      TEST(an_interrupt_finds_its_run_by_key_or_id),
      TEST(a_run_on_demand_takes_data_and_tells_its_id), TEST(only_a_job_that_is_gone_is_forgotten),
      TEST(an_interrupt_of_a_trigger_spares_the_other_runs));
