/* Making a schedule from a trigger's keys, and telling of all that is wrong or doubtful in them. */
#include "schedule/rule.h"

#include "schedule/foreign.h"
#include "time/instant.h"
#include "util/basics.h"
#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>

struct builder {
    const struct tb_schedule_spec *spec;
    struct tb_schedule *schedule;
    tb_schedule_complaint *complain;
    void *argument;
    const char *rule_key;
    bool failed;
};

TICKBOX_PRINTF(4, 5)
static void tell(struct builder *builder, tickbox_log_level level, const char *key,
                 const char *format, ...)
{
    tickbox_error complaint;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(complaint.message, sizeof complaint.message, format, arguments);
    va_end(arguments);

    if (level == TICKBOX_LOG_ERROR)
        builder->failed = true;
    if (builder->complain)
        builder->complain(builder->argument, level, key, complaint.message);
}

/* Passes on a reader's failure, and returns whether there was none. */
static bool succeeded(struct builder *builder, const char *key, const char *text, int result,
                      tickbox_error *error)
{
    if (result >= 0)
        return true;

    tb_explain_foreign(key, text, error);
    tell(builder, TICKBOX_LOG_ERROR, key, "%s", error->message);
    return false;
}

/* ---- The rule ------------------------------------------------------------------------------ */

static int read_at(struct builder *builder, const char *text, tickbox_error *error)
{
    builder->schedule->rule = TB_RULE_AT;
    return tb_instant_parse(text, builder->spec->zone, &builder->schedule->at, error);
}

static int read_every(struct builder *builder, const char *text, tickbox_error *error)
{
    struct tb_schedule *const schedule = builder->schedule;
    const int result = tb_period_parse(text, &schedule->period, error);

    if (schedule->period.elapsed == 0)
        schedule->rule = TB_RULE_CALENDAR;
    else
        schedule->rule = builder->spec->window ? TB_RULE_WINDOW : TB_RULE_ELAPSED;
    return result;
}

static int read_cron(struct builder *builder, const char *text, tickbox_error *error)
{
    static const enum tb_rule rules[] = {
        [TB_CRON_CLOCK] = TB_RULE_CRON,
        [TB_CRON_REBOOT] = TB_RULE_REBOOT,
        [TB_CRON_START] = TB_RULE_START,
    };
    struct tb_schedule *const schedule = builder->schedule;
    tickbox_error warning;
    const int result = tb_cron_parse(text, &schedule->cron, &warning, error);

    if (result == 0 && warning.message[0])
        tell(builder, TICKBOX_LOG_WARNING, "cron", "%s", warning.message);
    schedule->rule = rules[schedule->cron.occasion];
    return result;
}

static int read_nth_day(struct builder *builder, const char *text, tickbox_error *error)
{
    builder->schedule->rule = TB_RULE_NTH_DAY;
    return tb_nth_day_parse(text, &builder->schedule->nth_day, error);
}

/* Returns whether the rule is known. */
static bool read_rule(struct builder *builder)
{
    const struct tb_schedule_spec *const spec = builder->spec;
    const struct {
        const char *key;
        const char *text;
        int (*read)(struct builder *builder, const char *text, tickbox_error *error);
    } keys[] = {
        {"every", spec->every, read_every},
        {"cron", spec->cron, read_cron},
        {"nth_day", spec->nth_day, read_nth_day},
        {"at", spec->at, read_at},
    };
    tickbox_error error;

    builder->schedule->rule = TB_RULE_AFTER;
    for (size_t i = 0; i < TB_COUNT(keys); i++) {
        if (keys[i].text && builder->rule_key) {
            tell(builder, TICKBOX_LOG_ERROR, keys[i].key,
                 "a trigger has one rule, and this one has `%s` and `%s`; %s", builder->rule_key,
                 keys[i].key,
                 keys[i].read == read_at ? "for the first firing use `start`"
                                         : "give the other a [trigger] section");
        } else if (keys[i].text) {
            builder->rule_key = keys[i].key;
            succeeded(builder, keys[i].key, keys[i].text,
                      keys[i].read(builder, keys[i].text, &error), &error);
        }
    }

    if (!builder->rule_key && !spec->after)
        tell(builder, TICKBOX_LOG_ERROR, spec->window ? "window" : "every",
             "nothing says when to fire; add `every`, `cron`, `at`, `nth_day` or `after`");
    if (!builder->rule_key)
        builder->rule_key = "after";
    return !builder->failed;
}

/* ---- The keys that go with it -------------------------------------------------------------- */

#define RULE(name) (1U << TB_RULE_##name)

static void check_combination(struct builder *builder)
{
    static const char startup[] =
        "@reboot and @start fire when the scheduler starts, and take no such key";
    const struct tb_schedule_spec *const spec = builder->spec;
    const bool has_mode = spec->mode != TICKBOX_FIXED_RATE;
    const struct {
        bool is_present;
        unsigned rules;
        const char *key;
        const char *message;
    } clashes[] = {
        {has_mode, RULE(WINDOW), "mode", "a window fires at a fixed rate from when it opens"},
        {has_mode, ~(RULE(ELAPSED) | RULE(WINDOW)), "mode",
         "a mode needs `every` in elapsed time, such as 30s or 24h"},
        {spec->window, ~RULE(WINDOW), "window",
         "a window needs `every` in elapsed time, such as 15m; for other rules, leave out hours "
         "with a calendar"},
        {spec->after, RULE(AT), "after", "`at` and `after` both say when to fire once; keep one"},
        {spec->start, RULE(AT) | RULE(AFTER), "start",
         "`start` is for triggers that repeat; one that fires once needs only `at` or `after`"},
        {spec->after, RULE(REBOOT) | RULE(START), "after", startup},
        {spec->start, RULE(REBOOT) | RULE(START), "start", startup},
        {spec->end, RULE(REBOOT) | RULE(START), "end", startup},
        {spec->calendar_count > 0, RULE(REBOOT) | RULE(START), "except", startup},
    };

    for (size_t i = 0; i < TB_COUNT(clashes); i++) {
        if (clashes[i].is_present && clashes[i].rules & 1U << builder->schedule->rule)
            tell(builder, TICKBOX_LOG_ERROR, clashes[i].key, "%s", clashes[i].message);
    }
}

static void read_bounds(struct builder *builder)
{
    const struct tb_schedule_spec *const spec = builder->spec;
    struct tb_schedule *const schedule = builder->schedule;
    struct tb_typed_instant typed = {0};
    tickbox_error error;

    if (spec->start &&
        succeeded(builder, "start", spec->start,
                  tb_instant_parse_typed(spec->start, spec->zone, &typed, &error), &error)) {
        schedule->has_start = true;
        schedule->start = typed.instant;
        schedule->start_local = typed.local;
    }
    if (spec->end &&
        succeeded(builder, "end", spec->end,
                  tb_instant_parse_typed(spec->end, spec->zone, &typed, &error), &error)) {
        /* Whoever writes a date alone means that day to be the last, not the day before. */
        const int64_t next_day = tb_zone_resolve(spec->zone, typed.local + TB_DAY_SECONDS);

        schedule->end =
            typed.has_time ? typed.instant : TB_MIN(next_day * TICKBOX_SECOND - 1, TB_LAST_INSTANT);
    }
    if (schedule->end < schedule->start)
        tell(builder, TICKBOX_LOG_ERROR, "end", "`end` is before `start`");
}

static void read_others(struct builder *builder)
{
    const struct tb_schedule_spec *const spec = builder->spec;
    struct tb_schedule *const schedule = builder->schedule;
    struct tb_window *const window = &schedule->window;
    tickbox_error error;

    if (spec->after)
        succeeded(builder, "after", spec->after,
                  tb_duration_parse(spec->after, &schedule->delay, &error), &error);
    if (spec->window &&
        succeeded(builder, "window", spec->window, tb_window_parse(spec->window, window, &error),
                  &error) &&
        schedule->period.elapsed > (window->closes - window->opens) * TICKBOX_SECOND)
        tell(builder, TICKBOX_LOG_WARNING, "window",
             "the period is longer than the window, so it fires once a day, when the window opens");
    if (spec->calendar_count > TB_MOST_CALENDARS)
        tell(builder, TICKBOX_LOG_ERROR, "except", "a trigger takes at most %d calendars",
             TB_MOST_CALENDARS);
}

/* ---- Whether it ever fires ----------------------------------------------------------------- */

/* The present is not known here, so it looks from 1970, or from an earlier instant that it has. */
static bool ever_fires(const struct tb_schedule *schedule)
{
    const tickbox_instant since = schedule->has_start ? schedule->start : TB_MIN(schedule->at, 0);

    return tb_schedule_next(schedule, since, since - 1) != TICKBOX_NEVER;
}

static void warn_if_silent(struct builder *builder)
{
    const struct tb_schedule *const schedule = builder->schedule;
    const unsigned anchored = RULE(AFTER) | RULE(ELAPSED) | RULE(CALENDAR);
    struct tb_schedule probe = *schedule;

    /* Where the firings depend on when it is started or runs, any second might have one. */
    if (anchored & 1U << probe.rule && (!probe.has_start || probe.mode != TICKBOX_FIXED_RATE)) {
        probe.rule = TB_RULE_ELAPSED;
        probe.period = (struct tb_period){.elapsed = TICKBOX_SECOND};
    }
    if (tb_schedule_is_at_startup(schedule) || ever_fires(&probe))
        return;

    probe.exclusions.count = 0;
    if (ever_fires(&probe)) {
        tell(builder, TICKBOX_LOG_WARNING, "except",
             "the calendars leave out every firing, so it never fires");
        return;
    }

    probe.has_start = false;
    probe.start = TB_FIRST_INSTANT;
    probe.end = TB_LAST_INSTANT;
    if (ever_fires(&probe))
        tell(builder, TICKBOX_LOG_WARNING, builder->spec->end ? "end" : "start",
             "it leaves no time for a firing, so the trigger never fires");
    else
        tell(builder, TICKBOX_LOG_WARNING, builder->rule_key,
             "no such date ever comes, so it never fires");
}

/* ---- Life ---------------------------------------------------------------------------------- */

int tb_schedule_new(const struct tb_schedule_spec *spec, tb_schedule_complaint *complain,
                    void *argument, struct tb_schedule **schedule)
{
    struct tb_schedule *const made =
        calloc(1, sizeof *made + spec->calendar_count * sizeof(struct tb_calendar *));
    struct builder builder = {spec, made, complain, argument, NULL, false};

    if (!made)
        return -ENOMEM;

    atomic_init(&made->references, 1);
    made->mode = spec->mode;
    made->zone = tb_zone_ref(spec->zone);
    made->start = TB_FIRST_INSTANT;
    made->end = TB_LAST_INSTANT;
    made->exclusions = (struct tb_exclusions){made->calendars, spec->calendar_count};
    for (size_t i = 0; i < spec->calendar_count; i++)
        made->calendars[i] = tb_calendar_ref(spec->calendars[i]);

    if (read_rule(&builder))
        check_combination(&builder);
    read_bounds(&builder);
    read_others(&builder);
    if (builder.failed) {
        tb_schedule_unref(made);
        return -EINVAL;
    }

    warn_if_silent(&builder);
    *schedule = made;
    return 0;
}

struct tb_schedule *tb_schedule_ref(struct tb_schedule *schedule)
{
    if (schedule)
        atomic_fetch_add(&schedule->references, 1);
    return schedule;
}

void tb_schedule_unref(struct tb_schedule *schedule)
{
    if (!schedule || atomic_fetch_sub(&schedule->references, 1) > 1)
        return;

    for (size_t i = 0; i < schedule->exclusions.count; i++)
        tb_calendar_unref(schedule->calendars[i]);
    tb_zone_unref(schedule->zone);
    free(schedule);
}
