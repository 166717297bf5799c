/* The ticks of a time axis are the firings of a schedule, which knows about zones and months. */
#include "render/timeline_axis.h"

#include "schedule/schedule.h"
#include "time/instant.h"
#include "util/basics.h"

#include <stdio.h>
#include <string.h>

#define DAY  (24 * TICKBOX_HOUR)
#define YEAR (365 * DAY)

enum { MAX_STEPS = 10 };

/* A label is a part of "2027-03-14T03:00:00.000000". */
enum label { YEARS, MONTHS, DAYS, MINUTES, SECONDS, MILLISECONDS };

static const struct {
    int offset;
    int length;
} labels[] = {
    [YEARS] = {0, 4},    [MONTHS] = {0, 7},   [DAYS] = {0, 10},
    [MINUTES] = {11, 5}, [SECONDS] = {11, 8}, [MILLISECONDS] = {14, 9},
};

static const struct step {
    tickbox_duration about;
    enum label label;
    const char *every;
    const char *cron;
} steps[] = {
    {TICKBOX_MILLISECOND, MILLISECONDS, "1ms", NULL},
    {5 * TICKBOX_MILLISECOND, MILLISECONDS, "5ms", NULL},
    {20 * TICKBOX_MILLISECOND, MILLISECONDS, "20ms", NULL},
    {100 * TICKBOX_MILLISECOND, MILLISECONDS, "100ms", NULL},
    {250 * TICKBOX_MILLISECOND, MILLISECONDS, "250ms", NULL},
    {TICKBOX_SECOND, SECONDS, "1s", NULL},
    {2 * TICKBOX_SECOND, SECONDS, "2s", NULL},
    {5 * TICKBOX_SECOND, SECONDS, "5s", NULL},
    {10 * TICKBOX_SECOND, SECONDS, "10s", NULL},
    {30 * TICKBOX_SECOND, SECONDS, "30s", NULL},
    {TICKBOX_MINUTE, MINUTES, NULL, "* * * * *"},
    {2 * TICKBOX_MINUTE, MINUTES, NULL, "*/2 * * * *"},
    {5 * TICKBOX_MINUTE, MINUTES, NULL, "*/5 * * * *"},
    {15 * TICKBOX_MINUTE, MINUTES, NULL, "*/15 * * * *"},
    {30 * TICKBOX_MINUTE, MINUTES, NULL, "*/30 * * * *"},
    {TICKBOX_HOUR, MINUTES, NULL, "0 * * * *"},
    {3 * TICKBOX_HOUR, MINUTES, NULL, "0 */3 * * *"},
    {6 * TICKBOX_HOUR, MINUTES, NULL, "0 */6 * * *"},
    {12 * TICKBOX_HOUR, MINUTES, NULL, "0 */12 * * *"},
    {DAY, DAYS, "1 day", NULL},
    {2 * DAY, DAYS, "2 days", NULL},
    {7 * DAY, DAYS, NULL, "0 0 * * MON"},
    {15 * DAY, DAYS, NULL, "0 0 1,15 * *"},
    {37 * DAY, MONTHS, "1 month", NULL}, /* generously, so that a year shows each month */
    {61 * DAY, MONTHS, "2 months", NULL},
    {183 * DAY, MONTHS, "6 months", NULL},
    {YEAR, YEARS, "1 year", NULL},
    {5 * YEAR, YEARS, "5 years", NULL},
    {10 * YEAR, YEARS, "10 years", NULL},
    {50 * YEAR, YEARS, "50 years", NULL},
};

static void write_label(struct tb_tick *tick, enum label label, const struct tb_zone *zone)
{
    const struct tb_instant_text iso =
        tb_instant_format(tick->instant, zone, TB_INSTANT_MICROSECONDS);

    if (label == MINUTES && strstr(iso.text, "T00:00"))
        label = DAYS;
    snprintf(tick->label, sizeof tick->label, "%.*s", labels[label].length,
             iso.text + labels[label].offset);
}

static void ignore(void *argument, tickbox_log_level level, const char *key, const char *message)
{
    (void)argument, (void)level, (void)key, (void)message;
}

int tb_axis_ticks(tickbox_instant from, tickbox_instant until, const struct tb_zone *zone,
                  struct tb_tick ticks[TB_MAX_TICKS])
{
    const struct step *step = steps;

    while (step->about < until / MAX_STEPS - from / MAX_STEPS && step < &steps[TB_COUNT(steps) - 1])
        step++;

    const struct tb_schedule_spec spec = {
        .every = step->every,
        .cron = step->cron,
        .start = step->every ? "1970-01-01T00:00" : NULL,
        /* The schedule changes nothing in the zone but its count of references. */
        .zone = (struct tb_zone *)(uintptr_t)zone, /* NOLINT(performance-no-int-to-ptr) */
    };
    struct tb_schedule *schedule;
    const int result = tb_schedule_new(&spec, ignore, NULL, &schedule);
    tickbox_instant anchor;
    int count = 0;

    if (result < 0)
        return result;

    for (tickbox_instant instant = tb_schedule_first(schedule, from, &anchor);
         instant <= until && instant != TICKBOX_NEVER && count < TB_MAX_TICKS;
         instant = tb_schedule_next(schedule, anchor, instant)) {
        ticks[count].instant = instant;
        write_label(&ticks[count++], step->label, zone);
    }
    tb_schedule_unref(schedule);
    return count;
}
