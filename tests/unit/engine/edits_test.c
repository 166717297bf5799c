/* Seeded sequences of calls on many timers, beside a model that knows nothing of batches. */
#include "unit/rig.h"

enum { TIMERS = 400, STEPS = 40000, HORIZON_SECONDS = 20 };

struct model {
    tickbox_timer handle;
    tickbox_timer stale;
    tickbox_instant due;
    uint64_t turn; /* of the call that set `due`, which decides a tie */
    bool is_pending;
    bool is_instant;
};

static struct rig rig;
static struct model models[TIMERS];
static uint64_t seed;
static uint64_t turns;
static size_t runs;
static size_t destructors_owed;
static bool checks_ties;

static tickbox_instant now(void)
{
    return tickbox_scheduler_now(rig.scheduler);
}

static int check_is_first(tickbox_run *run, void *argument)
{
    struct model *const model = argument;
    int overtaken = 0;

    CHECK(model->is_pending && model->due <= now());
    CHECK_INT(tickbox_run_planned(run), model->due);
    model->is_pending = false;
    for (const struct model *other = models; other < &models[TIMERS]; other++) {
        const bool wins_tie = checks_ties && other->due == model->due && other->turn < model->turn;

        overtaken += other->is_pending && (other->due < model->due || wins_tie);
    }
    CHECK_INT(overtaken, 0);
    runs++;
    return 0;
}

static void destroy(void *argument)
{
    (void)argument;
    destructors_owed--;
}

static tickbox_duration plan(struct model *model)
{
    const tickbox_duration delay = SECONDS(1 + (int64_t)random_below(&seed, HORIZON_SECONDS));

    model->due = now() + delay;
    model->turn = turns++;
    model->is_instant = random_below(&seed, 3) == 0;
    return delay;
}

static void add(struct model *model)
{
    const tickbox_duration delay = plan(model);
    tickbox_timer_options options = {.delay = delay};

    if (model->is_instant)
        options = (tickbox_timer_options){.flags = TICKBOX_TIMER_AT, .at = model->due};
    if (random_below(&seed, 4) == 0) {
        options.destroy = destroy;
        destructors_owed++;
    }
    model->stale = model->handle;
    model->is_pending = true;
    CHECK_INT(
        tickbox_timer_schedule(rig.scheduler, &options, check_is_first, model, &model->handle), 0);
}

static void move(struct model *model)
{
    const tickbox_duration delay = plan(model);

    CHECK_INT(model->is_instant
                  ? tickbox_timer_reschedule_at(rig.scheduler, model->handle, model->due)
                  : tickbox_timer_reschedule(rig.scheduler, model->handle, delay),
              model->is_pending ? 0 : -ENOENT);
}

static void cancel(struct model *model)
{
    CHECK_INT(tickbox_timer_cancel(rig.scheduler, model->handle), model->is_pending ? 0 : -ENOENT);
    CHECK_INT(tickbox_timer_cancel(rig.scheduler, model->stale), -ENOENT);
    model->is_pending = false;
}

static void check_planned(const struct model *model)
{
    tickbox_instant planned = model->due;

    CHECK_INT(tickbox_timer_planned(rig.scheduler, model->handle, &planned),
              model->is_pending ? 0 : -ENOENT);
    CHECK_INT(planned, model->due);
}

static void advance(int64_t seconds)
{
    rig_advance(&rig, seconds);
    for (const struct model *model = models; model < &models[TIMERS]; model++)
        CHECK(!model->is_pending || model->due > now());
}

static void set_clock_back(void)
{
    for (struct model *model = models; model < &models[TIMERS]; model++)
        model->due -= model->is_instant ? 0 : SECONDS(1);
    CHECK_INT(tickbox_clock_set(rig.clock, now() - SECONDS(1)), 0);
}

static void explore(bool sets_clock)
{
    seed = 1 + (uint64_t)sets_clock;
    runs = 0;
    checks_ties = !sets_clock;
    rig_open(&rig, NULL);
    rig_start(&rig);
    for (size_t step = 0; step < STEPS; step++) {
        struct model *const model = &models[random_below(&seed, TIMERS)];
        const uint64_t choice = random_below(&seed, 300);

        if (choice == 0)
            advance(1);
        else if (choice == 1)
            check_planned(model);
        else if (choice == 2 && sets_clock)
            set_clock_back();
        else if (choice < 150 && !model->is_pending)
            add(model);
        else if (choice < 240)
            move(model);
        else
            cancel(model);
    }
    advance(STEPS);
    CHECK(runs > TIMERS);
    CHECK_INT(destructors_owed, 0);
    rig_close(&rig);
}

static void timers_run_in_order_of_time_and_then_of_their_last_edit(void)
{
    explore(false);
}

static void setting_the_clock_sees_every_edit_before_it(void)
{
    explore(true);
}

TESTS(TEST(timers_run_in_order_of_time_and_then_of_their_last_edit),
      TEST(setting_the_clock_sees_every_edit_before_it));
