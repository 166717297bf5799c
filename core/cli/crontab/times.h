/* The time fields of a crontab entry. */
#ifndef TB_CLI_CRONTAB_TIMES_H
#define TB_CLI_CRONTAB_TIMES_H

#include "config/syntax/report.h"

struct tb_crontab_times {
    struct tb_report *report;
    struct tb_place place;
    bool user_follows;
    uint64_t seed; /* decides which value a range such as 15~45 stands for */
};

/*
 * Adds the `cron` value that means what the fields at the cursor do, and steps over them and the
 * blanks after them. Returns false after reporting why it cannot.
 */
bool tb_crontab_times_read(const struct tb_crontab_times *times, const char **cursor,
                           struct tb_text *expression);

/* Whether a line begins as an entry does. */
bool tb_crontab_begins_with_times(const char *line);

#endif
