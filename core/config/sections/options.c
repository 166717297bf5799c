/* Finding the plugin of a section, and checking its options. */
#include "config/sections/options.h"

#include "config/syntax/unknown_key.h"
#include "plugin/search.h"
#include "util/error.h"
#include "util/owned_table.h"

#include <stdlib.h>
#include <string.h>

struct found_plugin {
    struct tb_entry entry;
    const struct tb_plugin *plugin;
};

/* Loading a plugin runs its code, so this comes first. */
static int check_writers(const struct tb_model *model, const char *name, tickbox_error *error)
{
    if (!model->file)
        return 0;
    if (strchr(name, '/'))
        return tb_check_plugin_writers(&model->file->trusted, name, error);

    char *const folders = tb_search_folders(model->plugin_path);
    char *path = NULL;
    int result = folders ? tb_search_file(folders, name, &path) : -ENOMEM;

    if (result == 0)
        result = tb_check_plugin_writers(&model->file->trusted, path, error);
    else
        result = result == -ENOMEM ? tb_fail_memory(error) : 0;
    free(path);
    free(folders);
    return result;
}

int tb_config_check_plugin_path(tickbox_scheduler *scheduler, tickbox_error *error)
{
    struct tb_config *const config = tb_engine_layers(scheduler)->config;
    struct tb_plugin_names found = {0};
    int result = 0;

    pthread_mutex_lock(&config->lock);
    if (config->model->plugin_path && tb_search_names(config->model->plugin_path, &found) < 0)
        result = tb_fail_memory(error);
    for (size_t i = 0; i < found.count && result == 0; i++)
        result = check_writers(config->model, found.names[i], error);
    pthread_mutex_unlock(&config->lock);

    tb_plugin_names_free(&found);
    return result;
}

int tb_change_find_plugin(struct tb_change *change, const char *name, tickbox_plugin_kind kind,
                          const struct tb_plugin **plugin, tickbox_error *error)
{
    struct found_plugin *found = tb_owned_table_find(&change->found_plugins, name);

    if (found && found->plugin->descriptor->kind == kind) {
        *plugin = found->plugin;
        return 0;
    }

    int result = check_writers(change->model, name, error);

    if (result >= 0)
        result = tb_plugins_find(change->scheduler, name, kind, change->model->plugin_path, plugin,
                                 error);
    if (result < 0 || found)
        return result;

    found = tb_owned_table_add(&change->found_plugins, name, sizeof *found);
    if (!found)
        return tb_fail_memory(error);
    found->plugin = *plugin;
    return 0;
}

static enum tb_value_type value_type(const tickbox_option *option)
{
    static const enum tb_value_type types[] = {
        [TICKBOX_OPTION_TEXT] = TB_VALUE_TEXT,       [TICKBOX_OPTION_INTEGER] = TB_VALUE_INTEGER,
        [TICKBOX_OPTION_BOOLEAN] = TB_VALUE_BOOLEAN, [TICKBOX_OPTION_DURATION] = TB_VALUE_DURATION,
        [TICKBOX_OPTION_PATH] = TB_VALUE_PATH,       [TICKBOX_OPTION_VERBATIM] = TB_VALUE_VERBATIM,
        [TICKBOX_OPTION_PAIRS] = TB_VALUE_PAIR,      [TICKBOX_OPTION_SIZE] = TB_VALUE_WORDS,
        [TICKBOX_OPTION_CHOICE] = TB_VALUE_WORDS,    [TICKBOX_OPTION_LIST] = TB_VALUE_TEXT,
    };

    return types[option->type];
}

/* This and the functions that call it return whether every value was good. */
static bool add_option(struct tb_pair_list *list, const tickbox_plugin *plugin,
                       const tickbox_option *option, const struct tb_setting *setting,
                       struct tb_report *report)
{
    char *const value = tb_setting_decode(setting, value_type(option), report);
    tickbox_error error;

    if (!value)
        return false;

    const int result = tb_plugin_check_value(plugin, option, value, &error);
    if (result < 0)
        tb_report_refusal(report, setting->place, setting->name, result, &error);
    else
        tb_pair_list_add(list, setting->name, value);
    free(value);
    return result == 0;
}

/* The option that a setting sets, or NULL. */
static const tickbox_option *find_option(const tickbox_plugin *plugin,
                                         const struct tb_setting *setting)
{
    const bool is_ours = setting->key != TB_KEY_OTHER && !tb_key_rules[setting->key].yields;

    return is_ours ? NULL : tb_option_find(plugin, setting->name);
}

static bool add_defaults(struct tb_pair_list *list, const tickbox_plugin *plugin,
                         const struct tb_section *defaults, struct tb_report *report)
{
    bool all_good = true;

    for (const struct tb_setting *setting = defaults ? defaults->settings : NULL; setting;
         setting = setting->next) {
        const tickbox_option *const option = find_option(plugin, setting);

        if (option)
            all_good &= add_option(list, plugin, option, setting, report);
    }
    return all_good;
}

static bool add_own(struct tb_pair_list *list, const tickbox_plugin *plugin,
                    const struct tb_section *section, struct tb_report *report)
{
    bool all_good = true;

    for (const struct tb_setting *setting = section->settings; setting; setting = setting->next) {
        const tickbox_option *const option = find_option(plugin, setting);

        if (option)
            all_good &= add_option(list, plugin, option, setting, report);
        else if (tb_option_find(plugin, setting->name))
            tb_report_warning(report, setting->place,
                              "%s: this is tickbox's own key; plugin \"%s\" does not get it",
                              setting->name, plugin->name);
        else if (setting->key == TB_KEY_OTHER)
            tb_report_unknown_key(report, section->kind, setting->name, setting->place, plugin);
    }
    return all_good;
}

static bool sets_option(const struct tb_section *section, const tickbox_plugin *plugin,
                        const tickbox_option *option)
{
    for (const struct tb_setting *setting = section ? section->settings : NULL; setting;
         setting = setting->next) {
        if (find_option(plugin, setting) == option)
            return true;
    }
    return false;
}

/* The line of the option that a message of the plugin's begins with, or else the section's. */
static struct tb_place blamed_place(const struct tb_definition *definition,
                                    const struct tb_section *defaults, const char *message)
{
    const tickbox_plugin *const plugin = definition->use.plugin->descriptor;
    tickbox_error key;

    tb_error_set(&key, "%.*s", (int)strcspn(message, ":"), message);

    const tickbox_option *const option = tb_option_find(plugin, key.message);
    const struct tb_setting *setting =
        option ? tb_section_find(definition->section, key.message) : NULL;

    if (option && !setting)
        setting = tb_section_find(defaults, key.message);
    return setting ? setting->place : definition->section->place;
}

static void validate(struct tb_change *change, const struct tb_definition *definition,
                     const struct tb_section *defaults)
{
    tickbox_error error;
    const int result = tb_plugin_validate(definition->use.plugin->descriptor,
                                          tb_pairs_all(definition->use.options), &error);

    if (result == -ENOMEM)
        tb_report_no_memory(&change->report);
    else if (result < 0)
        tb_report_error(&change->report, blamed_place(definition, defaults, error.message), "%s",
                        error.message);
}

void tb_change_check_options(struct tb_change *change, struct tb_definition *definition,
                             const struct tb_section *defaults)
{
    const struct tb_section *const section = definition->section;
    const tickbox_plugin *const plugin = definition->use.plugin->descriptor;
    struct tb_pair_list list = {0};

    /* Whoever only uses the store need not have the variables that other plugins' options name. */
    if (tb_purpose_is_store_only(change->purpose) && section->kind != TB_SECTION_STORE)
        return;

    bool all_good = add_defaults(&list, plugin, defaults, &change->report);

    all_good &= add_own(&list, plugin, section, &change->report);

    const bool has_options = list.count > 0;
    definition->use.options = tb_pair_list_finish(&list, section->place, &change->report);
    if (has_options && !definition->use.options)
        all_good = false;

    for (const tickbox_option *option = plugin->options; option && option->name; option++) {
        if ((option->flags & TICKBOX_OPTION_REQUIRED) && !sets_option(section, plugin, option) &&
            !sets_option(defaults, plugin, option)) {
            tb_report_error(&change->report, section->place, "plugin \"%s\" needs the key \"%s\"",
                            plugin->name, option->name);
            all_good = false;
        }
    }
    if (all_good)
        validate(change, definition, defaults);
}

void tb_change_check_plugin(struct tb_change *change, struct tb_definition *definition,
                            tickbox_plugin_kind kind)
{
    const struct tb_section *const section = definition->section;
    const struct tb_plugin *plugin;
    struct tb_view view;
    tickbox_error error;
    int result = -ENOENT;

    tb_view_init(&view, section, NULL, &change->report);

    const char *const written = tb_view_text(&view, TB_KEY_PLUGIN);
    if (written || (*section->name && !strchr(section->name, '/')))
        result =
            tb_change_find_plugin(change, written ? written : section->name, kind, &plugin, &error);

    if (result == 0) {
        definition->use.plugin = plugin;
        tb_change_check_options(change, definition, NULL);
    } else if (written || result == -ENOMEM || result == -EPERM) {
        tb_report_refusal(&change->report, tb_view_place(&view, TB_KEY_PLUGIN), "plugin", result,
                          &error);
    } else {
        tb_report_error(&change->report, section->place, "the %s needs the key \"plugin\"",
                        tb_section_rules[section->kind].word);
    }
}

int tb_change_instantiate(const struct tb_change *change, const struct tb_definition *definition,
                          struct tb_instance *instance, tickbox_error *error)
{
    const struct tb_section *const section = definition->section;

    return tb_plugin_instantiate(change->scheduler, definition->use.plugin,
                                 *section->name ? section->name
                                                : tb_section_rules[section->kind].word,
                                 tb_pairs_all(definition->use.options), instance, error);
}
