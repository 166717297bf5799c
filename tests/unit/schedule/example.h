/* Schedules for tests, written as "every=15m|window=09:00-17:00|zone=Europe/Berlin". */
#ifndef TESTS_SCHEDULE_EXAMPLE_H
#define TESTS_SCHEDULE_EXAMPLE_H

#include "schedule/schedule.h"

/*
 * The keys are those of tb_schedule_spec, and "weekdays", "dates", "yearly", "monthly", "hours" and
 * "not" (for cron), each of which makes a calendar of that name. Gives NULL if they are refused.
 */
struct tb_schedule *example(const char *keys);

/* What the last example drew, in lines such as "error cron: ...". */
const char *example_complaints(void);

tickbox_instant instant_of(const char *text, const struct tb_zone *zone);

/*
 * Checks the first firings of a trigger that is first seen at `now`. They are separated by ", ",
 * and each is the beginning of "2027-03-28T03:00:00+02:00", or "never".
 */
#define CHECK_FIRINGS(keys, now, firings) check_firings(keys, now, firings, __FILE__, __LINE__)

void check_firings(const char *keys, const char *now, const char *firings, const char *file,
                   int line);

/* Check that the keys are refused, or accepted, with a complaint that has `part` in it. */
#define CHECK_REFUSED(keys, part) check_complaint(keys, false, part, __FILE__, __LINE__)
#define CHECK_WARNED(keys, part)  check_complaint(keys, true, part, __FILE__, __LINE__)

void check_complaint(const char *keys, bool accepted, const char *part, const char *file, int line);

#endif
