/*
 * Fails the library's allocations one by one along its main paths. Each failure must be reported or
 * survived; under the sanitizers, it must also leak nothing.
 */
#include "job/jobs.h"
#include "scarcity.h"
#include "unit/rig.h"

#include <stdio.h>
#include <string.h>

#define JOBS                                                                                       \
    "[scheduler]\ntimezone = Europe/Berlin\n"                                                      \
    "[defaults]\nretries = 1\n"                                                                    \
    "[executor io]\nplugin = thread-pool\n"                                                        \
    "[calendar off]\nweekdays = sun\ndates = 2027-02-01..2027-02-03\n"                             \
    "[job count]\nplugin = counter\nevery = 4s\ngroup = g\ndata.a = b\non_success = hello\n"       \
    "[job hello]\nplugin = print\nmessage = hi\nexecutor = io\n"                                   \
    "[job slow]\nplugin = sleep\nduration = 1m\ntimeout = 1s\ncron = @reboot\n"                    \
    "[trigger noon]\njob = hello, count\ncron = 0 12 * * *\nexcept = off\n"

struct outcome {
    atomic_int keyed_runs;
    atomic_int timer_runs;
    atomic_int destroyed;
    int destructors; /* that the library accepted */
    bool submitted;
    bool scheduled;
};

static int note_keyed_run(tickbox_run *run, void *argument)
{
    (void)run;
    ((struct outcome *)argument)->keyed_runs++;
    return 0;
}

static int note_timer_run(tickbox_run *run, void *argument)
{
    (void)run;
    ((struct outcome *)argument)->timer_runs++;
    return 0;
}

static void note_destruction(void *argument)
{
    ((struct outcome *)argument)->destroyed++;
}

static void ignore_event(tickbox_event event, const tickbox_record *record, void *argument)
{
    (void)event;
    (void)argument;
    CHECK(record->job);
}

static void ignore_record(const tickbox_record *record, void *argument)
{
    ignore_event(TICKBOX_EVENT_RECORD, record, argument);
}

static void ignore_sentence(const char *sentence, void *argument)
{
    (void)argument;
    CHECK(*sentence);
}

/* A failure has to say why. */
static bool succeeded(int result, tickbox_error *error)
{
    if (result < 0 && !strstr(error->message, "memory") && !strstr(error->message, "thread"))
        FAIL("allocation %ld gave %d: %s", doomed, result, error->message);
    error->message[0] = '\0';
    return result >= 0;
}

static bool give_work(tickbox_scheduler *scheduler, const char *ini, struct outcome *outcome)
{
    const tickbox_timer_options timer = {.delay = SECONDS(1), .destroy = note_destruction};
    const tickbox_one_shot one_shot = {.key = "k", .data = PAIRS("order=7")};
    tickbox_error error = {""};

    if (!succeeded(tickbox_config_load(scheduler, ini, &error), &error) ||
        !succeeded(tickbox_job_add_function(scheduler, "keyed", NULL, note_keyed_run, outcome,
                                            note_destruction, &error),
                   &error))
        return false;

    outcome->submitted =
        succeeded(tickbox_job_submit(scheduler, "keyed", &one_shot, 1, &error), &error);
    outcome->scheduled =
        tickbox_timer_schedule(scheduler, &timer, note_timer_run, outcome, NULL) == 0;
    outcome->destructors = 1 + outcome->scheduled;
    return true;
}

static void operate(tickbox_scheduler *scheduler)
{
    tickbox_error error = {""};

    succeeded(tickbox_job_pause(scheduler, TICKBOX_SELECT_GROUP, "g", &error), &error);
    succeeded(tickbox_config_reload(scheduler, &error), &error);
    succeeded(tickbox_job_resume(scheduler, TICKBOX_SELECT_ALL, NULL, &error), &error);
    succeeded(tickbox_job_run_now(scheduler, "hello", NULL, NULL, &error), &error);
    succeeded(tickbox_job_get_history(scheduler, NULL, 3, ignore_record, NULL, &error), &error);
    succeeded(tickbox_job_explain(scheduler, "count", ignore_sentence, NULL, &error), &error);
    succeeded(tickbox_trigger_add(scheduler, "t", PAIRS("job=hello", "every=1 day"), &error),
              &error);
    succeeded(tickbox_job_remove(scheduler, "slow", &error), &error);
}

/* With a store, a failed exchange is repeated in real time, or at once for a request. */
static void let_time_pass(tickbox_scheduler *scheduler, tickbox_clock *clock, int64_t seconds)
{
    CHECK_INT(tickbox_clock_advance(clock, SECONDS(seconds)), 0);
    while (tb_jobs_store_problem(scheduler, NULL))
        (void)tickbox_job_cancel(scheduler, "keyed", "none", NULL);
    CHECK_INT(tickbox_clock_advance(clock, 0), 0);
}

static void live_once(const char *ini)
{
    struct outcome outcome = {0};
    tickbox_scheduler *scheduler = NULL;
    tickbox_clock *clock = NULL;

    if (tickbox_clock_new(RIG_START, &clock) == 0 &&
        tickbox_scheduler_new(clock, &scheduler) == 0 &&
        tickbox_listener_add_function(scheduler, "all", TICKBOX_EVENT_RECORD | TICKBOX_EVENT_OUTPUT,
                                      ignore_event, NULL, NULL) == 0 &&
        give_work(scheduler, ini, &outcome) && tickbox_scheduler_start(scheduler) == 0) {
        let_time_pass(scheduler, clock, 3);
        let_time_pass(scheduler, clock, 2);

        /* What was accepted runs, if a second late. */
        CHECK_INT(outcome.timer_runs, outcome.scheduled);
        CHECK_INT(outcome.keyed_runs, outcome.submitted);
        operate(scheduler);
        let_time_pass(scheduler, clock, 2);
    }
    tickbox_scheduler_free(scheduler);
    tickbox_clock_free(clock);
    CHECK_INT(outcome.destroyed, outcome.destructors);
}

static void fail_each_allocation(const char *text, const char *const *files)
{
    const char *const ini = scratch_file("jobs.ini", text);
    long number = 0;

    do {
        allocations = 0;
        doomed = number++;
        live_once(ini);
        doomed = -1;
        for (const char *const *file = files; file && *file; file++)
            (void)remove(*file);
    } while (allocations >= number);
    CHECK(number > 100);
}

static void any_one_allocation_may_fail(void)
{
    fail_each_allocation(JOBS, NULL);
}

#ifdef WITH_STORE
static void any_one_allocation_may_fail_with_a_store(void)
{
    fail_each_allocation(JOBS "[store]\nplugin = sqlite\npath = state.db\n",
                         PAIRS(scratch_path("state.db"), scratch_path("state.db-wal"),
                               scratch_path("state.db-shm")));
}
#endif

static void a_timer_fires_without_allocating(void)
{
    static const char *const executors[] = {NULL, "single-thread", "non-overlapping-pool"};

    for (size_t i = 0; i < sizeof executors / sizeof executors[0]; i++) {
        struct outcome outcome = {0};
        struct rig rig;

        rig_open(&rig, executors[i]);
        CHECK_INT(tickbox_timer_every(rig.scheduler, 0, SECONDS(1), note_timer_run, &outcome, NULL),
                  0);
        rig_start(&rig);
        rig_advance(&rig, 0);

        allocations = 0;
        rig_advance(&rig, 500);
        CHECK_INT(allocations, 0);
        CHECK_INT(outcome.timer_runs, 501);
        rig_close(&rig);
    }
}

const struct test tests[] = {
    TEST(any_one_allocation_may_fail),
#ifdef WITH_STORE
    TEST(any_one_allocation_may_fail_with_a_store),
#endif
    TEST(a_timer_fires_without_allocating),
    {NULL, NULL},
};
