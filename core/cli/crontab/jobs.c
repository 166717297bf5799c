/* Keeping and naming the jobs that crontabs come to. */
#include "cli/crontab/jobs.h"

#include "util/hash.h"
#include "util/owned_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Each job has all the variables above it, so a small crontab can stand for very much. */
enum { MAX_MEBIBYTES = 64, MAX_BYTES = MAX_MEBIBYTES << 20 };

struct used_name {
    struct tb_entry entry;
    struct tb_crontab_job *job;
    size_t repeats;
};

struct tb_crontab_job *tb_crontab_jobs_add(struct tb_crontab_jobs *jobs, struct tb_place place,
                                           const char *const values[TB_CRONTAB_KEYS],
                                           struct tb_pairs *variables)
{
    struct tb_crontab_job *const job = calloc(1, sizeof *job);

    if (!job) {
        tb_report_no_memory(jobs->report);
        return NULL;
    }
    *(jobs->last ? &jobs->last->next : &jobs->first) = job;
    jobs->last = job;

    tb_text_add(&jobs->comments, "");
    job->comments = tb_text_take(&jobs->comments);
    job->place = (struct tb_place){tb_source_ref(place.source), place.line};
    job->variables = tb_pairs_ref(variables);
    if (!job->comments)
        tb_report_no_memory(jobs->report);

    for (enum tb_crontab_key key = 0; key < TB_CRONTAB_KEYS; key++) {
        if (!values[key] || *values[key] == '\0')
            continue;
        jobs->bytes += strlen(values[key]);
        job->values[key] = strdup(values[key]);
        if (!job->values[key])
            tb_report_no_memory(jobs->report);
    }
    for (const char *const *pair = tb_pairs_all(variables); *pair; pair++)
        jobs->bytes += strlen(*pair);

    if (jobs->bytes > MAX_BYTES)
        tb_report_error(jobs->report, place,
                        "the entries with their variables take more than %d MiB; the rest is not "
                        "read",
                        MAX_MEBIBYTES);
    return jobs->report->status == -ENOMEM ? NULL : job;
}

static void name_in_order(struct tb_crontab_jobs *jobs, struct tb_crontab_job *job,
                          struct tb_text *name)
{
    struct used_name *used;

    while (!name->failed && (used = tb_owned_table_find(&jobs->names, name->bytes)))
        tb_text_format(name, "-%zu", ++used->repeats + 1);

    used = name->failed ? NULL : tb_owned_table_add(&jobs->names, name->bytes, sizeof *used);
    if (!used) {
        tb_report_no_memory(jobs->report);
        return;
    }
    used->job = job;
    job->name = used->entry.name;
}

static void name_by_content(struct tb_crontab_jobs *jobs, struct tb_crontab_job *job,
                            const char *stem)
{
    uint64_t hash = tb_hash_text(0, job->values[TB_CRONTAB_COMMAND]);
    struct tb_text name = {0};

    hash = tb_hash_text(tb_hash_text(hash, job->values[TB_CRONTAB_CRON]),
                        job->values[TB_CRONTAB_USER]);
    tb_text_format(&name, "%s-%04x", stem, (unsigned)(uint16_t)hash);
    name_in_order(jobs, job, &name);
    tb_text_free(&name);
}

void tb_crontab_jobs_name(struct tb_crontab_jobs *jobs, struct tb_crontab_job *job,
                          struct tb_text *name)
{
    const struct used_name *const used =
        name->failed ? NULL : tb_owned_table_find(&jobs->names, name->bytes);

    if (!used || !jobs->is_reread || !job->values[TB_CRONTAB_COMMAND]) {
        name_in_order(jobs, job, name);
        return;
    }

    /* Other jobs refer to a mail job by its name, so that one keeps it. */
    if (used->job->name == used->entry.name && used->job->values[TB_CRONTAB_COMMAND])
        name_by_content(jobs, used->job, name->bytes);
    name_by_content(jobs, job, name->bytes);
}

const struct tb_crontab_job *tb_crontab_jobs_find(const struct tb_crontab_jobs *jobs,
                                                  const char *name)
{
    const struct used_name *const used = tb_owned_table_find(&jobs->names, name);

    return used ? used->job : NULL;
}

bool tb_crontab_jobs_are_full(const struct tb_crontab_jobs *jobs)
{
    return jobs->bytes > MAX_BYTES || tb_report_is_full(jobs->report);
}

void tb_crontab_jobs_free(struct tb_crontab_jobs *jobs)
{
    for (struct tb_crontab_job *job = jobs->first, *next; job; job = next) {
        next = job->next;
        for (enum tb_crontab_key key = 0; key < TB_CRONTAB_KEYS; key++)
            free(job->values[key]);
        tb_pairs_unref(job->variables);
        tb_source_unref(job->place.source);
        free(job->comments);
        free(job);
    }
    tb_owned_table_clear(&jobs->names);
    tb_text_free(&jobs->comments);
}
