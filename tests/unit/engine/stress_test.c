/*
 * Threads schedule, cancel, move and shut down at once, on the real clock.
 * Every timer must add up.
 */
#include "unit/rig.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 4, TIMERS_EACH = 3000, TIMERS = THREADS * TIMERS_EACH, RECENT = 40 };

struct account {
    _Atomic tickbox_timer handle; /* 0 unless it was accepted */
    atomic_int runs;
    atomic_int moves;
    atomic_int prevented;
    atomic_int destroyed;
    atomic_bool running;
};

struct trial {
    tickbox_scheduler *scheduler;
    tickbox_shutdown how;
    atomic_size_t next;
    atomic_int faults;
    struct account accounts[TIMERS];
};

static struct trial *trial;

static int run_once(tickbox_run *run, void *argument)
{
    struct account *const account = argument;
    const bool early = tickbox_scheduler_now(trial->scheduler) < tickbox_run_planned(run);

    trial->faults += early + atomic_exchange(&account->running, true) + account->destroyed;
    account->runs++;
    account->running = false;
    return 0;
}

static void destroy(void *argument)
{
    struct account *const account = argument;

    trial->faults += account->running;
    account->destroyed++;
}

static tickbox_duration short_delay(uint64_t *seed)
{
    return random_below(seed, 3) == 0 ? 0 : (tickbox_duration)random_below(seed, 300000);
}

static void meddle(struct account *account, uint64_t *seed)
{
    switch (random_below(seed, 4)) {
    case 0:
        account->prevented += tickbox_timer_cancel(trial->scheduler, account->handle) == 0;
        break;
    case 1:
        account->prevented +=
            tickbox_timer_cancel_and_wait(trial->scheduler, account->handle, TICKBOX_FOREVER) == 0;
        break;
    case 2:
        account->moves +=
            tickbox_timer_reschedule(trial->scheduler, account->handle, short_delay(seed)) == 0;
        break;
    default:
        break;
    }
}

static void *produce(void *argument)
{
    uint64_t *const seed = argument;

    for (int i = 0; i < TIMERS_EACH; i++) {
        const size_t index = trial->next++;
        const tickbox_timer_options options = {.delay = short_delay(seed), .destroy = destroy};
        tickbox_timer handle;

        if (tickbox_timer_schedule(trial->scheduler, &options, run_once, &trial->accounts[index],
                                   &handle) == 0)
            trial->accounts[index].handle = handle;
        if (index >= RECENT)
            meddle(&trial->accounts[index - random_below(seed, RECENT)], seed);
        if (index == TIMERS - TIMERS / 10)
            CHECK_INT(tickbox_scheduler_shutdown(trial->scheduler, trial->how), 0);
    }
    return NULL;
}

/* A move during a run gives one more, and only a harsh shutdown may leave a timer unrun. */
static bool adds_up(const struct account *account)
{
    const int endings = account->runs + account->prevented;

    if (account->handle == 0)
        return endings == 0 && account->destroyed == 0;
    return account->destroyed == 1 && account->prevented <= 1 && endings <= 1 + account->moves &&
           (endings >= 1 || trial->how != TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS);
}

static void try_once(const char *const *settings, tickbox_shutdown how)
{
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    int64_t runs = 0;

    trial = calloc(1, sizeof *trial);
    REQUIRE(trial && tickbox_scheduler_new(NULL, &trial->scheduler) == 0);
    trial->how = how;
    REQUIRE(tickbox_scheduler_configure(trial->scheduler, settings, NULL) == 0);
    REQUIRE(tickbox_scheduler_start(trial->scheduler) == 0);

    for (size_t i = 0; i < THREADS; i++) {
        seeds[i] = (uint64_t)(i + 1) << 32;
        REQUIRE(pthread_create(&threads[i], NULL, produce, &seeds[i]) == 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    CHECK_INT(tickbox_scheduler_await(trial->scheduler, TICKBOX_FOREVER), 0);

    for (size_t i = 0; i < TIMERS; i++) {
        trial->faults += !adds_up(&trial->accounts[i]);
        runs += trial->accounts[i].runs;
    }
    CHECK_INT(trial->faults, 0);
    CHECK_INT(tickbox_scheduler_count(trial->scheduler, TICKBOX_COUNTER_COMPLETED), runs);
    tickbox_scheduler_free(trial->scheduler);
    free(trial);
}

static void try_each_shutdown(const char *const *settings)
{
    for (tickbox_shutdown how = 0; how <= TICKBOX_SHUTDOWN_NOW; how++)
        try_once(settings, how);
}

static void every_timer_adds_up_on_the_base_scheduler(void)
{
    try_each_shutdown(NULL);
}

static void every_timer_adds_up_on_single_thread(void)
{
    try_each_shutdown(PAIRS("executor=single-thread"));
}

static void every_timer_adds_up_on_thread_pool(void)
{
    try_each_shutdown(PAIRS("executor=thread-pool"));
}

static void every_timer_adds_up_on_non_overlapping_pool(void)
{
    try_each_shutdown(PAIRS("executor=non-overlapping-pool"));
}

TESTS(TEST(every_timer_adds_up_on_the_base_scheduler), TEST(every_timer_adds_up_on_single_thread),
      TEST(every_timer_adds_up_on_thread_pool), TEST(every_timer_adds_up_on_non_overlapping_pool));
