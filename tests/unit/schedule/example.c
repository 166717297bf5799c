/* Schedules for tests. */
#include "unit/schedule/example.h"

#include "time/instant.h"
#include "unit/harness.h"
#include "util/basics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CALENDARS = 100 };

struct draft {
    struct tb_schedule_spec spec;
    struct tb_calendar *calendars[MOST_CALENDARS];
    bool failed;
};

static char complaints[8192];

static void complain(void *argument, tickbox_log_level level, const char *key, const char *message)
{
    const size_t used = strlen(complaints);

    (void)argument;
    (void)snprintf(complaints + used, sizeof complaints - used, "%s %s: %s\n",
                   level == TICKBOX_LOG_ERROR ? "error" : "warning", key, message);
}

static void add_calendar(struct draft *draft, const char *key, const char *value)
{
    static const char *const kinds[] = {"weekdays", "dates", "yearly", "monthly", "hours", "not"};
    struct tb_calendar **const calendar = &draft->calendars[draft->spec.calendar_count++];
    tickbox_error error;
    size_t kind = 0;

    while (strcmp(kinds[kind], key) != 0)
        REQUIRE(++kind < TB_COUNT(kinds));

    REQUIRE(tb_calendar_new(key, calendar) == 0);
    if (tb_calendar_exclude(*calendar, (enum tb_exclusion)kind, value, &error) < 0) {
        complain(NULL, TICKBOX_LOG_ERROR, key, error.message);
        draft->failed = true;
    }
}

static void set_key(struct draft *draft, const char *key, const char *value)
{
    struct tb_schedule_spec *const spec = &draft->spec;
    const struct {
        const char *key;
        const char **field;
    } texts[] = {
        {"at", &spec->at},           {"every", &spec->every},   {"cron", &spec->cron},
        {"nth_day", &spec->nth_day}, {"after", &spec->after},   {"start", &spec->start},
        {"end", &spec->end},         {"window", &spec->window},
    };

    for (size_t i = 0; i < TB_COUNT(texts); i++) {
        if (strcmp(texts[i].key, key) == 0) {
            *texts[i].field = value;
            return;
        }
    }
    if (strcmp(key, "zone") == 0)
        REQUIRE(tb_zone_load(value, &spec->zone, NULL) == 0);
    else if (strcmp(key, "mode") == 0)
        spec->mode = strcmp(value, "from-start") == 0 ? TICKBOX_FROM_START : TICKBOX_FIXED_DELAY;
    else
        add_calendar(draft, key, value);
}

struct tb_schedule *example(const char *keys)
{
    struct draft draft = {.spec.calendars = draft.calendars};
    struct tb_schedule *schedule = NULL;
    char *const copy = strdup(keys);

    REQUIRE(copy);
    complaints[0] = '\0';
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, "|");
        const char *const key = strsep(&value, "=");

        REQUIRE(value && draft.spec.calendar_count < MOST_CALENDARS);
        set_key(&draft, key, value);
    }
    if (!draft.failed)
        (void)tb_schedule_new(&draft.spec, complain, NULL, &schedule);

    for (size_t i = 0; i < draft.spec.calendar_count; i++)
        tb_calendar_unref(draft.calendars[i]);
    tb_zone_unref(draft.spec.zone);
    free(copy);
    return schedule;
}

const char *example_complaints(void)
{
    return complaints;
}

tickbox_instant instant_of(const char *text, const struct tb_zone *zone)
{
    tickbox_instant instant;

    REQUIRE(tb_instant_parse(text, zone, &instant, NULL) == 0);
    return instant;
}

void check_firings(const char *keys, const char *now, const char *firings, const char *file,
                   int line)
{
    struct tb_schedule *const schedule = example(keys);

    if (!check_true(schedule, complaints, file, line))
        return;

    const struct tb_zone *const zone = tb_schedule_zone(schedule);
    tickbox_instant anchor;
    tickbox_instant firing = tb_schedule_first(schedule, instant_of(now, zone), &anchor);

    for (const char *rest = firings; *rest; rest += strspn(rest, ", ")) {
        const struct tb_instant_text text = tb_instant_format(firing, zone, TB_INSTANT_SECONDS);
        const size_t length = strcspn(rest, ",");

        if (strncmp(text.text, rest, length) != 0) {
            check_fail(file, line, "%s fires at %s, not %.*s", keys, text.text, (int)length, rest);
            break;
        }
        rest += length;
        firing = tb_schedule_next(schedule, anchor, firing);
    }
    tb_schedule_unref(schedule);
}

void check_complaint(const char *keys, bool accepted, const char *part, const char *file, int line)
{
    struct tb_schedule *const schedule = example(keys);

    check_int(schedule != NULL, accepted, keys, file, line);
    check_contains(complaints, part, keys, file, line);
    tb_schedule_unref(schedule);
}
