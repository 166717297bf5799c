/* Finding work: what is pending, the history, and what became of a key. */
#include "unit/job/work_rig.h"

static void pending_lists_each_kind_of_work_and_is_narrowed(void)
{
    begin();
    add_work("a", NULL);
    add_work("b", NULL);
    add_trigger("t", PAIRS("job=a", "after=1h", "data.v=t"));
    rig_submit(&rig, "a", "soon", 5, PAIRS("v=1"));
    rig_submit(&rig, "a", "late", 5000, NULL);
    rig_submit(&rig, "b", "other", 9, NULL);

    CHECK_TEXT(pending(SELECT(0)), "trigger t scheduled 3600 v=t, one-shot soon scheduled 5 v=1, "
                                   "one-shot late scheduled 5000, one-shot other scheduled 9");
    CHECK_TEXT(pending(SELECT(.limit = 2)),
               "trigger t scheduled 3600 v=t, one-shot soon scheduled 5 v=1");
    CHECK_TEXT(pending(SELECT(.job = "b")), "one-shot other scheduled 9");
    CHECK_TEXT(pending(SELECT(.job = "a", .trigger = "t")), "trigger t scheduled 3600 v=t");
    CHECK_TEXT(pending(SELECT(.job = "a", .key = "other")), "");

    rig_advance(&rig, 5);
    CHECK_TEXT(pending(SELECT(.job = "a", .key = "soon")), "one-shot soon running v=1");
    CHECK_INT(tickbox_get_pending(rig.scheduler, SELECT(.job = "c"), see_pending, NULL, NULL),
              -ENOENT);
    CHECK_INT(tickbox_get_pending(rig.scheduler, SELECT(.key = "k"), see_pending, NULL, NULL),
              -EINVAL);
    CHECK_INT(tickbox_get_pending(rig.scheduler, SELECT(.since = 1), see_pending, NULL, NULL),
              -EINVAL);
    end();
}

static void the_history_is_narrowed_by_failure_time_and_key(void)
{
    begin();
    add_work("a", NULL);
    add_work("b", NULL);
    rig_submit(&rig, "a", "x", 0, NULL);
    rig_advance(&rig, 2);
    is_broken = true;
    rig_submit(&rig, "a", "y", 0, NULL);
    rig_submit(&rig, "b", "x", 2, NULL);
    rig_submit(&rig, "a", "x", 4, NULL);
    rig_advance(&rig, 10);

    CHECK_TEXT(history(SELECT(.failed = true)), "a/y failed, b/x failed, a/x failed");
    CHECK_TEXT(history(SELECT(.since = AT(5))), "b/x failed, a/x failed");
    CHECK_TEXT(history(SELECT(.since = AT(5) + 1)), "a/x failed");
    CHECK_TEXT(history(SELECT(.job = "a", .key = "x")), "a/x ok, a/x failed");
    CHECK_TEXT(history(SELECT(.job = "a", .key = "x", .failed = true)), "a/x failed");
    CHECK_TEXT(history(SELECT(.job = "a", .key = "y", .limit = 1)), "a/y failed");
    CHECK_TEXT(history(SELECT(.job = "a", .key = "z")), "");
    end();
}

static void a_key_is_explained_at_each_stage(void)
{
    begin();
    is_broken = true;
    add_work("a", NULL);
    CHECK_CONTAINS(why("k"), "has nothing pending");
    rig_submit(&rig, "a", "k", 5, NULL);
    CHECK_CONTAINS(why("k"), "It has a one-shot, which is due at 2027-01-01 00:00:05");
    rig_advance(&rig, 5);
    CHECK_CONTAINS(why("k"), "Attempt 1 is running");
    rig_advance(&rig, 5);
    CHECK_CONTAINS(why("k"), "it is broken");
    CHECK_CONTAINS(seen, "`tickbox retry a` with `--run ");

    is_broken = false;
    rig_submit(&rig, "a", "k", 0, NULL);
    rig_advance(&rig, 5);
    CHECK_CONTAINS(why("k"), "succeeded");
    CHECK(!strstr(seen, "tickbox retry"));
    CHECK_INT(tickbox_job_explain_key(rig.scheduler, "b", "k", see_sentence, NULL, NULL), -ENOENT);
    end();
}

static void a_trigger_is_listed_for_each_firing_until_a_time(void)
{
    begin();
    add_work("a", NULL);
    add_trigger("t", PAIRS("job=a", "after=3s", "every=10s"));
    add_trigger("u", PAIRS("job=a", "after=5s", "every=4s", "count=3"));
    add_trigger("v", PAIRS("job=a", "after=8s", "every=4s"));
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a", .trigger = "v"), NULL), 1);
    rig_advance(&rig, 7);
    CHECK_TEXT(pending(SELECT(.until = AT(33))),
               "trigger t scheduled 13, trigger u scheduled 9, trigger v paused 8, "
               "trigger t scheduled 23, trigger t scheduled 33, trigger u scheduled 13");
    CHECK_TEXT(pending(SELECT(.job = "a", .trigger = "t", .until = TICKBOX_NEVER, .limit = 2)),
               "trigger t scheduled 13, trigger t scheduled 23");
    end();
}

static void the_pause_of_a_key_that_has_nothing_pending_is_shown(void)
{
    begin();
    add_work("a", NULL);
    CHECK_INT(tickbox_pause(rig.scheduler, SELECT(.job = "a", .key = "k"), NULL), 1);
    CHECK_TEXT(pending(SELECT(0)), "pause k paused");
    CHECK_TEXT(pending(SELECT(.job = "a", .key = "other")), "");
    CHECK_CONTAINS(why("k"), "Key 'k' has nothing pending, and is paused");

    rig_submit(&rig, "a", "k", 5, NULL);
    CHECK_TEXT(pending(SELECT(0)), "one-shot k paused 5");
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 1);
    CHECK_TEXT(pending(SELECT(0)), "");
    end();
}

TESTS(TEST(pending_lists_each_kind_of_work_and_is_narrowed),
      TEST(the_history_is_narrowed_by_failure_time_and_key), TEST(a_key_is_explained_at_each_stage),
      TEST(a_trigger_is_listed_for_each_firing_until_a_time),
      TEST(the_pause_of_a_key_that_has_nothing_pending_is_shown));
