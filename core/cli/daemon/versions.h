/* Which version of each plugin the daemon runs, for `status` and `reload` to tell. */
#ifndef TB_CLI_DAEMON_VERSIONS_H
#define TB_CLI_DAEMON_VERSIONS_H

#include "plugin/plugins.h"
#include "render/style.h"

#include <pthread.h>

/* A copy from the last good load, so that nobody waits for a load that is under way. */
struct tb_versions {
    pthread_mutex_t lock;
    struct tb_plugin_uses *uses; /* NULL before the first load, or if memory was short */
};

typedef void tb_upgrade_visitor(const struct tb_plugin *old, const struct tb_plugin *plugin,
                                void *argument);

/*
 * Takes the copy, and shows each plugin whose version is another than before. The configuration
 * must not change meanwhile.
 */
void tb_versions_update(struct tb_versions *versions, tickbox_scheduler *scheduler,
                        tb_upgrade_visitor *visit, void *argument);

/* Adds a line about such a plugin: in words, or with `json` as an object. */
void tb_render_upgrade(struct tb_text *text, bool json, const struct tb_plugin *old,
                       const struct tb_plugin *plugin);

void tb_versions_free(struct tb_versions *versions);

/* Adds a table of all plugins or, unless `job` is NULL, of that job's. */
void tb_versions_add_table(struct tb_versions *versions, const char *job,
                           const struct tb_style *style, struct tb_text *text);

/* Adds the members `plugin` and `plugin_version` of a job. `versions` may be NULL. */
void tb_versions_add_members(struct tb_versions *versions, const char *job, struct tb_text *text);

#endif
