/* Instants as ISO 8601 text. */
#ifndef TB_TIME_INSTANT_H
#define TB_TIME_INSTANT_H

#include "time/zone.h"

enum tb_instant_style {
    TB_INSTANT_SECONDS,      /* 2027-03-14T03:00:00-04:00 */
    TB_INSTANT_MICROSECONDS, /* 2027-03-14T03:00:00.000000-04:00 */
    TB_INSTANT_PLAIN,        /* 2027-03-14 03:00:00 */
};

struct tb_instant_text {
    char text[48];
};

/* Text without an offset is local time in `zone`. */
int tb_instant_parse(const char *text, const struct tb_zone *zone, tickbox_instant *instant,
                     tickbox_error *error);

/* TICKBOX_NEVER gives "never". */
struct tb_instant_text tb_instant_format(tickbox_instant instant, const struct tb_zone *zone,
                                         enum tb_instant_style style);

#endif
