/* The variables of a crontab. */
#ifndef TB_CLI_CRONTAB_VARIABLES_H
#define TB_CLI_CRONTAB_VARIABLES_H

#include "config/syntax/report.h"
#include "util/pairs.h"

/* Set `report` and leave the rest zero. Drop the reference to `pairs` in the end. */
struct tb_crontab_variables {
    struct tb_report *report;
    struct tb_pairs *pairs;
    size_t assignments;
};

/* Sets what cron sets before it reads a file. */
void tb_crontab_variables_begin(struct tb_crontab_variables *variables, const char *path);

bool tb_crontab_is_assignment(const char *line);

/* Does what such a line says, and may change it. Returns false after reporting why it cannot. */
bool tb_crontab_variables_assign(struct tb_crontab_variables *variables, char *line,
                                 struct tb_place place);

/*
 * Adds `value` with $NAME and ${NAME} replaced by a variable or, for USER and LOGNAME, by `user`,
 * which may be NULL. Returns false if a name is unknown, and has then been left as it is.
 */
bool tb_crontab_variables_expand(const struct tb_crontab_variables *variables, const char *value,
                                 const char *user, struct tb_text *text);

#endif
