/*
 * When a trigger fires: pure functions from an instant to the next one. A schedule is immutable,
 * and any thread may use it. Every search is bounded. Count, jitter and misfires are the caller's.
 */
#ifndef TB_SCHEDULE_SCHEDULE_H
#define TB_SCHEDULE_SCHEDULE_H

#include "schedule/calendar.h"
#include "time/zone.h"
#include "util/text.h"

/* The trigger keys as they were typed; NULL for one that is absent. */
struct tb_schedule_spec {
    const char *at;
    const char *every;
    const char *cron;
    const char *nth_day;
    const char *after;
    const char *start;
    const char *end;
    const char *window;
    tickbox_mode mode;
    struct tb_zone *zone;
    struct tb_calendar *const *calendars;
    size_t calendar_count;
};

/* Told of each error and warning, with the key to blame ("cron", "except", "mode" and so on). */
typedef void tb_schedule_complaint(void *argument, tickbox_log_level level, const char *key,
                                   const char *message);

struct tb_schedule;

/* Takes references to the zone and calendars. Fails with -EINVAL after complaining, or -ENOMEM. */
int tb_schedule_new(const struct tb_schedule_spec *spec, tb_schedule_complaint *complain,
                    void *argument, struct tb_schedule **schedule);

struct tb_schedule *tb_schedule_ref(struct tb_schedule *schedule);
void tb_schedule_unref(struct tb_schedule *schedule);

/* What a firing should do when the wall clock is set. */
enum tb_schedule_timing {
    TB_TIMING_FIXED,    /* keep its time, and never come twice: `at`, "30 2 * * *" */
    TB_TIMING_WILDCARD, /* follow the new time: "* * * * *", windows */
    TB_TIMING_ELAPSED,  /* keep its distance: `every = 5s`, `after` */
    TB_TIMING_REBOOT,   /* @reboot: once for each boot or container */
    TB_TIMING_START,    /* @start: at each start of the scheduler */
};

enum tb_schedule_timing tb_schedule_timing(const struct tb_schedule *schedule);
tickbox_mode tb_schedule_mode(const struct tb_schedule *schedule);

/* Starts loading it into the processor's cache. */
void tb_schedule_prefetch(const struct tb_schedule *schedule);
const struct tb_zone *tb_schedule_zone(const struct tb_schedule *schedule);

/* Whether it is @reboot or @start, which have no firing that the functions below know of. */
bool tb_schedule_is_at_startup(const struct tb_schedule *schedule);

/*
 * The first firing, at `now` or later, of a trigger that is first seen at `now`; or TICKBOX_NEVER.
 * Sets `anchor`, the instant that intervals are counted from, for the other functions.
 */
tickbox_instant tb_schedule_first(const struct tb_schedule *schedule, tickbox_instant now,
                                  tickbox_instant *anchor);

/*
 * The first firing strictly after `after`, or TICKBOX_NEVER. An elapsed interval fires at
 * anchor + n periods whatever its mode, so its caller re-arms it by moving the anchor.
 */
tickbox_instant tb_schedule_next(const struct tb_schedule *schedule, tickbox_instant anchor,
                                 tickbox_instant after);

/*
 * Steps over at most `limit` firings in (*position, until], leaves `position` on the last of them,
 * and returns their number. It takes milliseconds even for a year of seconds.
 */
uint64_t tb_schedule_skip(const struct tb_schedule *schedule, tickbox_instant anchor,
                          tickbox_instant *position, tickbox_instant until, uint64_t limit);

/* Whether it has a window or a calendar. */
bool tb_schedule_leaves_out_time(const struct tb_schedule *schedule);

/* The first instant from `from` on that neither its window nor a calendar leaves out; or never. */
tickbox_instant tb_schedule_allowed_from(const struct tb_schedule *schedule, tickbox_instant from);

/* Its `end`, or an instant that never comes. */
tickbox_instant tb_schedule_end(const struct tb_schedule *schedule);

/* Whether it is an `every` that counts from its anchor, and not from a `start` or a window. */
bool tb_schedule_is_free_interval(const struct tb_schedule *schedule);

/* The same for schedules that mean the same, in every release: stores keep it. */
uint64_t tb_schedule_hash(const struct tb_schedule *schedule);

/* The same, but blind to `end`, calendars and the zone, whose change leaves an anchor valid. */
uint64_t tb_schedule_phase_hash(const struct tb_schedule *schedule);

/* Adds the schedule in plain words: "at 02:30, Monday to Friday, Europe/Berlin". */
void tb_schedule_describe(const struct tb_schedule *schedule, struct tb_text *text);

#endif
