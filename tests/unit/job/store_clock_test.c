/* What a store keeps when a node's clock is set, or differs from the store's. */
#include "store/fields.h"
#include "store/trigger_fact.h"
#include "unit/job/gated_store.h"

#define TWO_DAYS (48 * TICKBOX_HOUR)

static void set_clock_by(tickbox_duration step)
{
    CHECK_INT(tickbox_clock_set(rig.clock, tickbox_scheduler_now(rig.scheduler) + step), 0);
}

static struct latch claimed = LATCH_INIT;
static uint64_t holder;

/* From the exchange that claims the trigger on, the node's clock is two days ahead. */
static void fall_behind_at_the_claim(tickbox_exchange *exchange)
{
    static bool is_behind;

    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (strcmp(exchange->facts[i].name, "trigger a") == 0)
            holder = tb_trigger_header_read(exchange->facts[i].value).holder;
    }
    is_behind |= holder != 0;
    if (is_behind) {
        exchange->store_time = exchange->now - 48 * TICKBOX_HOUR;
        latch_raise(&claimed);
    }
}

static struct latch exchanged = LATCH_INIT;

static void stay_far_ahead(tickbox_exchange *exchange)
{
    exchange->store_time = exchange->now + 48 * TICKBOX_HOUR;
    if (exchange->clock_step != 0)
        rig_note(&rig, "items were moved");
    latch_raise(&exchanged);
}

static void a_lone_node_that_starts_with_its_clock_behind_moves_no_items(void)
{
    rig_open(&rig, "single-thread");
    CHECK_INT(tickbox_clock_set(rig.clock, 2 * RIG_START), 0);
    open_store_and_start();
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_submit(&rig, "a", "k", 100, NULL);
    rig_close(&rig);

    /* Only a real clock is compared with the store's. */
    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    lease = TICKBOX_HOUR;
    after_exchange = stay_far_ahead;
    open_store_and_start();
    latch_await(&exchanged, 1);
    tb_store_poll(rig.scheduler);
    latch_await(&exchanged, 2);
    CHECK_TEXT(rig_trace(&rig), "");
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

static void stay_far_behind(tickbox_exchange *exchange)
{
    exchange->store_time = exchange->now - 48 * TICKBOX_HOUR;
    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (strcmp(exchange->facts[i].name, "clock") == 0)
            rig_note(&rig, "its time was stored");
    }
    if (exchange->request_count > 0)
        rig_note(&rig, "submitted");
}

/* The next node would take that time for a step back, and move the items. */
static void a_lone_node_whose_clock_is_ahead_does_not_store_its_time(void)
{
    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    lease = TICKBOX_HOUR;
    after_exchange = stay_far_behind;
    open_store();
    rig_add(&rig, "a", PAIRS("plugin=counter"));
    rig_submit(&rig, "a", "k", 100, NULL);
    CHECK_TEXT(rig_trace(&rig), "submitted");
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

static void a_node_whose_clock_is_off_gives_back_the_trigger_that_it_claimed(void)
{
    /* Only a real clock is compared with the store's. */
    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    after_exchange = fall_behind_at_the_claim;
    open_store_and_start();
    rig_add(&rig, "a", PAIRS("plugin=counter", "after=0"));
    latch_await(&claimed, 1);

    CHECK_INT(tickbox_scheduler_shutdown(rig.scheduler, TICKBOX_SHUTDOWN_GRACEFUL), 0);
    CHECK_INT(tickbox_scheduler_await(rig.scheduler, TICKBOX_FOREVER), 0);
    CHECK(holder == 0);
    CHECK_TEXT(rig_trace(&rig), "");
    rig_close(&rig);
    after_exchange = NULL;
}

static atomic_bool is_clock_off;
static int64_t held = -1;

static void watch_the_share(tickbox_exchange *exchange)
{
    for (size_t i = 0; i < exchange->fact_count; i++) {
        const tickbox_fact *const fact = &exchange->facts[i];

        if (strncmp(fact->name, "share ", strlen("share ")) == 0)
            held = tb_read_number(&(struct tb_reader){.next = fact->value ? fact->value : ""});
    }
    if (is_clock_off)
        exchange->store_time = exchange->now - 48 * TICKBOX_HOUR;
}

/* The submission waits for an exchange, which reveals the clock. */
static int put_the_clock_off(tickbox_run *run, void *argument)
{
    const tickbox_one_shot later = {.key = "k", .delay = TICKBOX_HOUR};

    (void)argument;
    is_clock_off = true;
    return tickbox_job_submit(tickbox_run_scheduler(run), "a", &later, 1, NULL);
}

static void expect_ok(const tickbox_record *record, void *argument)
{
    (void)argument;
    CHECK_INT(record->outcome, TICKBOX_OUTCOME_OK);
}

static void a_node_whose_clock_is_off_lets_go_of_its_locks(void)
{
    const struct tb_lock_spec lock = {"l", 1, 100, TICKBOX_HOUR};

    rig = (struct rig){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_restart(&rig, "single-thread");
    after_exchange = watch_the_share;
    open_store_and_start();
    rig_add_function(&rig, "a", PAIRS("lock=l"), put_the_clock_off, NULL);

    /* A store that is not shared keeps only the shares of locks with a rate. */
    REQUIRE(tb_jobs_set_locks(rig.scheduler, &lock, 1) == 0);
    CHECK_INT(tickbox_job_run_now(rig.scheduler, "a", expect_ok, NULL, NULL), 0);
    rig_close(&rig);
    CHECK_INT(held, 0);
    after_exchange = NULL;
}

static void a_schedule_from_after_a_step_back_between_two_schedulers_does_not_follow_it(void)
{
    begin();
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    rig_submit(&rig, "a", "old", 0, NULL);
    rig_advance(&rig, 1);
    CHECK_TEXT(rig_trace(&rig), "a ok 0/old");

    rig_restart(&rig, "single-thread");
    CHECK_INT(tickbox_clock_set(rig.clock, RIG_START - 48 * TICKBOX_HOUR), 0);
    open_store();
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "new", PAIRS("after=10s"), NULL), 0);
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(5)), 0);
    rig_start(&rig);
    rig_advance(&rig, 60);
    CHECK_TEXT(rig_trace(&rig), "a ok -172790/new");
    rig_close(&rig);
}

static tickbox_duration clock_error;
static size_t longest_value;

static void tell_the_true_time(tickbox_exchange *exchange)
{
    exchange->store_time = exchange->now - clock_error;
    for (size_t i = 0; i < exchange->fact_count; i++) {
        if (exchange->facts[i].value)
            longest_value = TB_MAX(longest_value, strlen(exchange->facts[i].value));
    }
}

static void boot_with_a_rate(void)
{
    rig_restart(&rig, "single-thread");
    rig_load(&rig, "[lock l]\nrate = 200/h\n");
    open_store_and_start();
    rig_add_function(&rig, "a", PAIRS("lock=l"), succeed, NULL);
}

static void a_rate_is_exact_for_a_node_whose_clock_is_ahead_and_costs_the_same_for_each_start(void)
{
    char key[16];

    lease = 24 * TICKBOX_HOUR;
    after_exchange = tell_the_true_time;
    rig_open(&rig, NULL);
    boot_with_a_rate();
    for (int i = 0; i < 201; i++) {
        (void)snprintf(key, sizeof key, "%d", i);
        rig_submit(&rig, "a", key, i == 0 ? 0 : 1, NULL);
    }
    rig_advance(&rig, 1);
    CHECK_INT(count_in(rig_trace(&rig), "a ok"), 200);
    CHECK(longest_value < 1000);

    rig_restart(&rig, NULL);
    clock_error = 2 * TICKBOX_HOUR;
    CHECK_INT(tickbox_clock_jump(rig.clock, clock_error), 0);
    boot_with_a_rate();
    rig_submit(&rig, "a", "last", 0, NULL);
    rig_advance(&rig, 2 * HOUR);
    CHECK_TEXT(rig_trace(&rig), "a ok 1@10800/200, a ok 7201@10801/last");
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

/* Makes 40 starts, of which a share has only the last few, and waits for the 41st. */
static void check_rate_across(tickbox_duration step_in_outage, tickbox_duration step_afterwards)
{
    enum { STARTS = 40 };
    static int number;
    tickbox_one_shot one_shots[STARTS];
    char keys[STARTS][16];

    for (int i = 0; i < STARTS; i++) {
        (void)snprintf(keys[i], sizeof keys[i], "%d", i);
        one_shots[i] = (tickbox_one_shot){.key = keys[i]};
    }
    number++;
    rig_open(&rig, "single-thread");
    for (int boot = 0; boot < 2; boot++) {
        rig_load(&rig, "[lock l]\nrate = 40/m\nholders = 40\n");
        rig_open_store(&rig, number);
        rig_start(&rig);
        rig_add_function(&rig, "a", PAIRS("lock=l"), succeed, NULL);
        REQUIRE(tickbox_job_submit(rig.scheduler, "a", one_shots, boot == 0 ? STARTS : 0, NULL) ==
                0);
        rig_advance(&rig, 0);
        if (boot == 0) {
            CHECK_INT(count_in(rig_trace(&rig), "a ok"), STARTS);
            rig_restart(&rig, "single-thread");
            set_clock_by(step_in_outage);
        }
    }

    set_clock_by(step_afterwards);
    rig_submit(&rig, "a", "last", 0, NULL);
    rig_advance(&rig, 59);
    CHECK_TEXT(rig_trace(&rig), "");
    rig_advance(&rig, 2);
    CHECK_CONTAINS(rig_trace(&rig), "/last");
    rig_close(&rig);
}

static void the_starts_before_a_restart_count_for_one_period_however_the_clock_is_set(void)
{
    check_rate_across(0, -TWO_DAYS);
    check_rate_across(0, -TICKBOX_HOUR);
    check_rate_across(0, TICKBOX_HOUR);
    check_rate_across(-TWO_DAYS, 0);
    check_rate_across(-TICKBOX_HOUR, 0);
}

/* ---- A lone node of a store that has a clock ---- */

static void boot_alone(void)
{
    lease = 24 * TICKBOX_HOUR;
    after_exchange = tell_the_true_time;
    rig_restart(&rig, "single-thread");
    open_store();
    tb_store_compare_virtual_clock(rig.scheduler);
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    rig_start(&rig);
    rig_advance(&rig, 0);
}

static void begin_alone(void)
{
    clock_error = 0;
    rig_open(&rig, NULL);
    boot_alone();
    rig_submit(&rig, "a", "old", 100, NULL);
    CHECK_INT(tickbox_job_schedule(rig.scheduler, "a", "s", PAIRS("after=300s"), NULL), 0);
    rig_advance(&rig, 0);
}

/* The store's clock stays as it is. */
static void set_only_own_clock_by(tickbox_duration step)
{
    clock_error += step;
    set_clock_by(step);
    rig_advance(&rig, 0);
}

static void end_alone(const char *trace)
{
    rig_advance(&rig, 400);
    CHECK_TEXT(rig_trace(&rig), trace);
    rig_close(&rig);
    after_exchange = NULL;
    lease = 0;
}

static void leave_with_a_wrong_clock(tickbox_duration step)
{
    begin_alone();
    set_only_own_clock_by(step);
    rig_submit(&rig, "a", "new", 200, NULL);
    rig_restart(&rig, NULL);
    set_only_own_clock_by(-step);
    boot_alone();
    end_alone("a ok 100/old, a ok 200/new, a ok 300/s");
}

static void items_do_not_follow_a_clock_that_is_wrongly_set_back(void)
{
    leave_with_a_wrong_clock(-TWO_DAYS);
}

static void items_do_not_follow_a_clock_that_is_wrongly_set_forward(void)
{
    leave_with_a_wrong_clock(TWO_DAYS);
}

static void a_node_goes_on_when_its_clock_is_put_right(void)
{
    begin_alone();
    set_only_own_clock_by(-TWO_DAYS);
    rig_submit(&rig, "a", "new", 200, NULL);
    rig_advance(&rig, 150);
    CHECK_TEXT(rig_trace(&rig), "");
    set_only_own_clock_by(TWO_DAYS);
    end_alone("a ok 100@150/old, a ok 200/new, a ok 300/s");
}

static void items_do_not_follow_the_correction_of_a_clock_that_was_off_from_the_start(void)
{
    begin_alone();
    rig_restart(&rig, NULL);
    set_only_own_clock_by(-TWO_DAYS);
    boot_alone();
    set_only_own_clock_by(TWO_DAYS);
    end_alone("a ok 100/old, a ok 300/s");
}

static void items_follow_a_step_once_the_clock_of_the_store_has_made_it_too(void)
{
    begin_alone();
    set_only_own_clock_by(TWO_DAYS);
    rig_submit(&rig, "a", "new", 200, NULL);
    clock_error = 0;
    tb_store_poll(rig.scheduler);
    end_alone("a ok 172900/old, a ok 173000/new, a ok 173100/s");
}

/* ---- A step during an exchange ---- */

static void hold_up_a_take(tickbox_exchange *exchange)
{
    if (exchange->take_count > 0 && closings == 0) {
        closings++;
        latch_raise(&arrived);
        latch_await(&opened, 1);
    }
}

static void an_item_that_is_being_claimed_follows_a_step(void)
{
    after_exchange = hold_up_a_take;
    begin();
    rig_add_function(&rig, "a", NULL, succeed, NULL);
    rig_submit(&rig, "a", "k", 1, NULL);
    CHECK_INT(tickbox_clock_jump(rig.clock, SECONDS(1)), 0);
    latch_await(&arrived, 1);
    set_clock_by(-TICKBOX_HOUR);
    latch_raise(&opened);
    rig_advance(&rig, 10);
    CHECK_TEXT(rig_trace(&rig), "a ok -3599/k");
    rig_close(&rig);
    after_exchange = NULL;
}

TESTS(TEST(a_lone_node_that_starts_with_its_clock_behind_moves_no_items),
      TEST(a_lone_node_whose_clock_is_ahead_does_not_store_its_time),
      TEST(a_node_whose_clock_is_off_gives_back_the_trigger_that_it_claimed),
      TEST(a_node_whose_clock_is_off_lets_go_of_its_locks),
      TEST(a_schedule_from_after_a_step_back_between_two_schedulers_does_not_follow_it),
      TEST(a_rate_is_exact_for_a_node_whose_clock_is_ahead_and_costs_the_same_for_each_start),
      TEST(the_starts_before_a_restart_count_for_one_period_however_the_clock_is_set),
      TEST(items_do_not_follow_a_clock_that_is_wrongly_set_back),
      TEST(items_do_not_follow_a_clock_that_is_wrongly_set_forward),
      TEST(a_node_goes_on_when_its_clock_is_put_right),
      TEST(items_do_not_follow_the_correction_of_a_clock_that_was_off_from_the_start),
      TEST(items_follow_a_step_once_the_clock_of_the_store_has_made_it_too),
      TEST(an_item_that_is_being_claimed_follows_a_step));
