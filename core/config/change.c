/* The steps of a change, in order. */
#include "config/change.h"

#include "config/schedule_reader.h"
#include "config/sections/calendars.h"
#include "config/sections/defaults.h"
#include "config/sections/executors.h"
#include "config/sections/follow_ups.h"
#include "config/sections/jobs.h"
#include "config/sections/listeners.h"
#include "config/sections/locks.h"
#include "config/sections/settings.h"
#include "config/sections/store.h"
#include "config/sections/triggers.h"
#include "job/jobs.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <stdlib.h>

typedef void step(struct tb_change *change);

/* All of these run, so that every error is found. They have no effect outside the model. */
static step *const checks[] = {
    tb_change_check_settings, tb_change_check_calendars,  tb_change_check_executors,
    tb_change_check_store,    tb_change_check_listeners,  tb_change_check_jobs,
    tb_change_check_triggers, tb_change_check_follow_ups, tb_change_check_locks,
};

static void apply_jobs(struct tb_change *change);
static void apply_removal(struct tb_change *change);

/* These run until one fails. The store cannot be closed again, so it comes as late as it can. */
static step *const preparations[] = {
    tb_change_prepare_executors,
    tb_change_prepare_jobs,
    tb_change_start_listeners,
    tb_change_open_store,
    tb_change_apply_locks,
    tb_change_apply_reader,
    apply_jobs,
    apply_removal,
};

/* These cannot fail. */
static step *const commits[] = {
    tb_change_commit_settings, tb_change_commit_executors, tb_change_commit_jobs,
    tb_change_commit_triggers, tb_change_commit_listeners,
};

static void use_model(struct tb_change *change, struct tb_model *model)
{
    change->model = model;
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++)
        change->last_old[kind] = model->definitions[kind].previous;
}

int tb_change_begin(struct tb_change *change, tickbox_scheduler *scheduler, tickbox_error *error)
{
    if (!scheduler)
        return tb_fail(error, -EINVAL, "the scheduler is NULL");

    struct tb_config *const config = tb_engine_layers(scheduler)->config;
    if (!config)
        return tb_fail(error, -ESHUTDOWN, "the scheduler is being freed");

    pthread_mutex_lock(&config->lock);
    if (config->changing) {
        pthread_mutex_unlock(&config->lock);
        return tb_fail(error, -EDEADLK,
                       "a plugin's init or destroy cannot change the configuration");
    }
    config->changing = true;
    config->fault_may_pass = false;

    *change =
        (struct tb_change){.scheduler = scheduler, .config = config, .purpose = config->purpose};
    change->drafted_end = &change->drafted;
    tb_list_init(&change->garbage);
    use_model(change, config->model);
    return 0;
}

bool tb_change_replace_model(struct tb_change *change)
{
    struct tb_model *const model = tb_model_new();

    if (!model) {
        tb_report_no_memory(&change->report);
        return false;
    }
    change->previous = change->model;
    use_model(change, model);
    return true;
}

bool tb_change_touches(const struct tb_change *change, enum tb_section_kind kind)
{
    return change->previous || tb_model_after(change->model, kind, change->last_old[kind]);
}

void tb_change_note_plugin_failure(struct tb_change *change, int code)
{
    struct tb_config *const config = change->config;

    config->fault_may_pass =
        code != -EINVAL && (change->report.status == 0 || config->fault_may_pass);
}

void tb_change_report_init(struct tb_change *change, const struct tb_definition *definition,
                           int code, const tickbox_error *error)
{
    const struct tb_section *const section = definition->section;
    const int status = code == -ENOMEM || code == -ESHUTDOWN || code == -EEXIST ? code : -EINVAL;

    tb_change_note_plugin_failure(change, code);
    if (section->place.source->is_file || section->implied)
        tb_report_failure(&change->report, status, section->place, "%s \"%s\": %s",
                          tb_section_rules[section->kind].word, section->name, error->message);
    else
        tb_report_failure(&change->report, status, section->place, "%s", error->message);
}

/* Stores the names of the jobs that go, unless `names` is NULL, and returns their number. */
static size_t list_removed(const struct tb_change *change, const char **names)
{
    size_t count = 0;

    if (!change->previous)
        return 0;

    TB_EACH_DEFINITION (old, change->previous, TB_SECTION_JOB) {
        if (tb_model_find(change->model, TB_SECTION_JOB, old->section->name))
            continue;
        if (names)
            names[count] = old->section->name;
        count++;
    }
    return count;
}

static int remove_trigger(tickbox_scheduler *scheduler, const struct tb_definition *trigger,
                          tickbox_error *error)
{
    size_t count = 0;

    for (const struct tb_attachment *each = trigger->attachments; each; each = each->next)
        count++;

    const char **const jobs = calloc(count + 1, sizeof *jobs);
    const char **job = jobs;

    if (!jobs)
        return tb_fail_memory(error);
    for (const struct tb_attachment *each = trigger->attachments; each; each = each->next)
        *job++ = each->job->section->name;

    const int result =
        tb_jobs_remove_trigger(scheduler, jobs, count, trigger->section->name, error);

    free(jobs);
    return result;
}

static void apply_removal(struct tb_change *change)
{
    const struct tb_definition *const removed = change->removed;
    tickbox_error error;

    if (!removed || change->purpose == TB_PURPOSE_CHECK)
        return;

    const int result = removed->section->kind == TB_SECTION_JOB
                           ? tb_jobs_remove(change->scheduler, removed->section->name, &error)
                           : remove_trigger(change->scheduler, removed, &error);
    if (result < 0)
        tb_report_failure(&change->report, result, (struct tb_place){0}, "%s", error.message);
}

static void apply_jobs(struct tb_change *change)
{
    const size_t removed_count = list_removed(change, NULL);
    size_t count = 0;

    for (const struct tb_definition *each = change->drafted; each; each = each->job.next_drafted)
        count++;
    if (change->purpose == TB_PURPOSE_CHECK || count + removed_count == 0)
        return;

    struct tb_job_spec **const specs = calloc(count + 1, sizeof *specs);
    const char **const removed = calloc(removed_count + 1, sizeof *removed);
    tickbox_error error = {"out of memory"};
    int result = -ENOMEM;

    if (specs && removed) {
        struct tb_job_spec **spec = specs;

        for (struct tb_definition *each = change->drafted; each; each = each->job.next_drafted)
            *spec++ = each->job.draft;
        list_removed(change, removed);

        /* A call adds one section, so its drafts are either all of new jobs or all of old ones. */
        if (change->drafted && change->drafted->job.spec)
            result = tb_jobs_add_triggers(change->scheduler, specs, count, &error);
        else
            result = tb_jobs_apply(change->scheduler, specs, count, removed, removed_count, &error);
    }
    if (result < 0)
        tb_report_failure(&change->report, result, (struct tb_place){0}, "%s", error.message);
    free(specs);
    free(removed);
}

bool tb_change_apply(struct tb_change *change)
{
    const struct tb_report *const report = &change->report;

    if (!tb_change_can_spread_defaults(change))
        return false;
    for (size_t i = 0; i < TB_COUNT(checks) && !tb_report_is_full(report); i++)
        checks[i](change);
    for (size_t i = 0; i < TB_COUNT(preparations) && report->status == 0; i++)
        preparations[i](change);
    if (report->status < 0)
        return false;

    for (size_t i = 0; i < TB_COUNT(commits); i++)
        commits[i](change);
    change->config->model = change->model;
    change->config->purpose = change->purpose;
    change->committed = true;
    return true;
}

static void undo(struct tb_change *change)
{
    tb_change_undo_listeners(change);
    tb_change_undo_jobs(change);
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        struct tb_definition *added;

        while ((added = tb_model_after(change->model, kind, change->last_old[kind])))
            tb_model_remove(change->model, added, &change->garbage);
    }
}

int tb_change_end(struct tb_change *change, tickbox_error *error)
{
    tb_change_end_locks(change);
    tb_change_end_reader(change);
    if (!change->committed)
        undo(change);
    change->config->changing = false;
    pthread_mutex_unlock(&change->config->lock);

    /* What goes now may call an embedder's destructor, which may change the configuration. */
    tb_owned_table_clear(&change->found_plugins);
    tb_definitions_free(&change->garbage);
    if (change->previous)
        tb_model_free(change->committed ? change->previous : change->model);
    return tb_report_finish(&change->report, change->scheduler, change->loading, error);
}
