/* Finding, retrying, backfilling, pausing, interrupting and forgetting work. */
#include "unit/job/either_backend.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#define AT(seconds) (RIG_START + SECONDS(seconds))

static atomic_bool is_broken;
static char seen[4096];
static tickbox_id seen_id;

/* Prints the time of day that it was planned for and its datum `v`, and takes a second. */
static int work(tickbox_run *run, void *argument)
{
    const char *const datum = tickbox_run_data(run, "v");

    (void)argument;
    CHECK_INT(tickbox_run_print(run, "%.8s %s",
                                tickbox_run_planned_text(run) + strlen("2027-01-01T"),
                                datum ? datum : "-"),
              0);
    (void)tickbox_run_sleep(run, SECONDS(1));
    return is_broken ? tickbox_run_fail(run, "it is broken") : 0;
}

static void add_work(const char *job, const char *const *settings)
{
    rig_add_function(&rig, job, settings, work, NULL);
}

static void add_trigger(const char *name, const char *const *settings)
{
    tickbox_error error = {""};

    CHECK_INT(tickbox_trigger_add(rig.scheduler, name, settings, &error), 0);
    CHECK_TEXT(error.message, "");
}

static void see(const char *format, ...) TICKBOX_PRINTF(1, 2);
static void see(const char *format, ...)
{
    const size_t length = strlen(seen);
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(seen + length, sizeof seen - length, format, arguments);
    va_end(arguments);
}

static void see_pending(const tickbox_pending *pending, void *argument)
{
    (void)argument;
    see("%s%s %s %s", *seen ? ", " : "", pending->kind, pending->name, pending->state);
    if (pending->next != TICKBOX_NEVER)
        see(" %" PRId64, rig_seconds(pending->next));
    for (const char *const *pair = pending->data; *pair; pair++)
        see(" %s", *pair);
    (void)snprintf(seen_id.text, sizeof seen_id.text, "%s", pending->id ? pending->id : "");
}

static void see_record(const tickbox_record *record, void *argument)
{
    (void)argument;
    see("%s%s/%s %s", *seen ? ", " : "", record->job, record->key ? record->key : "",
        tickbox_outcome_name(record->outcome));
    (void)snprintf(seen_id.text, sizeof seen_id.text, "%s", record->id);
}

static void see_run(const tickbox_record *run, void *argument)
{
    (void)argument;
    see("%s%s/%s %s", *seen ? ", " : "", run->job, run->key ? run->key : "",
        run->output ? run->output : "-");
    (void)snprintf(seen_id.text, sizeof seen_id.text, "%s", run->id);
}

static void see_sentence(const char *sentence, void *argument)
{
    (void)argument;
    see("%s\n", sentence);
}

/* Each of these describes what it finds, and leaves the last id in `seen_id`. */

static const char *pending(const tickbox_selector *selector)
{
    *seen = '\0';
    CHECK_INT(tickbox_get_pending(rig.scheduler, selector, see_pending, NULL, NULL), 0);
    return seen;
}

static const char *history(const tickbox_selector *selector)
{
    *seen = '\0';
    CHECK_INT(tickbox_get_history(rig.scheduler, selector, see_record, NULL, NULL), 0);
    return seen;
}

static const char *runs(const tickbox_selector *selector)
{
    *seen = '\0';
    CHECK_INT(tickbox_get_runs(rig.scheduler, selector, see_run, NULL, NULL), 0);
    return seen;
}

static const char *why(const char *key)
{
    *seen = '\0';
    CHECK_INT(tickbox_job_explain_key(rig.scheduler, "a", key, see_sentence, NULL, NULL), 0);
    return seen;
}

static int retry(const tickbox_selector *selector)
{
    return tickbox_retry(rig.scheduler, selector, NULL);
}

static int backfill(int64_t from, int64_t to)
{
    return tickbox_job_backfill(rig.scheduler, "a", AT(from), AT(to), NULL);
}

static void end(void)
{
    CHECK_TEXT(tb_text_string(&rig.log), "");
    is_broken = false;
    rig_close(&rig);
}

/* ---- Retrying ---- */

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

/* ---- Backfilling ---- */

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

/* ---- Looking ---- */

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

/* ---- Pausing, interrupting, and runs that tell of themselves ---- */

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

/* ---- Over a restart ---- */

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
    TEST(a_lost_run_that_is_not_rerun_can_be_retried),                                             \
        TEST(a_backfill_goes_on_where_a_restart_cut_it_short),                                     \
        TEST(a_checkpoint_outlives_its_run_and_its_scheduler),                                     \
        TEST(a_job_that_was_forgotten_comes_back_as_new),
#else
#define RESTART_TESTS
#endif

TESTS(RESTART_TESTS TEST(a_retry_keeps_the_id_key_data_and_planned_time),
      TEST(a_retried_firing_keeps_its_trigger_and_leaves_the_schedule_alone),
      TEST(a_retry_never_replaces_newer_work_of_its_key),
      TEST(more_failures_than_fit_a_page_are_each_retried_once),
      TEST(a_backfill_runs_the_firings_of_all_triggers_in_order_and_one_at_a_time),
      TEST(a_backfill_waits_for_retries_and_goes_on_after_a_failure),
      TEST(a_backfill_is_paused_replaced_and_cancelled_by_its_key),
      TEST(pending_lists_each_kind_of_work_and_is_narrowed),
      TEST(the_history_is_narrowed_by_failure_time_and_key), TEST(a_key_is_explained_at_each_stage),
      TEST(a_paused_trigger_or_key_holds_nothing_else),
      TEST(a_group_may_be_paused_before_it_has_a_job),
      TEST(an_interrupt_finds_its_run_by_key_or_id),
      TEST(a_run_on_demand_takes_data_and_tells_its_id),
      TEST(only_a_job_that_is_gone_is_forgotten));
