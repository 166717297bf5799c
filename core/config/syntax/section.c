/* Building sections, setting by setting. Files and code both come through here. */
#include "config/syntax/section.h"

#include "config/syntax/lines.h"
#include "config/syntax/values.h"
#include "job/spec.h"

#include <stdlib.h>
#include <string.h>

static const char KEY_LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789_";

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

    for (struct tb_setting *setting = section->settings, *next; setting; setting = next) {
        next = setting->next;
        free(setting);
    }
    if (section->function)
        tb_task_unref(section->function);
    tb_source_unref(section->place.source);
    free(section);
}

const struct tb_setting *tb_section_find(const struct tb_section *section, const char *name)
{
    const struct tb_setting *setting = section ? section->settings : NULL;

    while (setting && strcmp(setting->name, name) != 0)
        setting = setting->next;
    return setting;
}

static bool is_pairs(const tickbox_plugin *plugin, const char *name)
{
    for (const tickbox_option *option = plugin->options; option && option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return option->type == TICKBOX_OPTION_PAIRS;
    }
    return false;
}

void tb_report_unknown_key(struct tb_report *report, enum tb_section_kind kind, const char *name,
                           struct tb_place place, const struct tickbox_plugin *plugin)
{
    /* In a line that lacks its "=", what follows the first word may be a secret. */
    const size_t word = strspn(name, KEY_LETTERS);
    const char *const rest = name[word] == '\0' ? "" : name[word] == '.' ? ".*" : "...";
    const enum tb_key key = tb_key_find(name);
    char stem[TB_MAX_KEY_BYTES + 1];
    struct tb_nearest nearest = {.typed = stem};

    for (enum tb_section_kind home = 0; home < TB_SECTION_KINDS; home++) {
        if (home != TB_SECTION_DEFAULTS && tb_key_is_in(key, home)) {
            tb_report_error(report, place, "%s: not a key of [%s], but of [%s]",
                            tb_key_rules[key].name, tb_section_rules[kind].word,
                            tb_section_rules[home].word);
            return;
        }
    }

    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "."), name);
    tb_keys_offer(kind, &nearest);
    for (const tickbox_option *option = plugin ? plugin->options : NULL; option && option->name;
         option++)
        tb_nearest_offer(&nearest, option->name);

    if (plugin && nearest.name && nearest.distance == 0 && is_pairs(plugin, nearest.name))
        tb_report_error(report, place, "%s: write %s.NAME = VALUE", nearest.name, nearest.name);
    else if (nearest.name || !plugin)
        tb_report_error(report, place, "unknown key \"%.*s%s\"%s", (int)word, name, rest,
                        tb_hint_nearest(&nearest).text);
    else
        tb_report_error(report, place,
                        "unknown key \"%.*s%s\"; \"tickbox plugins %s\" lists the plugin's options",
                        (int)word, name, rest, plugin->name);
}

char *tb_free_text(char *value, const char *name, struct tb_place place, struct tb_report *report)
{
    bool doubtful;

    value = tb_value_free_text(value, &doubtful);
    if (doubtful)
        tb_report_warning(report, place,
                          "%s: what follows \" ;\" or \" #\" is part of the text, not a comment; "
                          "put quotes around the text to say which you mean",
                          name);
    return value;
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

/* Where a new setting goes, or NULL after reporting why it cannot. */
static struct tb_setting **find_end(struct tb_section *section, const char *name,
                                    struct tb_place place, struct tb_report *report)
{
    struct tb_setting **end = &section->settings;
    size_t count = 0;

    for (; *end; end = &(*end)->next, count++) {
        if (strcmp((*end)->name, name) != 0)
            continue;
        if (place.line > 0)
            tb_report_error(report, place, "%s: repeated; it is first set on line %u", name,
                            (*end)->place.line);
        else
            tb_report_error(report, place, "%s: repeated", name);
        return NULL;
    }
    if (count == TB_MAX_SETTINGS) {
        tb_report_error(report, place, "the section has more than %d keys", TB_MAX_SETTINGS);
        return NULL;
    }
    return end;
}

static void add_folders(const struct tb_source *source, char *list, struct tb_text *text)
{
    for (char *folder; (folder = strsep(&list, ":"));) {
        folder = tb_trim(folder);
        if (*folder == '\0')
            continue;
        tb_text_add(text, text->length > 0 ? ":" : "");
        tb_source_add_path(source, folder, text);
    }
}

/* Adds the value of one of our own keys in the form that the rest of the code uses. */
static void add_value(enum tb_key key, const char *name, char *value, struct tb_place place,
                      struct tb_text *text, struct tb_report *report)
{
    const enum tb_value_type type = tb_key_rules[key].type;

    if (place.source->is_file && type == TB_VALUE_PAIR)
        value = tb_free_text(value, name, place, report);
    else if (place.source->is_file)
        value = tb_value_typed(value);

    if (type == TB_VALUE_PATHS)
        add_folders(place.source, value, text);
    else if ((type == TB_VALUE_PATH && *value) || (type == TB_VALUE_PLUGIN && strchr(value, '/')))
        tb_source_add_path(place.source, value, text);
    else
        tb_text_add(text, value);
}

static struct tb_setting *new_setting(enum tb_key key, const char *name, const char *value,
                                      struct tb_place place)
{
    const size_t name_size = strlen(name) + 1;
    const size_t value_size = strlen(value) + 1;
    struct tb_setting *const setting = calloc(1, sizeof *setting + name_size + value_size);

    if (!setting)
        return NULL;
    setting->place = place;
    setting->key = key;
    memcpy(setting->name, name, name_size);
    setting->value = memcpy(setting->name + name_size, value, value_size);
    return setting;
}

/* A bad value stays, with its key's fallback, so that its absence causes no further errors. */
static void check_value(struct tb_setting *setting, struct tb_report *report)
{
    const struct tb_key_rules *const rules = &tb_key_rules[setting->key];
    tickbox_error error;

    if (rules->type == TB_VALUE_PAIR && strlen(setting->name) <= strlen(rules->name) + 1)
        tb_report_error(report, setting->place, "%s: write %s.NAME = VALUE", rules->name,
                        rules->name);
    if (*setting->value == '\0')
        return;

    const int result = tb_value_parse(setting->key, setting->value, &setting->number, &error);
    if (result < 0) {
        tb_report_refusal(report, setting->place, setting->name, result, &error);
        setting->number = rules->fallback;
    }
}

void tb_section_add(struct tb_section *section, char *name, char *value, unsigned line,
                    struct tb_report *report)
{
    const struct tb_place place = {section->place.source, line};
    struct tb_text text = {0};

    if (*name == '\0' || strlen(name) > TB_MAX_KEY_BYTES) {
        tb_report_error(report, place, "expected a key of 1 to %d bytes before \"=\"",
                        TB_MAX_KEY_BYTES);
        return;
    }
    fold_key(name);

    const enum tb_key found = tb_key_find(name);
    const enum tb_key key = tb_key_is_in(found, section->kind) ? found : TB_KEY_OTHER;
    if (key == TB_KEY_OTHER && !tb_section_rules[section->kind].has_options) {
        tb_report_unknown_key(report, section->kind, name, place, NULL);
        return;
    }

    struct tb_setting **const end = find_end(section, name, place, report);
    if (!end)
        return;

    if (key == TB_KEY_OTHER)
        tb_text_add(&text, value);
    else
        add_value(key, name, value, place, &text, report);
    *end = text.failed ? NULL : new_setting(key, name, tb_text_string(&text), place);
    tb_text_free(&text);

    if (!*end)
        tb_report_no_memory(report);
    else if (key != TB_KEY_OTHER)
        check_value(*end, report);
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
