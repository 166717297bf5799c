/* What happens as a node's lease runs out, and after it has. */
#include "unit/job/gated_store.h"

static void a_follower_of_a_start_that_is_lost_with_the_lease_comes_with_the_rerun(void)
{
    begin();
    rig_add_function(&rig, "told", NULL, succeed, NULL);
    rig_add(&rig, "a", PAIRS("plugin=sleep", "duration=10s", "on_start=told"));
    close_gate_at_a_start();
    rig_submit(&rig, "a", "k", 0, NULL);
    latch_await(&arrived, closings);
    failure = -ESTALE;

    const char *const trace = trace_after_the_commit(60);

    CHECK_CONTAINS(trace, "a lost 0/k");
    CHECK_INT(count_in(trace, "told ok"), 1);
    rig_close(&rig);
}

static tickbox_duration longest_absence;

static void note_the_end_of_a_call(tickbox_exchange *exchange)
{
    const tickbox_instant stop_at = RIG_START + lease / 100 * 60;

    if (exchange->now < stop_at)
        longest_absence = TB_MAX(longest_absence, exchange->now + exchange->timeout - RIG_START);
    else if (exchange->now == stop_at)
        rig_note(&rig, "back in time");
}

/* Nothing else would stop a run that keeps the loop busy. */
static void the_thread_of_the_store_is_back_when_runs_must_be_stopped(void)
{
    lease = SECONDS(2);
    begin();
    rig_advance(&rig, 0);
    failure = -EIO;
    after_exchange = note_the_end_of_a_call;
    rig_advance(&rig, 5);
    CHECK_INT(longest_absence, lease / 100 * 60);
    CHECK_TEXT(rig_trace(&rig), "back in time");
    failure = 0;
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

static int note_when_it_must_end(tickbox_run *run, void *argument)
{
    (void)argument;
    const int result = tickbox_run_sleep(run, TICKBOX_HOUR);
    const tickbox_instant now = tickbox_scheduler_now(rig.scheduler);

    rig_note(&rig, "cancelled at %d, killed at %d", (int)rig_seconds(now),
             (int)rig_seconds(now + tb_run_kill_after(run)));
    return result;
}

static void a_run_is_due_to_be_killed_before_the_lease_ends(void)
{
    lease = SECONDS(100);
    begin();
    rig_add_function(&rig, "a", PAIRS("kill_after=1h"), note_when_it_must_end, NULL);
    rig_submit(&rig, "a", "k", 0, NULL);
    rig_advance(&rig, 0);
    failure = -EIO;
    rig_advance(&rig, 100);
    CHECK_CONTAINS(rig_trace(&rig), "cancelled at 60, killed at 92");
    failure = 0;
    rig_close(&rig);
    lease = 0;
}

static void note_deleted_stops(tickbox_exchange *exchange)
{
    const tickbox_fact *const stop = find_fact(exchange, "stop ");

    if (stop && !stop->value)
        rig_note(&rig, "deleted at %d", (int)rig_seconds(exchange->now));
}

static void an_interrupt_for_a_node_that_has_gone_is_deleted_after_a_day(void)
{
    after_exchange = note_deleted_stops;
    begin();
    rig_advance(&rig, 0);
    foreign_fact =
        &(tickbox_fact){.job = "a", .name = "stop 2 id", .value = "1798761600000000000 "};
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_advance(&rig, 0);
    rig_add(&rig, "b", PAIRS("plugin=counter"));
    rig_advance(&rig, 48 * HOUR);
    CHECK_TEXT(rig_trace(&rig), "deleted at 86400");
    rig_close(&rig);
    after_exchange = NULL;
}

TESTS(TEST(a_follower_of_a_start_that_is_lost_with_the_lease_comes_with_the_rerun),
      TEST(the_thread_of_the_store_is_back_when_runs_must_be_stopped),
      TEST(a_run_is_due_to_be_killed_before_the_lease_ends),
      TEST(an_interrupt_for_a_node_that_has_gone_is_deleted_after_a_day));
