/* Loading and reloading a file. */
#include "config/load.h"

#include "config/syntax/files.h"
#include "job/jobs.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

void tb_change_carry_over(struct tb_change *change, enum tb_carry carry)
{
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        TB_EACH_DEFINITION (old, change->previous, kind) {
            const bool is_file = old->section->place.source->is_file;
            const bool replaced =
                kind == TB_SECTION_SCHEDULER && !is_file && carry == TB_CARRY_BUT_SCHEDULER;

            if (!old->section->implied && !replaced && (carry != TB_CARRY_PROGRAM || !is_file))
                tb_model_add(change->model, old->section, &change->report);
        }
    }
}

struct intake {
    struct tb_change *change;
    size_t sections;
};

static void add_section(struct tb_section *section, void *argument)
{
    struct intake *const intake = argument;

    intake->sections++;
    tb_model_add(intake->change->model, section, &intake->change->report);
}

static bool read_sections(struct tb_change *change, struct tb_source *file)
{
    struct intake intake = {change, 0};

    if (change->config->reader)
        return change->config->reader(file, add_section, &intake, &change->report);

    const bool opened = tb_files_read(file, add_section, &intake, &change->report);

    /* A deployment that failed halfway leaves just such a file. */
    if (change->report.status == 0 && intake.sections == 0)
        tb_report_warning(&change->report, (struct tb_place){file, 0}, "the file has no section");
    return opened;
}

/* Its path from the root, so that a reload finds it whatever the working directory is by then. */
static char *absolute_path(const struct tb_source *file)
{
    const char *const slash = strrchr(file->name, '/');
    struct tb_text path = {0};

    tb_source_add_path(file, slash ? slash + 1 : file->name, &path);
    return tb_text_take(&path);
}

static void load(struct tb_change *change, const char *path)
{
    change->loading = true;
    if (!tb_change_replace_model(change))
        return;

    struct tb_source *const file = change->model->file = tb_source_for_file(path, 0);
    char *absolute = file ? absolute_path(file) : NULL;

    if (!absolute) {
        tb_report_no_memory(&change->report);
        return;
    }

    tb_change_carry_over(change, TB_CARRY_PROGRAM);
    tb_plugins_begin_reload(change->scheduler);

    const bool applied = read_sections(change, file) && tb_change_apply(change);

    tb_plugins_end_reload(change->scheduler, applied);
    if (applied) {
        free(change->config->path);
        change->config->path = absolute;
    } else {
        free(absolute);
    }
}

/* A refused file leaves the one before in force, which `health` tells until a load succeeds. */
static int finish_load(struct tb_change *change, tickbox_error *error)
{
    tickbox_scheduler *const scheduler = change->scheduler;
    const bool had_file = change->config->path != NULL;

    if (change->committed || had_file)
        tb_jobs_set_problem(scheduler, TB_PROBLEM_RELOAD,
                            change->committed ? NULL
                                              : "The last reload was refused, so the configuration "
                                                "from before it is in force; the log says why");
    return tb_change_end(change, error);
}

int tb_config_load(tickbox_scheduler *scheduler, const char *path, enum tb_purpose purpose,
                   tickbox_error *error)
{
    struct tb_change change;
    const int result = path ? tb_change_begin(&change, scheduler, error)
                            : tb_fail(error, -EINVAL, "the path is NULL");

    if (result < 0)
        return result;
    change.purpose = purpose;
    load(&change, path);
    return finish_load(&change, error);
}

int tickbox_config_load(tickbox_scheduler *scheduler, const char *path, tickbox_error *error)
{
    return tb_config_load(scheduler, path, TB_PURPOSE_RUN, error);
}

int tickbox_config_reload(tickbox_scheduler *scheduler, tickbox_error *error)
{
    struct tb_change change;
    const int result = tb_change_begin(&change, scheduler, error);

    if (result < 0)
        return result;
    if (change.config->path)
        load(&change, change.config->path);
    else
        tb_report_failure(&change.report, -ENOENT, (struct tb_place){0}, "no file has been loaded");
    return finish_load(&change, error);
}

struct socket_search {
    char *socket;
    struct tb_report report;
};

static void note_socket(struct tb_section *section, void *argument)
{
    struct socket_search *const search = argument;
    const struct tb_setting *const setting = tb_section_find(section, "socket");

    if (section->kind != TB_SECTION_SCHEDULER || !setting || !*setting->value ||
        setting->is_unresolved || search->socket)
        return;

    search->socket = strdup(setting->value);
    if (!search->socket)
        tb_report_no_memory(&search->report);
}

int tb_config_read_socket(const char *path, char **socket, tickbox_error *error)
{
    struct socket_search search = {0};
    struct tb_source *const file = tb_source_for_file(path, 0);

    if (!file)
        return tb_fail_memory(error);

    const bool readable = tb_files_read(file, note_socket, &search, &search.report);
    const int result = tb_report_finish(&search.report, NULL, false, error);

    tb_source_unref(file);
    if (result == -ENOMEM || !readable) {
        free(search.socket);
        return result;
    }
    *socket = search.socket;
    return 0;
}
