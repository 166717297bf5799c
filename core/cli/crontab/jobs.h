/* The jobs that crontabs come to, as keys and values. */
#ifndef TB_CLI_CRONTAB_JOBS_H
#define TB_CLI_CRONTAB_JOBS_H

#include "config/syntax/report.h"
#include "util/pairs.h"

/* In the order that they are written in. */
enum tb_crontab_key {
    TB_CRONTAB_PLUGIN,
    TB_CRONTAB_TO,
    TB_CRONTAB_FROM,
    TB_CRONTAB_CRON,
    TB_CRONTAB_TIMEZONE,
    TB_CRONTAB_JITTER,
    TB_CRONTAB_COMMAND,
    TB_CRONTAB_SHELL,
    TB_CRONTAB_USER,
    TB_CRONTAB_DIRECTORY,
    TB_CRONTAB_ON_OUTPUT,
    TB_CRONTAB_ON_FAILURE,
    TB_CRONTAB_EXECUTOR,
    TB_CRONTAB_MISFIRE,
    TB_CRONTAB_RECOVER,
    TB_CRONTAB_KEYS,
};

struct tb_crontab_job {
    struct tb_crontab_job *next;
    struct tb_place place;         /* it holds a reference to the source */
    const char *name;              /* NULL until it is named */
    char *comments;                /* the whole lines that go before its header */
    char *values[TB_CRONTAB_KEYS]; /* NULL for a key that it lacks */
    struct tb_pairs *variables;
};

/* Set `report`, which is told of every failure, and leave the rest zero. */
struct tb_crontab_jobs {
    struct tb_report *report;
    struct tb_crontab_job *first;
    struct tb_crontab_job *last;
    struct tb_table names;
    struct tb_text comments; /* those since the last job */
    size_t bytes;            /* of the values and variables of all jobs */
    bool from_folder;
    bool is_reread; /* a pause or a history must find its entry again after an edit of the file */
};

/*
 * Adds a job with copies of the values that are neither NULL nor empty, and with the comments so
 * far. Gives NULL without memory.
 */
struct tb_crontab_job *tb_crontab_jobs_add(struct tb_crontab_jobs *jobs, struct tb_place place,
                                           const char *const values[TB_CRONTAB_KEYS],
                                           struct tb_pairs *variables);

/*
 * Names a job; `name` may be changed. A name that is taken gets a number or, under `is_reread`, all
 * entries that want it get a hash of their own line.
 */
void tb_crontab_jobs_name(struct tb_crontab_jobs *jobs, struct tb_crontab_job *job,
                          struct tb_text *name);

/* The job of that name, or NULL. */
const struct tb_crontab_job *tb_crontab_jobs_find(const struct tb_crontab_jobs *jobs,
                                                  const char *name);

/* Whether there is no use in reading on. */
bool tb_crontab_jobs_are_full(const struct tb_crontab_jobs *jobs);

void tb_crontab_jobs_free(struct tb_crontab_jobs *jobs);

#endif
