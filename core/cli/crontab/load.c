/*
 * Crontabs as the configuration of a scheduler. The jobs are written as INI and read again, so
 * that running a crontab and importing it cannot come to differ.
 */
#include "cli/crontab/load.h"

#include "cli/crontab/files.h"
#include "cli/crontab/write.h"

#include <errno.h>

struct forwarding {
    const struct tb_crontab_jobs *jobs;
    struct tb_source *source;
    tb_section_visitor *visit;
    void *argument;
};

/* Nobody sees the INI text, so messages must point at the crontab. */
static void forward(struct tb_section *section, void *argument)
{
    const struct forwarding *const forwarding = argument;
    const struct tb_crontab_job *const job = tb_crontab_jobs_find(forwarding->jobs, section->name);
    const struct tb_place place = job ? job->place : (struct tb_place){forwarding->source, 0};

    (void)tb_source_ref(place.source);
    tb_source_unref(section->place.source);
    section->place = place;
    for (struct tb_setting *setting = section->settings; setting; setting = setting->next)
        setting->place = place;
    forwarding->visit(section, forwarding->argument);
}

void tb_crontab_visit(const struct tb_crontab_jobs *jobs, struct tb_source *source,
                      tb_section_visitor *visit, void *argument)
{
    struct forwarding forwarding = {jobs, source, visit, argument};
    struct tb_text ini = {0};

    if (jobs->report->status == -ENOMEM)
        return;
    tb_crontab_write(jobs, &ini);

    FILE *const file = ini.failed ? NULL : fmemopen(ini.bytes, ini.length, "r");

    if (file) {
        tb_ini_read(file, source, forward, &forwarding, jobs->report);
        (void)fclose(file);
    } else {
        tb_report_no_memory(jobs->report);
    }
    tb_text_free(&ini);
}

static bool load(struct tb_source *source, bool is_system, tb_section_visitor *visit,
                 void *argument, struct tb_report *report)
{
    const struct tb_crontab_request request = {
        .source = source, .is_system = is_system, .runs_here = true};
    struct tb_crontab_jobs jobs = {.report = report, .is_reread = true};
    const bool opened = tb_crontab_files_read(&request, &jobs);

    tb_crontab_visit(&jobs, source, visit, argument);
    tb_crontab_jobs_free(&jobs);
    return opened;
}

bool tb_crontab_load(struct tb_source *source, tb_section_visitor *visit, void *argument,
                     struct tb_report *report)
{
    return load(source, false, visit, argument, report);
}

bool tb_crontab_load_system(struct tb_source *source, tb_section_visitor *visit, void *argument,
                            struct tb_report *report)
{
    return load(source, true, visit, argument, report);
}
