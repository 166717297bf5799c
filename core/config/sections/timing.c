/* From the keys that say when a trigger fires to a schedule. */
#include "config/sections/timing.h"

#include <errno.h>

struct complaints {
    const struct tb_view *view;
    struct tb_report *report;
};

struct trial {
    struct tb_view *view;
    bool again;
};

enum tb_key tb_timing_kind(const struct tb_view *view)
{
    for (enum tb_key key = TB_KEY_AT; key <= TB_KEY_NTH_DAY; key++) {
        if (tb_view_is_written(view, key))
            return key;
    }
    for (enum tb_key key = TB_KEY_AT; key <= TB_KEY_NTH_DAY; key++) {
        if (view->settings[key] && (key != TB_KEY_AT || !tb_view_is_written(view, TB_KEY_AFTER)))
            return key;
    }

    /* As a default it only delays other rules: it must not start a job that waits to be called. */
    return tb_view_is_written(view, TB_KEY_AFTER) ? TB_KEY_AFTER : TB_KEY_OTHER;
}

static int build(const struct tb_view *view, struct tb_schedule_spec *spec,
                 tb_schedule_complaint *complain, void *argument, struct tb_schedule **schedule)
{
    spec->at = tb_view_text(view, TB_KEY_AT);
    spec->every = tb_view_text(view, TB_KEY_EVERY);
    spec->cron = tb_view_text(view, TB_KEY_CRON);
    spec->nth_day = tb_view_text(view, TB_KEY_NTH_DAY);
    spec->after = tb_view_text(view, TB_KEY_AFTER);
    spec->start = tb_view_text(view, TB_KEY_START);
    spec->end = tb_view_text(view, TB_KEY_END);
    spec->window = tb_view_text(view, TB_KEY_WINDOW);
    spec->mode = (tickbox_mode)tb_view_number(view, TB_KEY_MODE);
    if (!view->settings[TB_KEY_EXCEPT])
        spec->calendar_count = 0;
    return tb_schedule_new(spec, complain, argument, schedule);
}

/* Whether a default may be dropped if the rule objects. An `end` before `start` is a real error. */
static bool is_dispensable(const struct tb_view *view, enum tb_key key)
{
    const bool accompanies = (key >= TB_KEY_AFTER && key <= TB_KEY_MODE) || key == TB_KEY_EXCEPT;

    return accompanies && view->settings[key] && view->inherited[key] &&
           key != tb_timing_kind(view) && (key != TB_KEY_END || !view->settings[TB_KEY_START]);
}

static void note_objection(void *argument, tickbox_log_level level, const char *name,
                           const char *message)
{
    struct trial *const trial = argument;
    const enum tb_key key = tb_key_find(name);

    (void)message;
    if (level == TICKBOX_LOG_ERROR && is_dispensable(trial->view, key)) {
        tb_view_drop_default(trial->view, key);
        trial->again = true;
    }
}

/*
 * Only the schedule layer knows what goes with each rule, so it is asked. No bad value is lost that
 * way, since each default is also checked on its own.
 */
static void drop_defaults(struct tb_view *view, struct tb_schedule_spec *spec)
{
    const enum tb_key kind = tb_timing_kind(view);
    struct trial trial = {view, false};

    for (enum tb_key key = TB_KEY_AT; key <= TB_KEY_NTH_DAY; key++) {
        if (tb_view_is_written(view, kind))
            tb_view_drop_default(view, key);
    }
    if (kind != TB_KEY_EVERY)
        tb_view_drop_default(view, TB_KEY_MODE);
    if (tb_view_is_written(view, TB_KEY_MODE) &&
        tb_view_number(view, TB_KEY_MODE) != TICKBOX_FIXED_RATE)
        tb_view_drop_default(view, TB_KEY_WINDOW);

    for (enum tb_key key = TB_FIRST_TRIGGER_KEY; key <= TB_LAST_TRIGGER_KEY; key++)
        trial.again = trial.again || is_dispensable(view, key);
    while (trial.again) {
        struct tb_schedule *schedule;

        trial.again = false;
        if (build(view, spec, note_objection, &trial, &schedule) == 0)
            tb_schedule_unref(schedule);
    }
}

static void complain(void *argument, tickbox_log_level level, const char *key, const char *message)
{
    const struct complaints *const complaints = argument;
    const struct tb_place place = tb_view_place(complaints->view, tb_key_find(key));

    if (level == TICKBOX_LOG_ERROR)
        tb_report_error(complaints->report, place, "%s: %s", key, message);
    else
        tb_report_warning(complaints->report, place, "%s: %s", key, message);
}

struct tb_schedule *tb_timing_schedule(struct tb_view *view, struct tb_schedule_spec *spec,
                                       struct tb_report *report)
{
    struct complaints complaints = {view, report};
    struct tb_schedule *schedule = NULL;

    drop_defaults(view, spec);
    if (!view->settings[TB_KEY_EVERY])
        tb_view_rule_out(view, TB_KEY_MODE, "it needs \"every\"", report);

    if (tb_timing_kind(view) == TB_KEY_OTHER)
        tb_report_error(report, view->section->place,
                        "nothing says when to fire; add at, every, cron, nth_day or after");
    else if (build(view, spec, complain, &complaints, &schedule) == -ENOMEM)
        tb_report_no_memory(report);
    return schedule;
}
