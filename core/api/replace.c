/* Replacing or removing one section. What names it is checked again, so a new model is built. */
#include "config/change.h"
#include "util/error.h"

#include <string.h>

static int find_kind(const char *word, const char *name, enum tb_section_kind *kind,
                     tickbox_error *error)
{
    static const enum tb_section_kind kinds[] = {TB_SECTION_JOB, TB_SECTION_TRIGGER,
                                                 TB_SECTION_CALENDAR, TB_SECTION_LOCK};

    if (!name)
        return tb_fail(error, -EINVAL, "the name is NULL");
    for (size_t i = 0; word && i < TB_COUNT(kinds); i++) {
        *kind = kinds[i];
        if (strcmp(word, tb_section_rules[*kind].word) == 0)
            return 0;
    }
    return tb_fail(error, -EINVAL, "the kind must be job, trigger, calendar or lock");
}

/* Applies a model that has `replacement` in the place of `old`, or nothing if that is NULL. */
static void rebuild(struct tb_change *change, const struct tb_section *old,
                    struct tb_section *replacement)
{
    if (!tb_change_replace_model(change))
        return;

    change->model->file = tb_source_ref(change->previous->file);
    for (enum tb_section_kind kind = 0; kind < TB_SECTION_KINDS; kind++) {
        TB_EACH_DEFINITION (each, change->previous, kind) {
            struct tb_section *const section = each->section == old ? replacement : each->section;

            if (section && !section->implied)
                tb_model_add(change->model, section, &change->report);
        }
    }
    tb_change_apply(change);
}

static bool is_trigger_key(enum tb_key key)
{
    return key >= TB_FIRST_TRIGGER_KEY && key <= TB_LAST_TRIGGER_KEY;
}

static void copy_setting(struct tb_section *section, const struct tb_setting *setting,
                         struct tb_report *report)
{
    char name[TB_MAX_KEY_BYTES + 1];

    stpcpy(name, setting->name);
    tb_section_add(section, name, setting->typed, 0, report);
}

/* Makes a job's section with the keys of `trigger` in place of its own. NULL after reporting. */
static struct tb_section *with_trigger(const struct tb_section *job,
                                       const struct tb_section *trigger, struct tb_report *report)
{
    struct tb_section *const section = tb_section_new(job->kind, job->name, job->place, report);
    const struct tb_setting *setting;

    if (!section)
        return NULL;

    for (setting = job->settings; setting; setting = setting->next) {
        if (!is_trigger_key(setting->key))
            copy_setting(section, setting, report);
    }
    for (setting = trigger->settings; setting; setting = setting->next) {
        if (is_trigger_key(setting->key))
            copy_setting(section, setting, report);
        else
            tb_report_error(report, trigger->place, "%s: a job's own trigger has the job's data",
                            setting->name);
    }
    return section;
}

static void replace(struct tb_change *change, const struct tb_section *old,
                    struct tb_section *given)
{
    if (old->place.source->is_file) {
        tb_report_failure(&change->report, -EPERM, given->place,
                          "it is defined at %s:%u; change it there and reload",
                          old->place.source->name, old->place.line);
        return;
    }

    struct tb_section *const section = old->kind == given->kind
                                           ? tb_section_ref(given)
                                           : with_trigger(old, given, &change->report);
    if (!section)
        return;

    if (!tb_section_find(section, "plugin") && !tb_section_find(section, "command"))
        section->function = tb_task_ref(old->function);
    rebuild(change, old, section);
    tb_section_unref(section);
}

/* A trigger that has no section yet, and names no job, is that of the job of its name. */
static const struct tb_definition *find_replaced(const struct tb_model *model,
                                                 const struct tb_section *section)
{
    const struct tb_definition *const old = tb_model_find(model, section->kind, section->name);

    if (!old && section->kind == TB_SECTION_TRIGGER && !tb_section_find(section, "job"))
        return tb_model_find(model, TB_SECTION_JOB, section->name);
    return old;
}

int tickbox_config_set(tickbox_scheduler *scheduler, const char *kind, const char *name,
                       const char *const *settings, tickbox_error *error)
{
    enum tb_section_kind found;
    struct tb_change change;
    int result = find_kind(kind, name, &found, error);

    if (result == 0)
        result = tb_change_begin(&change, scheduler, error);
    if (result < 0)
        return result;

    struct tb_section *const section = tb_section_from_code(found, name, settings, &change.report);
    const struct tb_definition *const old = section ? find_replaced(change.model, section) : NULL;

    if (old)
        replace(&change, old->section, section);
    else if (section && tb_model_add(change.model, section, &change.report))
        tb_change_apply(&change);
    tb_section_unref(section);
    return tb_change_end(&change, error);
}

static int remove_by_rebuilding(tickbox_scheduler *scheduler, enum tb_section_kind kind,
                                const char *name, tickbox_error *error)
{
    const char *const word = tb_section_rules[kind].word;
    struct tb_change change;
    tickbox_error cause;
    int result = tb_change_begin(&change, scheduler, error);

    if (result < 0)
        return result;

    const struct tb_definition *const old = tb_model_find(change.model, kind, name);
    if (old)
        rebuild(&change, old->section, NULL);
    else
        tb_report_failure(&change.report, -ENOENT, (struct tb_place){0}, "there is no %s \"%s\"",
                          word, name);

    result = tb_change_end(&change, &cause);
    if (result == -EINVAL)
        return tb_fail(error, -EBUSY, "%s \"%s\" is needed; without it, %s", word, name,
                       cause.message);
    return result < 0 ? tb_fail(error, result, "%s", cause.message) : 0;
}

int tickbox_config_remove(tickbox_scheduler *scheduler, const char *kind, const char *name,
                          tickbox_error *error)
{
    enum tb_section_kind found;
    const int result = find_kind(kind, name, &found, error);

    if (result < 0)
        return result;
    if (found == TB_SECTION_JOB)
        return tickbox_job_remove(scheduler, name, error);
    if (found == TB_SECTION_TRIGGER)
        return tickbox_trigger_remove(scheduler, name, error);
    return remove_by_rebuilding(scheduler, found, name, error);
}
