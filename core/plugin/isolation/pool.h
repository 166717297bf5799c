/* The workers of one isolated job: one for each run in progress, and one at least. */
#ifndef TB_PLUGIN_ISOLATION_POOL_H
#define TB_PLUGIN_ISOLATION_POOL_H

#include "plugin/plugins.h"

struct tb_pool;

/* Starts the first worker, so that a failure of the plugin's init is reported now. */
int tb_pool_new(tickbox_scheduler *scheduler, const struct tb_plugin *plugin, const char *job,
                const char *const *settings, const struct tb_isolation *isolation,
                struct tb_pool **pool, tickbox_error *error);

/* These two take a tb_pool, so as to be a tickbox_destructor and a tickbox_function. */
void tb_pool_free(void *argument);
int tb_pool_run(tickbox_run *run, void *argument);

#endif
