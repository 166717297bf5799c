/* What `why` and `health` say about a job in each state. */
#include "job/jobs.h"
#include "unit/harness.h"
#include "util/basics.h"
#include "util/text.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <tickbox/plugin.h>
#include <tickbox/store.h>

#define START (INT64_C(1799020800) * TICKBOX_SECOND) /* 2027-01-04T00:00Z */

static tickbox_clock *virtual_clock;
static tickbox_scheduler *scheduler;
static struct tb_text told;

static void begin(const char *executor)
{
    REQUIRE(tickbox_clock_new(START, &virtual_clock) == 0);
    REQUIRE(tickbox_scheduler_new(virtual_clock, &scheduler) == 0);
    REQUIRE(tickbox_scheduler_configure(scheduler, PAIRS("timezone=UTC", executor), NULL) == 0);
    REQUIRE(tickbox_scheduler_start(scheduler) == 0);
}

static void end(void)
{
    tickbox_scheduler_free(scheduler);
    tickbox_clock_free(virtual_clock);
    tb_text_free(&told);
}

static void add(const char *name, tickbox_function *function, const char *const *settings)
{
    tickbox_error error;

    if (tickbox_job_add_function(scheduler, name, settings, function, NULL, NULL, &error) < 0)
        FAIL("%s", error.message);
}

static void pass(int64_t seconds)
{
    REQUIRE(tickbox_clock_advance(virtual_clock, seconds * TICKBOX_SECOND) == 0);
}

static void collect(const char *sentence, void *unused)
{
    (void)unused;
    tb_text_format(&told, "%s\n", sentence);
}

static const char *why(const char *job)
{
    tb_text_reset(&told);
    CHECK_INT(tickbox_job_explain(scheduler, job, collect, NULL, NULL), 0);
    return tb_text_string(&told);
}

static const char *health(int problems)
{
    tb_text_reset(&told);
    CHECK_INT(tickbox_scheduler_get_health(scheduler, collect, NULL), problems);
    CHECK_INT(tickbox_scheduler_get_health(scheduler, NULL, NULL), problems);
    return tb_text_string(&told);
}

static int succeed(tickbox_run *run, void *unused)
{
    (void)run, (void)unused;
    return 0;
}

static int fail(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_fail(run, "the disk is full.");
}

static int take_25s(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_sleep(run, 25 * TICKBOX_SECOND);
}

static void a_healthy_job_is_told_in_four_sentences(void)
{
    begin(NULL);
    add("a", succeed, PAIRS("every=1m"));
    pass(190);
    CHECK_TEXT(why("a"),
               "Job 'a' fires every minute.\n"
               "The last run started at 2027-01-04 00:03:00 (10s ago) and succeeded.\n"
               "Before that, 3 runs from 2027-01-04 00:00:00 to 2027-01-04 00:02:00 (1m10s ago) "
               "succeeded.\n"
               "The next run is planned for 2027-01-04 00:04:00 (in 50s).\n");
    CHECK_TEXT(health(0), "");
    end();
}

static void repeated_failures_give_their_cause_once(void)
{
    begin(NULL);
    add("a", fail, PAIRS("every=1m"));
    pass(190);
    CHECK_CONTAINS(why("a"), "and failed: the disk is full.\nBefore that, 3 runs");
    CHECK_CONTAINS(why("a"), "failed for the same reason.\n");
    CHECK_CONTAINS(why("a"), "`retries` would change that");
    end();
}

static void a_retry_tells_its_attempt_and_time(void)
{
    begin(NULL);
    add("a", fail, PAIRS("after=0", "retries=3", "retry_delay=10s"));
    pass(11);
    CHECK_CONTAINS(why("a"), "waiting to try again, with attempt 3 of 4");
    CHECK_CONTAINS(why("a"), "The next attempt is planned for 2027-01-04 00:00:30 (in 19s).");
    end();
}

static int hang_after_some_output(tickbox_run *run, void *unused)
{
    CHECK_INT(tb_run_report_exit(run, -1, "connecting\nwaiting for the lock\n"), 0);
    return take_25s(run, unused);
}

static void a_run_that_hung_is_quoted_with_its_last_words(void)
{
    begin(NULL);
    add("a", hang_after_some_output, PAIRS("after=0", "timeout=5s"));
    pass(6);
    CHECK_CONTAINS(why("a"), "; its last output was \"waiting for the lock\".\n");
    end();
}

static void a_run_may_wait_for_its_own_job(void)
{
    begin("executor=non-overlapping-pool");
    add("a", take_25s, PAIRS("every=10s"));
    pass(12);
    CHECK_CONTAINS(why("a"), "It has been running since 2027-01-04 00:00:00 (12s ago).");
    CHECK_CONTAINS(why("a"), "waits for the one in progress to end; `tickbox interrupt a`");
    end();
}

static void a_run_that_lacks_a_worker_names_who_has_it(void)
{
    begin("executor=single-thread");
    add("hog", take_25s, PAIRS("after=0"));
    add("a", succeed, PAIRS("after=1s"));
    pass(12);
    CHECK_CONTAINS(
        why("a"), "waits for a free worker of executor 'single-thread', which is busy with 'hog'.");
    end();
}

static void a_job_that_may_overlap_waits_for_a_worker_and_not_for_itself(void)
{
    begin(NULL);
    CHECK_INT(
        tickbox_executor_add(scheduler, "two", PAIRS("plugin=thread-pool", "threads=2"), NULL), 0);
    add("a", take_25s, PAIRS("every=5s", "executor=two"));
    pass(12);
    CHECK_CONTAINS(why("a"), "It has 2 runs in progress");
    CHECK_CONTAINS(why("a"), "for a free worker of executor 'two'");
    end();
}

static void skipped_firings_are_told_as_the_manual_shows(void)
{
    begin("executor=non-overlapping-pool");
    add("sync", take_25s, PAIRS("every=10s", "overlap=skip"));
    pass(65);
    CHECK_TEXT(why("sync"),
               "Job 'sync' fires every 10 seconds.\n"
               "It has been running since 2027-01-04 00:01:00 (5s ago).\n"
               "The last run started at 2027-01-04 00:00:30 (35s ago) and succeeded after 25s.\n"
               "Before that, 4 firings from 2027-01-04 00:00:10 to 2027-01-04 00:00:50 (15s ago) "
               "were skipped: an earlier run had not finished (overlap = skip).\n"
               "Also before that, the run of 2027-01-04 00:00:00 (1m5s ago) succeeded.\n"
               "With `overlap = wait`, a firing would wait for the run before it and not be "
               "skipped.\n"
               "The next run is planned for 2027-01-04 00:01:10 (in 5s).\n");
    end();
}

static void a_time_out_names_its_key(void)
{
    begin("executor=non-overlapping-pool");
    add("a", take_25s, PAIRS("every=10s", "overlap=skip", "timeout=22s"));
    pass(55);
    CHECK_CONTAINS(why("a"), "and timed out after 22s");
    CHECK_CONTAINS(why("a"), "`timeout`, which is 22s");
    end();
}

static void a_pause_and_what_it_missed_are_explained(void)
{
    begin(NULL);
    add("it's", succeed, PAIRS("every=1h", "after=1h", "misfire=skip"));
    CHECK_INT(tickbox_job_pause(scheduler, TICKBOX_SELECT_JOB, "it's", NULL), 1);
    CHECK_CONTAINS(why("it's"), "`tickbox resume 'it'\\''s'`");
    CHECK_CONTAINS(why("it's"), "(in 1h), if it is resumed by then.");

    pass(3 * 3600 + 600);
    CHECK_CONTAINS(why("it's"), "has been due since 2027-01-04 01:00:00");
    CHECK_CONTAINS(why("it's"), "when it is resumed, `misfire` decides");

    CHECK_INT(tickbox_job_resume(scheduler, TICKBOX_SELECT_JOB, "it's", NULL), 1);
    pass(1);
    CHECK_CONTAINS(why("it's"), "3 firings from 2027-01-04 01:00:00 (2h10m ago) on were missed: ");
    CHECK_CONTAINS(why("it's"), "`misfire = run-once` would");
    end();
}

static void a_job_with_nothing_planned_says_for_what_reason(void)
{
    begin(NULL);
    add("on-demand", succeed, NULL);
    add("disabled", succeed, PAIRS("every=1s", "enabled=no"));
    add("counted", succeed, PAIRS("every=1s", "count=2"));
    add("once", succeed, PAIRS("after=1s"));
    add("never", succeed, PAIRS("cron=0 0 30 2 *"));
    add("reboot", succeed, PAIRS("cron=@reboot"));
    pass(10);
    CHECK_CONTAINS(why("on-demand"), "Nothing is planned; `tickbox run-now on-demand` runs it");
    CHECK_CONTAINS(why("disabled"), "It is disabled by `enabled = no`");
    CHECK_CONTAINS(why("counted"), "reached its `count`");
    CHECK_CONTAINS(why("once"), "Its schedule has no more firings");
    CHECK_CONTAINS(why("never"), "It will never fire by itself");
    CHECK_CONTAINS(why("reboot"), "after the next boot");
    end();
}

static void a_follow_up_names_the_jobs_that_start_it(void)
{
    begin(NULL);
    add("alert", succeed, NULL);
    add("backup", succeed, PAIRS("on_failure=alert"));
    add("report", succeed, PAIRS("on_success=alert"));
    CHECK_CONTAINS(why("alert"), "runs on demand, or when 'backup' fails its last attempt, or when "
                                 "'report' succeeds.\n");
    end();
}

static void a_fixed_delay_is_planned_when_the_run_ends(void)
{
    begin("executor=non-overlapping-pool");
    add("a", take_25s, PAIRS("every=10s", "mode=fixed-delay"));
    pass(1);
    CHECK_CONTAINS(why("a"), "will be planned when this one ends");
    end();
}

static void one_shots_are_counted_and_named(void)
{
    const tickbox_one_shot orders[] = {{.key = "17", .delay = TICKBOX_SECOND},
                                       {.key = "18", .delay = TICKBOX_HOUR}};

    begin(NULL);
    add("a", succeed, NULL);
    CHECK_INT(tickbox_job_submit(scheduler, "a", orders, 2, NULL), 0);
    pass(60);
    CHECK_CONTAINS(why("a"), "The last run, for key '17', started");
    CHECK_CONTAINS(why("a"), "It has 1 keyed one-shot or stored schedule pending.\n"
                             "The next run is planned for 2027-01-04 01:00:00 (in 59m).");
    end();
}

static void an_overdue_job_is_a_problem_until_it_succeeds(void)
{
    begin(NULL);
    add("a", succeed, PAIRS("every=2h", "expect_success_every=1h"));
    pass(3000);
    CHECK_TEXT(health(0), "");

    pass(2400);
    CHECK_TEXT(health(1), "Job 'a' is overdue: it should succeed every 1h, and last succeeded at "
                          "2027-01-04 00:00:00 (1h30m ago); see `tickbox why a`.\n");
    CHECK_CONTAINS(why("a"), "so `tickbox health` fails");

    pass(1800);
    CHECK_TEXT(health(0), "");
    end();
}

static void an_unknown_job_is_an_error(void)
{
    tickbox_error error;

    begin(NULL);
    CHECK_INT(tickbox_job_explain(scheduler, "nobody", collect, NULL, &error), -ENOENT);
    CHECK_CONTAINS(error.message, "'nobody'");
    CHECK_INT(told.length, 0);
    end();
}

static sem_t entered;
static sem_t released;

static int ignore_cancellation(tickbox_run *run, void *unused)
{
    (void)run, (void)unused;
    sem_post(&entered);
    return sem_wait(&released);
}

static void a_run_that_will_not_stop_is_stuck(void)
{
    REQUIRE(sem_init(&entered, 0, 0) == 0 && sem_init(&released, 0, 0) == 0);
    begin("executor=non-overlapping-pool");
    add("a", ignore_cancellation, PAIRS("after=0", "timeout=1m"));
    REQUIRE(sem_wait(&entered) == 0);
    CHECK_TEXT(health(0), "");

    /* Unlike an advance, this does not wait for the run. */
    REQUIRE(tickbox_clock_jump(virtual_clock, TICKBOX_HOUR) == 0);
    CHECK_CONTAINS(health(1), "Job 'a' is stuck");
    CHECK_CONTAINS(why("a"), "`isolate = yes`");
    sem_post(&released);
    end();
}

/* ---- With a store, in which node db2 runs job "a", and a job "gone" has work left ---------- */

static atomic_bool store_is_broken;

static int store_state(tickbox_error *error)
{
    snprintf(error->message, sizeof error->message, "the disk is on fire");
    return store_is_broken ? -EIO : 0;
}

static int open_store(const tickbox_host *host, void *instance, const char *node,
                      tickbox_store_access access, tickbox_store_traits *traits,
                      tickbox_error *error)
{
    (void)host, (void)instance, (void)node, (void)access, (void)traits;
    return store_state(error);
}

static int look(const tickbox_host *host, void *instance, tickbox_news *news, tickbox_error *error)
{
    const tickbox_fact run = {
        .job = "a", .name = "run 0000000000000002 00000000000000ff", .value = ""};
    const tickbox_lane keys = {"gone", TICKBOX_LANE_KEYS, 2, START + TICKBOX_HOUR};

    (void)host, (void)instance;
    REQUIRE(news->node(news, 2, &(tickbox_node_status){.node = "db2"}) == 0);
    REQUIRE(news->fact(news, &run) == 0);
    REQUIRE(news->lane(news, &keys) == 0);
    return store_state(error);
}

static int exchange(const tickbox_host *host, void *instance, tickbox_exchange *exchanged,
                    tickbox_news *news, tickbox_error *error)
{
    (void)exchanged;
    return look(host, instance, news, error);
}

static int read_records(const tickbox_host *host, void *instance, const tickbox_record_query *query,
                        tickbox_record_reader *read, void *argument, tickbox_error *error)
{
    (void)host, (void)instance, (void)query, (void)read, (void)argument;
    return store_state(error);
}

static int read_items(const tickbox_host *host, void *instance, const tickbox_item_query *query,
                      tickbox_item_reader *read, void *argument, tickbox_error *error)
{
    (void)host, (void)instance, (void)query, (void)read, (void)argument;
    return store_state(error);
}

static void begin_with_a_store(void)
{
    static const tickbox_store_functions functions = {
        TICKBOX_STORE_VERSION, open_store, look, exchange, NULL, NULL, read_records, read_items,
    };
    static const tickbox_plugin plugin = {
        .abi_version = TICKBOX_ABI_VERSION,
        .size = sizeof plugin,
        .kind = TICKBOX_PLUGIN_STORE,
        .name = "scripted",
        .help = "answers from a script",
        .instance_size = 1,
        .functions = &functions,
    };

    store_is_broken = false;
    begin(NULL);
    REQUIRE(tickbox_plugin_register(scheduler, &plugin, NULL) == 0);
    REQUIRE(tickbox_store_open(scheduler, PAIRS("plugin=scripted"), NULL) == 0);
    add("a", succeed, NULL);
}

static void work_on_other_nodes_and_of_removed_jobs_is_explained(void)
{
    begin_with_a_store();
    CHECK_CONTAINS(why("a"), "It is running on node 'db2'.");
    CHECK_CONTAINS(why("gone"), "Job 'gone' is not in the configuration");
    CHECK_CONTAINS(why("gone"), "2 keyed one-shots or stored schedules pending.\nIts work is kept");
    end();
}

static void a_store_that_fails_is_a_problem_and_not_an_error(void)
{
    begin_with_a_store();
    store_is_broken = true;
    CHECK_CONTAINS(why("a"), "Nothing is planned; `tickbox run-now a` runs it once.\n"
                             "The store is failing: the disk is on fire.\n");
    CHECK_INT(tickbox_job_pause(scheduler, TICKBOX_SELECT_ALL, NULL, NULL), -EIO);
    CHECK_TEXT(health(1), "The store is failing: the disk is on fire.\n");

    store_is_broken = false;
    CHECK_INT(tickbox_job_resume(scheduler, TICKBOX_SELECT_ALL, NULL, NULL), 1);
    CHECK_TEXT(health(0), "");
    end();
}

static void collect_slowly(const char *sentence, void *unused)
{
    collect(sentence, unused);
    pass(5);
}

static void a_run_that_ends_during_the_answer_lies_in_the_past(void)
{
    begin("executor=thread-pool");
    add("tick", succeed, PAIRS("every=2s"));
    pass(1);
    CHECK_INT(tickbox_job_explain(scheduler, "tick", collect_slowly, NULL, NULL), 0);
    CHECK_CONTAINS(tb_text_string(&told), "The last run started at 2027-01-04 00:00:06 (just now)");
    CHECK(!strstr(tb_text_string(&told), "has been due"));
    end();
}

TESTS(TEST(a_run_that_ends_during_the_answer_lies_in_the_past),
      TEST(a_follow_up_names_the_jobs_that_start_it),
      TEST(a_run_that_hung_is_quoted_with_its_last_words), TEST(a_run_that_will_not_stop_is_stuck),
      TEST(work_on_other_nodes_and_of_removed_jobs_is_explained),
      TEST(a_store_that_fails_is_a_problem_and_not_an_error),
      TEST(a_healthy_job_is_told_in_four_sentences), TEST(repeated_failures_give_their_cause_once),
      TEST(a_retry_tells_its_attempt_and_time), TEST(a_run_may_wait_for_its_own_job),
      TEST(a_run_that_lacks_a_worker_names_who_has_it),
      TEST(a_job_that_may_overlap_waits_for_a_worker_and_not_for_itself),
      TEST(skipped_firings_are_told_as_the_manual_shows), TEST(a_time_out_names_its_key),
      TEST(a_pause_and_what_it_missed_are_explained),
      TEST(a_job_with_nothing_planned_says_for_what_reason),
      TEST(a_fixed_delay_is_planned_when_the_run_ends), TEST(one_shots_are_counted_and_named),
      TEST(an_overdue_job_is_a_problem_until_it_succeeds), TEST(an_unknown_job_is_an_error));
