/* The names and settings of the explorer's jobs and triggers. */
#include "explorer/definition.h"

#include "util/basics.h"

#include <stdio.h>
#include <string.h>

static const char *const job_names[JOBS + 1] = {"ant", "bee", "cat", "coded", "follower"};
static const char *const key_names[ALL_KEYS] = {"x", "y", "z", "backfill"};
static const char *const trigger_names[TRIGGERS] = {"main", "side"};

const char *job_name(int job)
{
    return job_names[job];
}

const char *key_name(int key)
{
    return key_names[key];
}

struct name trigger_name(int job, int trigger, const struct trigger_definition *definition)
{
    struct name name;

    (void)snprintf(name.text, sizeof name.text, "%s%d-%s", trigger_names[trigger],
                   definition->renames, job_names[job]);
    return name;
}

static int find_prefix(const char *name, const char *const *prefixes, int count)
{
    for (int i = 0; name && i < count; i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return i;
    }
    return NONE;
}

int job_named(const char *name)
{
    return find_prefix(name, job_names, JOBS + 1);
}

int trigger_named(const char *name)
{
    return find_prefix(name, trigger_names, TRIGGERS);
}

/* The ranges are in the past, however far a history sets the clock back. */
#define FIRST_BACKFILL (START - 200 * DAY)

int key_of(int job, const char *key, tickbox_instant planned)
{
    if (job != FOLLOWER && planned < FIRST_BACKFILL + 100 * DAY)
        return BACKFILL_KEY;
    return find_prefix(key, key_names, KEYS);
}

tickbox_instant start_of_backfill(int request)
{
    return FIRST_BACKFILL + request * TICKBOX_HOUR;
}

int request_of_backfill(tickbox_instant planned)
{
    return (int)((planned - FIRST_BACKFILL) / TICKBOX_HOUR);
}

bool is_exclusive(const struct job_traits *traits)
{
    return traits->overlap == OVERLAP_WAIT || traits->overlap == OVERLAP_SKIP;
}

bool repeats(const struct trigger_definition *definition)
{
    return definition->rule == RULE_EVERY || definition->rule == RULE_CRON ||
           definition->rule == RULE_FIXED_DELAY;
}

bool has_rate(const struct trigger_definition *definition)
{
    return definition->rule == RULE_EVERY || definition->rule == RULE_CRON;
}

bool has_lock(const struct job_traits *traits, int lock)
{
    return (traits->locks & 1U << lock) != 0;
}

bool leaves_out(enum calendar calendar, tickbox_instant instant)
{
    return calendar ==
           (instant % SECONDS(60) < SECONDS(30) ? CALENDAR_FIRST_HALF : CALENDAR_SECOND_HALF);
}

bool is_same_schedule(const struct trigger_definition *a, const struct trigger_definition *b)
{
    return a->rule == b->rule &&
           (a->rule == RULE_NONE ||
            (a->seconds == b->seconds && a->renames == b->renames && a->excepts == b->excepts));
}

static void write_setting(struct tb_text *text, const char *setting, const char *separator)
{
    tb_text_format(text, "%s%s", setting, separator);
}

void write_job(struct tb_text *text, int job, const struct job_traits *traits,
               const char *separator)
{
    static const char *const locks[1 << LOCKS] = {NULL, "lock=lock0", "lock=lock1",
                                                  "lock=lock1,lock0"};

    write_setting(text, traits->overlap == OVERLAP_FREELY ? "executor=free" : "executor=serial",
                  separator);
    if (traits->overlap == OVERLAP_SKIP)
        write_setting(text, "overlap=skip", separator);
    if (traits->overlap == OVERLAP_BY_KEY)
        write_setting(text, "overlap_scope=key", separator);
    if (traits->retries > 0)
        tb_text_format(text, "retries=%u%sretry_delay=2s%s", traits->retries, separator, separator);
    if (!traits->reruns)
        write_setting(text, "recover=skip", separator);
    if (traits->times_out)
        write_setting(text, "timeout=9100ms", separator);
    if (traits->followed)
        write_setting(text, "on_success=follower", separator);
    if (traits->locks != 0)
        write_setting(text, locks[traits->locks], separator);
    if (job < GROUPED_JOBS)
        write_setting(text, "group=" GROUP, separator);

    /* It is more than a lease has left when its node stops its runs. */
    write_setting(text, "kill_after=20s", separator);
}

/* `offset` is the second of the minute at which a cron schedule begins. */
static void write_rule(struct tb_text *text, int offset,
                       const struct trigger_definition *definition, const char *separator)
{
    const int seconds = definition->seconds;

    switch (definition->rule) {
    case RULE_EVERY:
        tb_text_format(text, "every=%ds", seconds);
        break;
    case RULE_FIXED_DELAY:
        tb_text_format(text, "every=%ds%smode=fixed-delay", seconds, separator);
        break;
    case RULE_CRON:
        tb_text_format(text, "cron=%d/%d * * * * ?", offset, seconds);
        break;
    case RULE_AFTER:
        tb_text_format(text, "after=%ds", seconds);
        break;
    default:
        tb_text_format(text, "at=2027-01-01 00:%02d:%02d", seconds / 60, seconds % 60);
        break;
    }
    tb_text_add(text, separator);
}

static void write_timing(struct tb_text *text, int offset,
                         const struct trigger_definition *definition, const char *separator)
{
    write_rule(text, offset, definition, separator);
    if (definition->misfire == MISFIRE_SKIP)
        tb_text_format(text, "misfire=skip%sgrace=3s%s", separator, separator);
    if (definition->misfire == MISFIRE_RUN_ALL && repeats(definition) &&
        definition->rule != RULE_FIXED_DELAY)
        tb_text_format(text, "misfire=run-all%smax_catch_up=3%s", separator, separator);
    if (definition->priority != 0)
        tb_text_format(text, "priority=%d%s", definition->priority, separator);
    if (definition->excepts)
        write_setting(text, "except=quiet", separator);
}

/* Periods are multiples of 5 s, so the cron schedules of one job never share an instant. */
void write_trigger(struct tb_text *text, int job, int trigger,
                   const struct trigger_definition *definition, const char *separator)
{
    write_timing(text, (job / 2 + trigger) % 2, definition, separator);
}

void write_schedule(struct tb_text *text, int key, const struct trigger_definition *definition,
                    const char *separator)
{
    write_timing(text, TRIGGERS + key, definition, separator);
}

void write_common_sections(struct tb_text *text, const struct common_sections *sections,
                           const char *separator)
{
    static const char *const calendars[CALENDARS] = {"dates=2020-01-01", "cron=0-29 * * * * ?",
                                                     "cron=30-59 * * * * ?"};

    for (int i = 0; i < LOCKS; i++) {
        const struct lock_definition *const lock = &sections->locks[i];

        tb_text_format(text, "[lock lock%d]%sholders=%d%s", i, separator, lock->holders, separator);
        if (lock->rate > 0)
            tb_text_format(text, "rate=%d/%ds%s", lock->rate, (int)(RATE_PERIOD / TICKBOX_SECOND),
                           separator);
    }
    write_setting(text, "[calendar quiet]", separator);
    write_setting(text, calendars[sections->calendar], separator);
}
