/* From what was typed after "=" to a value. Our own keys and plugins' options both come here. */
#include "config/syntax/setting.h"

#include "config/syntax/lines.h"
#include "config/syntax/slips.h"
#include "config/syntax/values.h"
#include "config/syntax/variables.h"

#include <stdlib.h>
#include <string.h>

struct tb_setting *tb_setting_new(enum tb_key key, const char *name, const char *typed,
                                  struct tb_place place)
{
    const size_t name_size = strlen(name) + 1;
    const size_t typed_size = strlen(typed) + 1;
    struct tb_setting *const setting = calloc(1, sizeof *setting + name_size + typed_size);

    if (!setting)
        return NULL;
    setting->place = place;
    setting->key = key;
    memcpy(setting->name, name, name_size);
    setting->typed = memcpy(setting->name + name_size, typed, typed_size);
    setting->value = setting->typed;
    return setting;
}

void tb_setting_free(struct tb_setting *setting)
{
    free(setting->decoded);
    free(setting);
}

/* Works in place. */
static char *strip(const struct tb_setting *setting, enum tb_value_type type, char *typed,
                   struct tb_report *report)
{
    bool doubtful;

    if (type != TB_VALUE_TEXT && type != TB_VALUE_PAIR)
        return tb_value_typed(typed);

    typed = tb_value_free_text(typed, &doubtful);
    if (doubtful)
        tb_report_warning(report, setting->place,
                          "%s: what follows \" ;\" or \" #\" is part of the text, not a comment; "
                          "put quotes around the text to say which you mean",
                          setting->name);
    return typed;
}

/* Variables are replaced last, so that quotes and comment marks in them stay as they are. */
static bool add_from_file(const struct tb_setting *setting, enum tb_value_type type,
                          struct tb_text *value, struct tb_report *report)
{
    char *const copy = strdup(setting->typed);
    tickbox_error error;

    if (!copy) {
        tb_report_no_memory(report);
        return false;
    }

    const char *const text = setting->is_block ? copy : strip(setting, type, copy, report);
    const int result = tb_variables_expand(text, value, &error);

    if (result < 0) {
        tb_report_refusal(report, setting->place, setting->name, result, &error);
        tb_report_close_line(report, setting->place);
    } else if (!setting->is_block) {
        tb_warn_of_slips(setting, type, text, report);
    }
    free(copy);
    return result == 0;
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

static void make_absolute(const struct tb_source *source, enum tb_value_type type,
                          struct tb_text *value)
{
    struct tb_text absolute = {0};

    if (type == TB_VALUE_PATHS)
        add_folders(source, value->bytes, &absolute);
    else if (type == TB_VALUE_PATH || (type == TB_VALUE_PLUGIN && strchr(value->bytes, '/')))
        tb_source_add_path(source, value->bytes, &absolute);
    else
        return;
    tb_text_free(value);
    *value = absolute;
}

char *tb_setting_decode(const struct tb_setting *setting, enum tb_value_type type,
                        struct tb_report *report)
{
    struct tb_text value = {0};

    if (!setting->place.source->is_file || type == TB_VALUE_VERBATIM) {
        tb_text_add(&value, setting->typed);
    } else if (!add_from_file(setting, type, &value, report)) {
        tb_text_free(&value);
        return NULL;
    }
    if (value.length > 0 && !value.failed)
        make_absolute(setting->place.source, type, &value);

    char *const decoded = tb_text_take(&value);
    if (!decoded)
        tb_report_no_memory(report);
    return decoded;
}

/* Gives the value, to free, or NULL. Sets `number` in any case. */
static char *evaluate(const struct tb_setting *setting, int64_t *number, struct tb_report *report)
{
    const struct tb_key_rules *const rules = &tb_key_rules[setting->key];
    char *const value = tb_setting_decode(setting, rules->type, report);
    tickbox_error error;

    if (rules->type == TB_VALUE_PAIR && strlen(setting->name) <= strlen(rules->name) + 1)
        tb_report_error(report, setting->place, "%s: write %s.NAME = VALUE", rules->name,
                        rules->name);

    *number = rules->fallback;

    const int result = value && *value ? tb_value_parse(setting->key, value, number, &error) : 0;
    if (result < 0) {
        tb_report_refusal(report, setting->place, setting->name, result, &error);
        *number = rules->fallback;
    }
    return value;
}

void tb_setting_evaluate(struct tb_setting *setting, struct tb_report *report)
{
    char *const value = evaluate(setting, &setting->number, report);

    setting->is_unresolved = !value;
    if (value && strcmp(value, setting->typed) != 0)
        setting->value = setting->decoded = value;
    else
        free(value);
}

void tb_setting_check(const struct tb_setting *setting, struct tb_report *report)
{
    int64_t number;

    free(evaluate(setting, &number, report));
}
