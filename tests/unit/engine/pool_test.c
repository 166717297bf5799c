/* The shipped pools: their limits, how jobs take turns in them, and changing their size. */
#include "unit/rig.h"

#include <stdio.h>

static struct rig rig;

static int nap(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_sleep(run, SECONDS(10));
}

static int64_t count(const char *executor, tickbox_executor_counter counter)
{
    return tickbox_executor_count(rig.scheduler, executor, counter);
}

static void submit_keys(const char *job, int keys, int64_t seconds)
{
    for (int i = 0; i < keys; i++) {
        char key[16];

        (void)snprintf(key, sizeof key, "%d", i);
        rig_submit(&rig, job, key, seconds, NULL);
    }
}

static void add_pool(const char *plugin, const char *threads)
{
    REQUIRE(tickbox_executor_add(rig.scheduler, "pool", PAIRS(plugin, threads), NULL) == 0);
}

static void a_thread_pool_allows_64_runs_of_each_job_and_of_the_timers(void)
{
    rig_open(&rig, "thread-pool");
    rig_add_function(&rig, "a", NULL, nap, NULL);
    rig_add_function(&rig, "b", NULL, nap, NULL);
    rig_start(&rig);
    submit_keys("a", 70, 0);
    submit_keys("b", 3, 0);
    for (int i = 0; i < 65; i++)
        CHECK_INT(tickbox_timer_after(rig.scheduler, 0, nap, NULL, NULL), 0);

    rig_advance(&rig, 1);
    CHECK_INT(count(NULL, TICKBOX_EXECUTOR_LIMIT), 1024);
    CHECK_INT(rig_status(&rig, "a").running, 64);
    CHECK_INT(count(NULL, TICKBOX_EXECUTOR_RUNNING), 64 + 3 + 64);
    rig_advance(&rig, 10);
    CHECK_INT(count(NULL, TICKBOX_EXECUTOR_RUNNING), 6 + 1);
    CHECK_INT(count(NULL, TICKBOX_EXECUTOR_MOST_THREADS), 64 + 3 + 64);
    rig_close(&rig);
}

static void with_threads_one_job_may_have_them_all(void)
{
    rig_open(&rig, NULL);
    add_pool("plugin=thread-pool", "threads=66");
    rig_add_function(&rig, "a", PAIRS("executor=pool"), nap, NULL);
    rig_start(&rig);
    submit_keys("a", 70, 0);
    rig_advance(&rig, 1);
    CHECK_INT(count("pool", TICKBOX_EXECUTOR_RUNNING), 66);
    CHECK_INT(count("pool", TICKBOX_EXECUTOR_WAITING), 4);
    rig_close(&rig);
}

static void check_turns(const char *plugin, const char *scope)
{
    rig_open(&rig, NULL);
    add_pool(plugin, "threads=1");
    rig_add_function(&rig, "a", PAIRS("executor=pool", scope), nap, NULL);
    rig_add_function(&rig, "b", PAIRS("executor=pool", scope), nap, NULL);
    rig_start(&rig);
    submit_keys("a", 4, 1);
    submit_keys("b", 2, 2);
    rig_advance(&rig, 61);
    CHECK_TEXT(rig_trace(&rig), "a ok 1/0, a ok 1@11/1, b ok 2@21/0, a ok 1@31/2, b ok 2@41/1, "
                                "a ok 1@51/3");
    rig_close(&rig);
}

static void jobs_take_turns_in_both_pools(void)
{
    check_turns("plugin=thread-pool", NULL);
    check_turns("plugin=non-overlapping-pool", "overlap_scope=key");
}

static void priority_goes_before_turns_among_runs_of_one_instant(void)
{
    rig_open(&rig, NULL);
    rig_load(&rig, "[scheduler]\nexecutor = pool\n"
                   "[executor pool]\nplugin = thread-pool\nthreads = 1\n"
                   "[defaults]\nplugin = sleep\nduration = 1s\n"
                   "[job a]\n[job b]\n[job c]\n"
                   "[trigger c1]\njob = c\nafter = 5s\npriority = -1\n"
                   "[trigger a9]\njob = a\nafter = 5s\npriority = 9\n"
                   "[trigger a8]\njob = a\nafter = 5s\npriority = 8\n"
                   "[trigger a7]\njob = a\nafter = 5s\npriority = 7\n"
                   "[trigger a0]\njob = a\nafter = 5s\n"
                   "[trigger b5]\njob = b\nafter = 5s\npriority = 5\n");
    rig_start(&rig);
    rig_advance(&rig, 20);
    CHECK_TEXT(rig_trace(&rig), "a ok 5, a ok 5@6, a ok 5@7, b ok 5@8, a ok 5@9, c ok 5@10");
    rig_close(&rig);
}

static void check_withdrawal(const char *plugin, const char *threads)
{
    rig_open(&rig, NULL);
    add_pool(plugin, threads);
    rig_add_function(&rig, "a", PAIRS("executor=pool"), nap, NULL);
    rig_add_function(&rig, "b", PAIRS("executor=pool"), nap, NULL);
    rig_start(&rig);
    submit_keys("a", 1, 1);
    submit_keys("b", 6, 2);
    rig_advance(&rig, 3);

    /* The first, one in the middle and the last. */
    for (const char *const *key = PAIRS("0", "3", "5"); *key; key++)
        CHECK_INT(tickbox_job_cancel(rig.scheduler, "b", *key, NULL), 1);
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING), 3);
    rig_submit(&rig, "b", "late", 0, NULL);
    rig_advance(&rig, 1);
    (void)rig_trace(&rig);
    rig_advance(&rig, 50);
    CHECK_TEXT(rig_trace(&rig), "a ok 1/0, b ok 2@11/1, b ok 2@21/2, b ok 2@31/4, b ok 3@41/late");
    rig_close(&rig);
}

static void a_withdrawn_run_leaves_every_shipped_executor_at_once(void)
{
    check_withdrawal("plugin=thread-pool", "threads=1");
    check_withdrawal("plugin=non-overlapping-pool", "threads=1");
    check_withdrawal("plugin=single-thread", NULL);
}

static void load_pool(const char *options)
{
    char ini[256];

    (void)snprintf(ini, sizeof ini,
                   "[scheduler]\nexecutor = pool\n[executor pool]\nplugin = thread-pool\n%s\n"
                   "[defaults]\nplugin = sleep\nduration = 10s\n[job a]\n[job b]\n",
                   options);
    rig_load(&rig, ini);
}

static void runs_from_before_a_reload_count_against_the_new_limit(void)
{
    rig_open(&rig, NULL);
    load_pool("threads = 1");
    rig_start(&rig);
    submit_keys("a", 1, 0);
    rig_advance(&rig, 1);
    load_pool("threads = 1\nidle_timeout = 5s");
    submit_keys("b", 3, 0);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "a ok 0/0");

    /* One run is in progress until 20, and leaves room for one more. */
    load_pool("threads = 2");
    submit_keys("a", 2, 0);
    rig_advance(&rig, 1);
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_RUNNING), 2);
    rig_advance(&rig, 8);
    CHECK_TEXT(rig_trace(&rig), "b ok 1@10/0");
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_RUNNING), 2);
    rig_close(&rig);
}

static void note_start(const char *executor, void *started)
{
    CHECK_TEXT(executor, "pool");
    CHECK(count(executor, TICKBOX_EXECUTOR_THREADS) > 0); /* so no lock is held */
    latch_raise(started);
}

static void a_pool_grows_and_shrinks_and_tells_of_each_new_thread(void)
{
    struct latch started = LATCH_INIT;

    rig_open(&rig, "single-thread");
    add_pool("plugin=thread-pool", "threads=2");
    rig_add_function(&rig, "a", PAIRS("executor=pool"), nap, NULL);
    CHECK_INT(tickbox_scheduler_set_worker_hook(rig.scheduler, note_start, &started), 0);
    rig_start(&rig);
    CHECK_INT(tickbox_scheduler_set_worker_hook(rig.scheduler, NULL, NULL), -EBUSY);
    submit_keys("a", 9, 0);
    rig_advance(&rig, 1);

    CHECK_INT(tickbox_executor_resize(rig.scheduler, "pool", 5), 0);
    rig_advance(&rig, 1);
    CHECK_INT(count("pool", TICKBOX_EXECUTOR_RUNNING), 5);
    CHECK_INT(tickbox_executor_resize(rig.scheduler, "pool", 1), 0);
    rig_advance(&rig, 10);
    CHECK_INT(count("pool", TICKBOX_EXECUTOR_RUNNING), 1);
    CHECK_INT(count("pool", TICKBOX_EXECUTOR_THREADS), 1);
    CHECK_INT(count("pool", TICKBOX_EXECUTOR_MOST_THREADS), 5);
    CHECK_INT(started.count, 5);

    CHECK_INT(tickbox_executor_resize(rig.scheduler, "pool", 0), -EINVAL);
    CHECK_INT(tickbox_executor_resize(rig.scheduler, NULL, 2), -ENOTSUP);
    CHECK_INT(tickbox_executor_resize(rig.scheduler, "none", 2), -ENOENT);
    CHECK_INT(count("pool", (tickbox_executor_counter)99), -EINVAL);
    rig_close(&rig);
}

TESTS(TEST(a_thread_pool_allows_64_runs_of_each_job_and_of_the_timers),
      TEST(with_threads_one_job_may_have_them_all), TEST(jobs_take_turns_in_both_pools),
      TEST(priority_goes_before_turns_among_runs_of_one_instant),
      TEST(a_withdrawn_run_leaves_every_shipped_executor_at_once),
      TEST(runs_from_before_a_reload_count_against_the_new_limit),
      TEST(a_pool_grows_and_shrinks_and_tells_of_each_new_thread));
