/* Keeping and comparing the sections of configurations. */
#include "config/snapshot.h"

#include "config/change.h"
#include "config/syntax/files.h"
#include "util/owned_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct member {
    struct tb_entry entry;
    struct member *next;
    struct tb_section *section; /* a reference */
};

struct tb_snapshot {
    atomic_size_t references;
    struct tb_source *file; /* a reference */
    char *path;             /* of that file, absolute */
    tb_config_reader *reader;
    struct tb_table members[TB_SECTION_KINDS];
    struct member *first;
    struct member **end;
    bool is_incomplete; /* for lack of memory, or because a section is repeated */
};

static struct tb_snapshot *new_snapshot(void)
{
    struct tb_snapshot *const snapshot = calloc(1, sizeof *snapshot);

    if (snapshot) {
        snapshot->references = 1;
        snapshot->end = &snapshot->first;
    }
    return snapshot;
}

static void add_section(struct tb_section *section, void *argument)
{
    struct tb_snapshot *const snapshot = argument;
    struct tb_table *const table = &snapshot->members[section->kind];
    char number[sizeof "18446744073709551615"];

    /* Each file may have a [scheduler], so those are told apart by their order. */
    (void)snprintf(number, sizeof number, "%zu", table->count);

    const char *const name = section->kind == TB_SECTION_SCHEDULER ? number : section->name;
    struct member *const member =
        tb_table_find(table, name) ? NULL : tb_owned_table_add(table, name, sizeof *member);

    if (!member) {
        snapshot->is_incomplete = true;
        return;
    }
    member->section = tb_section_ref(section);
    *snapshot->end = member;
    snapshot->end = &member->next;
}

struct tb_snapshot *tb_snapshot_take(tickbox_scheduler *scheduler)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;
    struct tb_snapshot *const snapshot = new_snapshot();

    if (!snapshot)
        return NULL;

    pthread_mutex_lock(&config->lock);
    snapshot->file = tb_source_ref(config->model->file);
    snapshot->path = strdup(config->path);
    snapshot->reader = config->reader;
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        TB_EACH_DEFINITION (each, config->model, kind) {
            if (!each->section->implied && each->section->place.source->is_file)
                add_section(each->section, snapshot);
        }
    }
    pthread_mutex_unlock(&config->lock);

    if (snapshot->path && !snapshot->is_incomplete)
        return snapshot;
    tb_snapshot_unref(snapshot);
    return NULL;
}

struct tb_snapshot *tb_snapshot_ref(struct tb_snapshot *snapshot)
{
    if (snapshot)
        snapshot->references++;
    return snapshot;
}

void tb_snapshot_unref(struct tb_snapshot *snapshot)
{
    if (!snapshot || --snapshot->references > 0)
        return;

    for (const struct member *member = snapshot->first; member; member = member->next)
        tb_section_unref(member->section);
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++)
        tb_owned_table_clear(&snapshot->members[kind]);
    tb_source_unref(snapshot->file);
    free(snapshot->path);
    free(snapshot);
}

bool tb_snapshot_is_outdated(const struct tb_snapshot *snapshot)
{
    struct stat status;

    /* Reading a pipe would wait for a writer. */
    if (stat(snapshot->path, &status) < 0 || S_ISFIFO(status.st_mode))
        return true;

    tb_config_reader *const read_file = snapshot->reader ? snapshot->reader : tb_files_read;
    struct tb_source *const file = tb_source_for_file(snapshot->path, 0);
    struct tb_snapshot *const now = new_snapshot();
    struct tb_report report = {0};
    bool is_outdated = false;

    if (file && now) {
        const bool opened = read_file(file, add_section, now, &report);

        is_outdated = tb_report_finish(&report, NULL, false, NULL) < 0 || !opened ||
                      now->is_incomplete || tb_snapshot_compare(snapshot, now, NULL, NULL) > 0;
    }
    tb_snapshot_unref(now);
    tb_source_unref(file);
    return is_outdated;
}

int tb_snapshot_load(const struct tb_snapshot *snapshot, tickbox_scheduler *scheduler,
                     enum tb_purpose purpose, tickbox_error *error)
{
    struct tb_change change;
    const int result = tb_change_begin(&change, scheduler, error);

    if (result < 0)
        return result;

    change.purpose = purpose;
    change.loading = true;
    if (tb_change_replace_model(&change)) {
        change.model->file = tb_source_ref(snapshot->file);
        for (const struct member *member = snapshot->first; member; member = member->next)
            (void)tb_model_add(change.model, member->section, &change.report);
        (void)tb_change_apply(&change);
    }
    return tb_change_end(&change, error);
}

/* ---- Comparing ----------------------------------------------------------------------------- */

static const struct tb_section *counterpart(const struct tb_snapshot *snapshot,
                                            const struct member *member)
{
    const struct member *const found =
        tb_owned_table_find(&snapshot->members[member->section->kind], member->entry.name);

    return found ? found->section : NULL;
}

/* `keys` has room for the settings of both sections, and a NULL. */
static void list_changed_keys(const struct tb_section *old, const struct tb_section *new,
                              const char **keys)
{
    for (const struct tb_setting *each = new->settings; each; each = each->next) {
        const struct tb_setting *const before = tb_section_find(old, each->name);

        if (!before || strcmp(before->value, each->value) != 0)
            *keys++ = each->name;
    }
    for (const struct tb_setting *each = old->settings; each; each = each->next) {
        if (!tb_section_find(new, each->name))
            *keys++ = each->name;
    }
    *keys = NULL;
}

int tb_snapshot_compare(const struct tb_snapshot *old, const struct tb_snapshot *new,
                        tb_difference_visitor *visit, void *argument)
{
    const char **const keys = malloc((2 * TB_MAX_SETTINGS + 1) * sizeof *keys);
    int count = 0;

    if (!keys)
        return -ENOMEM;

    for (const struct member *member = new->first; member; member = member->next) {
        const struct tb_section *const before = counterpart(old, member);
        const struct tb_difference difference = {before ? TB_SECTION_CHANGED : TB_SECTION_ADDED,
                                                 member->section, keys};

        keys[0] = NULL;
        if (before)
            list_changed_keys(before, member->section, keys);
        if (before && !keys[0])
            continue;
        count++;
        if (visit)
            visit(&difference, argument);
    }

    keys[0] = NULL;
    for (const struct member *member = old->first; member; member = member->next) {
        if (counterpart(new, member))
            continue;
        count++;
        if (visit)
            visit(&(struct tb_difference){TB_SECTION_REMOVED, member->section, keys}, argument);
    }
    free(keys);
    return count;
}
