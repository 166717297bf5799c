/* From `executor` keys and [executor] sections to executors, one for each name. */
#include "config/sections/executors.h"

#include "config/sections/options.h"
#include "util/error.h"

#include <string.h>

static const char DEFAULT_EXECUTOR[] = "non-overlapping-pool";

bool tb_executor_ignores_overlap(const struct tb_definition *executor)
{
    const struct tb_plugin *const plugin = executor->use.plugin;

    return plugin &&
           tb_executor_functions(plugin->descriptor->functions, plugin->descriptor->abi_version)
                   .overlap == TICKBOX_OVERLAP_UNSUPPORTED;
}

static int find_plugin(struct tb_change *change, const char *name, struct tb_place place,
                       const struct tb_plugin **plugin, tickbox_error *error)
{
    struct tb_text path = {0};
    int result = -ENOMEM;

    if (strchr(name, '/'))
        tb_source_add_path(place.source, name, &path);
    else
        tb_text_add(&path, name);
    if (!path.failed)
        result = tb_change_find_plugin(change, path.bytes, TICKBOX_PLUGIN_EXECUTOR, plugin, error);
    tb_text_free(&path);
    return result;
}

static struct tb_definition *add_implied(struct tb_change *change, const char *name,
                                         struct tb_place place, const struct tb_plugin *plugin)
{
    struct tb_section *const section =
        tb_section_new(TB_SECTION_EXECUTOR, name, place, &change->report);

    if (!section)
        return NULL;
    section->implied = true;

    struct tb_definition *const definition = tb_model_add(change->model, section, &change->report);
    if (definition) {
        definition->use.plugin = plugin;
        tb_change_check_options(change, definition, NULL);
    }
    tb_section_unref(section);
    return definition;
}

struct tb_definition *tb_change_find_executor(struct tb_change *change, const char *name,
                                              struct tb_place place)
{
    struct tb_definition *const known = tb_model_find(change->model, TB_SECTION_EXECUTOR, name);
    const struct tb_plugin *plugin;
    tickbox_error error;

    if (known)
        return known;

    const int result = find_plugin(change, name, place, &plugin, &error);
    if (result == 0)
        return add_implied(change, name, place, plugin);

    const struct tb_hint hint =
        tb_hint_from_table(&change->report, &change->model->names[TB_SECTION_EXECUTOR], name);
    if (result == -ENOENT && *hint.text)
        tb_error_set(&error, "no [executor] section or plugin is called \"%s\"%s", name, hint.text);
    tb_report_refusal(&change->report, place, "executor", result, &error);
    return NULL;
}

void tb_change_check_executors(struct tb_change *change)
{
    struct tb_model *const model = change->model;
    const struct tb_setting *const chosen = model->scheduler.settings[TB_KEY_EXECUTOR];

    TB_EACH_NEW (each, change, TB_SECTION_EXECUTOR)
        tb_change_check_plugin(change, each, TICKBOX_PLUGIN_EXECUTOR);

    if (!change->previous)
        return;
    if (chosen)
        model->default_executor = tb_change_find_executor(change, chosen->value, chosen->place);
    else if (model->file && !tb_engine_has_hook(change->scheduler))
        model->default_executor =
            tb_change_find_executor(change, DEFAULT_EXECUTOR, (struct tb_place){model->file, 0});
}

static int prepare(struct tb_change *change, struct tb_definition *definition, tickbox_error *error)
{
    const char *const name = definition->section->name;
    const struct tb_definition *const old =
        tb_model_find(change->previous, TB_SECTION_EXECUTOR, name);
    struct tb_instance instance;

    if (old && old->executor && tb_plugin_binding_equal(&old->use, &definition->use)) {
        definition->executor = tb_executor_ref(old->executor);
        return 0;
    }

    int result = tb_change_instantiate(change, definition, &instance, error);
    if (result < 0)
        return result;

    result = tb_executor_new(change->scheduler, name, &instance, &definition->executor, error);
    if (result < 0)
        instance.release(instance.owner);
    return result;
}

void tb_change_prepare_executors(struct tb_change *change)
{
    if (change->purpose != TB_PURPOSE_RUN && change->purpose != TB_PURPOSE_SIMULATE)
        return;

    TB_EACH_NEW (each, change, TB_SECTION_EXECUTOR) {
        tickbox_error error;
        const int result = prepare(change, each, &error);

        if (result < 0)
            tb_change_report_init(change, each, result, &error);
    }
}

void tb_change_commit_executors(struct tb_change *change)
{
    const struct tb_definition *const chosen = change->model->default_executor;

    TB_EACH_NEW (each, change, TB_SECTION_EXECUTOR) {
        if (each->executor)
            tb_executor_publish(each->executor);
    }
    if (change->previous)
        tb_engine_set_default_executor(change->scheduler, chosen ? chosen->executor : NULL);
}
