/* What a store is asked as a job's work is chosen, read and removed. */
#include "job/backend.h"
#include "store/node.h"
#include "unit/job/gated_store.h"

#include <sched.h>
#include <stdlib.h>

static void a_trigger_that_is_removed_and_added_during_its_run_starts_afresh(void)
{
    begin();
    rig_add(&rig, "a", PAIRS("plugin=sleep", "duration=10s"));
    CHECK_INT(tickbox_trigger_add(rig.scheduler, "t", PAIRS("job=a", "after=1s"), NULL), 0);
    rig_advance(&rig, 2);

    CHECK_INT(tickbox_trigger_remove(rig.scheduler, "t", NULL), 0);
    CHECK_INT(tickbox_trigger_add(rig.scheduler, "t", PAIRS("job=a", "after=1s"), NULL), 0);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a ok 1, a ok 3@11");
    rig_close(&rig);
}

static void note_updates(tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->update_count; i++)
        rig_note(&rig, "update of %s", exchange->updates[i].item.job);
}

static void the_last_update_of_a_removed_job_outlives_the_job(void)
{
    after_exchange = note_updates;
    begin();
    rig_add(&rig, "gone", PAIRS("plugin=counter"));
    rig_submit(&rig, "gone", "k", 100, NULL);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "gone", NULL), 0);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "update of gone, gone cancelled 100/k");
    rig_close(&rig);
    after_exchange = NULL;
}

static void the_successor_of_a_removed_job_is_cancelled_at_once(void)
{
    begin();
    rig_add(&rig, "gone", PAIRS("plugin=sleep", "duration=10s"));
    rig_submit(&rig, "gone", "k", 0, NULL);
    rig_advance(&rig, 1);
    rig_submit(&rig, "gone", "k", 1, NULL);
    CHECK_INT(tickbox_job_remove(rig.scheduler, "gone", NULL), 0);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "gone cancelled 2/k");

    rig_add(&rig, "gone", PAIRS("plugin=sleep", "duration=10s"));
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "gone ok 0/k");
    rig_close(&rig);
}

static int always_fail(tickbox_run *run, void *unused)
{
    (void)run;
    (void)unused;
    return 1;
}

static void note_id(const tickbox_pending *pending, void *id)
{
    (void)snprintf(id, sizeof(tickbox_id), "%s", pending->id);
}

static void choosing_failed_runs_reads_only_those(void)
{
    tickbox_id id = {""};

    begin();
    rig_add_function(&rig, "a", NULL, always_fail, NULL);
    REQUIRE(tickbox_trigger_add(rig.scheduler, "once", PAIRS("job=a", "after=1s"), NULL) == 0);
    for (const char *const *key = PAIRS("p", "q", "r", "s", "t"); *key; key++)
        rig_submit(&rig, "a", *key, 1, NULL);
    rig_advance(&rig, 2);
    CHECK_INT(rig_status(&rig, "a").failed, 6);
    CHECK_INT(tickbox_pause(rig.scheduler, &(tickbox_selector){.job = "a"}, NULL), 1);

    const tickbox_selector by_key = {.job = "a", .key = "q", .failed = true, .limit = 10};
    const tickbox_selector selectors[] = {
        {.job = "a", .run = id.text},
        {.job = "a", .key = "r"},
        {.job = "a", .trigger = "once"},
    };

    items_read = 0;
    CHECK(tickbox_get_pending(rig.scheduler, &by_key, note_id, id.text, NULL) >= 0);
    CHECK_INT(tickbox_retry(rig.scheduler, &(tickbox_selector){.job = "a", .run = "?"}, NULL), 0);
    CHECK_INT(items_read, 1);
    for (size_t i = 0; i < TB_COUNT(selectors); i++) {
        CHECK_INT(tickbox_retry(rig.scheduler, &selectors[i], NULL), 1);
        CHECK_INT(items_read, i + 2);
    }
    rig_close(&rig);
}

static int nap(tickbox_run *run, void *unused)
{
    (void)unused;
    return tickbox_run_sleep(run, SECONDS(10));
}

static void an_executor_that_looks_ahead_sees_a_key_behind_a_long_backlog(void)
{
    enum { BACKLOG = 10000 };
    static tickbox_one_shot one_shots[BACKLOG];
    static char keys[BACKLOG][16];
    char plugin[4096];

    (void)snprintf(plugin, sizeof plugin, "plugin=%s/tests/examples/.libs/fair_tenants.so",
                   getenv("TEST_BUILD_DIR"));
    for (size_t i = 0; i < BACKLOG; i++) {
        (void)snprintf(keys[i], sizeof keys[i], "ann:%zu", i);
        one_shots[i] = (tickbox_one_shot){.key = keys[i], .delay = SECONDS(1)};
    }

    begin();
    REQUIRE(tickbox_executor_add(rig.scheduler, "fair", PAIRS(plugin, "threads=1"), NULL) == 0);
    rig_add_function(&rig, "a", PAIRS("executor=fair"), nap, NULL);
    REQUIRE(tickbox_job_submit(rig.scheduler, "a", one_shots, BACKLOG, NULL) == 0);
    rig_submit(&rig, "a", "bob:0", 2, NULL);
    rig_advance(&rig, 35);
    CHECK_TEXT(rig_trace(&rig), "a ok 1/ann:0, a ok 1@11/ann:1, a ok 2@21/bob:0");
    rig_close(&rig);
}

static void note_job(const tickbox_record *record, void *argument)
{
    (void)argument;
    rig_note(&rig, "%s", record->job);
}

static void a_read_that_the_opening_of_a_store_overtakes_reads_the_store(void)
{
    begin();
    rig_add_function(&rig, "a", PAIRS("after=0"), succeed, NULL);
    rig_advance(&rig, 1);
    rig_restart(&rig, NULL);

    struct tb_jobs *const jobs = tb_jobs_of(rig.scheduler);
    const struct tb_backend *const memory = tb_backend_to_read(jobs);

    open_store();
    CHECK_INT(memory->read_records(jobs, &(tickbox_selector){.limit = 9}, note_job, NULL, NULL), 0);
    CHECK_TEXT(rig_trace(&rig), "a ok 0, a");
    rig_close(&rig);
}

enum { QUICK_JOBS = 60 };

static size_t committed_starts;

static void count_starts(tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->update_count; i++)
        committed_starts += exchange->updates[i].kind == TICKBOX_UPDATE_RUNNING;
}

/* A new scheduler gets through quick jobs that are due together. Returns how many waited. */
static size_t starts_that_await_a_commit(const char *const *settings)
{
    char job[16];

    begin();
    for (int i = 0; i < QUICK_JOBS; i++) {
        (void)snprintf(job, sizeof job, "%d", i);
        rig_add_function(&rig, job, settings, succeed, NULL);
        rig_submit(&rig, job, "k", 1, NULL);
    }
    rig_advance(&rig, 0);

    committed_starts = 0;
    after_exchange = count_starts;
    rig_advance(&rig, 2);
    CHECK_INT(count_in(rig_trace(&rig), " ok "), QUICK_JOBS);
    rig_close(&rig);
    after_exchange = NULL;
    return committed_starts;
}

static void claims_without_permits_get_them_once_runs_prove_quick(void)
{
    CHECK(starts_that_await_a_commit(NULL) < QUICK_JOBS / 2);
}

static void a_run_that_must_not_be_repeated_never_gets_a_permit(void)
{
    CHECK_INT(starts_that_await_a_commit(PAIRS("recover=skip")), QUICK_JOBS);
}

static atomic_size_t runs_begun;
static size_t runs_allowed; /* by the exchanges that the scheduler knows to be committed */
static size_t runs_unknown; /* that began beyond those */
static bool is_granted[QUICK_JOBS];
static int grants;
static bool fails_first;
static struct latch withheld = LATCH_INIT;
static int64_t withholdings;

static bool has_a_run_awaiting_commit(void)
{
    tb_lock(rig.scheduler);
    const bool has_any = !tb_list_is_empty(&tb_store_of(tb_jobs_of(rig.scheduler))->starters);
    tb_unlock(rig.scheduler);
    return has_any;
}

/* Lets the worker go as far as it can while an exchange is unanswered. */
static void withhold_the_answer(void)
{
    latch_raise(&withheld);
    while (runs_begun < runs_allowed ||
           (runs_begun == runs_allowed && !has_a_run_awaiting_commit()))
        sched_yield();
    runs_unknown = runs_begun - runs_allowed;
}

static void hold_up_the_second_grant(tickbox_exchange *exchange)
{
    size_t allowed = 0;
    bool has_grants = false;

    if (atomic_exchange(&failure, 0) != 0 || grants == 2)
        return;

    for (size_t i = 0; i < exchange->take_count; i++)
        allowed += exchange->takes[i].hold == TICKBOX_HOLD_PERMITTED;
    for (size_t i = 0; i < exchange->update_count; i++) {
        const tickbox_update *const update = &exchange->updates[i];

        has_grants |= update->kind == TICKBOX_UPDATE_PERMITTED;
        if (grants == 0 && update->kind == TICKBOX_UPDATE_PERMITTED) {
            is_granted[strtol(update->item.job, NULL, 10)] = true;
            allowed++;
        }
    }

    grants += has_grants;
    if (grants == 2) {
        withhold_the_answer();
    } else if (has_grants) {
        /* The run that proves the others to be quick has its start committed here. */
        runs_allowed += allowed + 1;
        failure = fails_first ? -EIO : 0;
    } else {
        runs_allowed += allowed;
    }
}

/* The worker is thus busy, and not waiting for the store, when more permits are granted. */
static int await_the_second_grant(tickbox_run *run, void *granted)
{
    (void)run;
    runs_begun++;
    if (*(const bool *)granted)
        latch_await(&withheld, withholdings);
    return 0;
}

static void check_a_permit_awaits_its_commit(bool after_a_failure)
{
    char job[16];

    runs_begun = runs_allowed = runs_unknown = 0;
    grants = 0;
    fails_first = after_a_failure;
    withholdings++;
    after_exchange = hold_up_the_second_grant;

    begin();
    for (int i = 0; i < QUICK_JOBS; i++) {
        (void)snprintf(job, sizeof job, "%d", i);
        is_granted[i] = false;
        rig_add_function(&rig, job, NULL, await_the_second_grant, &is_granted[i]);
        rig_submit(&rig, job, "k", 1, NULL);
    }
    rig_advance(&rig, 2);
    CHECK_INT(count_in(rig_trace(&rig), " ok "), QUICK_JOBS);
    rig_close(&rig);
    after_exchange = NULL;
    CHECK_INT(grants, 2);
    CHECK_INT(runs_unknown, 0);
}

static void a_permit_for_an_earlier_claim_is_not_used_before_its_commit(void)
{
    check_a_permit_awaits_its_commit(false);
}

static void a_permit_for_an_earlier_claim_is_not_used_after_a_failed_commit(void)
{
    check_a_permit_awaits_its_commit(true);
}

static void an_interrupt_ends_a_retry_at_once_however_many_are_due_before_it(void)
{
    enum { BACKLOG = 2100 };
    static tickbox_one_shot one_shots[BACKLOG];
    static char keys[BACKLOG][16];
    tickbox_id id = {""};

    for (size_t i = 0; i < BACKLOG; i++) {
        (void)snprintf(keys[i], sizeof keys[i], "%zu", i);
        one_shots[i] = (tickbox_one_shot){.key = keys[i]};
    }

    begin();
    rig_add_function(&rig, "a", PAIRS("retries=1", "retry_delay=1m"), always_fail, NULL);
    REQUIRE(tickbox_job_submit(rig.scheduler, "a", one_shots, BACKLOG, NULL) == 0);
    rig_submit(&rig, "a", "last", 1, NULL);
    rig_advance(&rig, 2);
    CHECK_INT(count_in(rig_trace(&rig), "a failed"), BACKLOG + 1);

    const tickbox_selector last = {.job = "a", .key = "last", .limit = 1};

    CHECK(tickbox_get_pending(rig.scheduler, &last, note_id, id.text, NULL) >= 0);
    CHECK_INT(
        tickbox_interrupt(rig.scheduler, &(tickbox_selector){.job = "a", .run = id.text}, NULL), 1);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "a cancelled 1/last");
    rig_close(&rig);
}

static int backfill(void)
{
    return tickbox_job_backfill(rig.scheduler, "a", RIG_START - TICKBOX_HOUR, RIG_START, NULL);
}

static int submit_its_key(void)
{
    const tickbox_one_shot one_shot = {.key = "backfill", .delay = TICKBOX_HOUR};

    return tickbox_job_submit(rig.scheduler, "a", &one_shot, 1, NULL);
}

static int (*first_call)(void);

static void *make_the_first_call(void *result)
{
    *(int *)result = first_call();
    return NULL;
}

/* The second call comes while the store is committing the first. */
static void check_one_is_refused(int (*first)(void), int (*second)(void))
{
    pthread_t thread;
    int result = -1;

    begin();
    rig_add_function(&rig, "a", PAIRS("cron=30 * * * *"), succeed, NULL);
    rig_advance(&rig, 0);
    close_gate();
    first_call = first;
    REQUIRE(pthread_create(&thread, NULL, make_the_first_call, &result) == 0);
    while (!is_a_request_awaited())
        sched_yield();
    CHECK_INT(second(), -EEXIST);
    latch_raise(&opened);
    REQUIRE(pthread_join(thread, NULL) == 0);
    CHECK(result >= 0);
    rig_close(&rig);
}

static void a_submit_does_not_replace_a_backfill_that_is_being_committed(void)
{
    check_one_is_refused(backfill, submit_its_key);
}

static void a_backfill_does_not_replace_a_submit_that_is_being_committed(void)
{
    check_one_is_refused(submit_its_key, backfill);
}

TESTS(TEST(claims_without_permits_get_them_once_runs_prove_quick),
      TEST(a_run_that_must_not_be_repeated_never_gets_a_permit),
      TEST(a_permit_for_an_earlier_claim_is_not_used_before_its_commit),
      TEST(a_permit_for_an_earlier_claim_is_not_used_after_a_failed_commit),
      TEST(a_trigger_that_is_removed_and_added_during_its_run_starts_afresh),
      TEST(the_last_update_of_a_removed_job_outlives_the_job),
      TEST(the_successor_of_a_removed_job_is_cancelled_at_once),
      TEST(choosing_failed_runs_reads_only_those),
      TEST(an_executor_that_looks_ahead_sees_a_key_behind_a_long_backlog),
      TEST(a_read_that_the_opening_of_a_store_overtakes_reads_the_store),
      TEST(an_interrupt_ends_a_retry_at_once_however_many_are_due_before_it),
      TEST(a_submit_does_not_replace_a_backfill_that_is_being_committed),
      TEST(a_backfill_does_not_replace_a_submit_that_is_being_committed));
