/* Looking at many jobs or items leaves the lock to others, and bears their changes. */
#include "job/walk.h"

#include "unit/rig.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MANY = 1500, MOST_PER_LOCK = 150 };

static struct rig rig;

static int work(tickbox_run *run, void *argument)
{
    (void)run;
    (void)argument;
    return 0;
}

static void add_job(const char *name)
{
    rig_add_function(&rig, name, NULL, work, NULL);
}

static void remove_job(const char *name)
{
    CHECK_INT(tickbox_job_remove(rig.scheduler, name, NULL), 0);
}

static const char *step(struct tb_walk *walk)
{
    tb_lock(rig.scheduler);
    const struct tb_job *const job = tb_walk_next_job(walk);
    tb_unlock(rig.scheduler);
    return job ? job->name : "end";
}

static void a_walk_keeps_its_place_while_jobs_come_and_go(void)
{
    struct tb_walk walk;

    rig_open(&rig, NULL);
    for (const char *const *name = PAIRS("a", "b", "c", "d", "e", "f"); *name; name++)
        add_job(*name);
    tb_lock(rig.scheduler);
    tb_walk_begin(&walk, tb_jobs_of(rig.scheduler), &tb_jobs_of(rig.scheduler)->all);
    tb_unlock(rig.scheduler);

    CHECK_TEXT(step(&walk), "a");
    remove_job("a");
    remove_job("b");
    add_job("a");
    CHECK_TEXT(step(&walk), "c");
    remove_job("f");
    CHECK_TEXT(step(&walk), "d");
    CHECK_TEXT(step(&walk), "e");
    remove_job("e");
    CHECK_TEXT(step(&walk), "end");

    tb_lock(rig.scheduler);
    tb_walk_end(&walk);
    tb_unlock(rig.scheduler);
    rig_close(&rig);
}

/* Each is named "steady N". The scheduler is not started, so no other thread takes its lock. */
static void add_many(void)
{
    rig_open(&rig, NULL);
    for (int i = 0; i < MANY; i++) {
        char name[32];

        (void)snprintf(name, sizeof name, "steady %d", i);
        rig_add_function(&rig, name, PAIRS("after=1h"), work, NULL);
        rig_submit(&rig, "steady 0", name, 60, NULL);
    }
}

static void count_job(const tickbox_job_status *status, void *count)
{
    *(size_t *)count += *status->job == 's';
}

static void count_pending(const tickbox_pending *pending, void *count)
{
    *(size_t *)count += *pending->name == 's';
}

static void count_run(const tickbox_record *run, void *count)
{
    *(size_t *)count += run != NULL;
}

static bool was_in_batches(void)
{
    const uint64_t acquisitions = rig.scheduler->lock.acquisitions;

    rig.scheduler->lock.acquisitions = 0;
    return acquisitions >= MANY / MOST_PER_LOCK;
}

static void no_long_list_is_copied_under_one_hold_of_the_lock(void)
{
    tickbox_error error;
    size_t count = 0;

    add_many();
    (void)was_in_batches();
    CHECK_INT(tickbox_job_get_status(rig.scheduler, NULL, count_job, &count, NULL), 0);
    CHECK(was_in_batches());
    CHECK_INT(tickbox_get_pending(rig.scheduler, &(tickbox_selector){.job = "steady 0"},
                                  count_pending, &count, NULL),
              0);
    CHECK(was_in_batches());
    CHECK_INT(tickbox_get_runs(rig.scheduler, &(tickbox_selector){0}, count_run, &count, NULL), 0);
    CHECK(was_in_batches());
    CHECK_INT(count, 2 * MANY + 1);

    CHECK_INT(tickbox_job_get_status(rig.scheduler, "steady7", count_job, &count, &error), -ENOENT);
    CHECK(was_in_batches());
    CHECK_CONTAINS(error.message, "did you mean 'steady 7'?");
    rig_close(&rig);
}

static void *come_and_go(void *is_over)
{
    while (!*(atomic_bool *)is_over) {
        add_job("passing");
        rig_submit(&rig, "passing", "k", 60, NULL);
        rig_submit(&rig, "steady 0", "k", 60, NULL);
        remove_job("passing");
        CHECK_INT(tickbox_job_cancel(rig.scheduler, "steady 0", "k", NULL), 1);
    }
    return NULL;
}

static void what_stays_is_shown_once_while_other_work_comes_and_goes(void)
{
    atomic_bool is_over = false;
    pthread_t thread;

    add_many();
    REQUIRE(pthread_create(&thread, NULL, come_and_go, &is_over) == 0);
    for (int round = 0; round < 10; round++) {
        size_t count = 0;

        CHECK_INT(tickbox_job_get_status(rig.scheduler, NULL, count_job, &count, NULL), 0);
        CHECK_INT(
            tickbox_get_pending(rig.scheduler, &(tickbox_selector){0}, count_pending, &count, NULL),
            0);
        CHECK_INT(count, 3 * MANY);
    }
    is_over = true;
    REQUIRE(pthread_join(thread, NULL) == 0);
    rig_close(&rig);
}

TESTS(TEST(a_walk_keeps_its_place_while_jobs_come_and_go),
      TEST(no_long_list_is_copied_under_one_hold_of_the_lock),
      TEST(what_stays_is_shown_once_while_other_work_comes_and_goes));
