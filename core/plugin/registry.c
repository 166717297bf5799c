/* The plugins that a scheduler knows: those registered, and the files that it has looked up. */
#include "plugin/host.h"
#include "plugin/loader.h"
#include "plugin/plugins.h"
#include "plugin/search.h"
#include "util/basics.h"
#include "util/error.h"
#include "util/nearest.h"
#include "util/table.h"
#include "util/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct tb_plugins {
    struct tb_host host;
    struct tb_host executor_host;

    pthread_mutex_t lock;       /* guards the tables, which only ever gain entries */
    struct tb_table registered; /* by name */
    struct tb_table files;      /* by absolute path, so that one file is one tb_plugin */
    struct tb_table lookups;    /* by "NAME/SEARCH_PATH"; they point into `files` */
};

struct known {
    struct tb_entry entry;
    const struct tb_plugin *plugin; /* `own`, except in a lookup */
    struct tb_plugin own;
    char key[];
};

static const struct tb_plugin *recall(const struct tb_table *table, const char *key)
{
    const struct tb_entry *const entry = tb_table_find(table, key);

    return entry ? TB_CONST_CONTAINER(entry, struct known, entry)->plugin : NULL;
}

/* Adds an entry for the caller to fill in; NULL without memory. */
static struct known *remember(struct tb_table *table, const char *key)
{
    const size_t size = strlen(key) + 1;
    struct known *const known = calloc(1, sizeof *known + size);

    if (known) {
        known->plugin = &known->own;
        memcpy(known->key, key, size);
        tb_table_add(table, &known->entry, known->key);
    }
    return known;
}

static void forget_all(struct tb_table *table)
{
    for (struct tb_entry *entry = tb_table_next(table, NULL), *next; entry; entry = next) {
        next = tb_table_next(table, entry);
        free(TB_CONTAINER(entry, struct known, entry));
    }
    tb_table_clear(table);
}

int tb_plugins_new(tickbox_scheduler *scheduler)
{
    struct tb_plugins *const plugins = malloc(sizeof *plugins);

    if (!plugins)
        return -ENOMEM;

    *plugins = (struct tb_plugins){.lock = PTHREAD_MUTEX_INITIALIZER};
    tb_host_init(&plugins->host, scheduler);
    tb_executor_host_init(&plugins->executor_host, scheduler);
    tb_engine_layers(scheduler)->plugins = plugins;
    return 0;
}

void tb_plugins_free(struct tb_plugins *plugins)
{
    if (!plugins)
        return;

    forget_all(&plugins->lookups);
    forget_all(&plugins->files);
    forget_all(&plugins->registered);
    pthread_mutex_destroy(&plugins->lock);
    free(plugins);
}

const tickbox_host *tb_plugins_host(tickbox_scheduler *scheduler, tickbox_plugin_kind kind)
{
    const struct tb_plugins *const plugins = tb_engine_layers(scheduler)->plugins;

    return kind == TICKBOX_PLUGIN_EXECUTOR ? &plugins->executor_host.table : &plugins->host.table;
}

int tickbox_plugin_register(tickbox_scheduler *scheduler, const struct tickbox_plugin *plugin,
                            tickbox_error *error)
{
    if (!scheduler)
        return tb_fail(error, -EINVAL, "there is no scheduler to register the plugin with");

    struct tb_plugins *const plugins = tb_engine_layers(scheduler)->plugins;
    int result = tb_descriptor_check(plugin, error);
    if (result < 0)
        return result;

    pthread_mutex_lock(&plugins->lock);
    if (recall(&plugins->registered, plugin->name)) {
        result = tb_fail(error, -EEXIST, "a plugin \"%s\" is registered already", plugin->name);
    } else {
        struct known *const known = remember(&plugins->registered, plugin->name);

        if (known)
            known->own.descriptor = plugin;
        else
            result = tb_fail_memory(error);
    }
    pthread_mutex_unlock(&plugins->lock);
    return result;
}

static int load_absolute(struct tb_plugins *plugins, const char *path,
                         const struct tb_plugin **plugin, tickbox_error *error)
{
    const tickbox_plugin *descriptor;

    *plugin = recall(&plugins->files, path);
    if (*plugin)
        return 0;

    const int result = tb_plugin_load(path, &descriptor, error);
    if (result < 0)
        return result;

    struct known *const known = remember(&plugins->files, path);
    if (!known)
        return tb_fail_memory(error);
    known->own = (struct tb_plugin){descriptor, known->key};
    *plugin = known->plugin;
    return 0;
}

/* An absolute path keeps its links, so that a new worker follows one that has been moved. */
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
        result = load(plugins, path, plugin, error);
    else if (result == -ENOENT)
        result = refuse_unknown(plugins, name, folders, error);
    else
        result = tb_fail_memory(error);

    free(path);
    free(folders);
    return result;
}

/* Only a success is remembered: a file that was missing may be there at the next reload. */
static int search_once(struct tb_plugins *plugins, const char *name, const char *search_path,
                       const struct tb_plugin **plugin, tickbox_error *error)
{
    struct tb_text key = {0};
    int result = 0;

    tb_text_format(&key, "%s/%s", name, search_path ? search_path : "");
    if (key.failed) {
        tb_text_free(&key);
        return tb_fail_memory(error);
    }

    *plugin = recall(&plugins->lookups, key.bytes);
    if (!*plugin) {
        result = search(plugins, name, search_path, plugin, error);

        struct known *const lookup = result == 0 ? remember(&plugins->lookups, key.bytes) : NULL;
        if (lookup)
            lookup->plugin = *plugin;
    }
    tb_text_free(&key);
    return result;
}

int tb_plugins_find(tickbox_scheduler *scheduler, const char *name, tickbox_plugin_kind kind,
                    const char *search_path, const struct tb_plugin **plugin, tickbox_error *error)
{
    struct tb_plugins *const plugins = tb_engine_layers(scheduler)->plugins;
    int result = 0;

    pthread_mutex_lock(&plugins->lock);
    const struct tb_plugin *found = recall(&plugins->registered, name);
    if (!found)
        result = strchr(name, '/') ? load(plugins, name, &found, error)
                                   : search_once(plugins, name, search_path, &found, error);
    pthread_mutex_unlock(&plugins->lock);
    if (result < 0)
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
        const struct tb_plugin *plugin;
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
