/* A plugin's options: finding them, checking their values and storing those in an instance. */
#include "plugin/options.h"

#include "plugin/loader.h"
#include "plugin/option_value.h"
#include "plugin/plugins.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/nearest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_QUOTED_KEY = 128 };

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

/* The value that the settings give an option, or else its default, which may be NULL. */
static const char *value_of(const tickbox_option *option, const char *const *settings)
{
    const char *const setting = find_setting(settings, option);

    return setting ? strchr(setting, '=') + 1 : option->default_value;
}

static int make_room_for_lists(const tickbox_plugin *descriptor, struct tb_option_storage *storage,
                               tickbox_error *error)
{
    const char *const *const settings = tb_pairs_all(storage->settings);
    size_t places = 0;
    size_t letters = 0;

    for (const tickbox_option *option = descriptor->options; option && option->name; option++) {
        const bool is_list = option->type == TICKBOX_OPTION_LIST;
        const char *text = is_list ? value_of(option, settings) : NULL;

        places += is_list || option->type == TICKBOX_OPTION_PAIRS;
        for (size_t length; text && (length = tb_option_next_item(&text)) > 0; text += length) {
            places++;
            letters += length + 1;
        }
    }
    if (places == 0)
        return 0;

    for (const char *const *setting = settings; *setting; setting++)
        places++;
    storage->lists = calloc(places, sizeof *storage->lists);
    storage->items = calloc(letters + 1, 1);
    return storage->lists && storage->items ? 0 : tb_fail_memory(error);
}

/* Copies a list's items to `*letters` and lists them from `place` on. Returns as list_pairs(). */
static const char **list_items(const char *text, char **letters, const char **place)
{
    for (size_t length; text && (length = tb_option_next_item(&text)) > 0; text += length) {
        *place++ = memcpy(*letters, text, length);
        *letters += length + 1;
    }
    return place + 1;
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
        result = make_room_for_lists(descriptor, storage, error);
    if (result < 0)
        return result;

    const char *const *const kept = tb_pairs_all(storage->settings);
    const char **free_place = storage->lists;
    char *free_letters = storage->items;

    for (const tickbox_option *option = descriptor->options; option && option->name; option++) {
        const char *const text = value_of(option, kept);
        union tb_option_value value;

        if (option->type == TICKBOX_OPTION_PAIRS) {
            value.items = free_place;
            free_place = list_pairs(option, kept, free_place);
        } else if (option->type == TICKBOX_OPTION_LIST) {
            value.items = free_place;
            free_place = list_items(text, &free_letters, free_place);
        } else if (!text || tb_option_parse(descriptor, option, text, &value, NULL) < 0) {
            continue;
        }
        memcpy((char *)state + option->offset, &value, tb_option_size(option));
    }
    return 0;
}

int tb_plugin_validate_state(const tickbox_plugin *descriptor, const void *state,
                             tickbox_error *error)
{
    tickbox_error cause = {"the plugin refuses its options"};
    const int result =
        TB_DESCRIPTOR_FIELD(descriptor, validate) ? descriptor->validate(state, &cause) : 0;

    if (result == 0)
        return 0;
    cause.message[sizeof cause.message - 1] = '\0';
    return tb_fail(error, result == -ENOMEM ? -ENOMEM : -EINVAL, "%s", cause.message);
}

int tb_plugin_validate(const tickbox_plugin *descriptor, const char *const *settings,
                       tickbox_error *error)
{
    if (!TB_DESCRIPTOR_FIELD(descriptor, validate))
        return 0;

    struct tb_option_storage storage = {0};
    void *const state = calloc(1, TB_MAX(descriptor->instance_size, 1));
    int result = state ? tb_plugin_apply_settings(descriptor, settings, state, &storage, error)
                       : tb_fail_memory(error);

    if (result == 0)
        result = tb_plugin_validate_state(descriptor, state, error);
    tb_option_storage_free(&storage);
    free(state);
    return result;
}

void tb_option_storage_free(struct tb_option_storage *storage)
{
    tb_pairs_unref(storage->settings);
    free(storage->lists);
    free(storage->items);
}
