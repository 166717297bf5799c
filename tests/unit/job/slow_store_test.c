/* What a store is asked, and what happens while it takes its time. It is SQLite, behind a gate. */
#include "job/handover.h"
#include "plugin/plugins.h"
#include "store/fields.h"
#include "store/requests.h"
#include "store/store.h"
#include "store/trigger_fact.h"
#include "unit/rig.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickbox/store.h>

static struct rig rig;
static const tickbox_store_functions *sqlite;
static atomic_bool closed;
static struct latch arrived = LATCH_INIT;
static struct latch opened = LATCH_INIT;
static int64_t closings;
static void (*after_exchange)(tickbox_exchange *exchange); /* or NULL */
static atomic_int failure;                                 /* of each exchange; or 0 */

static atomic_bool closes_at_a_start;
static const tickbox_fact *_Atomic foreign_fact; /* for the next exchange to write too; or NULL */
static tickbox_duration lease;                   /* that the store claims to have; or 0 */

static const tickbox_fact *find_fact(const tickbox_exchange *exchange, const char *prefix)
{
    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (strncmp(exchange->facts[i].name, prefix, strlen(prefix)) == 0)
            return &exchange->facts[i];
    }
    return NULL;
}

static int exchange_with_foreign_fact(const tickbox_host *host, void *instance,
                                      tickbox_exchange *exchange, tickbox_news *news,
                                      tickbox_error *error)
{
    const tickbox_fact *const foreign = atomic_exchange(&foreign_fact, NULL);
    tickbox_fact facts[32];
    tickbox_exchange more = *exchange;

    if (!foreign || exchange->fact_count >= TB_COUNT(facts))
        return sqlite->exchange(host, instance, exchange, news, error);

    for (size_t i = 0; i < exchange->fact_count; i++)
        facts[i] = exchange->facts[i];
    facts[more.fact_count++] = *foreign;
    more.facts = facts;
    return sqlite->exchange(host, instance, &more, news, error);
}

static int exchange_at_gate(const tickbox_host *host, void *instance, tickbox_exchange *exchange,
                            tickbox_news *news, tickbox_error *error)
{
    if (atomic_exchange(&closed, false) ||
        (find_fact(exchange, "run ") && atomic_exchange(&closes_at_a_start, false))) {
        latch_raise(&arrived);
        latch_await(&opened, closings);
    }

    int result = failure;

    if (result == 0)
        result = exchange_with_foreign_fact(host, instance, exchange, news, error);
    if (result == -ESTALE)
        failure = 0;
    if (after_exchange)
        after_exchange(exchange);
    return result;
}

static size_t items_read;
static tickbox_item_reader *host_reader;

static int count_item(const tickbox_claim *claim, void *argument)
{
    items_read++;
    return host_reader(claim, argument);
}

static int read_and_count(const tickbox_host *host, void *instance, const tickbox_item_query *query,
                          tickbox_item_reader *read, void *argument, tickbox_error *error)
{
    host_reader = read;
    return sqlite->read_items(host, instance, query, count_item, argument, error);
}

static int open_with_lease(const tickbox_host *host, void *instance, const char *node_name,
                           tickbox_store_access access, tickbox_store_traits *traits,
                           tickbox_error *error)
{
    if (lease > 0)
        traits->lease = lease;
    return sqlite->open(host, instance, node_name, access, traits, error);
}

static void open_store(void)
{
    static tickbox_store_functions functions;
    static tickbox_plugin gated;
    const struct tb_plugin *plugin;
    char path[256];

    REQUIRE(tb_plugins_find(rig.scheduler, "sqlite", TICKBOX_PLUGIN_STORE, NULL, &plugin, NULL) ==
            0);
    sqlite = plugin->descriptor->functions;
    functions = *sqlite;
    functions.open = open_with_lease;
    functions.exchange = exchange_at_gate;
    functions.read_items = read_and_count;
    gated = *plugin->descriptor;
    gated.name = "gated";
    gated.functions = &functions;

    (void)snprintf(path, sizeof path, "path=%s", scratch_path("state.db"));
    REQUIRE(tickbox_plugin_register(rig.scheduler, &gated, NULL) == 0);
    REQUIRE(tickbox_store_open(rig.scheduler, PAIRS("plugin=gated", path), NULL) == 0);
    if (lease > 0 && rig.clock)
        tb_store_use_virtual_time(rig.scheduler);
}

static void open_store_and_start(void)
{
    open_store();
    rig_start(&rig);
}

static int succeed(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    return 0;
}

static void begin(void)
{
    rig_open(&rig, "single-thread");
    open_store_and_start();
}

/* Holds up an exchange, which adding a job brings about. */
static void close_gate(void)
{
    closings++;
    closed = true;
    rig_add(&rig, "other", PAIRS("plugin=counter"));
    latch_await(&arrived, closings);
}

static void a_run_that_waits_for_its_commit_does_not_use_up_its_timeout(void)
{
    begin();
    rig_add(&rig, "slow", PAIRS("plugin=sleep", "duration=10s", "after=0"));
    rig_add(&rig, "a", PAIRS("plugin=counter", "timeout=2s"));
    rig_submit(&rig, "a", "k", 1, NULL);
    rig_advance(&rig, 5);

    close_gate();
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(5)), 0);
    while (tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING) > 0)
        sched_yield();
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(3)), 0);
    latch_raise(&opened);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "slow ok 0, \"count=1\", a ok 1@13/k");
    rig_close(&rig);
}

static void a_trigger_that_is_removed_and_added_during_its_run_starts_afresh(void)
{
    begin();
    rig_add(&rig, "a", PAIRS("plugin=sleep", "duration=10s"));
    CHECK_INT(tickbox_trigger_add(rig.scheduler, "t", PAIRS("job=a", "after=1s"), NULL), 0);
    rig_advance(&rig, 2);

    CHECK_INT(tickbox_trigger_remove(rig.scheduler, "t", NULL), 0);
    CHECK_INT(tickbox_trigger_add(rig.scheduler, "t", PAIRS("job=a", "after=1s"), NULL), 0);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a ok 1, a ok 3@11");
    rig_close(&rig);
}

static void note_updates(tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->update_count; i++)
        rig_note(&rig, "update of %s", exchange->updates[i].item.job);
}

static void the_last_update_of_a_removed_job_outlives_the_job(void)
{
    after_exchange = note_updates;
    begin();
    rig_add(&rig, "gone", PAIRS("plugin=counter"));
    rig_submit(&rig, "gone", "k", 100, NULL);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "gone", NULL), 0);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "update of gone, gone cancelled 100/k");
    rig_close(&rig);
    after_exchange = NULL;
}

static struct latch claimed = LATCH_INIT;
static uint64_t holder;

/* From the exchange that claims the trigger on, the node's clock is two days ahead. */
static void fall_behind_at_the_claim(tickbox_exchange *exchange)
{
    static bool is_behind;

    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (strcmp(exchange->facts[i].name, "trigger a") == 0)
            holder = tb_trigger_header_read(exchange->facts[i].value).holder;
    }
    is_behind |= holder != 0;
    if (is_behind) {
        exchange->store_time = exchange->now - 48 * TICKBOX_HOUR;
        latch_raise(&claimed);
    }
}

static struct latch exchanged = LATCH_INIT;

static void stay_far_ahead(tickbox_exchange *exchange)
{
    exchange->store_time = exchange->now + 48 * TICKBOX_HOUR;
    if (exchange->clock_step != 0)
        rig_note(&rig, "items were moved");
    latch_raise(&exchanged);
}

static void a_lone_node_that_starts_with_its_clock_behind_moves_no_items(void)
{
    rig_open(&rig, "single-thread");
    CHECK_INT(tickbox_clock_set(rig.clock, 2 * RIG_START), 0);
    open_store_and_start();
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_submit(&rig, "a", "k", 100, NULL);
    rig_close(&rig);

    /* Only a real clock is compared with the store's. */
    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    lease = TICKBOX_HOUR;
    after_exchange = stay_far_ahead;
    open_store_and_start();
    latch_await(&exchanged, 1);
    tb_store_poll(rig.scheduler);
    latch_await(&exchanged, 2);
    CHECK_TEXT(rig_trace(&rig), "");
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

static void stay_far_behind(tickbox_exchange *exchange)
{
    exchange->store_time = exchange->now - 48 * TICKBOX_HOUR;
    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (strcmp(exchange->facts[i].name, "clock") == 0)
            rig_note(&rig, "its time was stored");
    }
    if (exchange->request_count > 0)
        rig_note(&rig, "submitted");
}

/* The next node would take that time for a step back, and move the items. */
static void a_lone_node_whose_clock_is_ahead_does_not_store_its_time(void)
{
    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    lease = TICKBOX_HOUR;
    after_exchange = stay_far_behind;
    open_store();
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_submit(&rig, "a", "k", 100, NULL);
    CHECK_TEXT(rig_trace(&rig), "submitted");
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

static void a_node_whose_clock_is_off_gives_back_the_trigger_that_it_claimed(void)
{
    /* Only a real clock is compared with the store's. */
    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    after_exchange = fall_behind_at_the_claim;
    open_store_and_start();
    rig_add(&rig, "a", PAIRS("plugin=counter", "after=0"));
    latch_await(&claimed, 1);

    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);
    CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_FOREVER), 0);
    CHECK(holder == 0);
    CHECK_TEXT(rig_trace(&rig), "");
    rig_close(&rig);
    after_exchange = NULL;
}

static atomic_bool is_clock_off;
static int64_t held = -1;

static void watch_the_share(tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->fact_count; i++) {
        const tickbox_fact *const fact = &exchange->facts[i];

        if (strncmp(fact->name, "share ", strlen("share ")) == 0)
            held = tb_read_number(&(struct tb_reader){.next = fact->value ? fact->value : ""});
    }
    if (is_clock_off)
        exchange->store_time = exchange->now - 48 * TICKBOX_HOUR;
}

/* The submission waits for an exchange, which reveals the clock. */
static int put_the_clock_off(tickbox_run *run, void *argument)
{
    const tickbox_one_shot later = {.key = "k", .delay = TICKBOX_HOUR};

    (void)argument;
    is_clock_off = true;
    return tickbox_job_submit(tickbox_run_scheduler(run), "a", &later, 1, NULL);
}

static void expect_ok(const tickbox_record *record, void *argument)
{
    (void)argument;
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_OK);
}

static void a_node_whose_clock_is_off_lets_go_of_its_locks(void)
{
    const struct tb_lock_spec lock = {"l", 1, 100, TICKBOX_HOUR};

    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    after_exchange = watch_the_share;
    open_store_and_start();
    rig_add_function(&rig, "a", PAIRS("lock=l"), put_the_clock_off, NULL);

    /* A store that is not shared keeps only the shares of locks with a rate. */
    REQUIRE(tb_jobs_set_locks(rig.scheduler, &lock, 1) == 0);
    CHECK_INT(tickbox_job_run_now(rig.scheduler, "a", expect_ok, NULL, NULL), 0);
    rig_close(&rig);
    CHECK_INT(held, 0);
    after_exchange = NULL;
}

enum { HOUR = 3600, SCHEDULES = 700 };

static size_t steps;
static size_t most_updates;

static void fail_after_the_second_step(tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->take_count; i++)
        steps += strcmp(exchange->takes[i].lane, TICKBOX_LANE_SCHEDULES) == 0;
    most_updates = TB_MAX(most_updates, exchange->update_count);
    if (steps >= 2)
        failure = -EIO;
}

static void boot_with_days_off(const char *days)
{
    rig_restart(&rig, "single-thread");
    failure = 0;
    REQUIRE(tickbox_scheduler_configure(rig.scheduler, PAIRS("timezone=UTC"), NULL) == 0);
    rig_set(&rig, "calendar", "off", PAIRS(days));
    open_store_and_start();
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    rig_advance(&rig, 0);
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void replanning_goes_in_steps_and_survives_a_crash(void)
{
    char key[16];

    rig_open(&rig, NULL);
    boot_with_days_off("weekdays=fri");
    for (int i = 0; i < SCHEDULES; i++) {
        (void)snprintf(key, sizeof key, "%d", i);
        REQUIRE(tickbox_job_schedule(rig.scheduler, "a", key, PAIRS("cron=0 8 * * *", "except=off"),
                                     NULL) == 0);
    }
    rig_advance(&rig, HOUR);

    after_exchange = fail_after_the_second_step;
    close_gate();
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    latch_raise(&opened);
    rig_advance(&rig, 0);
    rig_restart(&rig, NULL);
    after_exchange = NULL;
    CHECK(most_updates < SCHEDULES / 2);

    /* A firing that the edit has added is not lost, though its time passes before it is planned. */
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(8 * HOUR)), 0);
    boot_with_days_off("weekdays=sun");
    CHECK_INT(count_in(rig_trace(&rig), "a ok 28800@32400/"), SCHEDULES);
    rig_close(&rig);
}

static void a_schedule_from_after_a_step_back_between_two_schedulers_does_not_follow_it(void)
{
    begin();
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    rig_submit(&rig, "a", "old", 0, NULL);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "a ok 0/old");

    rig_restart(&rig, "single-thread");
    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START - 48 * TICKBOX_HOUR), 0);
    open_store();
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "new", PAIRS("after=10s"), NULL), 0);
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(5)), 0);
    rig_start(&rig);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a ok -172790/new");
    rig_close(&rig);
}

static void an_edited_calendar_is_not_lost_with_the_lease(void)
{
    rig_open(&rig, NULL);
    boot_with_days_off("weekdays=fri");
    REQUIRE(tickbox_job_schedule(rig.scheduler, "a", "k", PAIRS("cron=0 8 * * *", "except=off"),
                                 NULL) == 0);
    rig_advance(&rig, HOUR);

    failure = -ESTALE;
    rig_set(&rig, "calendar", "off", PAIRS("weekdays=sun"));
    rig_advance(&rig, 8 * HOUR);
    CHECK_TEXT(rig_trace(&rig), "a ok 28800/k");
    rig_close(&rig);
}

static void the_successor_of_a_removed_job_is_cancelled_at_once(void)
{
    begin();
    rig_add(&rig, "gone", PAIRS("plugin=sleep", "duration=10s"));
    rig_submit(&rig, "gone", "k", 0, NULL);
    rig_advance(&rig, 1);
    rig_submit(&rig, "gone", "k", 1, NULL);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "gone", NULL), 0);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "gone cancelled 2/k");

    rig_add(&rig, "gone", PAIRS("plugin=sleep", "duration=10s"));
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "gone ok 0/k");
    rig_close(&rig);
}

static int always_fail(tickbox_run *run, void *unused)
{
    (void)run;
    (void)unused;
    return 1;
}

static void note_id(const tickbox_pending *pending, void *id)
{
    (void)snprintf(id, sizeof(tickbox_id), "%s", pending->id);
}

static void choosing_failed_runs_reads_only_those(void)
{
    tickbox_id id = {""};

    begin();
    rig_add_function(&rig, "a", NULL, always_fail, NULL);
    REQUIRE(tickbox_trigger_add(rig.scheduler, "once", PAIRS("job=a", "after=1s"), NULL) == 0);
    for (const char *const *key = PAIRS("p", "q", "r", "s", "t"); *key; key++)
        rig_submit(&rig, "a", *key, 1, NULL);
    rig_advance(&rig, 2);
    CHECK_INT(rig_status(&rig, "a").failed, 6);
    CHECK_INT(tickbox_pause(rig.scheduler, &(tickbox_selector){.job = "a"}, NULL), 1);

    const tickbox_selector by_key = {.job = "a", .key = "q", .failed = true, .limit = 10};
    const tickbox_selector selectors[] = {
        {.job = "a", .run = id.text},
        {.job = "a", .key = "r"},
        {.job = "a", .trigger = "once"},
    };

    items_read = 0;
    CHECK(tickbox_get_pending(rig.scheduler, &by_key, note_id, id.text, NULL) >= 0);
    CHECK_INT(tickbox_retry(rig.scheduler, &(tickbox_selector){.job = "a", .run = "?"}, NULL), 0);
    CHECK_INT(items_read, 1);
    for (size_t i = 0; i < TB_COUNT(selectors); i++) {
        CHECK_INT(tickbox_retry(rig.scheduler, &selectors[i], NULL), 1);
        CHECK_INT(items_read, i + 2);
    }
    rig_close(&rig);
}

static int nap(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_sleep(run, SECONDS(10));
}

static void an_executor_that_looks_ahead_sees_a_key_behind_a_long_backlog(void)
{
    enum { BACKLOG = 10000 };
    static tickbox_one_shot one_shots[BACKLOG];
    static char keys[BACKLOG][16];
    char plugin[4096];

    (void)snprintf(plugin, sizeof plugin, "plugin=%s/tests/examples/.libs/fair_tenants.so",
                   getenv("TEST_BUILD_DIR"));
    for (size_t i = 0; i < BACKLOG; i++) {
        (void)snprintf(keys[i], sizeof keys[i], "ann:%zu", i);
        one_shots[i] = (tickbox_one_shot){.key = keys[i], .delay = SECONDS(1)};
    }

    begin();
    REQUIRE(tickbox_executor_add(rig.scheduler, "fair", PAIRS(plugin, "threads=1"), NULL) == 0);
    rig_add_function(&rig, "a", PAIRS("executor=fair"), nap, NULL);
    REQUIRE(tickbox_job_submit(rig.scheduler, "a", one_shots, BACKLOG, NULL) == 0);
    rig_submit(&rig, "a", "bob:0", 2, NULL);
    rig_advance(&rig, 35);
    CHECK_TEXT(rig_trace(&rig), "a ok 1/ann:0, a ok 1@11/ann:1, a ok 2@21/bob:0");
    rig_close(&rig);
}

/* ---- A start whose commit is held up ---- */

static void close_gate_at_a_start(void)
{
    closings++;
    closes_at_a_start = true;
}

/* Adds the job `a`, and returns once its first run awaits its commit. */
static void hold_up_a_trigger(const char *setting)
{
    begin();
    REQUIRE(tickbox_scheduler_configure(rig.scheduler, PAIRS("timezone=UTC"), NULL) == 0);
    close_gate_at_a_start();
    rig_add_function(&rig, "a", PAIRS("recover=skip", "every=1h", setting), succeed, NULL);
    latch_await(&arrived, closings);
}

static const char *trace_after_the_commit(int64_t seconds)
{
    latch_raise(&opened);
    rig_advance(&rig, seconds);
    return rig_trace(&rig);
}

static void a_held_start_is_cancelled_when_its_job_is_disabled(void)
{
    hold_up_a_trigger(NULL);
    rig_set(&rig, "job", "a", PAIRS("every=1h", "enabled=no"));
    CHECK_TEXT(trace_after_the_commit(60), "a cancelled 0");
    CHECK_TEXT(rig.cause, "its job was disabled");
    rig_close(&rig);
}

static void a_held_start_is_cancelled_when_its_trigger_is_removed(void)
{
    hold_up_a_trigger(NULL);
    rig_set(&rig, "job", "a", NULL);
    CHECK_TEXT(trace_after_the_commit(60), "a cancelled 0");
    rig_close(&rig);
}

static void a_held_start_waits_for_a_pause_to_end(void)
{
    hold_up_a_trigger(NULL);
    foreign_fact = &(tickbox_fact){.job = "a", .name = "paused", .value = "0 "};
    CHECK_TEXT(trace_after_the_commit(HOUR + 60), "");
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, "a", NULL), 1);
    rig_advance(&rig, 0);
    CHECK_TEXT(rig_trace(&rig), "a missed 0, a ok 3600@3660");
    rig_close(&rig);
}

static void a_held_start_does_not_come_after_the_end(void)
{
    hold_up_a_trigger("end=2027-01-01 00:01");
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(600)), 0);
    CHECK_TEXT(trace_after_the_commit(60), "a missed 0");
    CHECK_CONTAINS(rig.cause, "no run starts after its end");
    rig_close(&rig);
}

static void a_held_start_waits_for_the_next_window(void)
{
    hold_up_a_trigger("window=00:00-00:05");
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(600)), 0);
    CHECK_TEXT(trace_after_the_commit(24 * HOUR), "a missed 0, a ok 86400");
    rig_close(&rig);
}

static void a_held_one_shot_is_kept_while_its_job_is_disabled(void)
{
    begin();
    rig_add_function(&rig, "a", PAIRS("recover=skip"), succeed, NULL);
    close_gate_at_a_start();
    rig_submit(&rig, "a", "k", 0, NULL);
    latch_await(&arrived, closings);
    CHECK_TEXT(tb_jobs_unfinished(rig.scheduler).longest_job, "a");

    rig_set(&rig, "job", "a", PAIRS("enabled=no"));
    CHECK_TEXT(trace_after_the_commit(60), "");
    rig_set(&rig, "job", "a", NULL);
    rig_advance(&rig, 0);
    CHECK_TEXT(rig_trace(&rig), "a ok 0@60/k");
    rig_close(&rig);
}

static void *cancel_the_key(void *answer)
{
    *(int *)answer = tickbox_job_cancel(rig.scheduler, "a", "k", NULL);
    return NULL;
}

static bool is_a_request_awaited(void)
{
    tb_lock(rig.scheduler);
    const bool is_awaited = tb_requests_are_awaited(tb_store_of(tb_jobs_of(rig.scheduler)));
    tb_unlock(rig.scheduler);
    return is_awaited;
}

static void a_cancel_that_is_committed_with_a_start_says_that_it_prevented_the_run(void)
{
    pthread_t thread;
    int answer = -1;

    begin();
    rig_add(&rig, "slow", PAIRS("plugin=sleep", "duration=10s", "after=0"));
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_submit(&rig, "a", "k", 1, NULL);
    rig_advance(&rig, 5);

    close_gate();
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(5)), 0);
    while (tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING) > 0)
        sched_yield();
    REQUIRE(pthread_create(&thread, NULL, cancel_the_key, &answer) == 0);
    while (!is_a_request_awaited())
        sched_yield();
    CHECK_CONTAINS(trace_after_the_commit(60), "a cancelled 1");
    REQUIRE(pthread_join(thread, NULL) == 0);
    CHECK_INT(answer, 1);
    rig_close(&rig);
}

/* ---- Leases ---- */

static void a_follower_of_a_start_that_is_lost_with_the_lease_comes_with_the_rerun(void)
{
    begin();
    rig_add_function(&rig, "told", NULL, succeed, NULL);
    rig_add(&rig, "a", PAIRS("plugin=sleep", "duration=10s", "on_start=told"));
    close_gate_at_a_start();
    rig_submit(&rig, "a", "k", 0, NULL);
    latch_await(&arrived, closings);
    failure = -ESTALE;

    const char *const trace = trace_after_the_commit(60);

    CHECK_CONTAINS(trace, "a lost 0/k");
    CHECK_INT(count_in(trace, "told ok"), 1);
    rig_close(&rig);
}

static tickbox_duration longest_absence;

static void note_the_end_of_a_call(tickbox_exchange *exchange)
{
    const tickbox_instant stop_at = RIG_START + lease / 100 * 60;

    if (exchange->now < stop_at)
        longest_absence = TB_MAX(longest_absence, exchange->now + exchange->timeout - RIG_START);
    else if (exchange->now == stop_at)
        rig_note(&rig, "back in time");
}

/* Nothing else would stop a run that keeps the loop busy. */
static void the_thread_of_the_store_is_back_when_runs_must_be_stopped(void)
{
    lease = SECONDS(2);
    begin();
    rig_advance(&rig, 0);
    failure = -EIO;
    after_exchange = note_the_end_of_a_call;
    rig_advance(&rig, 5);
    CHECK_INT(longest_absence, lease / 100 * 60);
    CHECK_TEXT(rig_trace(&rig), "back in time");
    failure = 0;
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

static void note_deleted_stops(tickbox_exchange *exchange)
{
    const tickbox_fact *const stop = find_fact(exchange, "stop ");

    if (stop && !stop->value)
        rig_note(&rig, "deleted at %d", (int)rig_seconds(exchange->now));
}

static void an_interrupt_for_a_node_that_has_gone_is_deleted_after_a_day(void)
{
    after_exchange = note_deleted_stops;
    begin();
    rig_advance(&rig, 0);
    foreign_fact =
        &(tickbox_fact){.job = "a", .name = "stop 2 id", .value = "1798761600000000000 "};
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_advance(&rig, 0);
    rig_add(&rig, "b", PAIRS("plugin=counter"));
    rig_advance(&rig, 48 * HOUR);
    CHECK_TEXT(rig_trace(&rig), "deleted at 86400");
    rig_close(&rig);
    after_exchange = NULL;
}

/* ---- Rates ---- */

static tickbox_duration clock_error;
static size_t longest_value;

static void tell_the_true_time(tickbox_exchange *exchange)
{
    exchange->store_time = exchange->now - clock_error;
    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (exchange->facts[i].value)
            longest_value = TB_MAX(longest_value, strlen(exchange->facts[i].value));
    }
}

static void boot_with_a_rate(void)
{
    rig_restart(&rig, "single-thread");
    rig_load(&rig, "[lock l]\nrate = 200/h\n");
    open_store_and_start();
    rig_add_function(&rig, "a", PAIRS("lock=l"), succeed, NULL);
}

static void a_rate_is_exact_for_a_node_whose_clock_is_ahead_and_costs_the_same_for_each_start(void)
{
    char key[16];

    lease = 24 * TICKBOX_HOUR;
    after_exchange = tell_the_true_time;
    rig_open(&rig, NULL);
    boot_with_a_rate();
    for (int i = 0; i < 201; i++) {
        (void)snprintf(key, sizeof key, "%d", i);
        rig_submit(&rig, "a", key, i == 0 ? 0 : 1, NULL);
    }
    rig_advance(&rig, 1);
    CHECK_INT(count_in(rig_trace(&rig), "a ok"), 200);
    CHECK(longest_value < 1000);

    rig_restart(&rig, NULL);
    clock_error = 2 * TICKBOX_HOUR;
    CHECK_INT(tickbox_clock_jump(rig.clock, clock_error), 0);
    boot_with_a_rate();
    rig_submit(&rig, "a", "last", 0, NULL);
    rig_advance(&rig, 2 * HOUR);
    CHECK_TEXT(rig_trace(&rig), "a ok 1@10800/200, a ok 7201@10801/last");
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

/* ---- Opening and closing ---- */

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

static void note_job(const tickbox_record *record, void *argument)
{
    (void)argument;
    rig_note(&rig, "%s", record->job);
}

static void a_read_that_the_opening_of_a_store_overtakes_reads_the_store(void)
{
    begin();
    rig_add_function(&rig, "a", PAIRS("after=0"), succeed, NULL);
    rig_advance(&rig, 1);
    rig_restart(&rig, NULL);

    struct tb_jobs *const jobs = tb_jobs_of(rig.scheduler);
    const struct tb_backend *const memory = tb_backend_to_read(jobs);

    open_store();
    CHECK_INT(memory->read_records(jobs, &(tickbox_selector){.limit = 9}, note_job, NULL, NULL), 0);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a");
    rig_close(&rig);
}

TESTS(TEST(an_executor_that_looks_ahead_sees_a_key_behind_a_long_backlog),
      TEST(choosing_failed_runs_reads_only_those),
      TEST(a_run_that_waits_for_its_commit_does_not_use_up_its_timeout),
      TEST(a_trigger_that_is_removed_and_added_during_its_run_starts_afresh),
      TEST(the_last_update_of_a_removed_job_outlives_the_job),
      TEST(a_lone_node_that_starts_with_its_clock_behind_moves_no_items),
      TEST(a_lone_node_whose_clock_is_ahead_does_not_store_its_time),
      TEST(a_node_whose_clock_is_off_gives_back_the_trigger_that_it_claimed),
      TEST(a_node_whose_clock_is_off_lets_go_of_its_locks),
      TEST(replanning_goes_in_steps_and_survives_a_crash),
      TEST(a_schedule_from_after_a_step_back_between_two_schedulers_does_not_follow_it),
      TEST(an_edited_calendar_is_not_lost_with_the_lease),
      TEST(the_successor_of_a_removed_job_is_cancelled_at_once),
      TEST(a_held_start_is_cancelled_when_its_job_is_disabled),
      TEST(a_held_start_is_cancelled_when_its_trigger_is_removed),
      TEST(a_held_start_waits_for_a_pause_to_end), TEST(a_held_start_does_not_come_after_the_end),
      TEST(a_held_start_waits_for_the_next_window),
      TEST(a_held_one_shot_is_kept_while_its_job_is_disabled),
      TEST(a_cancel_that_is_committed_with_a_start_says_that_it_prevented_the_run),
      TEST(a_follower_of_a_start_that_is_lost_with_the_lease_comes_with_the_rerun),
      TEST(the_thread_of_the_store_is_back_when_runs_must_be_stopped),
      TEST(an_interrupt_for_a_node_that_has_gone_is_deleted_after_a_day),
      TEST(a_rate_is_exact_for_a_node_whose_clock_is_ahead_and_costs_the_same_for_each_start),
      TEST(firings_that_were_missed_in_a_pause_blame_it_after_a_restart),
      TEST(a_resume_that_has_failed_is_not_made_once_the_store_works_again),
      TEST(a_job_that_is_paused_anew_after_an_upgrade_stays_so_when_all_is_resumed),
      TEST(a_pause_is_answered_after_a_shutdown_before_the_start),
      TEST(a_read_that_the_opening_of_a_store_overtakes_reads_the_store));
