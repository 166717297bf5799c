/* Where runs execute: the hook, the caller's poll loop, and the workers of executors. */
#include "engine/engine.h"
#include "engine/run.h"
#include "unit/rig.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static struct rig rig;

static int note_thread(tickbox_run *run, void *argument)
{
    char name[16];

    (void)run;
    REQUIRE(pthread_getname_np(pthread_self(), name, sizeof name) == 0);
    rig_note(&rig, "%s on %s", (const char *)argument, name);
    return 0;
}

static void note_destruction(void *argument)
{
    rig_note(&rig, "~%s", (const char *)argument);
}

static int take_ten_seconds(tickbox_run *run, void *argument)
{
    (void)argument;
    return tickbox_run_sleep(run, SECONDS(10));
}

static int raise_latch(tickbox_run *run, void *argument)
{
    CHECK(tickbox_scheduler_now(tickbox_run_scheduler(run)) >= tickbox_run_planned(run));
    latch_raise(argument);
    return 0;
}

static int64_t count(tickbox_counter counter)
{
    return tickbox_scheduler_count(rig.scheduler, counter);
}

static void *execute_elsewhere(void *run)
{
    REQUIRE(pthread_setname_np(pthread_self(), "elsewhere") == 0);
    tickbox_run_execute(run);
    return NULL;
}

/* Executes every other run on a thread of its own, and declines the rest. */
static void alternate(tickbox_run *run, void *argument)
{
    int *const calls = argument;
    pthread_t thread;

    if ((*calls)++ % 2 == 0)
        REQUIRE(pthread_create(&thread, NULL, execute_elsewhere, run) == 0 &&
                pthread_join(thread, NULL) == 0);
    else
        tickbox_run_decline(run);
}

static void the_hook_decides_where_a_run_executes_and_whether(void)
{
    static char tick[] = "tick";
    const tickbox_timer_options four_times = {.flags = TICKBOX_TIMER_REPEAT,
                                              .period = SECONDS(1),
                                              .count = 4,
                                              .destroy = note_destruction};
    int calls = 0;

    rig_open(&rig, NULL);
    CHECK_INT(tickbox_scheduler_set_hook(rig.scheduler, alternate, &calls), 0);
    CHECK_INT(tickbox_timer_schedule(rig.scheduler, &four_times, note_thread, tick, NULL), 0);
    rig_start(&rig);
    CHECK_INT(tickbox_scheduler_set_hook(rig.scheduler, NULL, NULL), -EBUSY);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "tick on elsewhere, tick on elsewhere, ~tick");

    rig_add(&rig, "job", PAIRS("plugin=counter", "every=1s", "count=2"));
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "\"count=1\", job ok 10, job skipped 11");
    CHECK_TEXT(rig.cause, "the hook declined it");
    rig_close(&rig);
}

static void a_timer_runs_on_the_executor_that_it_names(void)
{
    static char plain[] = "plain";
    static char named[] = "named";
    const tickbox_timer_options on_io = {.delay = SECONDS(1), .executor = "io"};

    rig_open(&rig, NULL);
    CHECK_INT(tickbox_executor_add(rig.scheduler, "io", PAIRS("plugin=thread-pool"), NULL), 0);
    CHECK_INT(tickbox_timer_after(rig.scheduler, 0, note_thread, plain, NULL), 0);
    CHECK_INT(tickbox_timer_schedule(rig.scheduler, &on_io, note_thread, named, NULL), 0);
    rig_start(&rig);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "plain on scheduler, named on worker-1");
    rig_close(&rig);
}

static size_t count_workers(void)
{
    size_t workers = 0;

    tb_lock(rig.scheduler);
    TB_LIST_EACH (link, &rig.scheduler->seats)
        workers++;
    tb_unlock(rig.scheduler);
    return workers;
}

static void a_pool_starts_threads_on_demand_up_to_its_limit_and_retires_them(void)
{
    const tickbox_timer_options on_io = {.executor = "io"};

    rig_open(&rig, NULL);
    CHECK_INT(tickbox_executor_add(rig.scheduler, "io",
                                   PAIRS("plugin=thread-pool", "threads=3", "idle_timeout=30s"),
                                   NULL),
              0);
    rig_start(&rig);
    CHECK_INT(count_workers(), 0);

    for (int i = 0; i < 4; i++)
        CHECK_INT(tickbox_timer_schedule(rig.scheduler, &on_io, take_ten_seconds, NULL, NULL), 0);
    rig_advance(&rig, 1);
    CHECK_INT(count(TICKBOX_COUNTER_RUNNING), 3);
    CHECK_INT(count(TICKBOX_COUNTER_WAITING), 1);

    rig_advance(&rig, 38);
    CHECK_INT(count(TICKBOX_COUNTER_COMPLETED), 4);
    CHECK_INT(count_workers(), 3);
    rig_advance(&rig, 1);
    CHECK_INT(count_workers(), 1);
    rig_advance(&rig, 10);
    CHECK_INT(count_workers(), 0);
    rig_close(&rig);
}

static bool is_readable(int fd, int milliseconds)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, milliseconds) == 1;
}

static void a_threadless_scheduler_is_readable_only_when_something_is_due(void)
{
    struct latch ran = LATCH_INIT;
    tickbox_scheduler *scheduler;

    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    CHECK_INT(tickbox_scheduler_dispatch(scheduler), -EINVAL);
    CHECK_INT(tickbox_timer_after(scheduler, TICKBOX_HOUR, raise_latch, &ran, NULL), 0);

    const int fd = tickbox_scheduler_start_threadless(scheduler);
    CHECK(!is_readable(fd, 0));

    for (int64_t i = 1; i <= 3; i++) {
        CHECK_INT(
            tickbox_timer_after(scheduler, (i - 1) * TICKBOX_MILLISECOND, raise_latch, &ran, NULL),
            0);
        while (ran.count < i && is_readable(fd, -1))
            CHECK_INT(tickbox_scheduler_dispatch(scheduler), 0);
        CHECK(!is_readable(fd, 0));
    }
    tickbox_scheduler_free(scheduler);
    CHECK_INT(ran.count, 3);
}

static void awaiting_a_threadless_scheduler_dispatches_it(void)
{
    struct latch ran = LATCH_INIT;
    tickbox_scheduler *scheduler;

    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    CHECK(tickbox_scheduler_start_threadless(scheduler) >= 0);
    CHECK_INT(tickbox_timer_after(scheduler, TICKBOX_MILLISECOND, raise_latch, &ran, NULL), 0);
    CHECK_INT(tickbox_scheduler_shutdown(scheduler, TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS), 0);
    CHECK_INT(tickbox_scheduler_await(scheduler, TICKBOX_FOREVER), 0);
    CHECK_INT(ran.count, 1);
    tickbox_scheduler_free(scheduler);
}

struct event_loop {
    tickbox_scheduler *scheduler;
    int fd;
    atomic_bool stop;
};

static void *turn_event_loop(void *argument)
{
    const struct event_loop *const loop = argument;

    while (!loop->stop) {
        if (is_readable(loop->fd, 1))
            (void)tickbox_scheduler_dispatch(loop->scheduler); /* busy while the waiter does it */
    }
    return NULL;
}

static void awaiting_ends_when_another_thread_dispatches_the_last_run(void)
{
    for (int i = 0; i < 20; i++) {
        struct latch ran = LATCH_INIT;
        struct event_loop loop = {0};
        pthread_t thread;

        REQUIRE(tickbox_scheduler_new(NULL, &loop.scheduler) == 0);
        loop.fd = tickbox_scheduler_start_threadless(loop.scheduler);
        REQUIRE(pthread_create(&thread, NULL, turn_event_loop, &loop) == 0);
        CHECK_INT(tickbox_timer_after(loop.scheduler, TICKBOX_MILLISECOND, raise_latch, &ran, NULL),
                  0);
        CHECK_INT(tickbox_scheduler_shutdown(loop.scheduler, TICKBOX_SHUTDOWN_AFTER_ONE_SHOTS), 0);
        CHECK_INT(tickbox_scheduler_await(loop.scheduler, TICKBOX_FOREVER), 0);
        loop.stop = true;
        REQUIRE(pthread_join(thread, NULL) == 0);
        tickbox_scheduler_free(loop.scheduler);
    }
}

static int sleep_inline(tickbox_run *run, void *argument)
{
    (void)argument;
    CHECK_INT(tickbox_run_sleep(run, TICKBOX_FOREVER), -EDEADLK);
    return tickbox_run_sleep(run, SECONDS(10));
}

static void an_inline_run_of_a_threadless_scheduler_moves_the_virtual_clock_itself(void)
{
    rig_open(&rig, NULL);
    CHECK_INT(tickbox_timer_after(rig.scheduler, 0, sleep_inline, NULL, NULL), 0);
    CHECK(tickbox_scheduler_start_threadless(rig.scheduler) >= 0);
    rig_advance(&rig, 1);
    CHECK_INT(rig_seconds(tickbox_scheduler_now(rig.scheduler)), 10);
    rig_close(&rig);
}

static int await_cancellation(tickbox_run *run, void *argument)
{
    const int fd = tickbox_run_cancel_fd(run);

    CHECK(!is_readable(fd, 0));
    latch_raise(argument);
    CHECK(is_readable(fd, -1));
    return 0;
}

static void a_blocked_run_holds_up_no_other_while_a_worker_is_to_be_had(void)
{
    const tickbox_timer_options fast = {
        .flags = TICKBOX_TIMER_REPEAT, .period = 100 * TICKBOX_MICROSECOND, .count = 50};
    struct latch blocked = LATCH_INIT;
    struct latch ran = LATCH_INIT;
    tickbox_scheduler *scheduler;

    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    REQUIRE(tickbox_scheduler_configure(scheduler, PAIRS("executor=thread-pool"), NULL) == 0);
    CHECK_INT(tickbox_scheduler_start(scheduler), 0);
    CHECK_INT(tickbox_timer_schedule(scheduler, &fast, raise_latch, &ran, NULL), 0);
    CHECK_INT(
        tickbox_timer_after(scheduler, TICKBOX_MILLISECOND, await_cancellation, &blocked, NULL), 0);
    latch_await(&blocked, 1);
    latch_await(&ran, 50);
    tickbox_scheduler_free(scheduler);
}

/* Whichever worker stands by during the flood has to step in for the one that blocks. */
static void a_run_that_blocks_amid_a_flood_holds_up_no_other(void)
{
    enum { FLOOD = 20000, BLOCKERS = 3 };
    struct latch blocked = LATCH_INIT;
    struct latch ran = LATCH_INIT;
    tickbox_scheduler *scheduler;

    REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
    REQUIRE(tickbox_scheduler_configure(scheduler, PAIRS("executor=thread-pool"), NULL) == 0);
    for (int i = 1; i <= (BLOCKERS + 1) * FLOOD; i++) {
        REQUIRE(tickbox_timer_after(scheduler, 0, raise_latch, &ran, NULL) == 0);
        if (i % FLOOD == 0 && i <= BLOCKERS * FLOOD)
            REQUIRE(tickbox_timer_after(scheduler, 0, await_cancellation, &blocked, NULL) == 0);
    }
    CHECK_INT(tickbox_scheduler_start(scheduler), 0);
    latch_await(&blocked, BLOCKERS);
    latch_await(&ran, (int64_t)(BLOCKERS + 1) * FLOOD);
    tickbox_scheduler_free(scheduler);
}

struct lent_fd {
    tickbox_timer timer;
    int fd;
};

static int cancel_itself_and_give_back(tickbox_run *run, void *argument)
{
    struct lent_fd *const lent = argument;

    lent->fd = tickbox_run_cancel_fd(run);
    CHECK(!is_readable(lent->fd, 0));
    CHECK_INT(tickbox_timer_cancel(tickbox_run_scheduler(run), lent->timer), TICKBOX_TOO_LATE);
    CHECK(is_readable(lent->fd, -1));
    tb_run_give_back_cancel_fd(run);
    return 0;
}

static void a_cancel_fd_that_is_given_back_forgets_its_run(void)
{
    struct lent_fd lent[2] = {{.fd = -1}, {.fd = -2}};
    struct rig own;

    rig_open(&own, NULL);
    for (size_t i = 0; i < 2; i++)
        CHECK_INT(tickbox_timer_after(own.scheduler, SECONDS(1), cancel_itself_and_give_back,
                                      &lent[i], &lent[i].timer),
                  0);
    rig_start(&own);
    rig_advance(&own, 1);
    CHECK_INT(lent[1].fd, lent[0].fd);
    rig_close(&own);
}

static void a_process_may_exit_while_timers_run(void)
{
    static struct latch ran = LATCH_INIT;
    static tickbox_scheduler *scheduler;
    int status;

    const pid_t child = fork();
    if (child == 0) {
        REQUIRE(tickbox_scheduler_new(NULL, &scheduler) == 0);
        REQUIRE(tickbox_scheduler_configure(scheduler, PAIRS("executor=thread-pool"), NULL) == 0);
        REQUIRE(tickbox_timer_every(scheduler, 0, 1000, raise_latch, &ran, NULL) == 0);
        REQUIRE(tickbox_scheduler_start(scheduler) == 0);
        latch_await(&ran, 10);
        exit(7);
    }
    CHECK_INT(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

TESTS(TEST(the_hook_decides_where_a_run_executes_and_whether),
      TEST(a_timer_runs_on_the_executor_that_it_names),
      TEST(a_pool_starts_threads_on_demand_up_to_its_limit_and_retires_them),
      TEST(a_threadless_scheduler_is_readable_only_when_something_is_due),
      TEST(awaiting_a_threadless_scheduler_dispatches_it),
      TEST(awaiting_ends_when_another_thread_dispatches_the_last_run),
      TEST(an_inline_run_of_a_threadless_scheduler_moves_the_virtual_clock_itself),
      TEST(a_blocked_run_holds_up_no_other_while_a_worker_is_to_be_had),
      TEST(a_run_that_blocks_amid_a_flood_holds_up_no_other),
      TEST(a_cancel_fd_that_is_given_back_forgets_its_run),
      TEST(a_process_may_exit_while_timers_run));
