/* The calls that do what a section of a file does. */
#include "config/load.h"
#include "config/sections/jobs.h"
#include "config/sections/triggers.h"
#include "util/error.h"

/* `function` may be NULL. On success the section has a reference of its own to it. */
static int add(tickbox_scheduler *scheduler, enum tb_section_kind kind, const char *name,
               const char *const *settings, struct tb_task *function, tickbox_error *error)
{
    struct tb_change change;
    const int result = tb_change_begin(&change, scheduler, error);

    if (result < 0)
        return result;

    struct tb_section *const section = tb_section_from_code(kind, name, settings, &change.report);
    if (section && function)
        section->function = tb_task_ref(function);
    if (section && tb_model_add(change.model, section, &change.report))
        tb_change_apply(&change);
    tb_section_unref(section);
    return tb_change_end(&change, error);
}

int tickbox_store_open(tickbox_scheduler *scheduler, const char *const *settings,
                       tickbox_error *error)
{
    return add(scheduler, TB_SECTION_STORE, NULL, settings, NULL, error);
}

int tickbox_executor_add(tickbox_scheduler *scheduler, const char *name,
                         const char *const *settings, tickbox_error *error)
{
    return add(scheduler, TB_SECTION_EXECUTOR, name, settings, NULL, error);
}

int tickbox_listener_add(tickbox_scheduler *scheduler, const char *name,
                         const char *const *settings, tickbox_error *error)
{
    return add(scheduler, TB_SECTION_LISTENER, name, settings, NULL, error);
}

int tickbox_calendar_add(tickbox_scheduler *scheduler, const char *name,
                         const char *const *settings, tickbox_error *error)
{
    return add(scheduler, TB_SECTION_CALENDAR, name, settings, NULL, error);
}

int tickbox_job_add(tickbox_scheduler *scheduler, const char *name, const char *const *settings,
                    tickbox_error *error)
{
    return add(scheduler, TB_SECTION_JOB, name, settings, NULL, error);
}

int tickbox_trigger_add(tickbox_scheduler *scheduler, const char *name, const char *const *settings,
                        tickbox_error *error)
{
    return add(scheduler, TB_SECTION_TRIGGER, name, settings, NULL, error);
}

int tickbox_job_add_function(tickbox_scheduler *scheduler, const char *name,
                             const char *const *settings, tickbox_function *function,
                             void *argument, tickbox_destructor *destroy, tickbox_error *error)
{
    if (!function)
        return tb_fail(error, -EINVAL, "the function is NULL");

    struct tb_task *const task = tb_task_new(function, argument, destroy);
    if (!task)
        return tb_fail_memory(error);

    const int result = add(scheduler, TB_SECTION_JOB, name, settings, task, error);
    if (result < 0)
        task->destroy = NULL;
    tb_task_unref(task);
    return result;
}

/*
 * Gives a new [scheduler] section the keys of the program's last one that
 * it does not set itself.
 */
static void keep_earlier_settings(struct tb_change *change, struct tb_section *section)
{
    const struct tb_model *const model = change->model;
    const struct tb_definition *const first =
        tb_model_after(model, TB_SECTION_SCHEDULER, &model->definitions[TB_SECTION_SCHEDULER]);
    struct tb_text pair = {0};

    if (!first || first->section->place.source->is_file)
        return;

    for (const struct tb_setting *old = first->section->settings; old; old = old->next) {
        tb_text_reset(&pair);
        tb_text_format(&pair, "%s=%s", old->name, old->value);
        if (pair.failed)
            tb_report_no_memory(&change->report);
        else if (!tb_section_find(section, old->name))
            tb_section_add_pair(section, pair.bytes, &change->report);
    }
    tb_text_free(&pair);
}

/* The zone and the executor bear on every job, so this builds a new model as a reload does. */
int tickbox_scheduler_configure(tickbox_scheduler *scheduler, const char *const *settings,
                                tickbox_error *error)
{
    struct tb_change change;
    const int result = tb_change_begin(&change, scheduler, error);

    if (result < 0)
        return result;

    struct tb_section *const section =
        tb_section_from_code(TB_SECTION_SCHEDULER, NULL, settings, &change.report);
    if (section)
        keep_earlier_settings(&change, section);

    if (section && tb_change_replace_model(&change)) {
        change.model->file = tb_source_ref(change.previous->file);
        tb_model_add(change.model, section, &change.report);
        tb_change_carry_over(&change, TB_CARRY_BUT_SCHEDULER);
        tb_change_apply(&change);
    }
    tb_section_unref(section);
    return tb_change_end(&change, error);
}

typedef void remover(struct tb_change *change, struct tb_definition *definition);

static int remove_named(tickbox_scheduler *scheduler, enum tb_section_kind kind, const char *name,
                        remover *remove_definition, tickbox_error *error)
{
    struct tb_change change;
    const int result = name ? tb_change_begin(&change, scheduler, error)
                            : tb_fail(error, -EINVAL, "the name is NULL");

    if (result < 0)
        return result;

    struct tb_definition *const definition = tb_model_find(change.model, kind, name);
    if (definition)
        remove_definition(&change, definition);
    else
        tb_report_failure(&change.report, -ENOENT, (struct tb_place){0}, "there is no %s \"%s\"",
                          tb_section_rules[kind].word, name);
    return tb_change_end(&change, error);
}

int tickbox_job_remove(tickbox_scheduler *scheduler, const char *name, tickbox_error *error)
{
    return remove_named(scheduler, TB_SECTION_JOB, name, tb_change_remove_job, error);
}

int tickbox_trigger_remove(tickbox_scheduler *scheduler, const char *name, tickbox_error *error)
{
    return remove_named(scheduler, TB_SECTION_TRIGGER, name, tb_change_remove_trigger, error);
}
