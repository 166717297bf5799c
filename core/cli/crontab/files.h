/* Finding the crontabs at a path, and telling from where they lie whose entries they hold. */
#ifndef TB_CLI_CRONTAB_FILES_H
#define TB_CLI_CRONTAB_FILES_H

#include "cli/crontab/jobs.h"

struct tb_crontab_request {
    struct tb_source *source; /* of a file or a folder */
    bool from_input;          /* read standard input in its place */
    bool is_system;           /* each entry names its user, wherever the file lies */
    bool runs_here;           /* the jobs are for this process, and so they keep its PATH */
};

/* Adds the jobs. Returns whether the file or folder could be opened, whatever was wrong inside. */
bool tb_crontab_files_read(const struct tb_crontab_request *request, struct tb_crontab_jobs *jobs);

#endif
