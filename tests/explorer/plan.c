/* Drawing a plan from a seed. */
#include "explorer/plan.h"

#include "util/basics.h"
#include "util/hash.h"

/* How often each kind of plan has an operation, in the order of plan_kind. */
static const int weights[OPERATION_KINDS][PLAN_KINDS] = {
    [OPERATION_SUBMIT] = {16, 16, 20},    [OPERATION_SCHEDULE] = {6, 6, 7},
    [OPERATION_BACKFILL] = {2, 2, 2},     [OPERATION_CANCEL] = {6, 7, 9},
    [OPERATION_RUN_NOW] = {3, 3, 3},      [OPERATION_RETRY] = {4, 4, 4},
    [OPERATION_INTERRUPT] = {3, 3, 4},    [OPERATION_PAUSE] = {5, 5, 5},
    [OPERATION_RESUME] = {5, 5, 5},       [OPERATION_LOOK] = {1, 3, 3},
    [OPERATION_BEHAVE] = {7, 7, 7},       [OPERATION_SET_TRIGGER] = {6, 5, 5},
    [OPERATION_SET_PRIORITY] = {2, 1, 1}, [OPERATION_RENAME_TRIGGER] = {2, 2, 5},
    [OPERATION_SET_PRESENCE] = {4, 4, 4}, [OPERATION_COPY_JOBS] = {0, 0, 5},
    [OPERATION_SET_LOCK] = {2, 2, 2},     [OPERATION_SET_CALENDAR] = {2, 2, 2},
    [OPERATION_STEP_CLOCK] = {2, 2, 2},   [OPERATION_START] = {0, 3, 7},
    [OPERATION_STOP] = {0, 4, 5},         [OPERATION_CRASH] = {0, 7, 6},
    [OPERATION_CUT] = {0, 5, 6},          [OPERATION_DEAFEN] = {0, 0, 3},
    [OPERATION_SUSPEND] = {1, 1, 2},
};

struct dice {
    uint64_t seed;
    uint64_t throws;
};

static int below(struct dice *dice, int bound)
{
    return (int)(tb_hash_number(dice->seed, ++dice->throws) % (uint64_t)bound);
}

static bool one_in(struct dice *dice, int cases)
{
    return below(dice, cases) == 0;
}

static int pick(struct dice *dice, const int *choices, size_t count)
{
    return choices[below(dice, (int)count)];
}

#define PICK(dice, ...)                                                                            \
    pick(dice, (const int[]){__VA_ARGS__}, TB_COUNT(((const int[]){__VA_ARGS__})))

static struct trigger_definition draw_trigger(struct dice *dice)
{
    struct trigger_definition definition = {0};

    definition.rule = (enum rule)PICK(dice, RULE_NONE, RULE_NONE, RULE_EVERY, RULE_EVERY, RULE_CRON,
                                      RULE_CRON, RULE_CRON, RULE_FIXED_DELAY, RULE_AFTER, RULE_AT);
    definition.seconds = definition.rule == RULE_AT ? below(dice, 90) : PICK(dice, 10, 15, 20, 30);
    definition.misfire = (enum misfire)below(dice, MISFIRES);
    definition.excepts = one_in(dice, 4) && has_rate(&definition);
    return definition;
}

/* A stored schedule that would never fire is refused, so none names an instant. */
static struct trigger_definition draw_schedule(struct dice *dice)
{
    for (;;) {
        const struct trigger_definition definition = draw_trigger(dice);

        if (definition.rule != RULE_NONE && definition.rule != RULE_AT)
            return definition;
    }
}

static struct lock_definition draw_limits(struct dice *dice)
{
    struct lock_definition limits;

    limits.holders = PICK(dice, 1, 1, 2, 3);
    limits.rate = PICK(dice, 1, 2, 4);
    return limits;
}

static struct behaviour draw_behaviour(struct dice *dice)
{
    struct behaviour behaviour;

    behaviour.takes = SECONDS(PICK(dice, 0, 2, 6, 13, 35));
    behaviour.failures = (unsigned)PICK(dice, 0, 0, 1, 3);
    behaviour.gives_up = one_in(dice, 5);
    behaviour.postpones = one_in(dice, 5);
    behaviour.checkpoints = one_in(dice, 4);
    behaviour.lingers = one_in(dice, 2);
    return behaviour;
}

static enum scope draw_scope(struct dice *dice, enum operation_kind kind)
{
    if (kind == OPERATION_INTERRUPT)
        return (enum scope)PICK(dice, SCOPE_JOB, SCOPE_TRIGGER, SCOPE_KEY, SCOPE_RUN);
    if (kind == OPERATION_PAUSE || kind == OPERATION_RESUME)
        return (enum scope)PICK(dice, SCOPE_JOB, SCOPE_JOB, SCOPE_ALL, SCOPE_GROUP, SCOPE_TRIGGER,
                                SCOPE_KEY, SCOPE_KEY);
    return SCOPE_JOB;
}

static int draw_key(struct dice *dice, enum operation_kind kind)
{
    const bool may_be_backfill =
        kind == OPERATION_CANCEL || kind == OPERATION_PAUSE || kind == OPERATION_RESUME;

    if (kind == OPERATION_BACKFILL || (may_be_backfill && one_in(dice, 8)))
        return BACKFILL_KEY;
    return PICK(dice, 0, 0, 0, 1, 2);
}

static struct job_traits draw_traits(struct dice *dice)
{
    struct job_traits traits;

    traits.overlap = (enum overlap)below(dice, OVERLAPS);
    traits.retries = (unsigned)below(dice, 3);
    traits.reruns = !one_in(dice, 4);
    traits.times_out = one_in(dice, 5);
    traits.followed = one_in(dice, 5);
    return traits;
}

static enum operation_kind draw_kind(struct dice *dice, const int *chances)
{
    int total = 0;
    int kind = 0;

    for (int i = 0; i < OPERATION_KINDS; i++)
        total += chances[i];
    for (int left = below(dice, total); left >= chances[kind]; kind++)
        left -= chances[kind];
    return (enum operation_kind)kind;
}

/* Fractions keep a clock that was set from coming to the very instants that it has had. */
static tickbox_duration draw_amount(struct dice *dice, enum operation_kind kind)
{
    enum { TWO_DAYS = 2 * 24 * 3600 };
    const tickbox_duration fraction = (1 + below(dice, 998)) * TICKBOX_MILLISECOND;

    if (kind == OPERATION_SUBMIT)
        return SECONDS(PICK(dice, 0, 0, 0, 1, 4, 20));
    if (kind == OPERATION_STEP_CLOCK)
        return SECONDS(PICK(dice, 7, 45, -7, -7, -25, TWO_DAYS, -TWO_DAYS)) + fraction;
    return SECONDS(PICK(dice, 0, 2, 8, 25, 40, 40)) + fraction;
}

/* Each draw is a statement of its own, because C leaves the order within an initializer open. */
static struct operation draw_operation(struct dice *dice, const struct plan *plan,
                                       enum operation_kind kind, int favourite_job)
{
    const bool has_sql_form =
        kind == OPERATION_SUBMIT || kind == OPERATION_SCHEDULE || kind == OPERATION_CANCEL;
    struct operation operation = {.kind = kind};

    operation.node = below(dice, plan->nodes);
    operation.other_node = below(dice, plan->nodes);
    operation.job = one_in(dice, 2) ? favourite_job : below(dice, JOBS);
    operation.trigger = one_in(dice, 4);
    operation.key = draw_key(dice, kind);
    operation.scope = draw_scope(dice, kind);
    operation.by_sql = one_in(dice, 3) && plan->kind == PLAN_CLUSTER && has_sql_form &&
                       operation.key != BACKFILL_KEY;
    operation.absolute = one_in(dice, 4) || operation.by_sql;
    operation.deadly = one_in(dice, 60) && plan->kind != PLAN_SAME && kind == OPERATION_SUBMIT;
    operation.is_wrong = one_in(dice, 4) && operation.by_sql && kind == OPERATION_SCHEDULE;
    operation.at_once = one_in(dice, 2);
    operation.amount = draw_amount(dice, kind);
    operation.behaviour = draw_behaviour(dice);
    operation.definition = kind == OPERATION_SCHEDULE ? draw_schedule(dice) : draw_trigger(dice);
    operation.definition.priority = kind == OPERATION_SET_PRIORITY ? PICK(dice, -1, 1, 2) : 0;
    operation.presence = (enum presence)PICK(dice, PRESENCE_ENABLED, PRESENCE_ENABLED,
                                             PRESENCE_DISABLED, PRESENCE_ABSENT);
    operation.point.exchanges = below(dice, 4) - (kind == OPERATION_CRASH);
    operation.point.commits = one_in(dice, 2);
    operation.point.after_a_start = one_in(dice, 3);
    if (operation.point.after_a_start)
        operation.point.exchanges = 0;
    operation.lock = below(dice, LOCKS);
    operation.limits = draw_limits(dice);
    operation.calendar = (enum calendar)below(dice, CALENDARS);
    operation.then_wait = PICK(dice, 0, 0, 30, 700, 1900, 4300, 11700) * TICKBOX_MILLISECOND;

    /* No two operations come at one instant, and none at that of a cron schedule. */
    operation.then_wait += (1 + below(dice, 999)) * TICKBOX_MICROSECOND + 1;

    /* A longer suspend would cost a node of a cluster its lease, and with that its runs. */
    if (kind == OPERATION_SUSPEND && plan->kind == PLAN_SAME)
        operation.amount %= SECONDS(10);

    /* A store keeps the work of a job that has left its file, so there the backends differ. */
    if (operation.presence == PRESENCE_ABSENT && plan->kind == PLAN_SAME)
        operation.job = CODE_JOB;
    return operation;
}

static void draw_jobs(struct dice *dice, struct plan *plan)
{
    const bool has_locks = one_in(dice, 3);

    plan->common.calendar = (enum calendar)below(dice, CALENDARS);
    for (int lock = 0; lock < LOCKS; lock++) {
        plan->common.locks[lock] = draw_limits(dice);
        if (one_in(dice, 2))
            plan->common.locks[lock].rate = 0;
    }

    plan->traits[FOLLOWER] = FOLLOWER_TRAITS;
    for (int job = 0; job < JOBS; job++) {
        plan->traits[job] = draw_traits(dice);
        plan->traits[job].locks = has_locks ? (unsigned)PICK(dice, 0, 1, 1, 2, 3) : 0;
        if (!one_in(dice, 3))
            plan->jobs[job].triggers[0] = draw_trigger(dice);
        if (one_in(dice, 5))
            plan->jobs[job].triggers[1] = draw_trigger(dice);
    }
}

static void add(struct plan *plan, struct operation operation)
{
    if (plan->operation_count < MAX_OPERATIONS)
        plan->operations[plan->operation_count++] = operation;
}

static void aim_at_last_pause(const struct plan *plan, struct operation *resume)
{
    for (int i = 0; i < plan->operation_count; i++) {
        const struct operation *const pause = &plan->operations[i];

        if (pause->kind != OPERATION_PAUSE)
            continue;
        resume->scope = pause->scope;
        resume->job = pause->job;
        resume->trigger = pause->trigger;
        resume->key = pause->key;
    }
}

/* A fault shows most on a node that is in the midst of a run. */
static void add_slow_run(struct dice *dice, struct plan *plan, const struct operation *fault)
{
    struct operation slow = draw_operation(dice, plan, OPERATION_BEHAVE, fault->job);
    struct operation submit = draw_operation(dice, plan, OPERATION_SUBMIT, fault->job);

    slow.behaviour.takes = SECONDS(35);
    submit.job = slow.job;
    submit.node = fault->node;
    submit.amount = 0;
    submit.then_wait %= SECONDS(2);
    add(plan, slow);
    add(plan, submit);
}

void plan_make(struct plan *plan, enum plan_kind kind, uint64_t seed)
{
    struct dice dice = {tb_hash_number(seed, kind), 0};
    int chances[OPERATION_KINDS];

    *plan = (struct plan){.seed = seed, .kind = kind};
    plan->nodes = kind == PLAN_CLUSTER ? PICK(&dice, 1, 2, 2, 2, 3, 3, 3) : 1;
    plan->threads = PICK(&dice, 1, 2, 8);
    draw_jobs(&dice, plan);

    /* Each plan lacks some kinds of operation, so that the others meet more often. */
    for (int i = 0; i < OPERATION_KINDS; i++)
        chances[i] = i != OPERATION_SUBMIT && one_in(&dice, 3) ? 0 : weights[i][kind];

    const int favourite_job = below(&dice, JOBS);
    const int length = 14 + below(&dice, 26);

    for (int node = 0; node < plan->nodes; node++) {
        struct operation start = draw_operation(&dice, plan, OPERATION_START, favourite_job);

        start.node = node;
        add(plan, start);
    }
    for (int i = 0; i < 2; i++)
        add(plan, draw_operation(&dice, plan, OPERATION_BEHAVE, favourite_job));

    while (plan->operation_count < length) {
        struct operation next =
            draw_operation(&dice, plan, draw_kind(&dice, chances), favourite_job);

        if (next.kind >= OPERATION_STOP && one_in(&dice, 3))
            add_slow_run(&dice, plan, &next);

        /* Most resumes end the pause before them. */
        if (next.kind == OPERATION_RESUME && !one_in(&dice, 4))
            aim_at_last_pause(plan, &next);
        add(plan, next);

        /* Most nodes that go come back soon, and some after one more operation. */
        if ((next.kind == OPERATION_STOP || next.kind == OPERATION_CRASH) &&
            (plan->nodes == 1 || one_in(&dice, 2))) {
            if (one_in(&dice, 2))
                add(plan, draw_operation(&dice, plan, draw_kind(&dice, chances), favourite_job));
            next.kind = OPERATION_START;
            add(plan, next);
        }
    }
}
