/* From the keys that say when a trigger fires to a schedule. */
#ifndef TB_CONFIG_SECTIONS_TIMING_H
#define TB_CONFIG_SECTIONS_TIMING_H

#include "config/syntax/view.h"
#include "schedule/schedule.h"

/* The key that makes the section a trigger: `at`, `every`, `cron`, `nth_day`, or else `after`. */
enum tb_key tb_timing_kind(const struct tb_view *view);

/*
 * Drops the defaults that do not go with that kind, and makes the schedule. `spec` has the zone and
 * the calendars, and gets the rest. Gives NULL after reporting.
 */
struct tb_schedule *tb_timing_schedule(struct tb_view *view, struct tb_schedule_spec *spec,
                                       struct tb_report *report);

#endif
