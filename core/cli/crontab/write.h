/* Writing the jobs of crontabs as INI. */
#ifndef TB_CLI_CRONTAB_WRITE_H
#define TB_CLI_CRONTAB_WRITE_H

#include "cli/crontab/jobs.h"

/* Whether there is a way to write a value so that it is read back as it is. */
bool tb_crontab_can_write(const char *value);

/* Adds the sections. Only call it if reading the jobs did not run out of memory. */
void tb_crontab_write(const struct tb_crontab_jobs *jobs, struct tb_text *ini);

#endif
