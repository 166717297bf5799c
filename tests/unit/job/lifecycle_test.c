/* Named jobs without a store: shutdown, stuck runs, history, listeners and bad requests. */
#include "unit/rig.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

static struct rig rig;

struct gate {
    struct latch reached;
    struct latch open;
};

static int nothing(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    return 0;
}

static int wait_at_gate(tickbox_run *run, void *argument)
{
    struct gate *const gate = argument;

    (void)run;
    latch_raise(&gate->reached);
    latch_await(&gate->open, 1);
    return 0;
}

static void what_a_shutdown_leaves_unrun_ends_in_a_record(void)
{
    rig_open(&rig, "single-thread");
    rig_add(&rig, "slow", PAIRS("plugin=sleep", "duration=1m", "after=1s"));
    rig_add_function(&rig, "due", PAIRS("after=2s", "every=2s"), nothing, NULL);
    rig_add_function(&rig, "later", PAIRS("after=1h"), nothing, NULL);
    rig_submit(&rig, "later", "k", 100, NULL);
    rig_start(&rig);
    rig_advance(&rig, 7);

    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_NOW), 0);
    CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_FOREVER), 0);
    CHECK_TEXT(rig_trace(&rig),
               "due missed 2x2, due cancelled 6, later cancelled 100/k, slow cancelled 1");
    CHECK_INT(tickbox_job_run_now(rig.scheduler, "due", NULL, NULL, NULL), -ESHUTDOWN);
    rig_close(&rig);
}

static void the_backlog_of_a_job_that_is_removed_ends_in_records(void)
{
    rig_open(&rig, NULL);
    rig_add_function(&rig, "once", PAIRS("after=1s", "every=1s"), nothing, NULL);
    rig_add_function(&rig, "all", PAIRS("after=1s", "every=1s", "misfire=run-all"), nothing, NULL);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 2);
    rig_start(&rig);
    rig_advance(&rig, 8);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "once", NULL), 0);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "all", NULL), 0);
    rig_advance(&rig, 8);
    CHECK_TEXT(rig_trace(&rig), "once missed 1x7, once cancelled 8, all cancelled 1x8");
    rig_close(&rig);
}

static void submitting_a_key_again_and_again_behind_a_slow_run_queues_it_once(void)
{
    rig_open(&rig, "single-thread");
    rig_add(&rig, "a", PAIRS("plugin=sleep", "duration=1h", "after=0"));
    rig_start(&rig);
    for (int i = 0; i < 10; i++) {
        rig_advance(&rig, 1);
        rig_submit(&rig, "a", "k", 0, NULL);
    }
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING), 1);
    rig_advance(&rig, 8000);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a ok 10@3600/k");
    rig_close(&rig);
}

static void a_run_that_ignores_its_timeout_is_stuck_and_still_counts_as_running(void)
{
    struct gate gate = {LATCH_INIT, LATCH_INIT};

    rig_open(&rig, "non-overlapping-pool");
    rig_add_function(&rig, "a", PAIRS("every=10s", "count=2", "timeout=2s", "kill_after=3s"),
                     wait_at_gate, &gate);
    rig_start(&rig);
    latch_await(&gate.reached, 1);

    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(2)), 0);
    CHECK_INT(rig_status(&rig, "a").state, TICKBOX_STATE_RUNNING);
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(10)), 0);
    CHECK_INT(rig_status(&rig, "a").state, TICKBOX_STATE_STUCK);
    CHECK_INT(rig_status(&rig, "a").waiting, 1);
    CHECK_INT(tickbox_scheduler_get_health(rig.scheduler, NULL, NULL), 1);

    latch_raise(&gate.open);
    rig_advance(&rig, 0);
    CHECK_TEXT(rig_trace(&rig), "a timed-out 0, a ok 10@12");
    CHECK_CONTAINS(rig.log.bytes, "job 'a' is stuck");
    rig_close(&rig);
}

static void note_record(const tickbox_record *record, void *argument)
{
    (void)argument;
    rig_note(&rig, "%s %" PRId64, record->job, rig_seconds(record->planned));
}

static void a_busy_job_does_not_push_a_rare_one_out_of_the_history(void)
{
    rig_open(&rig, NULL);
    rig_add_function(&rig, "rare", PAIRS("every=1s", "count=2"), nothing, NULL);
    rig_add_function(&rig, "busy", PAIRS("every=1s"), nothing, NULL);
    CHECK(tickbox_scheduler_start_threadless(rig.scheduler) >= 0);
    rig_advance(&rig, 10100);
    (void)rig_trace(&rig);

    CHECK_INT(tickbox_job_get_history(rig.scheduler, "rare", 5, note_record, NULL, NULL), 0);
    CHECK_INT(tickbox_job_get_history(rig.scheduler, NULL, 2, note_record, NULL, NULL), 0);
    CHECK_TEXT(rig_trace(&rig), "rare 0, rare 1, busy 10099, busy 10100");
    rig_close(&rig);
}

static void stall(tickbox_event event, const tickbox_record *record, void *argument)
{
    struct gate *const gate = argument;

    (void)record;
    if (event == TICKBOX_EVENT_RECORD)
        latch_raise(&gate->reached);
    latch_await(&gate->open, 1);
}

static int flood(tickbox_run *run, void *argument)
{
    for (int i = 0; i < 200; i++)
        CHECK_INT(tickbox_run_print(run, "%100000d", i), 0);
    latch_raise(argument);
    return 0;
}

static void a_stalled_listener_loses_output_but_not_the_record_and_delays_no_job(void)
{
    struct gate gate = {LATCH_INIT, LATCH_INIT};
    struct latch flooded = LATCH_INIT;

    rig_open(&rig, "single-thread");
    CHECK_INT(tickbox_listener_remove(rig.scheduler, "trace"), 0);
    CHECK_INT(tickbox_listener_remove(rig.scheduler, "trace"), -ENOENT);
    CHECK_INT(tickbox_listener_add_function(rig.scheduler, "stalled",
                                            TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT, stall,
                                            &gate, NULL),
              0);
    rig_add_function(&rig, "a", PAIRS("after=0"), flood, &flooded);
    rig_start(&rig);
    latch_await(&flooded, 1);

    /* 12 MiB hold 126 of those lines. */
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_DROPPED_EVENTS), 200 - 126);
    latch_raise(&gate.open);
    latch_await(&gate.reached, 1);
    rig_close(&rig);
}

static int count_and_fail_once(tickbox_run *run, void *argument)
{
    static char first_id[32];
    const char *const seen = tickbox_run_data(run, "seen");

    (void)argument;
    CHECK_INT(
        tickbox_run_print(run, "seen %s\nkey %s\n", seen ? seen : "nothing", tickbox_run_key(run)),
        0);
    CHECK_INT(tickbox_run_set_data(run, "seen", seen ? NULL : "something"), 0);
    CHECK_INT(tickbox_run_set_data(run, "a=b", ""), -EINVAL);
    if (tickbox_run_attempt(run) == 2)
        CHECK_TEXT(tickbox_run_id(run), first_id);
    else
        memcpy(first_id, tickbox_run_id(run), strlen(tickbox_run_id(run)) + 1);
    return tickbox_run_attempt(run) == 1 && strcmp(tickbox_run_key(run), "x") == 0;
}

static void a_failed_attempt_changes_no_data_and_its_retry_keeps_the_id(void)
{
    rig_open(&rig, NULL);
    rig_add_function(&rig, "a", PAIRS("retries=1", "retry_delay=1s"), count_and_fail_once, NULL);
    rig_submit(&rig, "a", "x", 0, NULL);
    rig_submit(&rig, "a", "y", 5, NULL);
    rig_submit(&rig, "a", "z", 6, NULL);
    rig_start(&rig);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "\"seen nothing\", \"key x\", a failed 0/x, "
                                "\"seen nothing\", \"key x\", a ok 0@1#2/x, "
                                "\"seen something\", \"key y\", a ok 5/y, "
                                "\"seen nothing\", \"key z\", a ok 6/z");
    rig_close(&rig);
}

static void a_bad_request_says_what_is_wrong(void)
{
    tickbox_error error;

    rig_open(&rig, NULL);
    rig_add_function(&rig, "backup", NULL, nothing, NULL);
    rig_add(&rig, "off", PAIRS("plugin=counter", "enabled=no"));

    const struct {
        const char *job;
        tickbox_one_shot one_shot;
        int code;
        const char *words;
    } cases[] = {
        {"bakup", {.key = "k"}, -ENOENT, "did you mean 'backup'"},
        {"off", {.key = "k"}, -EPERM, "disabled"},
        {"backup", {.key = ""}, -EINVAL, "empty"},
        {"backup", {.key = "k", .delay = -1}, -EINVAL, "negative"},
        {"backup", {.key = "k", .delay = TICKBOX_FOREVER}, -EINVAL, "2262"},
        {"backup", {.key = "k", .data = PAIRS("bare")}, -EINVAL, "NAME=VALUE"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        CHECK_INT(tickbox_job_submit(rig.scheduler, cases[i].job, &cases[i].one_shot, 1, &error),
                  cases[i].code);
        CHECK_CONTAINS(error.message, cases[i].words);
    }
    rig_close(&rig);
}

static void ignore_record(const tickbox_record *record, void *argument)
{
    (void)record;
    (void)argument;
}

static void *run_and_wait(void *result)
{
    *(int *)result = tickbox_job_run_now(rig.scheduler, "a", ignore_record, NULL, NULL);
    return NULL;
}

static void nobody_waits_for_the_retry_of_a_job_that_was_disabled_during_its_run(void)
{
    pthread_t caller;
    int result = 0;

    rig_open(&rig, NULL);
    rig_load(&rig, "[job a]\nplugin = sleep\nduration = 1m\ntimeout = 5s\nretries = 1\n");
    rig_start(&rig);
    REQUIRE(pthread_create(&caller, NULL, run_and_wait, &result) == 0);
    while (tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_RUNNING) == 0)
        sched_yield();

    rig_load(&rig, "[job a]\nplugin = sleep\nduration = 1m\nretries = 1\nenabled = no\n");
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "a timed-out 0");
    REQUIRE(pthread_join(caller, NULL) == 0);
    CHECK_INT(result, -ECANCELED);
    rig_close(&rig);
}

static void count_event(tickbox_event event, const tickbox_record *record, void *count)
{
    (void)event;
    (void)record;
    ++*(atomic_int *)count;
}

/* A thread that was started for the event would outlive its listener. */
static void pause_everything(void *count)
{
    const int64_t dropped = tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_DROPPED_EVENTS);

    (void)count;
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 0);
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_DROPPED_EVENTS), dropped + 1);
}

static void a_change_by_a_listener_that_is_being_destroyed_reaches_no_other(void)
{
    atomic_int count = 0;

    rig_open(&rig, NULL);
    REQUIRE(tickbox_listener_add_function(rig.scheduler, "first", TICKBOX_EVENT_START, count_event,
                                          &count, pause_everything) == 0);
    REQUIRE(tickbox_listener_add_function(rig.scheduler, "second", TICKBOX_EVENT_CHANGE,
                                          count_event, &count, NULL) == 0);
    rig_start(&rig);
    rig_close(&rig);
    CHECK_INT(count, 2); /* the start and the stop */
}

TESTS(TEST(what_a_shutdown_leaves_unrun_ends_in_a_record),
      TEST(the_backlog_of_a_job_that_is_removed_ends_in_records),
      TEST(submitting_a_key_again_and_again_behind_a_slow_run_queues_it_once),
      TEST(a_run_that_ignores_its_timeout_is_stuck_and_still_counts_as_running),
      TEST(a_busy_job_does_not_push_a_rare_one_out_of_the_history),
      TEST(a_stalled_listener_loses_output_but_not_the_record_and_delays_no_job),
      TEST(a_failed_attempt_changes_no_data_and_its_retry_keeps_the_id),
      TEST(nobody_waits_for_the_retry_of_a_job_that_was_disabled_during_its_run),
      TEST(a_change_by_a_listener_that_is_being_destroyed_reaches_no_other),
      TEST(a_bad_request_says_what_is_wrong));
