/* Asking a schedule when it fires. */
#include "schedule/schedule.h"

#include "schedule/walk.h"
#include "util/basics.h"
#include "util/hash.h"

static void walk_at(struct tb_walk *walk)
{
    tb_walk_offer(walk, walk->schedule->at);
}

static void walk_after(struct tb_walk *walk)
{
    tb_walk_offer(walk, walk->anchor);
}

static void walk_nothing(struct tb_walk *walk)
{
    (void)walk;
}

static const struct {
    void (*walk)(struct tb_walk *walk);
    enum tb_schedule_timing timing;
    bool is_local;
} rules[] = {
    [TB_RULE_AT] = {walk_at, TB_TIMING_FIXED, false},
    [TB_RULE_AFTER] = {walk_after, TB_TIMING_ELAPSED, false},
    [TB_RULE_ELAPSED] = {tb_walk_elapsed, TB_TIMING_ELAPSED, false},
    [TB_RULE_WINDOW] = {tb_walk_window, TB_TIMING_WILDCARD, true},
    [TB_RULE_CALENDAR] = {tb_walk_calendar, TB_TIMING_FIXED, true},
    [TB_RULE_NTH_DAY] = {tb_walk_nth_day, TB_TIMING_FIXED, true},
    [TB_RULE_CRON] = {tb_walk_cron, TB_TIMING_FIXED, true},
    [TB_RULE_REBOOT] = {walk_nothing, TB_TIMING_REBOOT, false},
    [TB_RULE_START] = {walk_nothing, TB_TIMING_START, false},
};

enum tb_schedule_timing tb_schedule_timing(const struct tb_schedule *schedule)
{
    return schedule->cron.is_wildcard ? TB_TIMING_WILDCARD : rules[schedule->rule].timing;
}

bool tb_schedule_is_at_startup(const struct tb_schedule *schedule)
{
    return schedule->rule == TB_RULE_REBOOT || schedule->rule == TB_RULE_START;
}

bool tb_schedule_is_local(const struct tb_schedule *schedule)
{
    return rules[schedule->rule].is_local || schedule->exclusions.count > 0;
}

void tb_schedule_prefetch(const struct tb_schedule *schedule)
{
    tb_prefetch(schedule, sizeof *schedule);
}

tickbox_mode tb_schedule_mode(const struct tb_schedule *schedule)
{
    return schedule->mode;
}

const struct tb_zone *tb_schedule_zone(const struct tb_schedule *schedule)
{
    return schedule->zone;
}

/*
 * Where a search from `from` gives up. Each kind of year comes again within 40, so a rule that
 * follows the calendar and has no firing by then has none at all. A period gets 15,000 tries.
 */
static tickbox_instant horizon(const struct tb_schedule *schedule, tickbox_instant anchor,
                               tickbox_instant from)
{
    enum { HORIZON_DAYS = 15000 };

    if (schedule->exclusions.count == 0 || schedule->rule == TB_RULE_AT)
        return TICKBOX_NEVER;

    const struct tb_period *const period = &schedule->period;
    const int64_t period_days =
        period->elapsed / TB_DAY + period->days + (int64_t)period->months * TB_LONGEST_MONTH;
    const int64_t after_years = tb_cron_day_after_years(&schedule->cron);
    const int64_t after_dates = tb_exclusions_day_after_dates(&schedule->exclusions);
    const int64_t regular_from =
        TB_MAX(TB_MAX(from, anchor) / TB_DAY, TB_MAX(after_years, after_dates));
    const int64_t day = regular_from + HORIZON_DAYS * TB_MAX(period_days, 1);

    return day > TB_LAST_INSTANT / TB_DAY ? TICKBOX_NEVER : day * TB_DAY;
}

/* Skips the firings in [from, until] by the walk of the schedule's rule. */
static uint64_t skip_by_walk(const struct tb_schedule *schedule, tickbox_instant anchor,
                             tickbox_instant *position, tickbox_instant from, tickbox_instant until,
                             uint64_t limit)
{
    struct tb_walk walk; /* not zeroed: its memories are large, and each is written before use */

    walk.schedule = schedule;
    walk.anchor = anchor;
    walk.from = from;
    walk.last = *position;
    walk.room = limit;
    walk.patience = TB_WALK_PATIENCE;
    walk.month = (struct tb_month){0};
    walk.remembered = 0;
    walk.knows_closed_day = false;

    /* The horizon moves on with each firing, as it would for one search after another. */
    while (walk.from <= until && !tb_walk_is_over(&walk)) {
        const uint64_t room = walk.room;

        walk.until = TB_MIN(until, horizon(schedule, anchor, walk.from));
        rules[schedule->rule].walk(&walk);
        if (walk.until == until || walk.room == room)
            break;
        walk.from = walk.last + 1;
    }

    *position = walk.last;
    return limit - walk.room;
}

uint64_t tb_schedule_skip(const struct tb_schedule *schedule, tickbox_instant anchor,
                          tickbox_instant *position, tickbox_instant until, uint64_t limit)
{
    tickbox_instant from = TB_MAX(tb_add(*position, 1), schedule->start);

    /* Rules that count from no anchor use it to remember when `after` is over. */
    if (schedule->delay > 0)
        from = TB_MAX(from, anchor);
    until = TB_MIN(until, schedule->end);

    if (schedule->rule != TB_RULE_ELAPSED || schedule->exclusions.count > 0)
        return skip_by_walk(schedule, anchor, position, from, until, limit);

    /* A plain interval, the only kind that fires thousands of times a second, is a division. */
    const uint64_t period = (uint64_t)schedule->period.elapsed;
    const tickbox_instant first = tb_first_tick(anchor, schedule->period.elapsed, from);

    if (first > until || limit == 0)
        return 0;

    const uint64_t more = TB_MIN(((uint64_t)until - (uint64_t)first) / period, limit - 1);

    *position = (tickbox_instant)((uint64_t)first + more * period);
    return more + 1;
}

tickbox_instant tb_schedule_next(const struct tb_schedule *schedule, tickbox_instant anchor,
                                 tickbox_instant after)
{
    return tb_schedule_skip(schedule, anchor, &after, TICKBOX_NEVER, 1) ? after : TICKBOX_NEVER;
}

tickbox_instant tb_schedule_first(const struct tb_schedule *schedule, tickbox_instant now,
                                  tickbox_instant *anchor)
{
    *anchor = tb_add(now, schedule->delay);
    if (schedule->rule == TB_RULE_ELAPSED && schedule->has_start)
        *anchor = schedule->delay > 0
                      ? tb_first_tick(schedule->start, schedule->period.elapsed, *anchor)
                      : schedule->start;
    return tb_schedule_next(schedule, *anchor, tb_add(now, -1));
}

bool tb_schedule_leaves_out_time(const struct tb_schedule *schedule)
{
    return schedule->rule == TB_RULE_WINDOW || schedule->exclusions.count > 0;
}

tickbox_instant tb_schedule_allowed_from(const struct tb_schedule *schedule, tickbox_instant from)
{
    if (!tb_schedule_leaves_out_time(schedule))
        return from;

    /* Time is left out in whole seconds, so this fires in exactly the seconds that are allowed. */
    const struct tb_schedule every_second = {
        .rule = schedule->rule == TB_RULE_WINDOW ? TB_RULE_WINDOW : TB_RULE_ELAPSED,
        .zone = schedule->zone,
        .exclusions = schedule->exclusions,
        .start = TB_FIRST_INSTANT,
        .end = TB_LAST_INSTANT,
        .period.elapsed = TICKBOX_SECOND,
        .window = schedule->window,
    };
    const tickbox_instant second = tb_second_of(from) * TICKBOX_SECOND;
    const tickbox_instant allowed = tb_schedule_next(&every_second, second, second - 1);

    return TB_MAX(allowed, from);
}

tickbox_instant tb_schedule_end(const struct tb_schedule *schedule)
{
    return schedule->end;
}

bool tb_schedule_is_free_interval(const struct tb_schedule *schedule)
{
    return (schedule->rule == TB_RULE_ELAPSED || schedule->rule == TB_RULE_CALENDAR) &&
           !schedule->has_start;
}

uint64_t tb_schedule_phase_hash(const struct tb_schedule *schedule)
{
    const int64_t parts[] = {
        schedule->rule,
        schedule->mode,
        schedule->delay,
        schedule->start,
        schedule->rule == TB_RULE_CALENDAR ? schedule->start_local : 0,
        schedule->at,
        schedule->period.elapsed,
        schedule->period.days,
        schedule->period.months,
        schedule->window.opens,
        schedule->window.closes,
        schedule->nth_day.number,
        schedule->nth_day.cycle,
        schedule->nth_day.second,
    };
    uint64_t hash = 0;

    for (size_t i = 0; i < TB_COUNT(parts); i++)
        hash = tb_hash_number(hash, (uint64_t)parts[i]);
    return schedule->rule == TB_RULE_CRON ? tb_cron_hash(hash, &schedule->cron) : hash;
}

uint64_t tb_schedule_hash(const struct tb_schedule *schedule)
{
    uint64_t hash = tb_hash_number(tb_schedule_phase_hash(schedule), (uint64_t)schedule->end);

    hash = tb_hash_number(hash, tb_exclusions_hash(&schedule->exclusions));
    if (tb_schedule_is_local(schedule))
        hash = tb_hash_number(hash, tb_zone_hash(schedule->zone));
    return hash;
}
