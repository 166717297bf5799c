/* A cron expression of either dialect, as sets. It knows nothing of zones. */
#ifndef TB_SCHEDULE_CRON_H
#define TB_SCHEDULE_CRON_H

#include "time/civil.h"
#include "util/text.h"

enum {
    TB_CRON_FIRST_YEAR = 1970,
    TB_CRON_YEAR_WORDS = (TB_LAST_YEAR - TB_CRON_FIRST_YEAR) / 64 + 1,
    TB_MONTH_WEEKS = 5,
};

/* What an expression waits for: a time, or what @reboot or @start stands for. */
enum tb_cron_occasion { TB_CRON_CLOCK, TB_CRON_REBOOT, TB_CRON_START };

/* Bit 0 is the least value: the 1st, January, Sunday. */
struct tb_cron {
    uint64_t seconds;
    uint64_t minutes;
    uint64_t hours;
    uint64_t years[TB_CRON_YEAR_WORDS]; /* unless `any_year` */
    uint32_t months;

    /* The day-of-month field. */
    uint32_t dates;
    uint32_t from_last;      /* "L-n" */
    uint32_t near_dates;     /* "nW" */
    uint32_t near_from_last; /* "L-nW" */

    /* The day-of-week field. */
    uint8_t weekdays;
    uint8_t last_weekdays;                /* "dL" */
    uint8_t nth_weekdays[TB_MONTH_WEEKS]; /* "d#n" */

    bool either_day; /* one of those two fields is enough */
    bool any_year;
    bool is_wildcard; /* it follows real time when the clocks change */
    bool has_seconds; /* it was written in Quartz's dialect */

    enum tb_cron_occasion occasion; /* unless it is TB_CRON_CLOCK, all else is zero */
};

/* Leaves a message in `warning` if there is something to warn of, and otherwise an empty one. */
int tb_cron_parse(const char *text, struct tb_cron *cron, tickbox_error *warning,
                  tickbox_error *error);

/* Gives expressions that mean the same one form, as far as that is simple to see. */
void tb_cron_normalize(struct tb_cron *cron);

bool tb_cron_has_every_date(const struct tb_cron *cron);
bool tb_cron_has_every_second(const struct tb_cron *cron);

/* The day after the last year that it names; 0 if it names none. */
int64_t tb_cron_day_after_years(const struct tb_cron *cron);

/* The days of a month on which it matches. */
uint64_t tb_cron_days(const struct tb_cron *cron, const struct tb_month *month);

uint64_t tb_cron_hash(uint64_t hash, const struct tb_cron *cron);

/* Add its times of day, and its days, in plain words. The second begins with its own comma. */
void tb_cron_describe_times(const struct tb_cron *cron, struct tb_text *text);
void tb_cron_describe_days(const struct tb_cron *cron, struct tb_text *text);

#endif
