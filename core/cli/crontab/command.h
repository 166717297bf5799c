/* The command of a crontab entry. */
#ifndef TB_CLI_CRONTAB_COMMAND_H
#define TB_CLI_CRONTAB_COMMAND_H

#include "util/text.h"

/* What became of the first "%" that no backslash escapes. */
enum tb_crontab_percent {
    TB_CRONTAB_PERCENT_NONE,
    TB_CRONTAB_PERCENT_PLAIN,   /* cutting the command there would break it, so every "%" stays */
    TB_CRONTAB_PERCENT_DROPPED, /* it ends the command, and no input follows */
    TB_CRONTAB_PERCENT_INPUT,   /* the result is a pipeline for /bin/sh, which needs SHELL set */
};

/* Adds a command that does the same without cron's rules for "%". */
enum tb_crontab_percent tb_crontab_command(const char *typed, struct tb_text *text);

/* Adds a name for its job: that of the program which seems to do the work. */
void tb_crontab_job_name(const char *typed, struct tb_text *text);

#endif
