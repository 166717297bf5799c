/* The next time of cron expressions in New York, after random instants in 2027 to 2031. */
#include "bench/tickbox/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EXPRESSIONS = 16, CHECKED = 10000, MARCH = 2, NOVEMBER = 10 };

#define FIRST_SECOND INT64_C(1798761600)
#define SECONDS      (UINT64_C(5) * 365 * 86400)

struct queries {
    tickbox_schedule *schedules[MAX_EXPRESSIONS];
    size_t schedule_count;
    size_t size;
    tickbox_instant *after;
    tickbox_instant *next;
};

static void add_schedules(struct queries *queries, const char *expressions)
{
    tickbox_error error;
    char cron[128];

    for (const char *start = expressions; *start; start += strspn(start, ";")) {
        const size_t length = strcspn(start, ";");

        VERIFY(queries->schedule_count < MAX_EXPRESSIONS);
        snprintf(cron, sizeof cron, "cron=%.*s", (int)length, start);
        VERIFY_CALL(tickbox_schedule_new(SETTINGS(cron, "timezone=America/New_York"), 0,
                                         &queries->schedules[queries->schedule_count++], &error));
        start += length;
    }
    VERIFY(queries->schedule_count > 0);
}

static double cron_pass(void *argument)
{
    const struct queries *const queries = argument;
    const int64_t start = now();

    for (size_t i = 0; i < queries->size; i++) {
        const tickbox_schedule *const schedule = queries->schedules[i % queries->schedule_count];

        queries->next[i] = tickbox_schedule_next(schedule, queries->after[i]);
    }
    return (double)(now() - start) / (double)queries->size;
}

/* Quartz must get the same sum, so it leaves out the months in which the clocks change. */
static int64_t checksum(const struct queries *queries)
{
    int64_t sum = 0;

    for (size_t i = 0; i < queries->size && i < CHECKED; i++) {
        const time_t after = queries->after[i] / SECOND;
        struct tm date;

        VERIFY(gmtime_r(&after, &date));
        if (date.tm_mon != MARCH && date.tm_mon != NOVEMBER)
            sum += queries->next[i] / SECOND - after;
    }
    return sum;
}

void measure_cron(size_t size, const char *expressions)
{
    struct queries queries = {.size = size};
    uint64_t random = 0;

    add_schedules(&queries, expressions);
    queries.after = allocate(size, sizeof *queries.after);
    queries.next = allocate(size, sizeof *queries.next);
    for (size_t i = 0; i < size; i++)
        queries.after[i] = (FIRST_SECOND + (int64_t)random_below(&random, SECONDS)) * SECOND;

    report("ns", median_of_passes(cron_pass, &queries));
    for (size_t i = 0; i < size; i++)
        VERIFY(queries.next[i] > queries.after[i] && queries.next[i] != TICKBOX_NEVER);
    report("checksum", (double)checksum(&queries));

    for (size_t i = 0; i < queries.schedule_count; i++)
        tickbox_schedule_free(queries.schedules[i]);
    free(queries.after);
    free(queries.next);
}
