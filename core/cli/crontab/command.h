/* The command of a crontab entry. */
#ifndef TB_CLI_CRONTAB_COMMAND_H
#define TB_CLI_CRONTAB_COMMAND_H

#include "util/text.h"

/*
 * Adds a command that does the same without cron's rules for "%". Returns true if it had standard
 * input: it is then a pipeline for /bin/sh, which needs the crontab's shell in SHELL.
 */
bool tb_crontab_command(const char *typed, struct tb_text *text);

/* Adds a name for its job: that of the program which seems to do the work. */
void tb_crontab_job_name(const char *typed, struct tb_text *text);

#endif
