/* The checks that triggers and stored schedules fire at their instants, and at each of them once.
 */
#include "explorer/checks.h"
#include "explorer/describe.h"
#include "explorer/verdict.h"

/* The instant that is `count` firings after `instant`. */
static tickbox_instant skip_firings(const struct trigger_definition *definition,
                                    enum calendar calendar, tickbox_instant instant, uint64_t count)
{
    const tickbox_duration period = SECONDS(definition->seconds);

    while (count > 0) {
        instant += period;
        count -= !definition->excepts || !leaves_out(calendar, instant);
    }
    return instant;
}

/* The firing in a span that follows `previous`. Records are in another order, as runs may overlap.
 */
static const struct record *next_firing(const struct evidence *evidence, const struct span *span,
                                        const struct record *previous)
{
    const bool may_change = was_clock_set(evidence) || span->definition.excepts;
    const struct record *next = NULL;

    /* Code cannot rename a trigger, so one under another name is another. */
    const struct name name = span->job == CODE_JOB && span->trigger != NONE
                                 ? trigger_name(span->job, span->trigger, &span->definition)
                                 : (struct name){""};

    EACH_RECORD (record) {
        const bool is_later = !previous || record->planned > previous->planned ||
                              (record->planned == previous->planned && record > previous);

        if (record->job == span->job && record->trigger == span->trigger &&
            record->key == span->key && says(record, name.text) && record->is_first && is_later &&
            record->planned >= span->zero + span->from && record->planned < span->zero + span->to &&
            (!next || record->planned < next->planned))
            next = record;
    }

    /* A firing that is still owed moves with the clock, and is counted by the calendar of then. */
    return next && may_change && next->ended >= span->zero + span->to ? NULL : next;
}

/* Within a span, each firing of a fixed rate follows the last, and a single one comes once. */
static void check_sequence(const struct evidence *evidence, const struct span *span)
{
    const struct trigger_definition *const definition = &span->definition;
    const enum calendar calendar = calendar_at(evidence, span->from);

    if (definition->rule == RULE_FIXED_DELAY)
        return;

    for (const struct record *previous = NULL, *next;
         (next = next_firing(evidence, span, previous)); previous = next) {
        if (previous && !(has_rate(definition) &&
                          next->planned == skip_firings(definition, calendar, previous->planned,
                                                        previous->count)))
            violation("every firing is accounted for once", "after %s comes %s", previous->words,
                      next->words);
    }
}

/*
 * A stored schedule has a span for each calendar, until its key's next request. A node that has not
 * heard of a request from SQL may start one more firing of what the key had before.
 */
static void check_stored_schedule(const struct evidence *evidence, const struct request *schedule)
{
    const struct operation *const operation = &schedule->operation;
    const struct request *const next = next_for_key(evidence, schedule);
    struct span span = {.job = operation->job,
                        .trigger = NONE,
                        .key = operation->key,
                        .definition = operation->definition,
                        .from = schedule->answered.time,
                        .zero = START};

    if (operation->by_sql && !schedule->calm)
        return;

    EACH_REQUEST (edit) {
        if (edit > schedule && (!next || edit < next) && operation->definition.excepts &&
            edit->operation.kind == OPERATION_SET_CALENDAR) {
            span.to = edit->asked.time;
            check_sequence(evidence, &span);
            span.from = span.to;
        }
    }
    span.to = next ? next->asked.time : evidence->ending.time;
    check_sequence(evidence, &span);
}

/* Whether every calendar that the nodes had between two times leaves out an instant. */
static bool was_left_out(const struct evidence *evidence, tickbox_instant instant,
                         tickbox_duration from, tickbox_duration to)
{
    EACH_REQUEST (edit) {
        if (edit->operation.kind == OPERATION_SET_CALENDAR && edit->asked.time >= from &&
            edit->asked.time <= to && !leaves_out(edit->operation.calendar, instant))
            return false;
    }
    return leaves_out(calendar_at(evidence, from - 1), instant);
}

static void check_calendar(const struct evidence *evidence, const struct run *run)
{
    const struct operation *const request =
        run->request == NONE ? NULL : &evidence->requests[run->request].operation;
    const struct trigger_definition *const definition =
        request && request->kind == OPERATION_SCHEDULE ? &request->definition : &run->definition;
    const tickbox_duration began = run->began.time;

    if (!definition->excepts || run->record->revivals > 0)
        return;
    if (run->record->is_first && was_left_out(evidence, run->planned, run->planned - START, began))
        violation("nothing fires in left-out time", "%s", run->record->words);

    /* A run whose start is being committed begins when the store is back. */
    if (definition->misfire == MISFIRE_SKIP &&
        !last_request(evidence, OPERATION_CUT, NONE, run->began.order) &&
        was_left_out(evidence, run->started, began, began) &&
        was_left_out(evidence, run->started - GRACE, began, began))
        violation("nothing starts in left-out time", "%s", run->record->words);
}

static bool is_only_renamed(const struct plan *plan, const struct run *run)
{
    EACH_IN (struct operation, edit, plan->operations, plan->operation_count) {
        if (edit->job == run->job &&
            (edit->kind == OPERATION_SET_PRESENCE ||
             (edit->kind == OPERATION_SET_TRIGGER && edit->trigger == run->trigger)))
            return false;
    }
    return true;
}

/* An interval that a file renames goes on from its last firing, and does not begin again. */
static void check_rename(const struct evidence *evidence, const struct run *run)
{
    const struct trigger_definition *const definition = &run->definition;

    if (definition->rule != RULE_EVERY || run->job == CODE_JOB || !run->record->is_first ||
        !is_only_renamed(evidence->plan, run))
        return;

    for (const struct run *earlier = evidence->runs; earlier < run; earlier++) {
        if (earlier->job == run->job && earlier->trigger == run->trigger &&
            earlier->planned <= run->planned &&
            run->planned - earlier->planned < SECONDS(definition->seconds))
            violation("a rename fires nothing", "after %s comes %s", earlier->record->words,
                      run->record->words);
    }
}

void check_firings(const struct evidence *evidence)
{
    EACH_SPAN (span) {
        if (span->kind == SPAN_AGREED && steps_since(evidence, (struct moment){0}, -1) == 0)
            check_sequence(evidence, span);
    }
    if (was_clock_set(evidence))
        return;

    EACH_REQUEST (request) {
        if (request->operation.kind == OPERATION_SCHEDULE && request->answer == ANSWER_DONE)
            check_stored_schedule(evidence, request);
    }
    EACH_RUN (run) {
        check_calendar(evidence, run);
        check_rename(evidence, run);
    }
}
