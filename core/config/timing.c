/* From the keys that say when a trigger fires to a schedule. */
#include "config/timing.h"

#include <errno.h>

struct complaints {
    const struct tb_view *view;
    struct tb_report *report;
};

enum tb_key tb_timing_kind(const struct tb_view *view)
{
    for (enum tb_key key = TB_KEY_AT; key <= TB_KEY_NTH_DAY; key++) {
        if (tb_view_is_written(view, key))
            return key;
    }
    for (enum tb_key key = TB_KEY_AT; key <= TB_KEY_AFTER; key++) {
        if (view->settings[key])
            return key;
    }
    return TB_KEY_OTHER;
}

void tb_timing_drop_defaults(struct tb_view *view)
{
    const enum tb_key kind = tb_timing_kind(view);

    for (enum tb_key key = TB_KEY_AT; key <= TB_KEY_NTH_DAY; key++) {
        if (tb_view_is_written(view, kind) && kind != TB_KEY_AFTER)
            tb_view_drop_default(view, key);
    }
    if (kind != TB_KEY_EVERY) {
        tb_view_drop_default(view, TB_KEY_WINDOW);
        tb_view_drop_default(view, TB_KEY_MODE);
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

struct tb_schedule *tb_timing_schedule(const struct tb_view *view, struct tb_schedule_spec *spec,
                                       struct tb_report *report)
{
    struct complaints complaints = {view, report};
    struct tb_schedule *schedule = NULL;

    if (tb_timing_kind(view) == TB_KEY_OTHER) {
        tb_report_error(report, view->section->place,
                        "nothing says when to fire; add at, every, cron, nth_day or after");
        return NULL;
    }
    if (view->settings[TB_KEY_MODE] && !view->settings[TB_KEY_EVERY]) {
        complain(&complaints, TICKBOX_LOG_ERROR, "mode", "it needs \"every\"");
        return NULL;
    }

    spec->at = tb_view_text(view, TB_KEY_AT);
    spec->every = tb_view_text(view, TB_KEY_EVERY);
    spec->cron = tb_view_text(view, TB_KEY_CRON);
    spec->nth_day = tb_view_text(view, TB_KEY_NTH_DAY);
    spec->after = tb_view_text(view, TB_KEY_AFTER);
    spec->start = tb_view_text(view, TB_KEY_START);
    spec->end = tb_view_text(view, TB_KEY_END);
    spec->window = tb_view_text(view, TB_KEY_WINDOW);
    spec->mode = (tickbox_mode)tb_view_number(view, TB_KEY_MODE);

    const int result = tb_schedule_new(spec, complain, &complaints, &schedule);
    if (result == -ENOMEM)
        tb_report_no_memory(report);
    return result < 0 ? NULL : schedule;
}
