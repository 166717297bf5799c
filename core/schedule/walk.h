/*
 * A walk goes through a schedule's firings in order and counts them, until it has enough. Finding
 * the next firing is a walk with room for one, so that it cannot disagree with skipping many.
 */
#ifndef TB_SCHEDULE_WALK_H
#define TB_SCHEDULE_WALK_H

#include "schedule/rule.h"

enum {
    TB_WALK_MEMORY = 32,

    /*
     * Calendars can be made to cover each firing of a period that is out of step with the day, and
     * nothing else. So a walk gives up after this many fruitless steps in a row.
     */
    TB_WALK_PATIENCE = 500000,
};

/* Part of a local day that is not left out as a whole, without a change of the clocks in it. */
struct tb_day_part {
    tickbox_duration from; /* from midnight */
    tickbox_duration to;   /* the same, and not included */
    struct tb_day_filter filter;
};

struct tb_walk {
    const struct tb_schedule *schedule;
    tickbox_instant anchor;
    tickbox_instant from; /* these are both included, and lie in the range of civil.h */
    tickbox_instant until;
    tickbox_instant last; /* the newest firing that was taken */
    uint64_t room;        /* for more */
    int patience;

    /* The month that was last asked about. */
    struct tb_month month;
    uint64_t days_left_out;

    /* A filter that has been found to leave out each second of a day. */
    struct tb_day_filter closed_day;
    bool knows_closed_day;

    /* Most days are alike, so a walk remembers what it found in the latest stretches. */
    size_t remembered;
    struct tb_memory {
        struct tb_day_part stretch;
        uint64_t count;
        tickbox_duration last;
    } memories[TB_WALK_MEMORY];
};

static inline bool tb_walk_is_over(const struct tb_walk *walk)
{
    return walk->room == 0 || walk->patience <= 0;
}

/* Takes firings for which there is room. */
static inline void tb_walk_take(struct tb_walk *walk, uint64_t count, tickbox_instant last)
{
    walk->room -= count;
    walk->last = last;
    walk->patience = TB_WALK_PATIENCE;
}

/* No fixed time on a day before this one comes as late as `instant`, in any zone. */
static inline int64_t tb_earliest_day(tickbox_instant instant)
{
    return tb_floor_divide(tb_second_of(instant) - TB_OFFSET_BOUND, TB_DAY_SECONDS);
}

/* Takes the firings of a stretch, on a day that would begin at `midnight` on its clocks. */
typedef void tb_comb(struct tb_walk *walk, const struct tb_day_part *stretch,
                     tickbox_instant midnight);

/* Calls `comb`, unless the walk remembers such a stretch. */
void tb_walk_stretch(struct tb_walk *walk, const struct tb_day_part *stretch,
                     tickbox_instant midnight, tb_comb *comb);

/* Also moves `month` and `days_left_out` to that day. */
bool tb_walk_leaves_out_day(struct tb_walk *walk, int64_t day);
bool tb_walk_leaves_out_second(struct tb_walk *walk, int64_t local);

/* Takes one firing, if it lies within the walk, after the last one, and is not left out. */
void tb_walk_offer(struct tb_walk *walk, tickbox_instant instant);

/* The first of anchor + n periods that is not before `from`. */
tickbox_instant tb_first_tick(tickbox_instant anchor, tickbox_duration period,
                              tickbox_instant from);

/* The walk of each rule. */
void tb_walk_elapsed(struct tb_walk *walk);
void tb_walk_window(struct tb_walk *walk);
void tb_walk_calendar(struct tb_walk *walk);
void tb_walk_nth_day(struct tb_walk *walk);
void tb_walk_cron(struct tb_walk *walk);

#endif
