/* The daemon's list of the plugins in use. */
#include "cli/daemon/versions.h"

#include "config/config.h"
#include "render/columns.h"
#include "render/escape.h"
#include "render/json.h"
#include "time/instant.h"
#include "util/list.h"
#include "util/owned_table.h"

#include <stdlib.h>
#include <string.h>

struct use {
    struct tb_entry entry;
    struct tb_link link; /* of those by path, in the order of their first use */
    const struct tb_plugin *plugin;
};

struct tb_plugin_uses {
    struct tb_table by_path;
    struct tb_table by_job;
    struct tb_link plugins;
    bool failed;
};

static const struct tb_plugin *plugin_at(const struct tb_link *link)
{
    return TB_CONST_CONTAINER(link, struct use, link)->plugin;
}

static struct use *add_use(struct tb_plugin_uses *uses, struct tb_table *table, const char *name,
                           const struct tb_plugin *plugin)
{
    struct use *const use = tb_owned_table_add(table, name, sizeof *use);

    if (use)
        use->plugin = plugin;
    uses->failed |= !use;
    return use;
}

static void note_use(const struct tb_plugin *plugin, const char *job, void *argument)
{
    struct tb_plugin_uses *const uses = argument;

    if (job)
        (void)add_use(uses, &uses->by_job, job, plugin);
    if (!tb_owned_table_find(&uses->by_path, plugin->path)) {
        struct use *const use = add_use(uses, &uses->by_path, plugin->path, plugin);

        if (use)
            tb_list_append(&uses->plugins, &use->link);
    }
}

static void free_uses(struct tb_plugin_uses *uses)
{
    if (!uses)
        return;
    tb_owned_table_clear(&uses->by_path);
    tb_owned_table_clear(&uses->by_job);
    free(uses);
}

/* The plugin from the same file or, if that has moved, the one of the same name; or NULL. */
static const struct tb_plugin *predecessor(const struct tb_plugin_uses *before,
                                           const struct tb_plugin *plugin)
{
    const struct use *const same_file = tb_owned_table_find(&before->by_path, plugin->path);

    if (same_file)
        return same_file->plugin;
    TB_LIST_EACH (link, &before->plugins) {
        if (strcmp(plugin_at(link)->descriptor->name, plugin->descriptor->name) == 0)
            return plugin_at(link);
    }
    return NULL;
}

void tb_render_upgrade(struct tb_text *text, bool json, const struct tb_plugin *old,
                       const struct tb_plugin *plugin)
{
    if (json) {
        tb_json_begin(text);
        tb_json_string(text, "event", "plugin");
        tb_json_string(text, "plugin", plugin->descriptor->name);
        tb_json_string(text, "version", plugin->version);
        tb_json_string(text, "previous", old->version);
        tb_json_string(text, "path", plugin->path);
        tb_json_end(text);
    } else {
        tb_text_add(text, "plugin ");
        (void)tb_escape(text, plugin->descriptor->name);
        tb_text_format(text, " is now version %s, and was %s\n", plugin->version, old->version);
    }
}

void tb_versions_update(struct tb_versions *versions, tickbox_scheduler *scheduler,
                        tb_upgrade_visitor *visit, void *argument)
{
    struct tb_plugin_uses *uses = calloc(1, sizeof *uses);

    if (uses) {
        tb_list_init(&uses->plugins);
        tb_config_each_plugin(scheduler, note_use, uses);
    }
    if (uses && uses->failed) {
        free_uses(uses);
        uses = NULL;
    }

    pthread_mutex_lock(&versions->lock);
    struct tb_plugin_uses *const before = versions->uses;
    versions->uses = uses;
    pthread_mutex_unlock(&versions->lock);

    if (uses && before) {
        TB_LIST_EACH (link, &uses->plugins) {
            const struct tb_plugin *const old = predecessor(before, plugin_at(link));

            if (old && old->file.version != plugin_at(link)->file.version)
                visit(old, plugin_at(link), argument);
        }
    }
    free_uses(before);
}

void tb_versions_free(struct tb_versions *versions)
{
    free_uses(versions->uses);
    versions->uses = NULL;
}

static const struct tb_plugin *plugin_of_job(const struct tb_versions *versions, const char *job)
{
    const struct use *const use =
        versions->uses ? tb_owned_table_find(&versions->uses->by_job, job) : NULL;

    return use ? use->plugin : NULL;
}

void tb_versions_add_table(struct tb_versions *versions, const char *job,
                           const struct tb_style *style, struct tb_text *text)
{
    static const char *const titles[] = {"PLUGIN", "VERSION", "FILE WRITTEN", "FILE", NULL};
    struct tb_columns table = {0};
    size_t rows = 0;

    pthread_mutex_lock(&versions->lock);

    const struct tb_plugin *const only = job ? plugin_of_job(versions, job) : NULL;

    if (versions->uses && (only || !job)) {
        TB_LIST_EACH (link, &versions->uses->plugins) {
            const struct tb_plugin *const plugin = plugin_at(link);

            if (only && plugin != only)
                continue;
            if (rows++ == 0) {
                tb_text_add(text, "\n");
                tb_columns_header(&table, titles);
            }
            tb_columns_add(&table, plugin->descriptor->name);
            tb_columns_add(&table, plugin->version);
            tb_columns_add(
                &table,
                tb_instant_format(plugin->file.modified, style->zone, TB_INSTANT_PLAIN).text);
            tb_columns_add(&table, plugin->path);
            tb_columns_end_row(&table);
        }
    }
    pthread_mutex_unlock(&versions->lock);
    tb_columns_finish(&table, text, style->colour);
}

void tb_versions_add_members(struct tb_versions *versions, const char *job, struct tb_text *text)
{
    const struct tb_plugin *plugin = NULL;

    if (versions) {
        pthread_mutex_lock(&versions->lock);
        plugin = plugin_of_job(versions, job);
        pthread_mutex_unlock(&versions->lock);
    }
    tb_json_string(text, "plugin", plugin ? plugin->descriptor->name : NULL);
    tb_json_string(text, "plugin_version", plugin ? plugin->version : NULL);
}
