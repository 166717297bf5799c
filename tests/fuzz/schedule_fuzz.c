/*
 * Fuzzes a trigger's keys and calendars together. The input is values separated by '|', each after
 * one letter that says whose it is.
 */
#include "fuzz/fuzz.h"

static void set_value(struct tb_schedule_spec *spec, char letter, const char *value)
{
    static const char key_letters[] = "aecnfszw";
    static const char exclusion_letters[] = "WDYMHC"; /* in the order of tb_exclusion */
    const char **const keys[] = {&spec->at,    &spec->every, &spec->cron, &spec->nth_day,
                                 &spec->after, &spec->start, &spec->end,  &spec->window};
    const char *const key = strchr(key_letters, letter);
    const char *const exclusion = strchr(exclusion_letters, letter);
    tickbox_error error;

    if (key) {
        *keys[key - key_letters] = value;
    } else if (exclusion) {
        spec->calendar_count = 1;
        tb_calendar_exclude(spec->calendars[0], (enum tb_exclusion)(exclusion - exclusion_letters),
                            value, &error);
    } else if (letter == 'm') {
        spec->mode = TICKBOX_FIXED_DELAY;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const text = fuzz_text(data, size);
    struct tb_calendar *calendar;
    struct tb_schedule_spec spec = {.zone = fuzz_zone(), .calendars = &calendar};

    EXPECT(tb_calendar_new("fuzz", &calendar) == 0);
    for (char *rest = text; rest;) {
        const char *const part = strsep(&rest, "|");

        if (*part)
            set_value(&spec, part[0], part + 1);
    }
    fuzz_schedule(&spec);
    tb_calendar_unref(calendar);
    free(text);
    return 0;
}
