/* Turning a crontab into INI sections that mean the same. */
#ifndef TB_CLI_CRONTAB_IMPORT_H
#define TB_CLI_CRONTAB_IMPORT_H

#include "config/syntax/report.h"

#include <stdio.h>

struct tb_crontab {
    FILE *file;
    struct tb_source *source;
    bool is_system;    /* each entry names its user */
    const char *owner; /* of any other: the user's name, or NULL if it has none */
    const char *home;  /* of an owner without a name; or NULL */
};

/* Adds the sections. Reports what is left out: a whole line as an error, less as a warning. */
void tb_crontab_import(const struct tb_crontab *crontab, struct tb_text *ini,
                       struct tb_report *report);

#endif
