/* Isolated jobs that crash, hang and misbehave, and the life of their workers. */
#include "job/jobs.h"
#include "plugin/plugins.h"
#include "unit/plugin/stage.h"
#include "util/basics.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static tickbox_scheduler *open_rig(void)
{
    stage_isolate(true);
    return stage_open(NULL);
}

static const tickbox_record *act(const char *action)
{
    stage_begin("job", "key", PAIRS(action));
    return stage_take_record();
}

static pid_t worker_pid(void)
{
    CHECK_INT(act("action=pid")->outcome, TICKBOX_OUTCOME_OK);
    return stage_await_number("pid=");
}

static void check_crash(const char *action, const char *cause)
{
    const tickbox_record *const record = act(action);

    CHECK_INT(record->outcome, TICKBOX_OUTCOME_CRASHED);
    CHECK_CONTAINS(record->cause, cause);
}

static void interrupt_once_running(tickbox_scheduler *scheduler)
{
    while (tickbox_job_interrupt(scheduler, "job", NULL) == 0)
        (void)sched_yield();
    CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_CANCELLED);
}

static int open_descriptors(void)
{
    DIR *const listing = opendir("/proc/self/fd");
    int count = 0;

    REQUIRE(listing);
    while (readdir(listing))
        count++;
    (void)closedir(listing);
    return count;
}

static void one_worker_does_init_runs_and_destroy(void)
{
    char expected[64];

    open_rig();
    stage_add("job", PAIRS("plugin=probe", "init=talk"));

    const pid_t pid = worker_pid();
    CHECK(pid != getpid());
    CHECK_INT(worker_pid(), pid);
    (void)snprintf(expected, sizeof expected, "init of job in %d\n", (int)pid);
    CHECK_CONTAINS(stage_log(), expected);
    CHECK_CONTAINS(stage_log(), "job job wrote: init says hello\n");

    stage_close();
    CHECK_CONTAINS(stage_log(), "destroyed nothing\n");
}

static void a_crash_costs_one_run_and_leaves_nothing_behind(void)
{
    open_rig();
    stage_add("job", PAIRS("plugin=probe", "number=0"));
    const pid_t first = worker_pid();
    const int descriptors = open_descriptors();

    check_crash("action=segfault", "SIGSEGV");
    CHECK_TEXT(stage_output(), "still alive\nfamous last words\n");
    check_crash("action=abort", "SIGABRT");
    check_crash("action=exit", "exited with status 0");

    const pid_t scribbler = worker_pid();
    check_crash("action=scribble", "wrote to descriptor 3");
    CHECK(!is_alive(scribbler));

    CHECK(worker_pid() != first);
    CHECK(open_descriptors() <= descriptors + 1); /* the last run's own may not be closed yet */
    stage_close();
}

static void a_crash_leaves_the_runs_beside_it_alone(void)
{
    tickbox_scheduler *const scheduler = open_rig();

    stage_add("job", PAIRS("plugin=probe", "executor=thread-pool", "kill_after=1m"));
    stage_begin("job", "bystander", PAIRS("action=nap"));
    (void)stage_await_number("pid=");
    check_crash("action=abort", "SIGABRT");

    CHECK_INT(tickbox_job_interrupt(scheduler, "job", NULL), 1);
    CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_CANCELLED);
    CHECK_CONTAINS(stage_output(), "cancelled=1");
    stage_close();
}

static void a_child_of_the_plugin_neither_hides_a_crash_nor_answers(void)
{
    open_rig();
    stage_add("job", PAIRS("plugin=probe"));

    check_crash("action=abort-with-child", "SIGABRT");
    await_death(stage_await_number("child="));
    CHECK_TEXT(act("action=return-twice")->cause, "the parent's answer");
    stage_close();
}

static void a_worker_that_is_killed_costs_a_run_only_if_it_has_one(void)
{
    open_rig();
    stage_add("job", PAIRS("plugin=probe", "action=nap"));

    stage_begin("job", NULL, NULL);
    REQUIRE(kill(stage_await_number("pid="), SIGKILL) == 0);
    CHECK_CONTAINS(stage_take_record()->cause, "SIGKILL");

    const pid_t idle = worker_pid();
    REQUIRE(kill(idle, SIGKILL) == 0);
    while (kill(idle, 0) == 0) /* This succeeds on a zombie. */
        (void)poll(NULL, 0, 1);
    CHECK(worker_pid() != idle);
    CHECK_CONTAINS(stage_log(), "between runs, the worker was killed by SIGKILL");
    stage_close();
}

static void note_running(const tickbox_job_status *status, void *running)
{
    *(bool *)running = status->running > 0;
}

static void kill_worker(pid_t worker, pid_t keeper)
{
    (void)keeper;
    REQUIRE(kill(worker, SIGKILL) == 0);
}

static void kill_keeper(pid_t worker, pid_t keeper)
{
    (void)worker;
    REQUIRE(kill(keeper, SIGKILL) == 0);
}

/* The scheduler waits a second for a keeper's report. */
static void kill_worker_of_slow_keeper(pid_t worker, pid_t keeper)
{
    REQUIRE(kill(keeper, SIGSTOP) == 0);
    REQUIRE(kill(worker, SIGKILL) == 0);
    (void)poll(NULL, 0, 1200);
    REQUIRE(kill(keeper, SIGCONT) == 0);
}

static void check_death_before_reading(void (*cause_death)(pid_t worker, pid_t keeper), int rounds)
{
    tickbox_scheduler *const scheduler = open_rig();
    stage_add("job", PAIRS("plugin=probe"));

    for (int round = 0; round < rounds; round++) {
        CHECK_INT(act("action=keeper")->outcome, TICKBOX_OUTCOME_OK);
        const pid_t frozen = stage_await_number("pid=");
        const pid_t keeper = stage_await_number("keeper=");

        REQUIRE(kill(frozen, SIGSTOP) == 0);
        stage_begin("job", "key", PAIRS("action=pid"));
        for (bool running = false; !running; (void)poll(NULL, 0, 1))
            REQUIRE(tickbox_job_get_status(scheduler, "job", note_running, &running, NULL) >= 0);
        cause_death(frozen, keeper);

        const tickbox_record *const record = stage_take_record();
        REQUIRE(record->outcome == TICKBOX_OUTCOME_OK);
        CHECK_INT(record->attempt, 1);
        CHECK(stage_await_number("pid=") != frozen);
    }
    stage_close();
}

static void a_worker_that_dies_before_it_reads_its_run_does_not_cost_it(void)
{
    check_death_before_reading(kill_worker, 10);
    check_death_before_reading(kill_keeper, 10);
    check_death_before_reading(kill_worker_of_slow_keeper, 1);
}

static void a_hang_ends_with_term_or_else_kill_for_the_whole_group(void)
{
    static const char *const cases[][2] = {
        {"action=hang", "SIGTERM"},
        {"action=hang-with-child", "SIGKILL"},
    };
    tickbox_scheduler *const scheduler = open_rig();

    stage_add("job", PAIRS("plugin=probe", "kill_after=400ms"));
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        stage_begin("job", "key", PAIRS(cases[i][0]));
        (void)stage_await_number("pid=");
        CHECK_INT(tickbox_job_interrupt(scheduler, "job", NULL), 1);

        CHECK_INT(stage_take_record()->outcome, TICKBOX_OUTCOME_CANCELLED);
        CHECK_CONTAINS(stage_log(), cases[i][1]);
        CHECK(!is_alive(stage_await_number("pid=")));
    }
    await_death(stage_await_number("child="));
    stage_close();
}

static void a_stopped_run_takes_its_own_processes_along_and_no_others(void)
{
    static const char *const actions[] = {"action=nap-with-daemon", "action=hang-with-daemon"};
    tickbox_scheduler *const scheduler = open_rig();

    stage_add("job", PAIRS("plugin=probe", "init=helper", "kill_after=2s"));
    REQUIRE(strstr(stage_log(), "helper="));
    const pid_t helper =
        (pid_t)strtol(strstr(stage_log(), "helper=") + strlen("helper="), NULL, 10);

    CHECK_INT(act("action=leave-daemon")->outcome, TICKBOX_OUTCOME_OK);
    const pid_t daemon = stage_await_number("daemon=");

    for (size_t i = 0; i < TB_COUNT(actions); i++) {
        stage_begin("job", "key", PAIRS(actions[i]));
        const pid_t child = stage_await_number("child=");
        const pid_t worker = stage_await_number("pid=");

        interrupt_once_running(scheduler);
        CHECK(!is_alive(child));
        CHECK_INT(is_alive(helper), is_alive(worker));
        CHECK(i == 0 || !is_alive(worker));

        REQUIRE(kill(daemon, SIGUSR1) == 0);
        CHECK_INT(stage_await_number("echo="), daemon);
    }

    stage_close();
    if (CHECK(is_alive(daemon)))
        CHECK(kill(daemon, SIGKILL) == 0);
}

static void a_hang_times_out(void)
{
    open_rig();
    stage_add("job", PAIRS("plugin=probe", "timeout=20ms", "kill_after=20ms"));
    CHECK_INT(act("action=hang")->outcome, TICKBOX_OUTCOME_TIMED_OUT);
    stage_close();
}

static void a_stopped_worker_is_killed_even_before_it_has_read_its_run(void)
{
    tickbox_scheduler *const scheduler = open_rig();

    stage_add("job", PAIRS("plugin=probe", "kill_after=0"));
    CHECK_INT(act("action=data")->outcome, TICKBOX_OUTCOME_OK); /* more than the socket holds */
    REQUIRE(kill(worker_pid(), SIGSTOP) == 0);

    stage_begin("job", "key", PAIRS("action=hang"));
    interrupt_once_running(scheduler);
    stage_close();
}

static void the_standard_streams_become_the_output_of_the_run(void)
{
    open_rig();
    stage_add("job", PAIRS("plugin=probe"));
    CHECK_INT(act("action=streams")->outcome, TICKBOX_OUTCOME_OK);
    CHECK_CONTAINS(stage_output(), "to stdout\n");
    CHECK_CONTAINS(stage_output(), "unfinished\n");
    CHECK_TEXT(stage_errors(), "to stderr\n");
    stage_close();
}

static void a_worker_inherits_no_descriptor_and_no_signal_setting(void)
{
    const int careless = open("/dev/null", O_RDONLY);
    sigset_t signals;

    REQUIRE(careless >= 0 && sigemptyset(&signals) == 0 && sigaddset(&signals, SIGTERM) == 0);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &signals, NULL) == 0 && signal(SIGHUP, SIG_IGN) != SIG_ERR);

    open_rig();
    stage_add("job", PAIRS("plugin=probe"));
    act("action=inheritance");
    CHECK_TEXT(stage_output(), "descriptors=5 odd_signals=0 leader=1 stdin=-1\n");
    stage_close();

    REQUIRE(pthread_sigmask(SIG_UNBLOCK, &signals, NULL) == 0 && close(careless) == 0);
}

static void a_host_that_ignores_sigchld_still_learns_the_cause(void)
{
    REQUIRE(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    open_rig();
    stage_add("job", PAIRS("plugin=probe", "number=3"));

    check_crash("action=abort", "SIGABRT");
    check_crash("action=exit", "exited with status 3");
    check_crash("action=abort-with-child", "SIGABRT");
    await_death(stage_await_number("child="));
    CHECK_INT(act("action=nothing")->outcome, TICKBOX_OUTCOME_OK);

    REQUIRE(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
    stage_close();
}

static void the_memory_limit_holds_and_is_named(void)
{
    open_rig();
    stage_add("modest", PAIRS("plugin=probe", "action=memory", "number=16", "memory_limit=256MiB"));
    stage_add("job", PAIRS("plugin=probe", "number=300", "memory_limit=256MiB"));

    CHECK_INT(stage_run("modest")->outcome, TICKBOX_OUTCOME_OK);
    check_crash("action=memory", "its memory_limit is 262144 KiB");
    stage_close();
}

static void trouble_in_starting_a_worker_is_a_load_error_or_a_failed_run(void)
{
    tickbox_error error;
    char setting[256];

    open_rig();
    CHECK_INT(stage_try_to_add("job", PAIRS("plugin=probe", "init=abort"), &error), -EINVAL);
    CHECK_CONTAINS(error.message, "/probe.so: init failed: the worker was killed by SIGABRT");

    REQUIRE(setenv("TICKBOX_WORKER", "/no/worker", 1) == 0);
    CHECK(stage_try_to_add("job", PAIRS("plugin=probe"), &error) < 0);
    CHECK_CONTAINS(error.message, "cannot start the worker /no/worker: No such file");
    REQUIRE(setenv("TICKBOX_WORKER", build_path("core/plugin/tickbox-worker"), 1) == 0);

    (void)snprintf(setting, sizeof setting, "file=%s", scratch_path("obstacle"));
    stage_add("job", PAIRS("plugin=probe", setting));
    check_crash("action=abort", "SIGABRT");

    const char *const obstacle = scratch_file("obstacle", "");
    CHECK_CONTAINS(act("action=nothing")->cause, "init failed: job has no licence");
    REQUIRE(unlink(obstacle) == 0);
    CHECK_INT(act("action=nothing")->outcome, TICKBOX_OUTCOME_OK);
    stage_close();
}

static void a_slow_init_outlasts_the_run_that_waited_for_it(void)
{
    tickbox_scheduler *const scheduler = open_rig();
    char setting[256];

    (void)snprintf(setting, sizeof setting, "file=%s", scratch_path("obstacle"));
    stage_add("job", PAIRS("plugin=probe", "init=wait", setting, "kill_after=0"));
    check_crash("action=abort", "SIGABRT");

    const char *const obstacle = scratch_file("obstacle", "");
    stage_begin("job", NULL, NULL);
    interrupt_once_running(scheduler);
    CHECK(!strstr(stage_log(), "was ended with"));

    REQUIRE(unlink(obstacle) == 0);
    CHECK_INT(act("action=nothing")->outcome, TICKBOX_OUTCOME_OK);
    stage_close();
}

static int run_task(tickbox_run *run, void *argument)
{
    const struct tb_task *const task = argument;

    return task->run(run, task->argument);
}

static void overlapping_runs_get_a_worker_each_and_the_surplus_is_retired(void)
{
    enum { RUNS = 3 };
    static const char *const keys[RUNS] = {"a", "b", "c"};
    const struct tb_isolation hasty = {.idle_timeout = TICKBOX_MILLISECOND};
    tickbox_scheduler *const scheduler = open_rig();
    const struct tb_plugin *plugin;
    struct tb_task *task;
    pid_t pids[RUNS];

    REQUIRE(tb_plugins_find(scheduler, "probe", 0, NULL, &plugin, NULL) == 0);
    REQUIRE(tb_plugin_make_task(scheduler, plugin, "job", NULL, &hasty, &task, NULL) == 0);
    REQUIRE(tickbox_job_add_function(scheduler, "job",
                                     PAIRS("executor=thread-pool", "kill_after=1m"), run_task, task,
                                     NULL, NULL) == 0);

    for (size_t i = 0; i < RUNS; i++) {
        stage_begin("job", keys[i], PAIRS("action=poll"));
        pids[i] = stage_await_number("pid=");
    }
    CHECK(pids[0] != pids[1] && pids[1] != pids[2] && pids[0] != pids[2]);
    CHECK_INT(tickbox_job_interrupt(scheduler, "job", NULL), RUNS);
    for (size_t i = 0; i < RUNS; i++)
        stage_take_record();

    const pid_t survivor = worker_pid();
    for (size_t i = 0; i < RUNS; i++) {
        if (pids[i] != survivor)
            await_death(pids[i]);
    }
    CHECK_INT(worker_pid(), survivor);
    tb_task_unref(task);
    stage_close();
}

TESTS(TEST(one_worker_does_init_runs_and_destroy),
      TEST(a_crash_costs_one_run_and_leaves_nothing_behind),
      TEST(a_crash_leaves_the_runs_beside_it_alone),
      TEST(a_child_of_the_plugin_neither_hides_a_crash_nor_answers),
      TEST(a_worker_that_is_killed_costs_a_run_only_if_it_has_one),
      TEST(a_worker_that_dies_before_it_reads_its_run_does_not_cost_it),
      TEST(a_hang_ends_with_term_or_else_kill_for_the_whole_group), TEST(a_hang_times_out),
      TEST(a_stopped_run_takes_its_own_processes_along_and_no_others),
      TEST(a_stopped_worker_is_killed_even_before_it_has_read_its_run),
      TEST(the_standard_streams_become_the_output_of_the_run),
      TEST(a_worker_inherits_no_descriptor_and_no_signal_setting),
      TEST(a_host_that_ignores_sigchld_still_learns_the_cause),
      TEST(the_memory_limit_holds_and_is_named),
      TEST(trouble_in_starting_a_worker_is_a_load_error_or_a_failed_run),
      TEST(a_slow_init_outlasts_the_run_that_waited_for_it),
      TEST(overlapping_runs_get_a_worker_each_and_the_surplus_is_retired));
