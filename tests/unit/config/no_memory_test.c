/* Each allocation of each kind of change fails in turn. */
#include "fixture.h"
#include "scarcity.h"

#include "util/basics.h"

#include <stdio.h>

#define SHARED                                                                                     \
    "[calendar c]\nweekdays = sun\n"                                                               \
    "[defaults]\nplugin = probe\nexcept = c\nenv.A = 1\ndata.x = 1\n"                              \
    "[job a]\nevery = 1s\non_failure = b\ngroup = g\n"                                             \
    "[job b]\nexecutor = thread-pool\nfile = x\n"                                                  \
    "[trigger t]\njob = a, b\ncron = @daily\ntimezone = Asia/Tokyo\ndata.y = 2\n"                  \
    "[listener port]\nport = 1\n"

static int reload(tickbox_scheduler *scheduler)
{
    return tickbox_config_reload(scheduler, NULL);
}

static int configure(tickbox_scheduler *scheduler)
{
    return tickbox_scheduler_configure(scheduler, PAIRS("timezone=Europe/Oslo"), NULL);
}

static int add_job(tickbox_scheduler *scheduler)
{
    return tickbox_job_add(
        scheduler, "new",
        PAIRS("plugin=probe", "executor=single-thread", "every=1s", "on_success=a"), NULL);
}

static int add_trigger(tickbox_scheduler *scheduler)
{
    return tickbox_trigger_add(scheduler, "new", PAIRS("job=a,b", "every=1s"), NULL);
}

static int add_listener(tickbox_scheduler *scheduler)
{
    return tickbox_listener_add(scheduler, "new", PAIRS("plugin=port", "port=2"), NULL);
}

static int remove_trigger(tickbox_scheduler *scheduler)
{
    return tickbox_trigger_remove(scheduler, "t", NULL);
}

/* Returns whether the change got as far as that allocation. */
static bool try_with_failure(int (*change)(tickbox_scheduler *scheduler), long allocation)
{
    set_up();
    REQUIRE(load(SHARED "[job spare]\n") == 0);
    scratch_file("more.ini", "[job included]\n");
    scratch_file("main.ini",
                 SHARED "text = new\n[scheduler]\ninclude = mo*.ini\nplugin_path = a:b\n");

    allocations = 0;
    doomed = allocation - 1;
    const int result = change(fixture.scheduler);
    const bool reached = allocations > doomed;
    doomed = -1;

    if (result < 0) {
        CHECK_INT(result, -ENOMEM);
        CHECK(spec_of("spare") && !spec_of("new") && spec_of("b")->trigger_count == 1);
        CHECK_INT(change(fixture.scheduler), 0);
    }
    tear_down();
    return reached;
}

static void a_change_without_memory_leaves_nothing_and_can_be_repeated(void)
{
    static int (*const changes[])(tickbox_scheduler * scheduler) = {
        reload, configure, add_job, add_trigger, add_listener, remove_trigger};

    for (size_t i = 0; i < TB_COUNT(changes); i++) {
        long allocation = 1;

        while (try_with_failure(changes[i], allocation))
            allocation++;
        CHECK(allocation > 1);
    }
}

static long allocations_for_one_trigger(void)
{
    allocations = 0;
    REQUIRE(tickbox_trigger_add(fixture.scheduler, "one", PAIRS("job=a", "cron=@daily"), NULL) ==
            0);
    REQUIRE(tickbox_trigger_remove(fixture.scheduler, "one", NULL) == 0);
    return allocations;
}

static void a_trigger_costs_the_same_however_many_its_job_has(void)
{
    enum { OTHERS = 1000, SLACK = 8 /* for tables that grow */ };
    char name[16];

    set_up();
    REQUIRE(load("[job a]\nplugin = probe\n") == 0);

    const long alone = allocations_for_one_trigger();

    for (int i = 0; i < OTHERS; i++) {
        snprintf(name, sizeof name, "t%d", i);
        REQUIRE(tickbox_trigger_add(fixture.scheduler, name, PAIRS("job=a", "cron=@daily"), NULL) ==
                0);
    }
    CHECK(allocations_for_one_trigger() <= alone + SLACK);
    tear_down();
}

TESTS(TEST(a_trigger_costs_the_same_however_many_its_job_has),
      TEST(a_change_without_memory_leaves_nothing_and_can_be_repeated));
