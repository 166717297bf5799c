/*
 * Seeded random operations on named jobs. Whatever their order, a job never overlaps itself, no run
 * is early, each has one record, and a one-shot begins once unless it is replaced or cancelled.
 * This is built twice, to run in memory and on SQLite. TEST_SEEDS asks for more seeds.
 */
#include "unit/rig.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <tickbox/plugin.h>

#define PICK(choices) ((choices)[below(sizeof(choices) / sizeof((choices)[0]))])

#ifdef WITH_STORE
static const bool stored = true;
enum { SEEDS = 1 };
#else
static const bool stored = false;
enum { SEEDS = 4 };
#endif

enum { JOBS = 3, KEYS = 3, STEPS = 200, DECIMAL = 10 };

static const char *const job_names[JOBS] = {"0", "1", "2"};
static const char *const key_names[KEYS] = {"0", "1", "2"};

struct job {
    char section[512]; /* empty while the job is not in the file */
    bool enabled;
    atomic_int running;
    atomic_int owed[KEYS]; /* the step that submitted a key which has yet to begin, or 0 */
};

static struct rig rig;

static struct {
    uint64_t seed;
    uint64_t random;
    atomic_int step;
    struct job jobs[JOBS];
    atomic_int begun[STEPS + 1]; /* first attempts, by the step that submitted the one-shot */
    atomic_int runs;
    atomic_int records;
} world;

struct subject {
    tickbox_duration takes;
    bool fails;
};

static uint64_t below(uint64_t bound)
{
    return random_below(&world.random, bound);
}

static void expect(bool holds, const char *rule)
{
    if (!holds)
        FAIL("seed %" PRIu64 ", step %d: %s", world.seed, world.step, rule);
}

static void begin_one_shot(tickbox_run *run, struct job *job)
{
    int step = (int)strtol(tickbox_run_data(run, "step"), NULL, DECIMAL);

    if (tickbox_run_attempt(run) == 1)
        expect(world.begun[step]++ == 0, "a one-shot begins once, and not after it is cancelled");
    atomic_compare_exchange_strong(&job->owed[*tickbox_run_key(run) - '0'], &step, 0);
}

static int run_subject(const tickbox_host *host, void *instance, tickbox_run *run)
{
    const struct subject *const subject = instance;
    struct job *const job = &world.jobs[*host->job(run) - '0'];

    world.runs++;
    expect(job->running++ == 0, "a job never overlaps itself");
    expect(host->attempt(run) > 1 || host->now(host) >= host->planned(run), "no run is early");
    if (host->key(run))
        begin_one_shot(run, job);
    CHECK_INT(host->set_data(run, "last", host->id(run)), 0);
    (void)host->sleep(run, subject->takes);
    job->running--;
    return subject->fails;
}

static const tickbox_option subject_options[] = {
    {"takes", TICKBOX_OPTION_DURATION, 0, offsetof(struct subject, takes), "0", "its length"},
    {"fails", TICKBOX_OPTION_BOOLEAN, 0, offsetof(struct subject, fails), "no", "its result"},
    TICKBOX_OPTIONS_END,
};

TICKBOX_JOB_PLUGIN("subject", "checks the rules", struct subject, subject_options, NULL, NULL,
                   run_subject)

static void count_record(tickbox_event event, const tickbox_record *record, void *argument)
{
    (void)event;
    (void)argument;
    world.records += record->started != TICKBOX_NEVER;
}

/* Every run that has begun gets as far as its sleep. */
static void settle(void)
{
    rig_advance(&rig, 0);
}

static void load(void)
{
    struct tb_text ini = {0};

    tb_text_add(&ini, "[executor pool]\nplugin = non-overlapping-pool\nthreads = 2\n"
                      "[executor line]\nplugin = single-thread\n");
    for (size_t i = 0; i < JOBS; i++)
        tb_text_add(&ini, world.jobs[i].section);
    rig_load(&rig, tb_text_string(&ini));
    tb_text_free(&ini);
}

static void boot(void)
{
    char path[256];

    (void)snprintf(path, sizeof path, "path=%s%" PRIu64, scratch_path("store"), world.seed);
    REQUIRE(tickbox_plugin_register(rig.scheduler, tickbox_plugin_describe(), NULL) == 0);
    REQUIRE(tickbox_listener_add_function(rig.scheduler, "count", TICKBOX_EVENT_RECORD,
                                          count_record, NULL, NULL) == 0);
    if (stored)
        REQUIRE(tickbox_store_open(rig.scheduler, PAIRS("plugin=sqlite", path), NULL) == 0);
    load();
    rig_start(&rig);
}

static void lose_one_shots_unless_stored(size_t job)
{
    for (size_t i = 0; i < KEYS && !stored; i++)
        world.jobs[job].owed[i] = 0;
}

static void define(size_t job)
{
    static const char *const executors[] = {"pool", "pool\noverlap = skip", "line"};
    static const char *const lengths[] = {"0", "1s", "7s"};
    static const char *const policies[] = {"fails = no", "fails = yes\nretries = 2",
                                           "timeout = 3s\nretries = 1", "recover = skip"};
    static const char *const triggers[] = {
        "",
        "every = 3s",
        "every = 4s\nmode = fixed-delay",
        "every = 5s\nmode = from-start\ncount = 4",
        "every = 2s\nmisfire = run-all\nmax_catch_up = 3",
        "cron = */5 * * * * ?\nmisfire = skip\ngrace = 2s\njitter = 1s",
    };
    struct job *const self = &world.jobs[job];
    const char *const executor = PICK(executors);
    const char *const length = PICK(lengths);
    const char *const policy = PICK(policies);
    const char *const trigger = PICK(triggers);

    self->enabled = below(8) > 0;
    (void)snprintf(self->section, sizeof self->section,
                   "[job %zu]\nplugin = subject\nenabled = %s\nexecutor = %s\ntakes = %s\n%s\n%s\n",
                   job, self->enabled ? "yes" : "no", executor, length, policy, trigger);
    load();
}

static void remove_job(size_t job)
{
    *world.jobs[job].section = '\0';
    load();
    lose_one_shots_unless_stored(job);
}

/* What a request for a run should give. */
static int admission(size_t job)
{
    if (!*world.jobs[job].section)
        return -ENOENT;
    return world.jobs[job].enabled ? 0 : -EPERM;
}

static void submit(size_t job)
{
    const size_t key = (size_t)below(KEYS);
    char step[32];
    const tickbox_one_shot one_shot = {
        .key = key_names[key],
        .delay = SECONDS((int64_t)below(3) * 4),
        .data = PAIRS(step),
    };

    (void)snprintf(step, sizeof step, "step=%d", world.step);
    if (admission(job) == 0)
        world.jobs[job].owed[key] = world.step;
    CHECK_INT(tickbox_job_submit(rig.scheduler, job_names[job], &one_shot, 1, NULL),
              admission(job));
}

static void cancel(size_t job)
{
    const size_t key = (size_t)below(KEYS);

    settle();

    const int step = atomic_exchange(&world.jobs[job].owed[key], 0);
    const int result = tickbox_job_cancel(rig.scheduler, job_names[job], key_names[key], NULL);

    if (step > 0) {
        expect(result == 1, "a pending one-shot can be cancelled");
        world.begun[step]++;
    }
}

static void run_now(size_t job)
{
    CHECK_INT(tickbox_job_run_now(rig.scheduler, job_names[job], NULL, NULL, NULL), admission(job));
}

static void pause_job(size_t job)
{
    const tickbox_selection selection = below(4) ? TICKBOX_SELECT_JOB : TICKBOX_SELECT_ALL;

    (void)tickbox_job_pause(rig.scheduler, selection, job_names[job], NULL);
}

static void resume_job(size_t job)
{
    const tickbox_selection selection = below(2) ? TICKBOX_SELECT_JOB : TICKBOX_SELECT_ALL;

    (void)tickbox_job_resume(rig.scheduler, selection, job_names[job], NULL);
}

static void interrupt(size_t job)
{
    settle();
    (void)tickbox_job_interrupt(rig.scheduler, job_names[job], NULL);
}

static void advance(size_t job)
{
    (void)job;
    rig_advance(&rig, (int64_t)below(6));
}

static void disturb(size_t job)
{
    const tickbox_duration leap = SECONDS((int64_t)below(40));

    (void)job;
    settle();
    switch (below(3)) {
    case 0:
        CHECK_INT(tickbox_clock_jump(rig.clock, leap), 0);
        break;
    case 1:
        CHECK_INT(
            tickbox_clock_set(rig.clock, tickbox_scheduler_now(rig.scheduler) + leap - SECONDS(20)),
            0);
        break;
    default:
        rig_restart(&rig, NULL);
        for (size_t i = 0; i < JOBS; i++)
            lose_one_shots_unless_stored(i);
        boot();
    }
    settle();
}

/* With every job there, quick and free to run, nothing may be left owing. */
static void drain(void)
{
    for (size_t i = 0; i < JOBS; i++)
        (void)snprintf(world.jobs[i].section, sizeof world.jobs[i].section,
                       "[job %zu]\nplugin = subject\nexecutor = pool\n", i);
    load();
    CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_ALL, NULL, NULL), JOBS);
    for (size_t job = 0; job < JOBS; job++)
        CHECK_INT(tickbox_job_resume(rig.scheduler, TICKBOX_SELECT_JOB, job_names[job], NULL), 1);
    rig_advance(&rig, 3600);

    for (size_t i = 0; i < JOBS; i++) {
        expect(rig_status(&rig, job_names[i]).state == TICKBOX_STATE_IDLE, "all work ends");
        for (size_t key = 0; key < KEYS; key++)
            expect(world.jobs[i].owed[key] == 0, "no one-shot is lost");
    }
    expect(world.runs == world.records, "each run has one record");
    CHECK_INT(tickbox_scheduler_count(rig.scheduler, TICKBOX_COUNTER_WAITING), 0);
}

static void play(uint64_t seed)
{
    static void (*const operations[])(size_t job) = {
        define,  define,    define,     remove_job, submit,  submit,  submit,  cancel,
        run_now, pause_job, resume_job, interrupt,  advance, advance, advance, disturb,
    };

    world.seed = world.random = seed;
    world.runs = world.records = 0;
    for (size_t i = 0; i <= STEPS; i++)
        world.begun[i] = 0;
    for (size_t i = 0; i < JOBS; i++)
        *world.jobs[i].section = '\0';

    rig_open(&rig, NULL);
    boot();
    for (world.step = 1; world.step <= STEPS; world.step++) {
        const size_t job = (size_t)below(JOBS);

        PICK(operations)(job);
    }
    drain();
    rig_close(&rig);
}

static void no_order_of_operations_breaks_a_rule(void)
{
    const char *const asked = getenv("TEST_SEEDS"); /* NOLINT(concurrency-mt-unsafe): no thread */
    const uint64_t seeds = asked ? strtoull(asked, NULL, DECIMAL) : SEEDS;

    for (uint64_t seed = 1; seed <= seeds; seed++)
        play(seed);
}

TESTS(TEST(no_order_of_operations_breaks_a_rule));
