/* The names and settings of the explorer's jobs and triggers. */
#include "explorer/definition.h"

#include "util/basics.h"

#include <stdio.h>
#include <string.h>

static const char *const job_names[JOBS + 1] = {"ant", "bee", "cat", "coded", "follower"};
static const char *const key_names[KEYS] = {"x", "y", "z"};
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

int key_named(const char *name)
{
    return find_prefix(name, key_names, KEYS);
}

int trigger_named(const char *name)
{
    return find_prefix(name, trigger_names, TRIGGERS);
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

bool is_same_schedule(const struct trigger_definition *a, const struct trigger_definition *b)
{
    return a->rule == b->rule &&
           (a->rule == RULE_NONE || (a->seconds == b->seconds && a->renames == b->renames));
}

static void write_setting(struct tb_text *text, const char *setting, const char *separator)
{
    tb_text_format(text, "%s%s", setting, separator);
}

void write_job(struct tb_text *text, const struct job_traits *traits, const char *separator)
{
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
}

static void write_rule(struct tb_text *text, int job, int trigger,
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
        /* Periods are multiples of 5 s, so the two triggers of a job never share an instant. */
        tb_text_format(text, "cron=%d/%d * * * * ?", (job / 2 + trigger) % 2, seconds);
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

void write_trigger(struct tb_text *text, int job, int trigger,
                   const struct trigger_definition *definition, const char *separator)
{
    write_rule(text, job, trigger, definition, separator);
    if (definition->misfire == MISFIRE_SKIP)
        tb_text_format(text, "misfire=skip%sgrace=3s%s", separator, separator);
    if (definition->misfire == MISFIRE_RUN_ALL && repeats(definition) &&
        definition->rule != RULE_FIXED_DELAY)
        tb_text_format(text, "misfire=run-all%smax_catch_up=3%s", separator, separator);
    if (definition->priority != 0)
        tb_text_format(text, "priority=%d%s", definition->priority, separator);
}
