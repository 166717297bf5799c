/* The events that tell listeners of changes to jobs, triggers, keys and the scheduler. */
#include "unit/job/either_backend.h"

static struct rig told; /* only its trace is used */

static void note_change(tickbox_event event, const tickbox_record *record, void *argument)
{
    static const char *const verbs[] = {
        [TICKBOX_DID_NOTHING] = "nothing", [TICKBOX_DID_ADD] = "add",
        [TICKBOX_DID_CHANGE] = "change",   [TICKBOX_DID_REMOVE] = "remove",
        [TICKBOX_DID_PAUSE] = "pause",     [TICKBOX_DID_RESUME] = "resume",
        [TICKBOX_DID_FINISH] = "finish",   [TICKBOX_DID_START] = "start",
        [TICKBOX_DID_STOP] = "stop",
    };
    const char *const part = record->key ? record->key : record->trigger;

    (void)argument;
    CHECK_INT(event, TICKBOX_EVENT_CHANGE);
    rig_note(&told, "%s %s/%s%s", verbs[record->change], record->job ? record->job : "",
             part ? part : "", record->cause ? record->cause : "");
}

static void listen_and_start(void)
{
    told = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    store_number++;
    rig_open(&rig, "thread-pool");
    open_store();
    REQUIRE(tickbox_listener_add_function(rig.scheduler, "changes", TICKBOX_EVENT_CHANGE,
                                          note_change, NULL, NULL) == 0);
    rig_start(&rig);
}

static const char *heard_within(int64_t seconds)
{
    rig_advance(&rig, seconds);
    return rig_trace(&told);
}

static int work(tickbox_run *run, void *argument)
{
    (void)argument;
    return tickbox_run_sleep(run, SECONDS(1));
}

static void begin_with_job(void)
{
    listen_and_start();
    rig_add_function(&rig, "a", NULL, work, NULL);
    CHECK_TEXT(heard_within(0), "start /, add a/");
}

static void end(void)
{
    CHECK_TEXT(tb_text_string(&rig.log), "");
    rig_close(&rig);
    tb_text_free(&told.trace);
    tb_text_free(&told.taken);
}

static void the_start_and_the_stop_are_told_once(void)
{
    listen_and_start();
    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS), 0);
    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_NOW), 0);
    CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_FOREVER), 0);
    CHECK_TEXT(rig_trace(&told), "start /, stop /");
    end();
}

static void a_job_and_its_trigger_are_added_changed_and_removed(void)
{
    begin_with_job();
    rig_set(&rig, "trigger", "t", PAIRS("job=a", "after=1h"));
    CHECK_TEXT(heard_within(1), "add a/t");
    rig_set(&rig, "trigger", "t", PAIRS("job=a", "after=1h"));
    CHECK_TEXT(heard_within(1), "");
    rig_set(&rig, "trigger", "t", PAIRS("job=a", "after=2h"));
    CHECK_TEXT(heard_within(1), "change a/t");
    rig_set(&rig, "trigger", "t", PAIRS("job=a", "after=2h", "data.v=1"));
    CHECK_TEXT(heard_within(1), "change a/t");
    rig_set(&rig, "job", "a", PAIRS("retries=3"));
    CHECK_TEXT(heard_within(1), "change a/");

    CHECK_INT(tickbox_trigger_remove(rig.scheduler, "t", NULL), 0);
    CHECK_TEXT(heard_within(1), "remove a/t");
    rig_set(&rig, "trigger", "u", PAIRS("job=a", "after=1h"));
    CHECK_INT(tickbox_job_remove(rig.scheduler, "a", NULL), 0);
    CHECK_TEXT(heard_within(1), "add a/u, remove a/u, remove a/");
    end();
}

static void a_reload_tells_only_what_it_changes(void)
{
    listen_and_start();
    rig_load(&rig, "[job same]\ncommand = true\nafter = 1h\n"
                   "[job edited]\ncommand = true\n"
                   "[job moved]\ncommand = true\nafter = 1h\n"
                   "[job gone]\ncommand = true\n");
    (void)heard_within(1);
    rig_load(&rig, "[job same]\ncommand = true\nafter = 1h\n"
                   "[job edited]\ncommand = false\n"
                   "[job moved]\ncommand = true\nafter = 2h\n"
                   "[job new]\ncommand = true\n");
    CHECK_TEXT(heard_within(1), "change edited/, change moved/moved, add new/, remove gone/");
    end();
}

static void a_trigger_finishes_after_its_last_run_or_when_that_is_missed(void)
{
    begin_with_job();
    rig_set(&rig, "trigger", "t", PAIRS("job=a", "every=5s", "count=2"));
    CHECK_TEXT(heard_within(5), "add a/t");
    CHECK_TEXT(heard_within(60), "finish a/t");

    rig_set(&rig, "trigger", "u", PAIRS("job=a", "after=5s", "misfire=skip"));
    CHECK_TEXT(heard_within(1), "add a/u");
    CHECK_INT(tickbox_clock_jump(rig.clock, TICKBOX_HOUR), 0);
    CHECK_TEXT(heard_within(60), "finish a/u");
    end();
}

static void a_stored_schedule_is_added_finished_and_removed(void)
{
    begin_with_job();
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("every=5s", "count=2"), NULL), 0);
    CHECK_TEXT(heard_within(60), "add a/k, finish a/k");
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 0);
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("every=never"), NULL), -EINVAL);
    CHECK_TEXT(heard_within(1), "");

    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("after=1h"), NULL), 0);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "k", NULL), 1);
    CHECK_TEXT(heard_within(1), "add a/k, remove a/k");
    end();
}

static void each_pause_and_resume_is_told_once_with_its_scope(void)
{
    const tickbox_selector scopes[] = {
        {0}, {.group = "g"}, {.job = "a"}, {.job = "a", .trigger = "t"}, {.job = "a", .key = "k"}};

    begin_with_job();
    rig_set(&rig, "trigger", "t", PAIRS("job=a", "after=1h"));
    (void)heard_within(1);
    for (size_t i = 0; i < sizeof scopes / sizeof *scopes; i++) {
        CHECK(tickbox_pause(rig.scheduler, &scopes[i], NULL) >= 0);
        CHECK(tickbox_pause(rig.scheduler, &scopes[i], NULL) >= 0);
        CHECK(tickbox_resume(rig.scheduler, &scopes[i], NULL) >= 0);
    }
    CHECK_INT(tickbox_resume(rig.scheduler, SELECT(.job = "a"), NULL), 1);
    CHECK_TEXT(heard_within(1), "pause /, resume /, pause /g, resume /g, pause a/, resume a/, "
                                "pause a/t, resume a/t, pause a/k, resume a/k");
    end();
}

TESTS(TEST(the_start_and_the_stop_are_told_once),
      TEST(a_job_and_its_trigger_are_added_changed_and_removed),
      TEST(a_reload_tells_only_what_it_changes),
      TEST(a_trigger_finishes_after_its_last_run_or_when_that_is_missed),
      TEST(a_stored_schedule_is_added_finished_and_removed),
      TEST(each_pause_and_resume_is_told_once_with_its_scope));
