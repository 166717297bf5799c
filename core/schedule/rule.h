/* What a schedule is made of. */
#ifndef TB_SCHEDULE_RULE_H
#define TB_SCHEDULE_RULE_H

#include "schedule/cron.h"
#include "schedule/exclusions.h"
#include "schedule/schedule.h"
#include "time/duration.h"

/* The numbers in these two enums go into hashes, which stores keep. */
enum tb_rule {
    TB_RULE_AT = 0,
    TB_RULE_AFTER = 1,
    TB_RULE_ELAPSED = 2,  /* `every = 5s` */
    TB_RULE_WINDOW = 3,   /* the same with `window` */
    TB_RULE_CALENDAR = 4, /* `every = 1 month` */
    TB_RULE_NTH_DAY = 5,
    TB_RULE_CRON = 6,
    TB_RULE_REBOOT = 7,
    TB_RULE_START = 8,
};

enum tb_cycle { TB_CYCLE_WEEK = 0, TB_CYCLE_MONTH = 1, TB_CYCLE_YEAR = 2 };

/* In seconds from midnight. One that is open overnight closes after TB_DAY_SECONDS. */
struct tb_window {
    int32_t opens;
    int32_t closes;
};

struct tb_nth_day {
    int number; /* negative from the end */
    enum tb_cycle cycle;
    int32_t second; /* of the day */
};

/* A field that the rule has no use for is zero. */
struct tb_schedule {
    atomic_size_t references;
    enum tb_rule rule;
    tickbox_mode mode;
    struct tb_zone *zone;
    struct tb_exclusions exclusions; /* points into `calendars` */

    tickbox_duration delay; /* `after` */
    tickbox_instant start;  /* the earliest that it may fire; TB_FIRST_INSTANT without one */
    tickbox_instant end;    /* the latest; TB_LAST_INSTANT without one */
    int64_t start_local;    /* the local second that calendar units count from */
    bool has_start;

    tickbox_instant at;
    struct tb_period period;
    struct tb_window window;
    struct tb_nth_day nth_day;
    struct tb_cron cron;
    struct tb_calendar *calendars[];
};

int tb_window_parse(const char *text, struct tb_window *window, tickbox_error *error);
int tb_nth_day_parse(const char *text, struct tb_nth_day *nth_day, tickbox_error *error);
const char *tb_cycle_name(enum tb_cycle cycle);

/* Whether the zone has a say in when it fires, apart from how its instants were read. */
bool tb_schedule_is_local(const struct tb_schedule *schedule);

#endif
