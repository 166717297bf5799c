/* A schedule in plain words. */
#include "schedule/rule.h"

#include "schedule/wording.h"
#include "time/instant.h"

/* Adds "2027-03-14 09:30", with seconds only if it has them. */
static void add_instant(const struct tb_schedule *schedule, const char *before,
                        tickbox_instant instant, struct tb_text *text)
{
    const int64_t second = tb_second_of(instant);
    const int64_t local = second + tb_zone_span(schedule->zone, second).offset;

    tb_text_format(text, "%s%.10s %s", before,
                   tb_instant_format(instant, schedule->zone, TB_INSTANT_PLAIN).text,
                   tb_phrase_time(tb_floor_remainder(local, TB_DAY_SECONDS)).text);
}

static void describe_at(const struct tb_schedule *schedule, struct tb_text *text)
{
    add_instant(schedule, "once, at ", schedule->at, text);
}

static void describe_after(const struct tb_schedule *schedule, struct tb_text *text)
{
    tb_text_add(text, schedule->delay > 0 ? "once, after " : "once, right away");
    if (schedule->delay > 0)
        tb_duration_describe(schedule->delay, text);
}

static void describe_elapsed(const struct tb_schedule *schedule, struct tb_text *text)
{
    static const char *const modes[] = {
        [TICKBOX_FIXED_RATE] = "",
        [TICKBOX_FIXED_DELAY] = ", counted from the end of the last run",
        [TICKBOX_FROM_START] = ", counted from the start of the last run",
    };
    const tickbox_duration period = schedule->period.elapsed;

    if (period == TICKBOX_HOUR || period == TICKBOX_MINUTE) {
        tb_add_every(text, 1, period == TICKBOX_HOUR ? "hour" : "minute");
    } else if (period == TICKBOX_SECOND) {
        tb_add_every(text, 1, "second");
    } else {
        tb_text_add(text, "every ");
        tb_duration_describe(period, text);
    }
    tb_text_add(text, modes[schedule->mode]);
}

static void describe_window(const struct tb_schedule *schedule, struct tb_text *text)
{
    const struct tb_window window = schedule->window;
    const bool is_overnight = window.closes > TB_DAY_SECONDS;

    describe_elapsed(schedule, text);
    tb_text_format(text, " from %s to %s%s", tb_phrase_time(window.opens).text,
                   tb_phrase_time(window.closes - (is_overnight ? TB_DAY_SECONDS : 0)).text,
                   is_overnight ? " the next day" : "");
}

/* Adds the day and time that a calendar unit keeps from `start`. */
static void add_phase(const struct tb_schedule *schedule, struct tb_text *text)
{
    const struct tb_period *const period = &schedule->period;
    const int64_t day = tb_floor_divide(schedule->start_local, TB_DAY_SECONDS);
    const struct tb_date date = tb_date_of(day);
    const bool is_yearly = period->months % TB_YEAR_MONTHS == 0;
    const bool may_be_missing = date.day > 28 && (!is_yearly || date.month == 2);

    if (period->months > 0)
        tb_text_format(text, " on the %s%s%s%s", tb_phrase_ordinal(date.day).text,
                       is_yearly ? " of " : "", is_yearly ? tb_month_name(date.month) : "",
                       may_be_missing ? " (or the last day)" : "");
    else if (period->days % TB_WEEK_DAYS == 0)
        tb_text_format(text, " on %s", tb_weekday_name(tb_weekday_of(day)));
    tb_text_format(text, " at %s",
                   tb_phrase_time(schedule->start_local - day * TB_DAY_SECONDS).text);
}

static void describe_calendar(const struct tb_schedule *schedule, struct tb_text *text)
{
    const struct tb_period *const period = &schedule->period;

    if (period->months % TB_YEAR_MONTHS != 0)
        tb_add_every(text, period->months, "month");
    else if (period->months > 0)
        tb_add_every(text, period->months / TB_YEAR_MONTHS, "year");
    else if (period->days % TB_WEEK_DAYS != 0)
        tb_add_every(text, period->days, "day");
    else
        tb_add_every(text, period->days / TB_WEEK_DAYS, "week");

    if (schedule->has_start)
        add_phase(schedule, text);
    else
        tb_text_add(text, " at the time of its first firing");
}

static void describe_nth_day(const struct tb_schedule *schedule, struct tb_text *text)
{
    const struct tb_nth_day *const rule = &schedule->nth_day;

    tb_text_format(text, "at %s, on the %s day of the %s", tb_phrase_time(rule->second).text,
                   tb_phrase_ordinal(rule->number).text, tb_cycle_name(rule->cycle));
    if (rule->cycle == TB_CYCLE_WEEK)
        tb_text_add(text, " (Monday to Sunday)");
}

static void describe_cron(const struct tb_schedule *schedule, struct tb_text *text)
{
    tb_cron_describe_times(&schedule->cron, text);
    tb_cron_describe_days(&schedule->cron, text);
}

static void describe_reboot(const struct tb_schedule *schedule, struct tb_text *text)
{
    (void)schedule;
    tb_text_add(text, "once for each boot, when the scheduler first starts");
}

static void describe_start(const struct tb_schedule *schedule, struct tb_text *text)
{
    (void)schedule;
    tb_text_add(text, "each time the scheduler starts");
}

static void add_calendars(const struct tb_schedule *schedule, struct tb_text *text)
{
    const size_t count = schedule->exclusions.count;
    const char *separator = schedule->rule == TB_RULE_NTH_DAY ? ", not counting " : ", except ";

    for (size_t i = 0; i < count; i++) {
        tb_text_format(text, "%s%s", separator, schedule->exclusions.calendars[i]->name);
        separator = i + 2 == count ? " and " : ", ";
    }
}

void tb_schedule_describe(const struct tb_schedule *schedule, struct tb_text *text)
{
    static void (*const describers[])(const struct tb_schedule *, struct tb_text *) = {
        [TB_RULE_AT] = describe_at,
        [TB_RULE_AFTER] = describe_after,
        [TB_RULE_ELAPSED] = describe_elapsed,
        [TB_RULE_WINDOW] = describe_window,
        [TB_RULE_CALENDAR] = describe_calendar,
        [TB_RULE_NTH_DAY] = describe_nth_day,
        [TB_RULE_CRON] = describe_cron,
        [TB_RULE_REBOOT] = describe_reboot,
        [TB_RULE_START] = describe_start,
    };
    const bool has_end = schedule->end < TB_LAST_INSTANT;
    const bool shows_instant = schedule->rule == TB_RULE_AT || schedule->has_start || has_end;

    describers[schedule->rule](schedule, text);
    add_calendars(schedule, text);
    if (schedule->delay > 0 && schedule->rule != TB_RULE_AFTER) {
        tb_text_add(text, ", after a first delay of ");
        tb_duration_describe(schedule->delay, text);
    }
    if (schedule->has_start)
        add_instant(schedule, ", starting ", schedule->start, text);
    if (has_end)
        add_instant(schedule, ", until ", schedule->end, text);
    if (shows_instant || tb_schedule_is_local(schedule))
        tb_text_format(text, ", %s", tb_zone_name(schedule->zone));
}
