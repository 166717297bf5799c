/* Weekday numbers in six or seven fields, which schedulers read in two ways. */
#ifndef TB_SCHEDULE_CRON_WEEKDAYS_H
#define TB_SCHEDULE_CRON_WEEKDAYS_H

#include "time/scan.h"

#include <tickbox/tickbox.h>

/*
 * Checks the day-of-week field of such an expression that has no "?". If it has a weekday's number,
 * this fails with -EINVAL and gives both readings by name.
 */
int tb_cron_refuse_weekday_numbers(struct tb_word field, tickbox_error *error);

#endif
