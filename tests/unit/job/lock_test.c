/* Locks and rates on the virtual clock. This is built twice, to run in memory and on SQLite. */
#include "unit/rig.h"

#include "util/basics.h"

#include <stdio.h>
#include <string.h>

static struct rig rig;

#ifdef WITH_STORE
static const bool stored = true;
#else
static const bool stored = false;
#endif

static const char *const executors[] = {"thread-pool", "non-overlapping-pool", "single-thread"};
static int store_number;

static void boot(const char *executor)
{
    rig_restart(&rig, executor);
    if (stored)
        rig_open_store(&rig, store_number);
}

static void begin(const char *executor)
{
    store_number++;
    rig_open(&rig, NULL);
    boot(executor);
    rig_start(&rig);
}

#define SLEEPER(...) PAIRS("plugin=sleep", __VA_ARGS__)

static void submit_keys(const char *job, int count)
{
    for (int i = 0; i < count; i++)
        rig_submit(&rig, job, (char[]){(char)('a' + i), '\0'}, 0, NULL);
    rig_advance(&rig, 0);
}

static int note_start(tickbox_run *run, void *seconds)
{
    rig_note(&rig, "%d", (int)rig_seconds(tickbox_scheduler_now(tickbox_run_scheduler(run))));
    return seconds ? tickbox_run_sleep(run, SECONDS(*(const int *)seconds)) : 0;
}

/* Adds a job whose trace has only the times of its starts. */
static void add_starter(const char *const *settings, int *seconds)
{
    CHECK_INT(tickbox_listener_remove(rig.scheduler, "trace"), 0);
    rig_add_function(&rig, "a", settings, note_start, seconds);
}

static void a_lock_keeps_jobs_apart_under_every_executor(void)
{
    for (size_t i = 0; i < TB_COUNT(executors); i++) {
        begin(executors[i]);
        REQUIRE(tickbox_executor_add(rig.scheduler, "other", PAIRS("plugin=thread-pool"), NULL) ==
                0);
        rig_add(&rig, "a", SLEEPER("duration=10s", "after=1s", "lock=db"));
        rig_add(&rig, "b", SLEEPER("duration=10s", "after=2s", "lock=db", "executor=other"));
        rig_add(&rig, "c", SLEEPER("duration=10s", "after=3s", "lock=db"));
        rig_advance(&rig, 40);
        CHECK_TEXT(rig_trace(&rig), "a ok 1, b ok 2@11, c ok 3@21");
        rig_close(&rig);
    }
}

static void a_firing_keeps_its_place_in_line_when_its_trigger_is_edited(void)
{
    begin("thread-pool");
    rig_add(&rig, "a", SLEEPER("duration=10s", "after=1s", "lock=db"));
    rig_add(&rig, "b", SLEEPER("duration=10s", "after=2s", "every=1h", "lock=db"));
    rig_add(&rig, "c", SLEEPER("duration=10s", "after=3s", "lock=db"));
    rig_advance(&rig, 5);
    rig_set(&rig, "job", "b",
            SLEEPER("duration=10s", "after=2s", "every=1h", "count=9", "lock=db"));
    rig_advance(&rig, 35);
    CHECK_TEXT(rig_trace(&rig), "a ok 1, b ok 2@11, c ok 3@21");
    rig_close(&rig);
}

static void holders_make_a_semaphore(void)
{
    begin("thread-pool");
    rig_set(&rig, "lock", "db", PAIRS("holders=3"));
    add_starter(PAIRS("lock=db"), &(int){10});
    submit_keys("a", 7);
    rig_advance(&rig, 40);
    CHECK_TEXT(rig_trace(&rig), "0, 0, 0, 10, 10, 10, 20");
    rig_close(&rig);
}

static void a_rate_is_exact_under_every_executor_and_the_hook(void)
{
    for (size_t i = 0; i <= TB_COUNT(executors); i++) {
        begin(i < TB_COUNT(executors) ? executors[i] : NULL);
        rig_set(&rig, "lock", "api", PAIRS("holders=9", "rate=3/10s"));
        add_starter(PAIRS("lock=api"), NULL);
        submit_keys("a", 1);
        rig_advance(&rig, 4);
        submit_keys("a", 7);
        CHECK_CONTAINS(rig_trace(&rig), "0, 4, 4");
        CHECK_CONTAINS(rig_why(&rig, "a", NULL), "lock 'api', whose `rate` is used up until ");
        CHECK_CONTAINS(rig_why(&rig, "a", NULL), "00:00:10 (in 6s)");
        rig_advance(&rig, 40);
        CHECK_TEXT(rig_trace(&rig), "10, 14, 14, 20, 24");
        rig_close(&rig);
    }
}

static void a_run_that_waits_for_a_lock_holds_no_thread(void)
{
    begin("single-thread");
    rig_add(&rig, "a", SLEEPER("duration=10s", "after=1s", "lock=db", "executor=thread-pool"));
    rig_add(&rig, "b", SLEEPER("duration=1s", "after=2s", "lock=db"));
    rig_add(&rig, "free", SLEEPER("duration=1s", "after=3s"));
    rig_advance(&rig, 5);
    CHECK_INT(rig_status(&rig, "b").state, TICKBOX_STATE_WAITING);
    CHECK_CONTAINS(rig_why(&rig, "b", NULL), "lock 'db', which job 'a' holds");
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "free ok 3, a ok 1, b ok 2@11");
    rig_close(&rig);
}

static void several_locks_in_any_order_neither_deadlock_nor_starve(void)
{
    begin("non-overlapping-pool");
    rig_add(&rig, "x", SLEEPER("duration=4s", "every=1s", "lock=x"));
    rig_add(&rig, "y", SLEEPER("duration=4s", "after=1s", "every=1s", "lock=y"));
    rig_add(&rig, "xy", SLEEPER("duration=1s", "after=2s", "lock=x, y"));
    rig_add(&rig, "yx", SLEEPER("duration=1s", "after=3s", "lock=y x"));
    rig_advance(&rig, 8);

    const char *const trace = rig_trace(&rig);
    CHECK_CONTAINS(trace, "xy ok 2@5");
    CHECK_CONTAINS(trace, "yx ok 3@6");
    rig_close(&rig);
}

static void a_backlog_of_one_job_does_not_starve_another(void)
{
    begin("non-overlapping-pool");
    rig_add(&rig, "busy", SLEEPER("duration=10s", "lock=db"));
    rig_add(&rig, "rare", SLEEPER("duration=1s", "after=5s", "lock=db"));
    submit_keys("busy", 20);
    rig_advance(&rig, 12);
    CHECK_CONTAINS(rig_trace(&rig), "rare ok 5@10");
    rig_close(&rig);
}

static void a_lock_is_let_go_between_attempts_and_by_work_that_is_held(void)
{
    begin("thread-pool");
    rig_add(&rig, "a",
            SLEEPER("duration=1h", "after=1s", "timeout=5s", "retries=1", "retry_delay=20s",
                    "lock=db"));
    rig_add(&rig, "paused", SLEEPER("duration=1s", "after=2s", "lock=db"));
    rig_add(&rig, "removed", SLEEPER("duration=1s", "after=2s", "lock=db"));
    rig_add(&rig, "b", SLEEPER("duration=1s", "after=3s", "lock=db"));
    rig_advance(&rig, 4);
    CHECK_INT(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, "paused", NULL), 1);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "removed", NULL), 0);
    rig_advance(&rig, 1);
    (void)rig_trace(&rig);
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&rig), "a timed-out 1, b ok 3@6, a timed-out 1@26#2");
    rig_close(&rig);
}

static void a_reload_keeps_the_holders_and_the_starts(void)
{
    begin("thread-pool");
    add_starter(PAIRS("lock=db"), &(int){10});
    rig_load(&rig, "[lock db]\nholders = 2\nrate = 4/m\n");
    submit_keys("a", 6);
    rig_advance(&rig, 5);
    rig_load(&rig, "[lock db]\nholders = 3\nrate = 4 / minute\n");
    rig_advance(&rig, 1);
    rig_load(&rig, "[lock db]\nrate = 4/60s\n");
    rig_advance(&rig, 100);
    CHECK_TEXT(rig_trace(&rig), "0, 0, 5, 15, 60, 70");
    rig_close(&rig);
}

static void a_run_keeps_the_lock_that_its_job_no_longer_names(void)
{
    begin("thread-pool");
    rig_add(&rig, "a", SLEEPER("duration=10s", "after=1s", "lock=db"));
    rig_add(&rig, "b", SLEEPER("duration=1s", "after=2s", "lock=db"));
    rig_add(&rig, "c", SLEEPER("duration=1s", "after=3s", "lock=db"));
    rig_advance(&rig, 5);
    rig_set(&rig, "job", "a", SLEEPER("duration=10s", "after=1s"));
    rig_set(&rig, "job", "c", SLEEPER("duration=1s", "after=3s", "lock=other"));
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "c ok 3@5, a ok 1, b ok 2@11");
    rig_close(&rig);
}

static void a_run_that_waits_for_a_thread_needs_the_lock_that_its_job_is_given(void)
{
    begin("single-thread");
    rig_add(&rig, "holder", SLEEPER("duration=20s", "after=1s", "lock=db", "executor=thread-pool"));
    rig_add(&rig, "busy", SLEEPER("duration=10s", "after=1s"));
    rig_add(&rig, "b", SLEEPER("duration=1s", "after=2s", "lock=other"));
    rig_advance(&rig, 5);
    rig_set(&rig, "job", "b", SLEEPER("duration=1s", "after=2s", "lock=db"));
    rig_advance(&rig, 30);
    CHECK_TEXT(rig_trace(&rig), "busy ok 1, holder ok 1, b ok 2@21");
    rig_close(&rig);
}

static void a_rate_outlasts_a_restart_with_a_store(void)
{
    begin("thread-pool");
    for (int life = 0; life < 2; life++) {
        rig_set(&rig, "lock", "api", PAIRS("rate=2/m"));
        add_starter(PAIRS("lock=api"), NULL);
        submit_keys("a", 2);
        rig_advance(&rig, life == 0 ? 10 : 100);
        boot("thread-pool");
        rig_start(&rig);
    }
    CHECK_TEXT(rig_trace(&rig), stored ? "0, 0, 60, 60" : "0, 0, 10, 10");
    rig_close(&rig);
}

static void a_fault_in_a_lock_is_named(void)
{
    static const char *const cases[][2] = {
        {"rate=10", "such as 10/s"},    {"rate=1.5/s", "whole number"}, {"rate=0/s", "from 1 to"},
        {"rate=100001/h", "from 1 to"}, {"rate=5/0s", "above zero"},    {"rate=5/", "rate: "},
        {"rate=5/fortnight", "rate: "}, {"holders=0", "at least 1"},    {"holder=2", "holders"},
    };
    tickbox_error error;

    begin(NULL);
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        CHECK_INT(tickbox_config_set(rig.scheduler, "lock", "x", PAIRS(cases[i][0]), &error),
                  -EINVAL);
        CHECK_CONTAINS(error.message, cases[i][1]);
    }
    CHECK_INT(tickbox_job_add(rig.scheduler, "a", SLEEPER("lock=x, x"), &error), -EINVAL);
    CHECK_CONTAINS(error.message, "named twice");
    rig_load(&rig, "[lock db]\n[job a]\nplugin = print\nlock = bd\n");
    CHECK_CONTAINS(tb_text_string(&rig.log), "no job has \"lock = db\"");
    rig_close(&rig);
}

/* ---- Random work ---- */

enum { LOCKS = 3, JOBS = 4, STEPS = 80, MOST_STARTS = 4 * STEPS, PERIOD = 7 };

static struct {
    pthread_mutex_t mutex;
    struct watched_lock {
        int holders, rate, held, start_count;
        int64_t starts[MOST_STARTS];
    } locks[LOCKS];
    unsigned locks_of[JOBS]; /* a bit for each */
    int runs;
} world;

static void count_holder(unsigned locks, int change, int64_t now)
{
    pthread_mutex_lock(&world.mutex);
    world.runs += change > 0;
    for (int i = 0; i < LOCKS; i++) {
        struct watched_lock *const lock = &world.locks[i];

        if (!(locks & 1U << i))
            continue;
        lock->held += change;
        CHECK(lock->held <= lock->holders);
        if (change < 0)
            continue;
        if (lock->start_count >= lock->rate)
            CHECK(now - lock->starts[lock->start_count - lock->rate] >= SECONDS(PERIOD));
        REQUIRE(lock->start_count < MOST_STARTS);
        lock->starts[lock->start_count++] = now;
    }
    pthread_mutex_unlock(&world.mutex);
}

static int hold(tickbox_run *run, void *locks)
{
    const int64_t now = tickbox_scheduler_now(tickbox_run_scheduler(run));

    count_holder(*(const unsigned *)locks, 1, now);
    (void)tickbox_run_sleep(run, SECONDS(rig_seconds(now) % 5));
    count_holder(*(const unsigned *)locks, -1, now);
    return tickbox_run_attempt(run) == 1 && rig_seconds(now) % 3 == 0;
}

static void define_lock(int number, uint64_t *state)
{
    struct watched_lock *const lock = &world.locks[number];
    char holders[32];
    char rate[32];

    lock->holders = 1 + (int)random_below(state, 3);
    lock->rate = 1 + (int)random_below(state, 6);
    (void)snprintf(holders, sizeof holders, "holders=%d", lock->holders);
    (void)snprintf(rate, sizeof rate, "rate=%d/%ds", lock->rate, PERIOD);
    rig_set(&rig, "lock", (char[]){(char)('0' + number), '\0'}, PAIRS(holders, rate));
}

static void define_job(const char *name, unsigned locks, uint64_t *state)
{
    static const char *const ways[] = {"executor=thread-pool", "executor=single-thread",
                                       "overlap_scope=key", "overlap_scope=job", "overlap=skip"};
    static const char *const names[] = {"lock=0",   "lock=1",   "lock=1,0",  "lock=2",
                                        "lock=0,2", "lock=2,1", "lock=0,1,2"};

    rig_set(&rig, "job", name,
            PAIRS(names[locks - 1], ways[random_below(state, TB_COUNT(ways))], "retries=1"));
}

static void take_step(uint64_t *state)
{
    const size_t number = (size_t)random_below(state, JOBS);
    const char job[] = {(char)('a' + number), '\0'};
    const char key[] = {(char)('a' + random_below(state, 6)), '\0'};

    switch (random_below(state, 12)) {
    case 0:
        CHECK(tickbox_job_cancel(rig.scheduler, job, key, NULL) >= 0);
        break;
    case 1:
        CHECK(tickbox_job_pause(rig.scheduler, TICKBOX_SELECT_JOB, job, NULL) >= 0);
        rig_advance(&rig, 1);
        CHECK(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, job, NULL) >= 0);
        break;
    case 2:
        CHECK(tickbox_job_interrupt(rig.scheduler, job, NULL) >= 0);
        break;
    case 3:
        define_job(job, world.locks_of[number], state);
        break;
    case 4:
        CHECK_INT(tickbox_job_schedule(rig.scheduler, job, key, PAIRS("every=3s", "count=2"), NULL),
                  0);
        break;
    case 5:
    case 6:
        rig_advance(&rig, (int64_t)random_below(state, 6));
        break;
    default:
        rig_submit(&rig, job, key, (int64_t)random_below(state, 3), NULL);
    }
}

static void play(uint64_t state)
{
    memset(&world, 0, sizeof world);
    pthread_mutex_init(&world.mutex, NULL);
    begin("non-overlapping-pool");
    for (int i = 0; i < LOCKS; i++)
        define_lock(i, &state);
    for (int i = 0; i < JOBS; i++) {
        const char name[] = {(char)('a' + i), '\0'};

        world.locks_of[i] = 1 + (unsigned)random_below(&state, (1U << LOCKS) - 1);
        rig_add_function(&rig, name, NULL, hold, &world.locks_of[i]);
        define_job(name, world.locks_of[i], &state);
    }
    for (int i = 0; i < STEPS; i++)
        take_step(&state);

    rig_advance(&rig, MOST_STARTS * PERIOD);
    for (int i = 0; i < JOBS; i++)
        CHECK_INT(rig_status(&rig, (char[]){(char)('a' + i), '\0'}).state, TICKBOX_STATE_IDLE);
    rig_close(&rig);
    CHECK(world.runs > 0);
    pthread_mutex_destroy(&world.mutex);
}

static void random_work_never_exceeds_a_limit_and_all_of_it_ends(void)
{
    for (uint64_t seed = 1; seed <= (stored ? 8 : 60); seed++)
        play(seed);
}

TESTS(TEST(a_lock_keeps_jobs_apart_under_every_executor),
      TEST(a_firing_keeps_its_place_in_line_when_its_trigger_is_edited),
      TEST(holders_make_a_semaphore), TEST(a_rate_is_exact_under_every_executor_and_the_hook),
      TEST(a_run_that_waits_for_a_lock_holds_no_thread),
      TEST(several_locks_in_any_order_neither_deadlock_nor_starve),
      TEST(a_backlog_of_one_job_does_not_starve_another),
      TEST(a_lock_is_let_go_between_attempts_and_by_work_that_is_held),
      TEST(a_reload_keeps_the_holders_and_the_starts),
      TEST(a_run_keeps_the_lock_that_its_job_no_longer_names),
      TEST(a_run_that_waits_for_a_thread_needs_the_lock_that_its_job_is_given),
      TEST(a_rate_outlasts_a_restart_with_a_store), TEST(a_fault_in_a_lock_is_named),
      TEST(random_work_never_exceeds_a_limit_and_all_of_it_ends));
