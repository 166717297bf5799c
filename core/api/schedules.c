/* Schedules without a scheduler. */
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

static void fill_in(tickbox_schedule *made, const struct tb_section *section, tickbox_instant now,
                    struct tb_report *report)
{
    struct tb_text words = {0};
    struct tb_view view;

    tb_view_init(&view, section, NULL, report);
    made->schedule = read_schedule(&view, report);
    if (!made->schedule)
        return;

    const uint64_t count = (uint64_t)tb_view_number(&view, TB_KEY_COUNT);
    const tickbox_instant first = tb_schedule_first(made->schedule, now, &made->anchor);

    made->first = count > 0 ? first : INT64_MIN;
    made->last = count > 0 ? first : TICKBOX_NEVER;
    if (count > 1 && first != TICKBOX_NEVER)
        tb_schedule_skip(made->schedule, made->anchor, &made->last, TICKBOX_NEVER - 1, count - 1);

    tb_trigger_describe(&(struct tb_trigger_spec){.schedule = made->schedule, .count = count},
                        &words);
    made->words = tb_text_take(&words);
    if (!made->words)
        tb_report_no_memory(report);
}

int tickbox_schedule_new(const char *const *settings, tickbox_instant now,
                         tickbox_schedule **schedule, tickbox_error *error)
{
    if (!schedule)
        return tb_fail(error, -EINVAL, "there is no place for the result");

    struct tb_report report = {0};
    struct tb_section *const section =
        tb_section_from_code(TB_SECTION_SCHEDULE, NULL, settings, &report);
    tickbox_schedule *const made = calloc(1, sizeof *made);

    if (section && made)
        fill_in(made, section, now, &report);
    else
        tb_report_no_memory(&report);
    tb_section_unref(section);

    const int result = tb_report_finish(&report, NULL, false, error);
    if (result < 0)
        tickbox_schedule_free(made);
    else
        *schedule = made;
    return result;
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
