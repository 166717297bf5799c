/* A second load applies the difference, all or nothing. */
#include "fixture.h"

#include "util/basics.h"

#include <stdlib.h>
#include <unistd.h>

#define JOB(name)              "[job " name "]\nplugin = probe\n"
#define TICKING                JOB("tick") "after = 1s\nevery = 1s\n"
#define LISTENER(name, number) "[listener " name "]\nplugin = port\nport = " number "\n"

static void an_unchanged_job_keeps_its_instance_and_phase(void)
{
    set_up();
    REQUIRE(load(JOB("a") "every = 10s\n" JOB("b") "text = old\n" JOB("gone")) == 0);

    const struct tb_task *const task = spec_of("a")->task;
    const struct tb_executor *const executor = spec_of("a")->executor;

    pass(6 * TICKBOX_SECOND);
    REQUIRE(load(JOB("a") "every = 10s\ntimeout = 1h\n" JOB("b") "text = new\n") == 0);
    CHECK(spec_of("a")->task == task && spec_of("a")->executor == executor);
    CHECK_TEXT(fixture.options, "new|||0");
    CHECK_INT(fixture.inits, 4);
    CHECK_INT(tickbox_job_interrupt(fixture.scheduler, "gone", NULL), -ENOENT);

    pass(3 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 1);
    CHECK_INT(fixture.destroys, 2);
    pass(TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 2);
    tear_down();
}

static void a_changed_executor_is_replaced_and_its_jobs_go_on(void)
{
    set_up();
    REQUIRE(load("[executor non-overlapping-pool]\nthreads = 1\n" TICKING) == 0);

    struct tb_executor *const old = tb_executor_ref(spec_of("tick")->executor);

    pass(2 * TICKBOX_SECOND);
    REQUIRE(load("[executor non-overlapping-pool]\nthreads = 2\n" TICKING) == 0);
    CHECK(spec_of("tick")->executor != old);
    tb_executor_unref(old);
    pass(2 * TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 4);
    CHECK_INT(fixture.inits, 1);
    tear_down();
}

static void a_failed_reload_changes_nothing(void)
{
    static const char *const files[] = {
        JOB("new") "every = soon\n",
        JOB("new") "every = 1s\n" JOB("bad") "fail = yes\n",
        JOB("new") "every = 1s\n" LISTENER("one", "2") LISTENER("two", "2"),
    };

    set_up();
    REQUIRE(load(TICKING LISTENER("one", "1")) == 0);
    for (size_t i = 0; i < TB_COUNT(files); i++) {
        CHECK_INT(load(files[i]), -EINVAL);
        CHECK(!spec_of("new"));
        pass(TICKBOX_SECOND);
        CHECK_INT(fixture.runs, i + 1);
        CHECK_INT(fixture.events[1], i + 1);
        CHECK_INT(fixture.inits - fixture.destroys, 2);
    }
    tear_down();
}

static void a_listener_stays_unless_it_changes_and_may_keep_its_port(void)
{
    set_up();
    REQUIRE(load(TICKING LISTENER("one", "1") LISTENER("two", "2")) == 0);
    pass(TICKBOX_SECOND);
    CHECK_INT(load(TICKING LISTENER("one", "1") LISTENER("two", "2")), 0);
    CHECK_INT(fixture.inits, 3);
    CHECK_INT(load(TICKING LISTENER("one", "1") "text = new\n" LISTENER("two", "2")), 0);
    CHECK_INT(fixture.inits, 4);
    pass(TICKBOX_SECOND);
    CHECK_INT(load(TICKING LISTENER("renamed", "1")), 0);
    pass(TICKBOX_SECOND);
    CHECK_INT(fixture.events[1], 3);
    CHECK_INT(fixture.events[2], 2);
    CHECK(!fixture.ports[2]);
    tear_down();
}

static void the_node_and_the_socket_need_a_restart(void)
{
    set_up();
    REQUIRE(load("[scheduler]\nnode = a\n") == 0);
    CHECK_INT(load("[scheduler]\nnode = b\nsocket = s\n"), -EINVAL);
    CHECK_CONTAINS(logged(), "main.ini:2: node: a change needs a restart");
    CHECK_CONTAINS(logged(), "main.ini:3: socket: a change needs a restart");
    CHECK_INT(load(""), -EINVAL);
    CHECK_INT(load("[scheduler]\nnode = a\nshutdown_timeout = 1s\n"), 0);
    CHECK_INT(tb_config_settings(fixture.scheduler).shutdown_timeout, TICKBOX_SECOND);
    tear_down();
}

static void a_reload_keeps_what_code_added_and_what_that_needs(void)
{
    set_up();
    REQUIRE(load("[defaults]\ntimeout = 1s\n" JOB("filed")) == 0);
    CHECK_INT(tickbox_job_add(fixture.scheduler, "coded", PAIRS("plugin=probe"), NULL), 0);
    CHECK_INT(tickbox_trigger_add(fixture.scheduler, "t", PAIRS("job=filed", "after=1s"), NULL), 0);

    CHECK_INT(load(""), -EINVAL);
    CHECK_CONTAINS(logged(), "trigger \"t\": job: there is no job \"filed\"");
    CHECK_INT(load(JOB("filed") JOB("coded")), -EINVAL);
    CHECK_CONTAINS(logged(), ":3: [job coded] has been added by the program already");

    REQUIRE(load("[defaults]\ntimeout = 2s\n" JOB("filed")) == 0);
    CHECK_INT(spec_of("coded")->timeout, TICKBOX_FOREVER);
    CHECK_INT(fixture.inits, 2);
    pass(TICKBOX_SECOND);
    CHECK_INT(fixture.runs, 1);
    tear_down();
}

static void a_reload_finds_its_file_from_another_directory(void)
{
    char *const before = getcwd(NULL, 0);

    set_up();
    CHECK_INT(tickbox_config_reload(fixture.scheduler, NULL), -ENOENT);
    REQUIRE(load(JOB("a")) == 0 && before && chdir(scratch_path(".")) == 0);
    CHECK_INT(tickbox_config_load(fixture.scheduler, "main.ini", NULL), 0);
    REQUIRE(chdir(before) == 0);
    scratch_file("main.ini", JOB("b"));
    CHECK_INT(tickbox_config_reload(fixture.scheduler, NULL), 0);
    CHECK(spec_of("b") && !spec_of("a"));
    free(before);
    tear_down();
}

static void a_reload_after_the_shutdown_is_refused(void)
{
    set_up();
    REQUIRE(load(JOB("a")) == 0);
    REQUIRE(tickbox_scheduler_shutdown(fixture.scheduler, TICKBOX_SHUTDOWN_GRACEFUL) == 0);
    CHECK_INT(load(JOB("b")), -ESHUTDOWN);
    CHECK(spec_of("a") && !spec_of("b"));
    tear_down();
}

TESTS(TEST(an_unchanged_job_keeps_its_instance_and_phase),
      TEST(a_changed_executor_is_replaced_and_its_jobs_go_on),
      TEST(a_failed_reload_changes_nothing),
      TEST(a_listener_stays_unless_it_changes_and_may_keep_its_port),
      TEST(the_node_and_the_socket_need_a_restart),
      TEST(a_reload_keeps_what_code_added_and_what_that_needs),
      TEST(a_reload_finds_its_file_from_another_directory),
      TEST(a_reload_after_the_shutdown_is_refused));
