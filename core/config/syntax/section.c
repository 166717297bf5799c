/* Building sections, setting by setting. Files and code both come through here. */
#include "config/syntax/section.h"

#include "config/syntax/unknown_key.h"
#include "config/syntax/values.h"
#include "job/spec.h"
#include "util/basics.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool check_name(enum tb_section_kind kind, const char *name, struct tb_place place,
                       struct tb_report *report)
{
    const struct tb_section_rules *const rules = &tb_section_rules[kind];
    tickbox_error error;

    if (rules->named && !name)
        tb_report_error(report, place, "the section needs a name: [%s NAME]", rules->word);
    else if (!rules->named && name)
        tb_report_error(report, place, "[%s] takes no name", rules->word);
    else if (name && tb_name_check(name, &error) < 0)
        tb_report_error(report, place, "%s", error.message);
    else
        return true;
    return false;
}

struct tb_section *tb_section_new(enum tb_section_kind kind, const char *name,
                                  struct tb_place place, struct tb_report *report)
{
    if (!check_name(kind, name, place, report))
        return NULL;

    const size_t length = name ? strlen(name) : 0;
    struct tb_section *const section = calloc(1, sizeof *section + length + 1);

    if (!section) {
        tb_report_no_memory(report);
        return NULL;
    }
    atomic_init(&section->references, 1);
    section->place = (struct tb_place){tb_source_ref(place.source), place.line};
    section->kind = kind;
    section->settings_end = &section->settings;
    memcpy(section->name, name ? name : "", length + 1);
    return section;
}

struct tb_section *tb_section_ref(struct tb_section *section)
{
    atomic_fetch_add(&section->references, 1);
    return section;
}

void tb_section_unref(struct tb_section *section)
{
    if (!section || atomic_fetch_sub(&section->references, 1) != 1)
        return;

    tb_table_clear(&section->by_name);
    for (struct tb_setting *setting = section->settings, *next; setting; setting = next) {
        next = setting->next;
        tb_setting_free(setting);
    }
    if (section->function)
        tb_task_unref(section->function);
    tb_source_unref(section->place.source);
    free(section);
}

const struct tb_setting *tb_section_find(const struct tb_section *section, const char *name)
{
    const struct tb_entry *const entry = section ? tb_table_find(&section->by_name, name) : NULL;

    return entry ? TB_CONST_CONTAINER(entry, struct tb_setting, entry) : NULL;
}

static void fold_key(char *name)
{
    for (; *name && *name != '.'; name++) {
        if (*name >= 'A' && *name <= 'Z')
            *name = (char)(*name - 'A' + 'a');
        else if (*name == '-')
            *name = '_';
    }
}

static bool has_room(const struct tb_section *section, const char *name, struct tb_place place,
                     struct tb_report *report)
{
    const struct tb_setting *const first = tb_section_find(section, name);

    if (first && place.line > 0)
        tb_report_error(report, place, "%s: repeated; it is first set on line %u", name,
                        first->place.line);
    else if (first)
        tb_report_error(report, place, "%s: repeated", name);
    else if (section->by_name.count == TB_MAX_SETTINGS)
        tb_report_error(report, place, "the section has more than %d keys", TB_MAX_SETTINGS);
    else
        return true;
    return false;
}

/* Gives the new setting, which has its value as it was typed, or NULL after reporting. */
static struct tb_setting *append(struct tb_section *section, char *name, const char *value,
                                 unsigned line, struct tb_report *report)
{
    const struct tb_place place = {section->place.source, line};

    if (*name == '\0' || strlen(name) > TB_MAX_KEY_BYTES) {
        tb_report_error(report, place, "expected a key of 1 to %d bytes before \"=\"",
                        TB_MAX_KEY_BYTES);
        return NULL;
    }
    fold_key(name);

    const enum tb_key found = tb_key_find(name);
    const enum tb_key key = tb_key_is_in(found, section->kind) ? found : TB_KEY_OTHER;
    if (key == TB_KEY_OTHER && !tb_section_rules[section->kind].has_options) {
        tb_report_unknown_key(report, section->kind, name, place, NULL);
        return NULL;
    }
    if (!has_room(section, name, place, report))
        return NULL;

    struct tb_setting *const setting = tb_setting_new(key, name, value, place);
    if (!setting) {
        tb_report_no_memory(report);
        return NULL;
    }
    *section->settings_end = setting;
    section->settings_end = &setting->next;
    tb_table_add(&section->by_name, &setting->entry, setting->name);
    return setting;
}

bool tb_section_may_yield(const struct tb_section *section, enum tb_key key)
{
    return key != TB_KEY_OTHER && tb_key_rules[key].yields &&
           tb_section_rules[section->kind].has_options;
}

static void evaluate(const struct tb_section *section, struct tb_setting *setting,
                     struct tb_report *report)
{
    if (tb_section_may_yield(section, setting->key)) {
        /* What is wrong with it is told later, unless it turns out to be a plugin's option. */
        struct tb_report withheld = {0};

        tb_setting_evaluate(setting, &withheld);
        if (tb_report_finish(&withheld, NULL, false, NULL) == -ENOMEM)
            tb_report_no_memory(report);
    } else if (setting->key != TB_KEY_OTHER) {
        tb_setting_evaluate(setting, report);
    }
}

void tb_section_add(struct tb_section *section, char *name, const char *value, unsigned line,
                    struct tb_report *report)
{
    struct tb_setting *const setting = append(section, name, value, line, report);

    if (setting)
        evaluate(section, setting, report);
}

void tb_section_add_block(struct tb_section *section, char *name, const char *value, unsigned line,
                          struct tb_report *report)
{
    struct tb_setting *const setting = append(section, name, value, line, report);

    if (setting) {
        setting->is_block = true;
        evaluate(section, setting, report);
    }
}

void tb_section_add_pair(struct tb_section *section, const char *pair, struct tb_report *report)
{
    char *const copy = strdup(pair);
    char *value = copy;
    char *const name = strsep(&value, "=");

    if (!copy)
        tb_report_no_memory(report);
    else if (!value)
        tb_report_error(report, section->place, "a setting lacks \"=\"; write \"key=value\"");
    else
        tb_section_add(section, name, value, section->place.line, report);
    free(copy);
}

struct tb_section *tb_section_from_code(enum tb_section_kind kind, const char *name,
                                        const char *const *pairs, struct tb_report *report)
{
    struct tb_source *const source = tb_source_for_code(tb_section_rules[kind].word, name);

    if (!source) {
        tb_report_no_memory(report);
        return NULL;
    }

    struct tb_section *const section =
        tb_section_new(kind, name, (struct tb_place){source, 0}, report);
    for (; section && pairs && *pairs && !tb_report_is_full(report); pairs++)
        tb_section_add_pair(section, *pairs, report);
    tb_source_unref(source);
    return section;
}
