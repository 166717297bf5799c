/* The plugins that a scheduler knows: those registered, and the files that it has looked up. */
#include "plugin/copy.h"
#include "plugin/host.h"
#include "plugin/loader.h"
#include "plugin/plugins.h"
#include "plugin/search.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/nearest.h"
#include "util/owned_table.h"
#include "util/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tb_plugins {
    struct tb_background background;
    struct tb_host host;
    struct tb_host executor_host;

    pthread_mutex_t lock;       /* guards the rest; the tables only ever gain entries */
    struct tb_table registered; /* of struct known, by name */
    struct tb_table versions;   /* of struct known, by the file's identity */
    struct tb_table lookups;    /* by absolute path, or by "NAME/SEARCH_PATH" */
    bool reloading;
    bool in_place;
};

struct known {
    struct tb_entry entry;
    struct tb_plugin plugin;
    char *path;
};

/* What a name means. Either may be NULL. */
struct lookup {
    struct tb_entry entry;
    const struct tb_plugin *in_force;
    const struct tb_plugin *reloaded; /* in the reload that is under way */
};

static const struct tb_plugin *recall(const struct tb_table *table, const char *key)
{
    const struct known *const known = tb_owned_table_find(table, key);

    return known ? &known->plugin : NULL;
}

static struct tb_plugins *plugins_of(tickbox_scheduler *scheduler)
{
    return tb_engine_layers(scheduler)->plugins;
}

int tb_plugins_new(tickbox_scheduler *scheduler)
{
    struct tb_plugins *const plugins = malloc(sizeof *plugins);

    if (!plugins)
        return -ENOMEM;

    *plugins = (struct tb_plugins){.lock = PTHREAD_MUTEX_INITIALIZER};
    tb_background_init(&plugins->background);
    tb_host_init(&plugins->host, scheduler);
    tb_executor_host_init(&plugins->executor_host, scheduler);
    tb_engine_layers(scheduler)->plugins = plugins;
    return 0;
}

void tb_plugins_free(struct tb_plugins *plugins)
{
    if (!plugins)
        return;

    for (struct tb_entry *at = NULL; (at = tb_table_next(&plugins->versions, at));) {
        struct known *const known = TB_CONTAINER(at, struct known, entry);

        tb_plugin_file_free(&known->plugin.file);
        free(known->path);
    }
    tb_owned_table_clear(&plugins->lookups);
    tb_owned_table_clear(&plugins->versions);
    tb_owned_table_clear(&plugins->registered);
    pthread_mutex_destroy(&plugins->lock);
    free(plugins);
}

const tickbox_host *tb_plugins_host(tickbox_scheduler *scheduler, tickbox_plugin_kind kind)
{
    const struct tb_plugins *const plugins = plugins_of(scheduler);

    return kind == TICKBOX_PLUGIN_EXECUTOR ? &plugins->executor_host.table : &plugins->host.table;
}

struct tb_background *tb_plugins_background(tickbox_scheduler *scheduler)
{
    return &tb_engine_layers(scheduler)->plugins->background;
}

int tickbox_plugin_register(tickbox_scheduler *scheduler, const struct tickbox_plugin *plugin,
                            tickbox_error *error)
{
    if (!scheduler)
        return tb_fail(error, -EINVAL, "there is no scheduler to register the plugin with");

    struct tb_plugins *const plugins = plugins_of(scheduler);
    int result = tb_descriptor_check(plugin, error);
    if (result < 0)
        return result;

    pthread_mutex_lock(&plugins->lock);
    if (recall(&plugins->registered, plugin->name)) {
        result = tb_fail(error, -EEXIST, "a plugin \"%s\" is registered already", plugin->name);
    } else {
        struct known *const known =
            tb_owned_table_add(&plugins->registered, plugin->name, sizeof *known);

        if (known)
            known->plugin.descriptor = plugin;
        else
            result = tb_fail_memory(error);
    }
    pthread_mutex_unlock(&plugins->lock);
    return result;
}

/* Without a copy, the dynamic linker answers with the code that it loaded from that path before. */
static bool is_older_code(const struct tb_plugins *plugins, const struct tb_plugin *plugin)
{
    for (const struct tb_entry *at = NULL; (at = tb_table_next(&plugins->versions, at));) {
        const struct tb_plugin *const other = &TB_CONST_CONTAINER(at, struct known, entry)->plugin;

        if (other->descriptor == plugin->descriptor && other->file.version != plugin->file.version)
            return true;
    }
    return false;
}

static int map_version(const struct tb_plugins *plugins, const char *path, struct tb_plugin *plugin,
                       tickbox_error *error)
{
    char copy[PATH_MAX];

    plugin->copied = !plugins->in_place && tb_plugin_copy(&plugin->file, copy);
    if (plugin->copied)
        tb_plugin_copy_share(&plugin->file, copy);

    const int result = tb_plugin_map(plugin->copied ? copy : path, &plugin->descriptor, error);

    if (result == 0 && !plugin->copied && is_older_code(plugins, plugin))
        return tb_fail(error, -ETXTBSY,
                       "the new version needs a restart, or a TMPDIR from which code may be run");
    return result;
}

/* On success it takes the file. */
static int add_version(struct tb_plugins *plugins, const char *key, const char *path,
                       const struct tb_plugin_file *file, const struct tb_plugin **plugin,
                       tickbox_error *error)
{
    struct tb_plugin loaded = {.file = *file};
    const int result = map_version(plugins, path, &loaded, error);

    if (result < 0)
        return result;

    char *const kept_path = strdup(path);
    struct known *const known =
        kept_path ? tb_owned_table_add(&plugins->versions, key, sizeof *known) : NULL;

    if (!known) {
        free(kept_path);
        return tb_fail_memory(error);
    }
    loaded.path = known->path = kept_path;
    (void)snprintf(loaded.version, sizeof loaded.version, "%012" PRIx64, file->version >> 16);
    known->plugin = loaded;
    *plugin = &known->plugin;
    return 0;
}

/* Gives the version that is in the file now. */
static int load_absolute(struct tb_plugins *plugins, const char *path,
                         const struct tb_plugin **plugin, tickbox_error *error)
{
    struct tb_plugin_file file;
    char key[sizeof "0123456789abcdef"];
    int result = tb_plugin_file_read(path, &file, error);

    (void)snprintf(key, sizeof key, "%016" PRIx64, file.identity);

    const struct tb_plugin *const known = result == 0 ? recall(&plugins->versions, key) : NULL;

    if (known)
        *plugin = known;
    else if (result == 0)
        result = add_version(plugins, key, path, &file, plugin, error);

    if (known || result < 0)
        tb_plugin_file_free(&file);
    if (result < 0)
        tb_error_prefix(error, "%s", path);
    return result;
}

/* An absolute path keeps its links, so that a reload follows one that has been moved. */
static int load(struct tb_plugins *plugins, const char *path, const struct tb_plugin **plugin,
                tickbox_error *error)
{
    if (path[0] == '/')
        return load_absolute(plugins, path, plugin, error);

    char *const absolute = realpath(path, NULL);
    const int result = absolute ? load_absolute(plugins, absolute, plugin, error) : tb_errno();

    if (!absolute)
        tb_error_set_system(error, result, "%s: cannot read the plugin", path);
    free(absolute);
    return result;
}

/*
 * Where the plugin that a key stands for is kept; NULL without memory. It stays empty after a
 * failure, since a file that was missing may be there the next time.
 */
static const struct tb_plugin **meaning_of(struct tb_plugins *plugins, const char *key)
{
    struct lookup *lookup = tb_owned_table_find(&plugins->lookups, key);

    if (!lookup)
        lookup = tb_owned_table_add(&plugins->lookups, key, sizeof *lookup);
    if (!lookup)
        return NULL;
    if (!plugins->reloading)
        return &lookup->in_force;

    if (lookup->in_force && lookup->in_force->descriptor->kind == TICKBOX_PLUGIN_STORE)
        lookup->reloaded = lookup->in_force;
    return &lookup->reloaded;
}

static int look_up_path(struct tb_plugins *plugins, const char *path,
                        const struct tb_plugin **plugin, tickbox_error *error)
{
    const struct tb_plugin **const meaning = meaning_of(plugins, path);

    if (!meaning)
        return tb_fail_memory(error);

    const int result = *meaning ? 0 : load(plugins, path, meaning, error);

    *plugin = *meaning;
    return result;
}

static int refuse_unknown(const struct tb_plugins *plugins, const char *name, const char *folders,
                          tickbox_error *error)
{
    const struct tb_table *const registered = &plugins->registered;
    const char *const suffix = strrchr(name, '.');
    struct tb_nearest nearest = {.typed = name};
    struct tb_plugin_names found;

    if (suffix && strcmp(suffix, ".so") == 0)
        return tb_fail(error, -ENOENT,
                       "unknown plugin \"%s\": write its name without .so, or a path such as ./%s",
                       name, name);

    const int result = tb_search_names(folders, &found);

    for (const struct tb_entry *at = NULL; (at = tb_table_next(registered, at));)
        tb_nearest_offer(&nearest, at->name);
    for (size_t i = 0; i < found.count; i++)
        tb_nearest_offer(&nearest, found.names[i]);

    if (nearest.name)
        tb_error_set(error, "unknown plugin \"%s\"; did you mean \"%s\"? There is no %s.so in %s",
                     name, nearest.name, name, folders);
    else
        tb_error_set(error, "unknown plugin \"%s\": there is no %s.so in %s", name, name, folders);
    tb_plugin_names_free(&found);
    return result < 0 ? tb_fail_memory(error) : -ENOENT;
}

static int search(struct tb_plugins *plugins, const char *name, const char *search_path,
                  const struct tb_plugin **plugin, tickbox_error *error)
{
    char *const folders = tb_search_folders(search_path);
    char *path = NULL;
    int result = folders ? tb_search_file(folders, name, &path) : -ENOMEM;

    if (result == 0)
        result = look_up_path(plugins, path, plugin, error);
    else if (result == -ENOENT)
        result = refuse_unknown(plugins, name, folders, error);
    else
        result = tb_fail_memory(error);

    free(path);
    free(folders);
    return result;
}

static int look_up_name(struct tb_plugins *plugins, const char *name, const char *search_path,
                        const struct tb_plugin **plugin, tickbox_error *error)
{
    char *key;

    /* The last slash tells this key from a file's path. */
    if (asprintf(&key, "%s/%s/", name, search_path ? search_path : "") < 0)
        return tb_fail_memory(error);

    const struct tb_plugin **const meaning = meaning_of(plugins, key);

    free(key);
    if (!meaning)
        return tb_fail_memory(error);

    const int result = *meaning ? 0 : search(plugins, name, search_path, meaning, error);

    *plugin = *meaning;
    return result;
}

void tb_plugins_begin_reload(tickbox_scheduler *scheduler)
{
    struct tb_plugins *const plugins = plugins_of(scheduler);

    pthread_mutex_lock(&plugins->lock);
    plugins->reloading = true;
    pthread_mutex_unlock(&plugins->lock);
}

void tb_plugins_end_reload(tickbox_scheduler *scheduler, bool kept)
{
    struct tb_plugins *const plugins = plugins_of(scheduler);

    pthread_mutex_lock(&plugins->lock);
    for (struct tb_entry *at = NULL; (at = tb_table_next(&plugins->lookups, at));) {
        struct lookup *const lookup = TB_CONTAINER(at, struct lookup, entry);

        if (kept)
            lookup->in_force = lookup->reloaded;
        lookup->reloaded = NULL;
    }
    plugins->reloading = false;
    pthread_mutex_unlock(&plugins->lock);
}

void tb_plugins_load_in_place(tickbox_scheduler *scheduler)
{
    struct tb_plugins *const plugins = plugins_of(scheduler);

    pthread_mutex_lock(&plugins->lock);
    plugins->in_place = true;
    pthread_mutex_unlock(&plugins->lock);
}

const char *tb_plugin_code_path(const struct tb_plugin *plugin, char buffer[static PATH_MAX])
{
    return plugin->copied && tb_plugin_copy(&plugin->file, buffer) ? buffer : plugin->path;
}

int tb_plugins_find(tickbox_scheduler *scheduler, const char *name, tickbox_plugin_kind kind,
                    const char *search_path, const struct tb_plugin **plugin, tickbox_error *error)
{
    struct tb_plugins *const plugins = plugins_of(scheduler);
    int result = 0;

    pthread_mutex_lock(&plugins->lock);
    const struct tb_plugin *found = recall(&plugins->registered, name);
    if (!found)
        result = strchr(name, '/') ? look_up_path(plugins, name, &found, error)
                                   : look_up_name(plugins, name, search_path, &found, error);
    pthread_mutex_unlock(&plugins->lock);
    if (!found)
        return result;

    result = tb_descriptor_check_kind(found->descriptor, kind, error);
    if (result == 0)
        *plugin = found;
    else if (found->path)
        tb_error_prefix(error, "%s", found->path);
    return result;
}

int tb_plugins_each(tickbox_scheduler *scheduler, const char *search_path, tb_plugin_visitor *visit,
                    void *argument)
{
    char *const folders = tb_search_folders(search_path);
    struct tb_plugin_names found = {0};
    const int result = folders ? tb_search_names(folders, &found) : -ENOMEM;

    for (size_t i = 0; result == 0 && i < found.count; i++) {
        const struct tb_plugin *plugin = NULL;
        tickbox_error error;

        if (tb_plugins_find(scheduler, found.names[i], 0, search_path, &plugin, &error) == 0)
            visit(found.names[i], plugin, NULL, argument);
        else
            visit(found.names[i], NULL, error.message, argument);
    }

    tb_plugin_names_free(&found);
    free(folders);
    return result;
}
