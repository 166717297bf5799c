/* What the host does for executors that it does not ship: the examples, and some that misbehave. */
#include "engine/run.h"
#include "unit/rig.h"

#include <stdio.h>
#include <stdlib.h>

static struct rig rig;

static int nap(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_sleep(run, SECONDS(10));
}

static void open_with_example(const char *name, const char *option)
{
    char plugin[4096];

    (void)snprintf(plugin, sizeof plugin, "plugin=%s/tests/examples/.libs/%s.so",
                   getenv("TEST_BUILD_DIR"), name);
    rig_open(&rig, NULL);
    REQUIRE(tickbox_executor_add(rig.scheduler, "own", PAIRS(plugin, option), NULL) == 0);
    rig_add_function(&rig, "a", PAIRS("executor=own"), nap, NULL);
    rig_start(&rig);
}

static void the_rate_limiter_is_asked_again_and_drops_what_is_withdrawn(void)
{
    open_with_example("rate_limit", "interval=3s");
    for (const char *const *key = PAIRS("p", "q", "r", "s"); *key; key++)
        rig_submit(&rig, "a", *key, 1, NULL);
    rig_advance(&rig, 2);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "q", NULL), 1);
    rig_advance(&rig, 1);
    (void)rig_trace(&rig);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "a ok 1/p, a ok 1@4/r, a ok 1@7/s");
    rig_close(&rig);
}

static void the_rate_limiter_hears_of_a_shutdown_and_of_a_clock_set_back(void)
{
    const tickbox_timer_options options = {.executor = "own"};

    open_with_example("rate_limit", "interval=1m");
    for (int i = 0; i < 4; i++)
        CHECK_INT(tickbox_timer_schedule(rig.scheduler, &options, nap, NULL, NULL), 0);
    rig_advance(&rig, 20);
    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START - SECONDS(86400)), 0);
    rig_advance(&rig, 75);
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_COMPLETED), 2);
    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);
    CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_MINUTE), 0);
    rig_close(&rig);
}

static void tenants_are_told_apart_by_data_and_by_key(void)
{
    open_with_example("fair_tenants", "threads=1");
    for (const char *const *key = PAIRS("ann:1", "ann:2", "ann:3", "ann:4", "eve:1"); *key; key++)
        rig_submit(&rig, "a", *key, 1, NULL);
    rig_submit(&rig, "a", "ann:5", 2, PAIRS("tenant=bob"));
    rig_advance(&rig, 3);
    CHECK_INT(tickbox_job_cancel(rig.scheduler, "a", "eve:1", NULL), 1);
    rig_advance(&rig, 1);
    (void)rig_trace(&rig);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a ok 1/ann:1, a ok 1@11/ann:2, a ok 2@21/ann:5, "
                                "a ok 1@31/ann:3, a ok 1@41/ann:4");
    rig_close(&rig);
}

/* An executor with room for one run, which looks at all that it can. */
static tickbox_run *kept;
static bool holding;
static int destroyed;

static bool keep(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const char *const seen = host->data(run, "count");

    (void)instance;
    rig_note(&rig, "saw %s of %s", seen ? seen : "none", host->trigger(run) ? "a trigger" : "none");
    CHECK_INT(host->set_data(run, "count", "0"), -ENOTSUP);
    CHECK_INT(host->print(run, "lost"), -ENOTSUP);
    CHECK(!host->all_data(run)[0]);
    kept = run;
    return true;
}

static tickbox_run *give(const tickbox_host *host, void *instance)
{
    tickbox_run *const run = holding ? NULL : kept;

    (void)host;
    (void)instance;
    if (run)
        kept = NULL;
    return run;
}

static void stop_holding(const tickbox_host *host, void *instance)
{
    (void)host;
    (void)instance;
    holding = false;
}

static const char *excuse(const tickbox_host *host, void *instance, tickbox_run *run)
{
    (void)instance;
    return host->trigger(run);
}

static void decline_kept(const tickbox_host *host, void *instance)
{
    (void)instance;
    destroyed++;
    if (kept)
        host->decline(kept);
    kept = NULL;
}

static void open_with(const tickbox_executor_functions *functions, uint32_t abi_version)
{
    static tickbox_plugin plugin;

    plugin = (tickbox_plugin){.abi_version = abi_version,
                              .size = sizeof plugin,
                              .kind = TICKBOX_PLUGIN_EXECUTOR,
                              .name = "own",
                              .destroy = decline_kept,
                              .functions = functions};
    destroyed = 0;
    rig_open(&rig, NULL);
    REQUIRE(tickbox_plugin_register(rig.scheduler, &plugin, NULL) == 0);
}

static const tickbox_executor_functions lent = {.execute_in_a_box = keep,
                                                .next_run = give,
                                                .shutting_down = stop_holding,
                                                .why_waiting = excuse};

static void reading_data_in_an_executor_loses_no_update(void)
{
    open_with(&lent, TICKBOX_ABI_VERSION);
    rig_add(&rig, "a", PAIRS("executor=own", "plugin=counter", "every=10s"));
    rig_start(&rig);
    for (int i = 0; i < 3; i++) {
        (void)rig_trace(&rig);
        rig_advance(&rig, i == 0 ? 5 : 10);
    }
    CHECK_TEXT(rig_trace(&rig), "saw 2 of a trigger, \"count=3\", a ok 20");
    rig_close(&rig);
}

static void the_host_skips_for_an_executor_that_says_nothing_of_overlap(void)
{
    open_with(&lent, 1);
    rig_add_function(&rig, "a", PAIRS("executor=own", "every=7s", "overlap=skip"), nap, NULL);
    rig_start(&rig);
    rig_advance(&rig, 11);
    CHECK_TEXT(rig_trace(&rig), "saw none of a trigger, a skipped 7, a ok 0");
    CHECK_CONTAINS(rig.cause, "overlap = skip");
    rig_close(&rig);
}

static void an_executor_says_why_a_run_waits(void)
{
    open_with(&lent, TICKBOX_ABI_VERSION);
    holding = true;
    rig_add_function(&rig, "a", PAIRS("executor=own", "every=1h"), nap, NULL);
    rig_start(&rig);
    rig_advance(&rig, 1);
    tb_lock(rig.scheduler);
    CHECK_TEXT(tb_run_why_waiting(kept), "a");
    tb_unlock(rig.scheduler);
    rig_close(&rig);
}

static void an_executor_with_threads_may_keep_runs_until_it_is_destroyed(void)
{
    static const tickbox_executor_functions threaded = {.execute_in_a_box = keep};

    open_with(&threaded, 1);
    rig_add_function(&rig, "a", PAIRS("executor=own", "every=1h"), nap, NULL);
    rig_start(&rig);
    rig_advance(&rig, 1);
    CHECK(kept);
    CHECK_INT(tickbox_executor_count(rig.scheduler, "own", TICKBOX_EXECUTOR_LIMIT), -ENOTSUP);
    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);
    REQUIRE(tickbox_scheduler_await(rig.scheduler, TICKBOX_MINUTE) == 0);
    rig_close(&rig);
    CHECK_INT(destroyed, 1);
}

TESTS(TEST(the_rate_limiter_is_asked_again_and_drops_what_is_withdrawn),
      TEST(the_rate_limiter_hears_of_a_shutdown_and_of_a_clock_set_back),
      TEST(tenants_are_told_apart_by_data_and_by_key),
      TEST(reading_data_in_an_executor_loses_no_update),
      TEST(the_host_skips_for_an_executor_that_says_nothing_of_overlap),
      TEST(an_executor_says_why_a_run_waits),
      TEST(an_executor_with_threads_may_keep_runs_until_it_is_destroyed));
