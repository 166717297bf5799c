/* The table of known histories. Unless one says otherwise, it is about the first job and node. */
#include "explorer/known.h"

#include "util/basics.h"

#define TWO_DAYS (48 * TICKBOX_HOUR + SECONDS(1) / 7)

/* clang-format off */

/* An operation, and the seconds until the next. */
#define DO(what, seconds, ...) \
    {.kind = OPERATION_##what, .then_wait = SECONDS(seconds) + SECONDS(1) / 101, __VA_ARGS__}
#define START_NODE(number, seconds) DO(START, seconds, .node = (number))
#define STOP_NODE(number, seconds)  DO(STOP, seconds, .node = (number))
#define CRASH_NODE(number, seconds) DO(CRASH, seconds, .node = (number), .point = {.exchanges = NONE})
#define RUNS_TAKE(seconds, count) DO(BEHAVE, 0, .behaviour = {.takes = SECONDS(seconds), .failures = (count)})
#define TRIGGER(kind, period, ...) {.triggers = {{.rule = RULE_##kind, .seconds = (period), __VA_ARGS__}}}
#define EVERY(period) TRIGGER(EVERY, period, .misfire = MISFIRE_RUN_ONCE)

static const struct {
    const char *name;
    struct plan plan;
} known[] = {
    {.name = "catching up skips nothing under overlap = skip", .plan =
     {.kind = PLAN_SAME,
      .traits = {{.overlap = OVERLAP_SKIP}},
      .jobs = {TRIGGER(CRON, 15, .misfire = MISFIRE_RUN_ALL)},
      .operations = {START_NODE(0, 5), DO(SUSPEND, 45, .amount = SECONDS(40))}}},

    {.name = "a run whose trigger is removed has its retry cancelled", .plan =
     {.kind = PLAN_SAME,
      .traits = {{.retries = 1}},
      .jobs = {EVERY(10)},
      .operations = {RUNS_TAKE(6, 1), START_NODE(0, 1),
                     DO(SET_TRIGGER, 10, .definition = {.rule = RULE_NONE})}}},

    {.name = "a job that is removed and added again has no successor left", .plan =
     {.kind = PLAN_SAME,
      .operations = {DO(BEHAVE, 0, .job = CODE_JOB, .behaviour = {.takes = SECONDS(13)}),
                     START_NODE(0, 0),
                     DO(SUBMIT, 1, .job = CODE_JOB),
                     DO(SUBMIT, 1, .job = CODE_JOB),
                     DO(SET_PRESENCE, 1, .job = CODE_JOB, .presence = PRESENCE_ABSENT),
                     DO(SET_PRESENCE, 1, .job = CODE_JOB, .presence = PRESENCE_ENABLED)}}},

    {.name = "a retry holds back no trigger after the clock went back in an outage", .plan =
     {.kind = PLAN_ALONE,
      .traits = {{.retries = 1}},
      .jobs = {EVERY(10)},
      .operations = {RUNS_TAKE(0, 1), START_NODE(0, 1), STOP_NODE(0, 0),
                     DO(STEP_CLOCK, 0, .amount = -TWO_DAYS), START_NODE(0, 0)}}},

    {.name = "a trigger that followed a wrong clock goes on when that is put right in an outage", .plan =
     {.kind = PLAN_ALONE,
      .jobs = {EVERY(10)},
      .operations = {START_NODE(0, 1), DO(STEP_CLOCK, 0, .amount = TWO_DAYS), STOP_NODE(0, 0),
                     DO(STEP_CLOCK, 0, .amount = -TWO_DAYS), START_NODE(0, 0)}}},

    {.name = "a renamed trigger does not count from a firing that is days ahead", .plan =
     {.kind = PLAN_ALONE,
      .jobs = {EVERY(10)},
      .operations = {START_NODE(0, 1), STOP_NODE(0, 0), DO(STEP_CLOCK, 0, .amount = -TWO_DAYS),
                     DO(RENAME_TRIGGER, 0, .trigger = 0), START_NODE(0, 0)}}},

    {.name = "a lost run of a removed trigger has its rerun cancelled", .plan =
     {.kind = PLAN_ALONE,
      .traits = {[CODE_JOB] = {.reruns = true}},
      .jobs = {[CODE_JOB] = EVERY(30)},
      .operations = {DO(BEHAVE, 0, .job = CODE_JOB, .behaviour = {.takes = SECONDS(13)}),
                     START_NODE(0, 1),
                     DO(SET_TRIGGER, 1, .job = CODE_JOB, .definition = {.rule = RULE_NONE}),
                     CRASH_NODE(0, 0)}}},

    {.name = "firings that are dropped while the store fails do not blame the workers", .plan =
     {.kind = PLAN_ALONE,
      .jobs = {EVERY(10)},
      .operations = {RUNS_TAKE(0, 0), START_NODE(0, 1),
                     DO(CUT, 35, .amount = SECONDS(60), .point = {.exchanges = 1}),
                     DO(SET_TRIGGER, 0, .definition = {.rule = RULE_NONE})}}},

    {.name = "a firing that a crash cut short hides no step back in the outage", .plan =
     {.kind = PLAN_ALONE,
      .traits = {{.reruns = true}},
      .jobs = {EVERY(15)},
      .operations = {START_NODE(0, 5), DO(CRASH, 15, .point = {.exchanges = 0, .commits = true}),
                     DO(STEP_CLOCK, 0, .amount = -TWO_DAYS), START_NODE(0, 0)}}},

    {.name = "a node that comes back does not revive a trigger that was renamed meanwhile", .plan =
     {.kind = PLAN_CLUSTER,
      .jobs = {TRIGGER(CRON, 10, .misfire = MISFIRE_RUN_ONCE)},
      .operations = {START_NODE(0, 1), START_NODE(1, 1), DO(CUT, 5, .amount = SECONDS(50)),
                     DO(RENAME_TRIGGER, 60, .node = 1)}}},

    {.name = "a run that waits for its own job leaves its worker to another job", .plan =
     {.kind = PLAN_CLUSTER,
      .threads = 2,
      .traits = {{.overlap = OVERLAP_BY_KEY}},
      .jobs = {[1] = EVERY(10)},
      .operations = {RUNS_TAKE(35, 0),
                     DO(SET_PRESENCE, 0, .node = 1, .job = 1, .presence = PRESENCE_ABSENT),
                     START_NODE(0, 1), DO(RUN_NOW, 0, .job = 0), DO(RUN_NOW, 0, .job = 0),
                     START_NODE(1, 40)}}},

    {.name = "a firing that waited for a dead node's run does not blame the workers", .plan =
     {.kind = PLAN_CLUSTER,
      .jobs = {TRIGGER(AFTER, 15, .misfire = MISFIRE_SKIP)},
      .operations = {RUNS_TAKE(35, 0), START_NODE(0, 0), DO(SUBMIT, 1, .key = 0), START_NODE(1, 1),
                     CRASH_NODE(0, 0)}}},

    {.name = "a firing from before a node's start does not blame a suspended machine", .plan =
     {.kind = PLAN_CLUSTER,
      .jobs = {EVERY(10)},
      .operations = {START_NODE(0, 5), CRASH_NODE(0, 20), START_NODE(0, 0)}}},

    {.name = "a run that was queued behind its trigger's last goes to a node with a free worker", .plan =
     {.kind = PLAN_CLUSTER,
      .threads = 1,
      .jobs = {EVERY(10)},
      .operations = {RUNS_TAKE(12, 0), DO(BEHAVE, 0, .job = 1, .behaviour = {.takes = SECONDS(90)}),
                     START_NODE(0, 1), DO(RUN_NOW, 13, .job = 1), START_NODE(1, 60)}}},

    {.name = "a resume that has failed does not undo a later pause", .plan =
     {.kind = PLAN_CLUSTER,
      .jobs = {EVERY(10)},
      .operations = {START_NODE(0, 0), START_NODE(1, 0), DO(CUT, 7, .node = 1, .amount = SECONDS(12)),
                     DO(RESUME, 0, .node = 1), DO(PAUSE, 30, .node = 0)}}},

    {.name = "a key from after a step back does not follow it when a dead peer goes", .plan =
     {.kind = PLAN_CLUSTER,
      .operations = {START_NODE(0, 1), DO(SUBMIT, 1, .key = 1), CRASH_NODE(0, 1),
                     DO(STEP_CLOCK, 0, .amount = -TWO_DAYS), START_NODE(0, 1),
                     DO(SUBMIT, 60, .key = 0, .amount = SECONDS(50))}}},

    {.name = "the resume of a key does not blame a pause for the other firings of its job", .plan =
     {.kind = PLAN_SAME,
      .jobs = {EVERY(10)},
      .operations = {RUNS_TAKE(35, 0), START_NODE(0, 15), DO(PAUSE, 1, .scope = SCOPE_KEY),
                     DO(RESUME, 0, .scope = SCOPE_KEY)}}},

    {.name = "a stored schedule follows a clock that is set, as it does in memory", .plan =
     {.kind = PLAN_SAME,
      .operations = {START_NODE(0, 0), DO(SCHEDULE, 3, .definition = {.rule = RULE_EVERY, .seconds = 10}),
                     DO(STEP_CLOCK, 20, .amount = -SECONDS(25)), DO(STEP_CLOCK, 0, .amount = TWO_DAYS)}}},

    {.name = "a run that a step back makes early lets go of its lock", .plan =
     {.kind = PLAN_SAME,
      .threads = 1,
      .traits = {[1] = {.locks = 1}, [2] = {.overlap = OVERLAP_FREELY, .locks = 1}},
      .operations = {RUNS_TAKE(5, 0), START_NODE(0, 0), DO(RUN_NOW, 1, .job = 0),
                     DO(SUBMIT, 1, .job = 1, .absolute = true), DO(STEP_CLOCK, 0, .amount = -SECONDS(40)),
                     DO(SUBMIT, 0, .job = 2)}}},

    {.name = "a firing that is dropped while it waits for a lock does not blame the workers", .plan =
     {.kind = PLAN_SAME,
      .traits = {{.locks = 1}, {.locks = 1}},
      .jobs = {[1] = TRIGGER(AFTER, 5, .misfire = MISFIRE_SKIP)},
      .operations = {RUNS_TAKE(35, 0), START_NODE(0, 0), DO(RUN_NOW, 20, .job = 0),
                     DO(SET_TRIGGER, 0, .job = 1, .definition = {.rule = RULE_NONE})}}},

    {.name = "a firing that waited for another node's run does not blame the workers", .plan =
     {.kind = PLAN_CLUSTER,
      .jobs = {TRIGGER(AFTER, 5, .misfire = MISFIRE_SKIP)},
      .operations = {RUNS_TAKE(35, 0), DO(SET_TRIGGER, 0, .definition = {.rule = RULE_NONE}),
                     START_NODE(0, 0), DO(RUN_NOW, 0, .job = 0), START_NODE(1, 20),
                     DO(SET_TRIGGER, 0, .node = 1, .definition = {.rule = RULE_NONE})}}},

    {.name = "a run that is slow to stop is dead before its rerun on another node", .plan =
     {.kind = PLAN_CLUSTER,
      .traits = {{.reruns = true}},
      .operations = {DO(BEHAVE, 0, .behaviour = {.takes = SECONDS(35), .lingers = true}),
                     START_NODE(0, 0), DO(SUBMIT, 1, .key = 0), START_NODE(1, 0),
                     DO(CUT, 60, .amount = SECONDS(50))}}},

    {.name = "a firing that is retried by hand does not overlap its stored schedule", .plan =
     {.kind = PLAN_SAME,
      .traits = {{.overlap = OVERLAP_FREELY}},
      .operations = {RUNS_TAKE(6, 1), START_NODE(0, 0),
                     DO(SCHEDULE, 8, .definition = {.rule = RULE_EVERY, .seconds = 10}),
                     DO(RETRY, 10, .job = 0)}}},

    {.name = "a key with a scope of its own does not wait behind its job's other runs", .plan =
     {.kind = PLAN_SAME,
      .threads = 2,
      .traits = {{.overlap = OVERLAP_BY_KEY}},
      .operations = {RUNS_TAKE(6, 0), START_NODE(0, 0), DO(RUN_NOW, 0, .job = 0), DO(RUN_NOW, 0, .job = 0),
                     DO(RUN_NOW, 0, .job = 0), DO(RUN_NOW, 1, .job = 0), DO(SUBMIT, 30, .key = 0)}}},

    {.name = "a file that comes into force late still drops a trigger's other name", .plan =
     {.kind = PLAN_CLUSTER,
      .jobs = {TRIGGER(CRON, 10, .misfire = MISFIRE_RUN_ONCE)},
      .operations = {START_NODE(0, 1), START_NODE(1, 1), DO(RENAME_TRIGGER, 1, .node = 1),
                     DO(SET_TRIGGER, 1, .definition = {.rule = RULE_CRON, .seconds = 15}),
                     DO(DEAFEN, 0, .amount = SECONDS(5)),
                     DO(SET_TRIGGER, 0, .node = 1, .job = 1, .definition = {.rule = RULE_EVERY, .seconds = 20}),
                     DO(SET_TRIGGER, 60, .definition = {.rule = RULE_CRON, .seconds = 20})}}},

    {.name = "a record says that an interrupt ended a run that was already stopping", .plan =
     {.kind = PLAN_CLUSTER,
      .traits = {{.retries = 1, .times_out = true}, {.reruns = true}},
      .operations = {DO(BEHAVE, 0, .behaviour = {.takes = SECONDS(35), .lingers = true}),
                     DO(BEHAVE, 0, .job = 1, .behaviour = {.takes = SECONDS(35), .lingers = true}),
                     START_NODE(0, 0), DO(SUBMIT, 0, .job = 0), DO(SUBMIT, 12, .job = 1), START_NODE(1, 0),
                     DO(STOP, 1, .at_once = true), DO(INTERRUPT, 0, .node = 1),
                     DO(INTERRUPT, 30, .node = 1, .job = 1)}}},

    {.name = "a key is interrupted while a failing store holds up its start", .plan =
     {.kind = PLAN_ALONE,
      .threads = 1,
      .operations = {RUNS_TAKE(6, 0), START_NODE(0, 0), DO(RUN_NOW, 0, .job = 0), DO(SUBMIT, 2, .job = 1),
                     DO(CUT, 8, .amount = SECONDS(20)), DO(INTERRUPT, 0, .job = 1)}}},

    {.name = "a name that has never fired still knows the last firing when it comes back", .plan =
     {.kind = PLAN_CLUSTER,
      .jobs = {EVERY(30)},
      .operations = {START_NODE(0, 1), START_NODE(1, 1), DO(RENAME_TRIGGER, 1, .node = 1),
                     DO(SET_TRIGGER, 1, .job = 1, .definition = {.rule = RULE_EVERY, .seconds = 20}),
                     DO(SET_TRIGGER, 1, .node = 1, .job = 1, .definition = {.rule = RULE_EVERY, .seconds = 20})}}},

    {.name = "a trigger that is renamed again in an outage, before it has fired, does not fire early", .plan =
     {.kind = PLAN_ALONE,
      .jobs = {EVERY(30)},
      .operations = {START_NODE(0, 1), DO(RENAME_TRIGGER, 1, .trigger = 0), STOP_NODE(0, 1),
                     DO(RENAME_TRIGGER, 1, .trigger = 0), START_NODE(0, 0)}}},

    {.name = "a firing that is edited while it waits for a worker does not blame a suspended machine", .plan =
     {.kind = PLAN_SAME,
      .threads = 1,
      .jobs = {[1] = TRIGGER(CRON, 15, .misfire = MISFIRE_SKIP, .excepts = 1)},
      .operations = {RUNS_TAKE(13, 0), START_NODE(0, 10), DO(RUN_NOW, 12, .job = 0),
                     DO(SET_CALENDAR, 10, .calendar = CALENDAR_SECOND_HALF)}}},

    {.name = "a schedule that is planned again in its pause still blames the pause", .plan =
     {.kind = PLAN_SAME,
      .operations = {START_NODE(0, 0), DO(PAUSE, 0, .scope = SCOPE_KEY),
                     DO(SCHEDULE, 1, .definition = {.rule = RULE_AFTER, .seconds = 10, .misfire = MISFIRE_SKIP}),
                     DO(SET_CALENDAR, 20, .calendar = CALENDAR_SECOND_HALF)}}},

    {.name = "a schedule that a dead node had claimed does not blame a suspended machine", .plan =
     {.kind = PLAN_CLUSTER,
      .traits = {{.overlap = OVERLAP_BY_KEY, .locks = 1}, {.locks = 1}},
      .operations = {DO(BEHAVE, 0, .job = 1, .behaviour = {.takes = SECONDS(35)}), START_NODE(0, 0),
                     START_NODE(1, 0), DO(RUN_NOW, 0, .job = 1),
                     DO(SCHEDULE, 3, .definition = {.rule = RULE_EVERY, .seconds = 20, .misfire = MISFIRE_SKIP}),
                     CRASH_NODE(0, 40)}}},

    {.name = "a firing that is too late to run makes no other skip", .plan =
     {.kind = PLAN_SAME,
      .traits = {{.overlap = OVERLAP_SKIP}},
      .jobs = {{.triggers = {{.rule = RULE_CRON, .seconds = 15, .misfire = MISFIRE_SKIP},
                             {.rule = RULE_CRON, .seconds = 15, .misfire = MISFIRE_RUN_ALL}}}},
      .operations = {START_NODE(0, 5), DO(STEP_CLOCK, 0, .amount = TWO_DAYS)}}},

    {.name = "a firing that waits its turn at a lock is not skipped for a run that starts later", .plan =
     {.kind = PLAN_SAME,
      .traits = {{.overlap = OVERLAP_SKIP, .locks = 1}, {.locks = 1}},
      .jobs = {TRIGGER(AFTER, 6, .misfire = MISFIRE_RUN_ONCE)},
      .operations = {RUNS_TAKE(2, 0), DO(BEHAVE, 0, .job = 1, .behaviour = {.takes = SECONDS(61) / 10}),
                     START_NODE(0, 0), DO(RUN_NOW, 1, .job = 1), DO(SUBMIT, 6, .job = 0),
                     DO(SET_LOCK, 20, .lock = 1, .limits = {.holders = 2})}}},

    {.name = "a paused trigger that goes with its job does not blame the workers", .plan =
     {.kind = PLAN_SAME,
      .jobs = {[CODE_JOB] = TRIGGER(CRON, 20, .misfire = MISFIRE_SKIP)},
      .operations = {START_NODE(0, 5), DO(PAUSE, 25, .job = CODE_JOB, .scope = SCOPE_TRIGGER),
                     DO(SET_PRESENCE, 1, .job = CODE_JOB, .presence = PRESENCE_ABSENT)}}},

    {.name = "a schedule of a job that was disabled does not blame a suspended machine", .plan =
     {.kind = PLAN_SAME,
      .operations = {START_NODE(0, 0),
                     DO(SCHEDULE, 1, .definition = {.rule = RULE_AFTER, .seconds = 10, .misfire = MISFIRE_SKIP}),
                     DO(SET_PRESENCE, 20, .presence = PRESENCE_DISABLED),
                     DO(SET_PRESENCE, 1, .presence = PRESENCE_ENABLED)}}},

    {.name = "a run on demand whose job is removed has its retry cancelled", .plan =
     {.kind = PLAN_SAME,
      .traits = {[CODE_JOB] = {.retries = 1}},
      .operations = {DO(BEHAVE, 0, .job = CODE_JOB, .behaviour = {.takes = SECONDS(6), .failures = 1}),
                     START_NODE(0, 0), DO(RUN_NOW, 1, .job = CODE_JOB),
                     DO(SET_PRESENCE, 10, .job = CODE_JOB, .presence = PRESENCE_ABSENT),
                     DO(SET_PRESENCE, 1, .job = CODE_JOB, .presence = PRESENCE_ENABLED)}}},

    {.name = "a run that began with a permit is found lost though the calendar now leaves it out", .plan =
     {.kind = PLAN_ALONE,
      .traits = {{.reruns = true}},
      .operations = {START_NODE(0, 31),
                     DO(SCHEDULE, 0, .definition = {.rule = RULE_CRON, .seconds = 15, .excepts = 1}),
                     DO(CRASH, 20, .point = {.after_a_start = true}),
                     DO(SET_CALENDAR, 1, .calendar = CALENDAR_SECOND_HALF), START_NODE(0, 0)}}},

    {.name = "firings that are missed just before a crash are recorded once", .plan =
     {.kind = PLAN_ALONE,
      .traits = {{.overlap = OVERLAP_SKIP}},
      .jobs = {TRIGGER(EVERY, 10, .misfire = MISFIRE_SKIP)},
      .threads = 1,
      .operations = {DO(BEHAVE, 0, .job = 1, .behaviour = {.takes = SECONDS(90)}), START_NODE(0, 1),
                     DO(RUN_NOW, 1, .job = 1), DO(SUSPEND, 33, .amount = SECONDS(29)), CRASH_NODE(0, 1)}}},
};

/* clang-format on */

const char *known_plan(struct plan *plan, uint64_t number)
{
    if (number < 1 || number > TB_COUNT(known))
        return NULL;

    *plan = known[number - 1].plan;
    plan->seed = number;
    plan->nodes = plan->kind == PLAN_CLUSTER ? MAX_NODES : 1;
    plan->threads = plan->threads > 0 ? plan->threads : 8;
    plan->traits[FOLLOWER] = FOLLOWER_TRAITS;
    for (int lock = 0; lock < LOCKS; lock++)
        plan->common.locks[lock].holders = TB_MAX(plan->common.locks[lock].holders, 1);
    while (plan->operations[plan->operation_count].then_wait > 0)
        plan->operation_count++;
    return known[number - 1].name;
}
