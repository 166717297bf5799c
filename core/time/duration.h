/* Durations as text. */
#ifndef TB_TIME_DURATION_H
#define TB_TIME_DURATION_H

#include "util/text.h"

struct tb_duration_text {
    char text[48];
};

/* Reads "250ms", "1h30m" or "1.5 hours". A day is 24 hours here. Never negative. */
int tb_duration_parse(const char *text, tickbox_duration *duration, tickbox_error *error);

/* The time from one firing to the next. Exactly one field is above zero. */
struct tb_period {
    tickbox_duration elapsed;
    int32_t days;
    int32_t months;
};

/* Reads the same, but days, weeks, months and years are calendar units. */
int tb_period_parse(const char *text, struct tb_period *period, tickbox_error *error);

/* Exactly, so that it reads back: "1h30m". */
struct tb_duration_text tb_duration_format(tickbox_duration duration);

/* Rounded for people: "1.2s", "3h5m". */
struct tb_duration_text tb_duration_format_roughly(tickbox_duration duration);

/* Adds "1 hour 30 minutes". It has no days, which in a schedule would mean calendar days. */
void tb_duration_describe(tickbox_duration duration, struct tb_text *text);

#endif
