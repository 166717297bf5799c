/* Reading the lines of one crontab. */
#ifndef TB_CLI_CRONTAB_PARSE_H
#define TB_CLI_CRONTAB_PARSE_H

#include "cli/crontab/jobs.h"

#include <stdio.h>

struct tb_crontab {
    FILE *file;
    struct tb_source *source;
    const char *name;  /* what its jobs are named after in a folder, and its mail jobs anywhere */
    const char *path;  /* the first value of PATH */
    const char *owner; /* the user of entries that name none; NULL if that user has no name */
    const char *home;  /* of an owner without a name; or NULL */
    uint64_t seed;     /* differs between machines, so that they choose other times for "~" */
    bool is_system;    /* each entry names its user */
};

/* Adds its jobs. Reports a line that is left out as an error, and a doubtful one as a warning. */
void tb_crontab_parse(const struct tb_crontab *crontab, struct tb_crontab_jobs *jobs);

#endif
