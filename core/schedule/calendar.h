/* Calendars of times to leave out. Once built, one is immutable and any thread may use it. */
#ifndef TB_SCHEDULE_CALENDAR_H
#define TB_SCHEDULE_CALENDAR_H

#include <tickbox/tickbox.h>

enum tb_exclusion {
    TB_EXCLUDE_WEEKDAYS,
    TB_EXCLUDE_DATES,
    TB_EXCLUDE_YEARLY,
    TB_EXCLUDE_MONTHLY,
    TB_EXCLUDE_HOURS,
    TB_EXCLUDE_CRON,
};

struct tb_calendar;

/* Makes one that leaves out nothing. */
int tb_calendar_new(const char *name, struct tb_calendar **calendar);

/* Adds the value of one key of a [calendar] section. It is read in the zone of each schedule. */
int tb_calendar_exclude(struct tb_calendar *calendar, enum tb_exclusion kind, const char *text,
                        tickbox_error *error);

struct tb_calendar *tb_calendar_ref(struct tb_calendar *calendar);
void tb_calendar_unref(struct tb_calendar *calendar);

#endif
