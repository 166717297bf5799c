/* A plugin's options: finding them, checking their values and storing those in an instance. */
#include "plugin/options.h"

#include "plugin/plugins.h"
#include "time/duration.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/nearest.h"
#include "util/size.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_QUOTED_KEY = 128 };

union value {
    const char *text;
    const char *const *pairs;
    int64_t number;
    bool truth;
};

static int parse_text(const char *text, union value *value, tickbox_error *error)
{
    (void)error;
    value->text = text;
    return 0;
}

static int parse_integer(const char *text, union value *value, tickbox_error *error)
{
    char *end;

    errno = 0;
    value->number = strtoimax(text, &end, 10);
    if (end == text || *end != '\0')
        return tb_fail(error, -EINVAL, "\"%s\" is not a whole number", text);
    return errno == ERANGE ? tb_fail(error, -EINVAL, "%s is out of range", text) : 0;
}

static int parse_boolean(const char *text, union value *value, tickbox_error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

    for (size_t i = 0; i < TB_COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            value->truth = i % 2 == 1;
            return 0;
        }
    }
    return tb_fail(error, -EINVAL, "\"%s\" is neither yes nor no", text);
}

static int parse_duration(const char *text, union value *value, tickbox_error *error)
{
    return tb_duration_parse(text, &value->number, error);
}

static int parse_size(const char *text, union value *value, tickbox_error *error)
{
    return tb_size_parse(text, 0, &value->number, error);
}

static const struct type {
    const char *name;
    size_t size;
    int (*parse)(const char *text, union value *value, tickbox_error *error);
    bool is_number;
} types[] = {
    [TICKBOX_OPTION_TEXT] = {"text", sizeof(char *), parse_text, false},
    [TICKBOX_OPTION_INTEGER] = {"integer", sizeof(int64_t), parse_integer, true},
    [TICKBOX_OPTION_BOOLEAN] = {"boolean", sizeof(bool), parse_boolean, false},
    [TICKBOX_OPTION_DURATION] = {"duration", sizeof(tickbox_duration), parse_duration, true},
    [TICKBOX_OPTION_PATH] = {"path", sizeof(char *), parse_text, false},
    [TICKBOX_OPTION_VERBATIM] = {"verbatim", sizeof(char *), parse_text, false},
    [TICKBOX_OPTION_PAIRS] = {"pairs", sizeof(char **), parse_text, false},
    [TICKBOX_OPTION_SIZE] = {"size", sizeof(int64_t), parse_size, true},
};

const char *tb_option_type_name(tickbox_option_type type)
{
    return (size_t)type < TB_COUNT(types) ? types[type].name : NULL;
}

size_t tb_option_size(const tickbox_option *option)
{
    return types[option->type].size;
}

static int parse(const tickbox_option *option, const char *text, union value *value,
                 tickbox_error *error)
{
    const struct type *const type = &types[option->type];

    if (*text == '\0' && (option->flags & TICKBOX_OPTION_REQUIRED))
        return tb_fail(error, -EINVAL, "the value is missing");
    if (type->parse(text, value, error) < 0) {
        if (option->flags & TICKBOX_OPTION_SECRET)
            tb_error_set(error, "the value is not a valid %s", type->name);
        return -EINVAL;
    }
    if (type->is_number && (option->flags & TICKBOX_OPTION_POSITIVE) && value->number <= 0)
        return tb_fail(error, -EINVAL, "the value must be above zero");
    return 0;
}

int tb_plugin_check_value(const tickbox_plugin *descriptor, const tickbox_option *option,
                          const char *value, tickbox_error *error)
{
    const bool may_check = descriptor->kind == TICKBOX_PLUGIN_JOB && descriptor->abi_version >= 2;
    const tickbox_job_functions *const job = may_check ? descriptor->functions : NULL;
    const int result = tb_option_check(option, value, error);
    tickbox_error cause = {"the value is not valid"};

    if (result < 0 || !job || !job->check || job->check(option->name, value, &cause) == 0)
        return result;
    return tb_fail(error, -EINVAL, "%.*s", (int)sizeof cause.message - 1, cause.message);
}

int tb_option_check(const tickbox_option *option, const char *value, tickbox_error *error)
{
    union value unused;

    return parse(option, value, &unused, error);
}

/* Whether `key`, which may go on with "=VALUE", sets the option. */
static bool sets(const char *key, const tickbox_option *option)
{
    for (const char *name = option->name; *name; name++, key++) {
        const int letter = *key >= 'A' && *key <= 'Z' ? *key - 'A' + 'a' : *key;

        if ((letter == '-' ? '_' : letter) != *name)
            return false;
    }
    if (option->type == TICKBOX_OPTION_PAIRS && *key != '.')
        return false;
    if (option->type == TICKBOX_OPTION_PAIRS)
        return key[1] != '\0' && key[1] != '=';
    return *key == '\0' || *key == '=';
}

const tickbox_option *tb_option_find(const tickbox_plugin *descriptor, const char *key)
{
    for (const tickbox_option *option = descriptor->options; option && option->name; option++) {
        if (sets(key, option))
            return option;
    }
    return NULL;
}

/* The first of the settings, which may be NULL, that sets the option; or NULL. */
static const char *find_setting(const char *const *settings, const tickbox_option *option)
{
    for (; settings && *settings; settings++) {
        if (sets(*settings, option))
            return *settings;
    }
    return NULL;
}

static int refuse_unknown(const tickbox_plugin *descriptor, const char *setting,
                          tickbox_error *error)
{
    char key[LONGEST_QUOTED_KEY];
    struct tb_nearest nearest = {.typed = key};

    (void)snprintf(key, sizeof key, "%.*s", (int)strcspn(setting, "="), setting);
    for (const tickbox_option *option = descriptor->options; option && option->name; option++)
        tb_nearest_offer(&nearest, option->name);

    if (!nearest.name)
        return tb_fail(error, -EINVAL, "unknown option \"%s\"", key);
    return tb_fail(error, -EINVAL, "unknown option \"%s\"; did you mean \"%s%s\"?", key,
                   nearest.name, tb_option_find(descriptor, nearest.name) ? "" : ".NAME");
}

int tb_plugin_check_settings(const tickbox_plugin *descriptor, const char *const *settings,
                             tickbox_error *error)
{
    for (const char *const *setting = settings; setting && *setting; setting++) {
        const tickbox_option *const option = tb_option_find(descriptor, *setting);
        const char *const equals = strchr(*setting, '=');

        if (!option)
            return refuse_unknown(descriptor, *setting, error);
        if (!equals)
            return tb_fail(error, -EINVAL, "the option \"%s\" has no value", option->name);
        if (tb_plugin_check_value(descriptor, option, equals + 1, error) < 0) {
            tb_error_prefix(error, "%s", option->name);
            return -EINVAL;
        }
    }

    for (const tickbox_option *option = descriptor->options; option && option->name; option++) {
        if ((option->flags & TICKBOX_OPTION_REQUIRED) && !find_setting(settings, option))
            return tb_fail(error, -EINVAL, "the option \"%s\" is required", option->name);
    }
    return 0;
}

int tb_plugin_keep_settings(const char *const *settings, struct tb_pairs **kept,
                            tickbox_error *error)
{
    const int result = tb_pairs_new(NULL, settings, kept);

    if (result == -E2BIG)
        return tb_fail(error, -EINVAL, "the options take more than 1 MiB");
    return result < 0 ? tb_fail_memory(error) : 0;
}

static int make_room_for_lists(const tickbox_plugin *descriptor, const char *const *settings,
                               struct tb_option_storage *storage, tickbox_error *error)
{
    size_t places = 0;

    for (const tickbox_option *option = descriptor->options; option && option->name; option++)
        places += option->type == TICKBOX_OPTION_PAIRS;
    if (places == 0)
        return 0;

    for (; settings && *settings; settings++)
        places++;
    storage->lists = calloc(places, sizeof *storage->lists);
    return storage->lists ? 0 : tb_fail_memory(error);
}

/* Lists the option's pairs from `place` on, and returns the place after the NULL that ends them. */
static const char **list_pairs(const tickbox_option *option, const char *const *settings,
                               const char **place)
{
    for (; *settings; settings++) {
        if (sets(*settings, option))
            *place++ = *settings + strlen(option->name) + 1;
    }
    return place + 1;
}

int tb_plugin_apply_settings(const tickbox_plugin *descriptor, const char *const *settings,
                             void *state, struct tb_option_storage *storage, tickbox_error *error)
{
    int result = tb_plugin_check_settings(descriptor, settings, error);

    if (result == 0)
        result = tb_plugin_keep_settings(settings, &storage->settings, error);
    if (result == 0)
        result = make_room_for_lists(descriptor, settings, storage, error);
    if (result < 0)
        return result;

    const char *const *const kept = tb_pairs_all(storage->settings);
    const char **free_place = storage->lists;

    for (const tickbox_option *option = descriptor->options; option && option->name; option++) {
        const char *const setting = find_setting(kept, option);
        const char *const text = setting ? strchr(setting, '=') + 1 : option->default_value;
        union value value;

        if (option->type == TICKBOX_OPTION_PAIRS) {
            value.pairs = free_place;
            free_place = list_pairs(option, kept, free_place);
        } else if (!text || parse(option, text, &value, NULL) < 0) {
            continue;
        }
        memcpy((char *)state + option->offset, &value, tb_option_size(option));
    }
    return 0;
}

void tb_option_storage_free(struct tb_option_storage *storage)
{
    tb_pairs_unref(storage->settings);
    free(storage->lists);
}
