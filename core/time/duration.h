/* Durations as text. */
#ifndef TB_TIME_DURATION_H
#define TB_TIME_DURATION_H

#include <tickbox/tickbox.h>

struct tb_duration_text {
    char text[48];
};

/* Reads "250ms", "1h30m" or "1.5 hours". A day is 24 hours here. Never negative. */
int tb_duration_parse(const char *text, tickbox_duration *duration, tickbox_error *error);

/* Exactly, so that it reads back: "1h30m". */
struct tb_duration_text tb_duration_format(tickbox_duration duration);

/* Rounded for people: "1.2s", "3h5m". */
struct tb_duration_text tb_duration_format_roughly(tickbox_duration duration);

#endif
