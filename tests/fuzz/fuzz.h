/* What the libFuzzer targets share. tests/fuzz/run.sh builds and runs them. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "schedule/schedule.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(#condition))

static inline _Noreturn void fuzz_fail(const char *condition)
{
    (void)fprintf(stderr, "expected: %s\n", condition);
    abort();
}

/* The input as a string, which the caller frees. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *const text = strndup((const char *)data, size);

    EXPECT(text);
    return text;
}

/* One whose clocks change at midnight. */
static inline struct tb_zone *fuzz_zone(void)
{
    static struct tb_zone *zone;

    EXPECT(zone || tb_zone_load("America/Santiago", &zone, NULL) == 0);
    return zone;
}

/* If the keys make a schedule, it can be described, its firings rise, and skipping finds them. */
static inline void fuzz_schedule(const struct tb_schedule_spec *spec)
{
    const tickbox_instant now = 1819900000 * TICKBOX_SECOND; /* three days before such a change */
    struct tb_schedule *schedule;
    struct tb_text words = {0};
    tickbox_instant anchor;
    tickbox_instant stepped = now - 1;
    tickbox_instant skipped = now - 1;
    uint64_t count = 0;

    if (tb_schedule_new(spec, NULL, NULL, &schedule) < 0)
        return;

    tb_schedule_describe(schedule, &words);
    EXPECT(words.length > 0);
    for (tickbox_instant next = tb_schedule_first(schedule, now, &anchor);
         next != TICKBOX_NEVER && count < 8; next = tb_schedule_next(schedule, anchor, next)) {
        EXPECT(next > stepped);
        stepped = next;
        count++;
    }
    EXPECT(tb_schedule_skip(schedule, anchor, &skipped, TICKBOX_NEVER, count) == count);
    EXPECT(skipped == stepped);

    tb_text_free(&words);
    tb_schedule_unref(schedule);
}

#endif
