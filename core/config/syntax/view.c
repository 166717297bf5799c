/* Laying a section over [defaults]. */
#include "config/syntax/view.h"

#include "plugin/plugins.h"
#include "util/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_single(const struct tb_setting *setting)
{
    return setting->key != TB_KEY_OTHER && setting->key != TB_KEY_DATA;
}

/* "${NAME:-}" says that a key may be absent. A variable that is merely empty is a deployment's
 * slip. */
static void check_presence(const struct tb_setting *setting, bool has_default,
                           struct tb_report *report)
{
    const bool has_variable = setting->place.source->is_file && strstr(setting->typed, "${");

    if (*setting->value != '\0' ||
        (has_variable ? strstr(setting->typed, ":-}") != NULL : has_default))
        return;
    tb_report_error(report, setting->place, "%s: the value is missing%s", setting->name,
                    has_variable ? ", as its variable is empty; ${NAME:-} would allow that" : "");
}

void tb_view_init(struct tb_view *view, const struct tb_section *section,
                  const struct tb_section *defaults, struct tb_report *report)
{
    const struct tb_setting *setting;

    *view = (struct tb_view){.section = section, .defaults = defaults};
    for (setting = defaults ? defaults->settings : NULL; setting; setting = setting->next) {
        if (is_single(setting) && *setting->value && tb_key_is_in(setting->key, section->kind)) {
            view->settings[setting->key] = setting;
            view->inherited[setting->key] = true;
        }
    }

    for (setting = section->settings; setting; setting = setting->next) {
        if (!is_single(setting))
            continue;
        if (!tb_section_may_yield(section, setting->key))
            check_presence(setting, view->inherited[setting->key], report);
        view->settings[setting->key] = *setting->value ? setting : NULL;
        view->inherited[setting->key] = false;
    }
}

void tb_view_yield(struct tb_view *view, const struct tickbox_plugin *plugin,
                   struct tb_report *report)
{
    for (enum tb_key key = 0; key < TB_KEYS; key++) {
        const char *const name = tb_key_rules[key].name;

        if (!tb_section_may_yield(view->section, key))
            continue;

        const struct tb_setting *const own = tb_section_find(view->section, name);

        if (plugin && tb_option_find(plugin, name))
            view->settings[key] = NULL;
        else if (view->settings[key])
            tb_setting_check(view->settings[key], report);
        else if (own)
            check_presence(own, tb_section_find(view->defaults, name) != NULL, report);
    }
}

const char *tb_view_text(const struct tb_view *view, enum tb_key key)
{
    return view->settings[key] ? view->settings[key]->value : NULL;
}

int64_t tb_view_number(const struct tb_view *view, enum tb_key key)
{
    return view->settings[key] ? view->settings[key]->number : tb_key_rules[key].fallback;
}

struct tb_place tb_view_place(const struct tb_view *view, enum tb_key key)
{
    return key < TB_KEYS && view->settings[key] ? view->settings[key]->place : view->section->place;
}

bool tb_view_is_written(const struct tb_view *view, enum tb_key key)
{
    return key < TB_KEYS && view->settings[key] && !view->inherited[key];
}

void tb_view_rule_out(struct tb_view *view, enum tb_key key, const char *reason,
                      struct tb_report *report)
{
    if (tb_view_is_written(view, key))
        tb_report_error(report, tb_view_place(view, key), "%s: %s", tb_key_rules[key].name, reason);
    view->settings[key] = NULL;
}

void tb_view_drop_default(struct tb_view *view, enum tb_key key)
{
    if (view->inherited[key])
        view->settings[key] = NULL;
}

uint64_t tb_view_hash(uint64_t hash, const struct tb_view *view, enum tb_key first,
                      enum tb_key last, const struct tb_pairs *pairs)
{
    for (enum tb_key key = first; key <= last; key++) {
        if (view->settings[key])
            hash =
                tb_hash_text(tb_hash_text(hash, tb_key_rules[key].name), tb_view_text(view, key));
    }
    for (const char *const *pair = tb_pairs_all(pairs); *pair; pair++)
        hash = tb_hash_text(hash, *pair);
    return hash;
}

void tb_pair_list_add(struct tb_pair_list *list, const char *name, const char *value)
{
    tb_text_add(&list->text, name);
    tb_text_add(&list->text, "=");
    tb_text_add_bytes(&list->text, value, strlen(value) + 1);
    list->count++;
}

static int make_map(const struct tb_pair_list *list, struct tb_pairs **map)
{
    const char **const pairs = list->text.failed ? NULL : calloc(list->count + 1, sizeof *pairs);
    const char *pair = list->text.bytes;

    if (!pairs)
        return -ENOMEM;
    for (size_t i = 0; i < list->count; i++, pair += strlen(pair) + 1)
        pairs[i] = pair;

    const int result = tb_pairs_new(NULL, pairs, map);
    free(pairs);
    return result;
}

struct tb_pairs *tb_pair_list_finish(struct tb_pair_list *list, struct tb_place place,
                                     struct tb_report *report)
{
    struct tb_pairs *map = NULL;
    const int result = list->count > 0 || list->text.failed ? make_map(list, &map) : 0;

    if (result == -ENOMEM)
        tb_report_no_memory(report);
    else if (result < 0)
        tb_report_error(report, place, "the options or the data take more than %d bytes",
                        TB_PAIRS_MAX_BYTES);
    tb_text_free(&list->text);
    return map;
}

static void add_data(struct tb_pair_list *list, const struct tb_section *section)
{
    for (const struct tb_setting *setting = section ? section->settings : NULL; setting;
         setting = setting->next) {
        const char *const dot = strchr(setting->name, '.');

        if (setting->key == TB_KEY_DATA && dot && dot[1])
            tb_pair_list_add(list, dot + 1, setting->value);
    }
}

struct tb_pairs *tb_section_data(const struct tb_section *section,
                                 const struct tb_section *defaults, struct tb_report *report)
{
    struct tb_pair_list list = {0};

    add_data(&list, defaults);
    add_data(&list, section);
    return tb_pair_list_finish(&list, section->place, report);
}
