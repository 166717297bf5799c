/* Plans and records in words. */
#include "explorer/describe.h"

#include <inttypes.h>

double in_seconds(tickbox_duration duration)
{
    return (double)duration / (double)TICKBOX_SECOND;
}

void describe_setting(struct tb_text *text, const struct plan *plan)
{
    tb_text_format(text, "nodes=%d threads=%d\n", plan->nodes, plan->threads);
    write_common_sections(text, &plan->common, " ");
    tb_text_add(text, "\n");
    for (int job = 0; job < JOBS; job++) {
        tb_text_format(text, "[job %s] ", job_name(job));
        write_job(text, job, &plan->traits[job], " ");
        for (int trigger = 0; trigger < TRIGGERS; trigger++) {
            const struct trigger_definition *const definition = &plan->jobs[job].triggers[trigger];

            if (definition->rule == RULE_NONE)
                continue;
            tb_text_format(text, "[%s] ", trigger_name(job, trigger, definition).text);
            write_trigger(text, job, trigger, definition, " ");
        }
        tb_text_add(text, "\n");
    }
}

static void describe_point(struct tb_text *text, struct fault_point point)
{
    if (point.exchanges != NONE)
        tb_text_format(text, ", %s the commit of exchange %d from %s",
                       point.commits ? "after" : "before", point.exchanges + 1,
                       point.after_a_start ? "its next start of a run" : "now");
}

static void describe_edit(struct tb_text *text, const struct operation *operation)
{
    tb_text_format(text, "%s's %s trigger: ", job_name(operation->job),
                   operation->trigger == 0 ? "main" : "side");
    if (operation->kind == OPERATION_RENAME_TRIGGER)
        tb_text_add(text, "rename it");
    else if (operation->kind == OPERATION_SET_PRIORITY)
        tb_text_format(text, "priority=%d", operation->definition.priority);
    else if (operation->definition.rule == RULE_NONE)
        tb_text_add(text, "remove it");
    else
        write_trigger(text, operation->job, operation->trigger, &operation->definition, " ");
}

static void describe_scope(struct tb_text *text, const char *verb,
                           const struct operation *operation)
{
    const char *const subject = operation->scope == SCOPE_ALL     ? "--all"
                                : operation->scope == SCOPE_GROUP ? "--group " GROUP
                                                                  : job_name(operation->job);

    tb_text_format(text, "%s %s", verb, subject);
    if (operation->scope == SCOPE_TRIGGER)
        tb_text_format(text, "'s %s trigger", operation->trigger == 0 ? "main" : "side");
    else if (operation->scope == SCOPE_KEY)
        tb_text_format(text, "/%s", key_name(operation->key));
    else if (operation->scope == SCOPE_RUN)
        tb_text_add(text, "'s oldest run");
}

static void describe_behaviour(struct tb_text *text, const char *job,
                               const struct behaviour *behaviour)
{
    tb_text_format(text, "runs of %s now take %g s, and their first %u attempts fail%s%s%s%s", job,
                   in_seconds(behaviour->takes), behaviour->failures,
                   behaviour->gives_up ? " for good" : "",
                   behaviour->postpones ? "; they come back later" : "",
                   behaviour->checkpoints ? "; they make a checkpoint" : "",
                   behaviour->lingers ? "; they are slow to stop" : "");
}

void describe_operation(struct tb_text *text, const struct operation *operation)
{
    static const char *const presences[PRESENCES] = {"add or enable", "disable", "remove"};
    static const char *const calendars[CALENDARS] = {"nothing", "seconds 0-29", "seconds 30-59"};
    const char *const job = job_name(operation->job);
    const char *const key = key_name(operation->key);
    const double amount = in_seconds(operation->amount);

    tb_text_add(text, operation->by_sql ? "from SQL: " : "");
    switch (operation->kind) {
    case OPERATION_SUBMIT:
        tb_text_format(text, "submit %s/%s %s %g s%s", job, key,
                       operation->absolute ? "at the instant in" : "after", amount,
                       operation->deadly ? ", which crashes each node that runs it" : "");
        break;
    case OPERATION_SCHEDULE:
        tb_text_format(text, "schedule %s/%s ", job, key);
        write_schedule(text, operation->key, &operation->definition, " ");
        tb_text_add(text, operation->is_wrong ? "in a zone that there is not" : "");
        break;
    case OPERATION_BACKFILL:
        tb_text_format(text, "backfill %s", job);
        break;
    case OPERATION_RETRY:
        tb_text_format(text, "retry %s --failed", job);
        break;
    case OPERATION_LOOK:
        tb_text_format(text, "ask how many runs of %s are in progress", job);
        break;
    case OPERATION_SET_LOCK:
        tb_text_format(text, "give lock%d %d holders and, if it has a rate, %d starts",
                       operation->lock, operation->limits.holders, operation->limits.rate);
        break;
    case OPERATION_SET_CALENDAR:
        tb_text_format(text, "let the calendar leave out %s", calendars[operation->calendar]);
        break;
    case OPERATION_CANCEL:
        tb_text_format(text, "cancel %s/%s", job, key);
        break;
    case OPERATION_RUN_NOW:
        tb_text_format(text, "run-now %s", job);
        break;
    case OPERATION_INTERRUPT:
        describe_scope(text, "interrupt", operation);
        break;
    case OPERATION_PAUSE:
    case OPERATION_RESUME:
        describe_scope(text, operation->kind == OPERATION_PAUSE ? "pause" : "resume", operation);
        break;
    case OPERATION_BEHAVE:
        describe_behaviour(text, job, &operation->behaviour);
        break;
    case OPERATION_SET_PRESENCE:
        tb_text_format(text, "%s the job %s", presences[operation->presence], job);
        break;
    case OPERATION_COPY_JOBS:
        tb_text_format(text, "take over the definitions of n%d", operation->other_node);
        break;
    case OPERATION_STEP_CLOCK:
        tb_text_format(text, "set all clocks by %+.3f s", amount);
        break;
    case OPERATION_START:
        tb_text_add(text, "start");
        break;
    case OPERATION_STOP:
        tb_text_add(text, operation->at_once ? "stop at once" : "stop when its runs have ended");
        break;
    case OPERATION_CRASH:
        tb_text_add(text, "crash");
        describe_point(text, operation->point);
        break;
    case OPERATION_CUT:
        tb_text_format(text, "lose the store for %g s", amount);
        describe_point(text, operation->point);
        break;
    case OPERATION_DEAFEN:
        tb_text_format(text, "get no notifications for %g s", amount);
        break;
    case OPERATION_SUSPEND:
        tb_text_format(text, "suspend for %g s", amount);
        break;
    default:
        describe_edit(text, operation);
        break;
    }
}

static void describe_instant(struct tb_text *text, const char *label, tickbox_instant instant)
{
    if (instant != TICKBOX_NEVER)
        tb_text_format(text, " %s=%.6f", label, in_seconds(instant - START));
}

void describe_record(struct tb_text *text, const tickbox_record *record)
{
    tb_text_format(text, "%s/%s %s #%u", record->job,
                   record->key ? record->key : (record->trigger ? record->trigger : "-"),
                   tickbox_outcome_name(record->outcome), record->attempt);
    if (record->count != 1)
        tb_text_format(text, " x%" PRIu64, record->count);
    describe_instant(text, "planned", record->planned);
    describe_instant(text, "started", record->started);
    describe_instant(text, "ended", record->ended);
    if (record->cause)
        tb_text_format(text, " (%s)", record->cause);
}
