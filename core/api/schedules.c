/* Schedules that belong to no job, to ask when they would fire. */
#include "config/schedule_reader.h"
#include "config/sections/timing.h"
#include "job/spec.h"
#include "util/error.h"

#include <stdlib.h>

struct tickbox_schedule {
    struct tb_schedule *schedule;
    tickbox_instant anchor;
    tickbox_instant first; /* of a schedule with a count; otherwise INT64_MIN */
    tickbox_instant last;  /* of a schedule with a count; otherwise TICKBOX_NEVER */
    char *words;
};

static struct tb_schedule *read_schedule(struct tb_view *view, struct tb_report *report)
{
    struct tb_schedule_spec spec = {0};
    tickbox_error error;
    const int result = tb_zone_load(tb_view_text(view, TB_KEY_TIMEZONE), &spec.zone, &error);

    if (result < 0) {
        tb_report_refusal(report, view->section->place, "timezone", result, &error);
        return NULL;
    }

    struct tb_schedule *const schedule = tb_timing_schedule(view, &spec, report);
    tb_zone_unref(spec.zone);
    return schedule;
}

/* Takes the reference to the trigger's schedule. NULL after reporting. */
static tickbox_schedule *make(const struct tb_trigger_spec *trigger, tickbox_instant now,
                              struct tb_report *report)
{
    if (!trigger->schedule)
        return NULL;

    tickbox_schedule *const made = calloc(1, sizeof *made);
    struct tb_text words = {0};

    if (!made) {
        tb_schedule_unref(trigger->schedule);
        tb_report_no_memory(report);
        return NULL;
    }
    made->schedule = trigger->schedule;

    const uint64_t count = trigger->count;
    const tickbox_instant first = tb_schedule_first(made->schedule, now, &made->anchor);

    made->first = count > 0 ? first : INT64_MIN;
    made->last = count > 0 ? first : TICKBOX_NEVER;
    if (count > 1 && first != TICKBOX_NEVER)
        tb_schedule_skip(made->schedule, made->anchor, &made->last, TICKBOX_NEVER - 1, count - 1);

    tb_trigger_describe(trigger, &words);
    made->words = tb_text_take(&words);
    if (!made->words)
        tb_report_no_memory(report);
    return made;
}

static int hand_over_or_free(tickbox_schedule *made, int result, tickbox_schedule **schedule)
{
    if (result < 0)
        tickbox_schedule_free(made);
    else
        *schedule = made;
    return result;
}

int tickbox_schedule_new(const char *const *settings, tickbox_instant now,
                         tickbox_schedule **schedule, tickbox_error *error)
{
    if (!schedule)
        return tb_fail(error, -EINVAL, "there is no place for the result");

    struct tb_report report = {0};
    struct tb_section *const section =
        tb_section_from_code(TB_SECTION_SCHEDULE, NULL, settings, &report);
    struct tb_trigger_spec trigger = {0};
    struct tb_view view;

    if (section) {
        tb_view_init(&view, section, NULL, &report);
        trigger.schedule = read_schedule(&view, &report);
        trigger.count = (uint64_t)tb_view_number(&view, TB_KEY_COUNT);
    }
    tb_section_unref(section);

    tickbox_schedule *const made = make(&trigger, now, &report);
    return hand_over_or_free(made, tb_report_finish(&report, NULL, false, error), schedule);
}

int tickbox_schedule_preview(tickbox_scheduler *scheduler, const char *const *settings,
                             tickbox_schedule **schedule, tickbox_error *error)
{
    struct tb_trigger_spec trigger;
    struct tb_change change;
    const int result = schedule ? tb_change_begin(&change, scheduler, error)
                                : tb_fail(error, -EINVAL, "there is no place for the result");

    if (result < 0)
        return result;

    tb_change_read_schedule(&change, settings, &trigger);
    free(trigger.name);

    tickbox_schedule *const made = make(&trigger, tickbox_scheduler_now(scheduler), &change.report);
    return hand_over_or_free(made, tb_change_end(&change, error), schedule);
}

void tickbox_schedule_free(tickbox_schedule *schedule)
{
    if (!schedule)
        return;

    if (schedule->schedule)
        tb_schedule_unref(schedule->schedule);
    free(schedule->words);
    free(schedule);
}

tickbox_instant tickbox_schedule_next(const tickbox_schedule *schedule, tickbox_instant after)
{
    if (after < schedule->first)
        return schedule->first;
    if (after >= schedule->last)
        return TICKBOX_NEVER;
    return tb_schedule_next(schedule->schedule, schedule->anchor, after);
}

const char *tickbox_schedule_describe(const tickbox_schedule *schedule)
{
    return schedule->words;
}
