/* Crontabs as the configuration of a scheduler, for --crontab. */
#ifndef TB_CLI_CRONTAB_LOAD_H
#define TB_CLI_CRONTAB_LOAD_H

#include "cli/crontab/jobs.h"
#include "config/config.h"

/* To the second, each entry names its user, wherever the file lies. */
tb_config_reader tb_crontab_load;
tb_config_reader tb_crontab_load_system;

/* Shows the sections of the jobs, each with the place of its entry. */
void tb_crontab_visit(const struct tb_crontab_jobs *jobs, struct tb_source *source,
                      tb_section_visitor *visit, void *argument);

#endif
