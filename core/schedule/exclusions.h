/* What calendars leave out: whole days, and seconds of the other days. All is in local time. */
#ifndef TB_SCHEDULE_EXCLUSIONS_H
#define TB_SCHEDULE_EXCLUSIONS_H

#include "schedule/calendar.h"
#include "schedule/cron.h"

#include <stdatomic.h>

enum { TB_MOST_CALENDARS = 64 };

struct tb_day_range {
    int64_t first;
    int64_t last;
};

struct tb_calendar {
    atomic_size_t references;
    uint64_t hash; /* of what it leaves out */
    uint64_t weekdays;
    uint64_t monthly;
    uint64_t monthly_from_last;
    uint64_t yearly[TB_YEAR_MONTHS];
    struct tb_day_range *dates; /* in order, and none touches the next */
    size_t date_count;
    uint64_t *hours;     /* the seconds of each minute of the day; or NULL */
    struct tb_cron cron; /* all zero for none, which matches nothing */
    char name[];
};

/* The calendars of one schedule. */
struct tb_exclusions {
    struct tb_calendar *const *calendars;
    size_t count;
};

/* The days of a month that are left out as a whole. */
uint64_t tb_exclusions_days(const struct tb_exclusions *exclusions, const struct tb_month *month);

/*
 * Stands for the parts of one day that are left out, so that days with equal filters are alike.
 * Each has a bit for a calendar whose `hours`, or whose `cron`, applies.
 */
struct tb_day_filter {
    uint64_t hours;
    uint64_t crons;
};

struct tb_day_filter tb_exclusions_filter(const struct tb_exclusions *exclusions,
                                          const struct tb_month *month, int64_t day);

/* The seconds that are left out of a minute of such a day. */
uint64_t tb_exclusions_seconds(const struct tb_exclusions *exclusions, struct tb_day_filter filter,
                               int64_t minute_of_day);

/* The day after the last date or year that any of them names; at least 0. */
int64_t tb_exclusions_day_after_dates(const struct tb_exclusions *exclusions);

/* Does not depend on the names of the calendars, nor on their order. */
uint64_t tb_exclusions_hash(const struct tb_exclusions *exclusions);

#endif
