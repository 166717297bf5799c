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

/* What else a schedule must know of an instant that was typed. */
struct tb_typed_instant {
    tickbox_instant instant;
    int64_t local; /* its local second in the zone; as typed, even if the clocks skip that */
    bool has_time;
};

int tb_instant_parse_typed(const char *text, const struct tb_zone *zone,
                           struct tb_typed_instant *typed, tickbox_error *error);

/* Accepts "2027-03-14" if there is such a day. */
bool tb_scan_date(const char **cursor, int64_t *day);

/* Accepts "9", "09:30" or "09:30:15", up to "24:00", as the seconds since midnight. */
bool tb_scan_time_of_day(const char **cursor, int32_t *second);

/* TICKBOX_NEVER gives "never". */
struct tb_instant_text tb_instant_format(tickbox_instant instant, const struct tb_zone *zone,
                                         enum tb_instant_style style);

#endif
