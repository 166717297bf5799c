/* From [calendar] sections to calendars. */
#include "config/sections/calendars.h"

static const enum tb_key keys[] = {
    [TB_EXCLUDE_WEEKDAYS] = TB_KEY_WEEKDAYS, [TB_EXCLUDE_DATES] = TB_KEY_DATES,
    [TB_EXCLUDE_YEARLY] = TB_KEY_YEARLY,     [TB_EXCLUDE_MONTHLY] = TB_KEY_MONTHLY,
    [TB_EXCLUDE_HOURS] = TB_KEY_HOURS,       [TB_EXCLUDE_CRON] = TB_KEY_CRON,
};

static void check_calendar(struct tb_definition *definition, struct tb_report *report)
{
    struct tb_view view;

    if (tb_calendar_new(definition->section->name, &definition->calendar) < 0) {
        tb_report_no_memory(report);
        return;
    }

    tb_view_init(&view, definition->section, NULL, report);
    for (enum tb_exclusion kind = 0; kind < TB_COUNT(keys); kind++) {
        const struct tb_setting *const setting = view.settings[keys[kind]];
        tickbox_error error;
        const int result =
            setting ? tb_calendar_exclude(definition->calendar, kind, setting->value, &error) : 0;

        if (result < 0)
            tb_report_refusal(report, setting->place, setting->name, result, &error);
    }
}

void tb_change_check_calendars(struct tb_change *change)
{
    TB_EACH_NEW (each, change, TB_SECTION_CALENDAR)
        check_calendar(each, &change->report);
}
