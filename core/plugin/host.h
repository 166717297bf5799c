/* The table of functions that plugins in the scheduler's process call. */
#ifndef TB_PLUGIN_HOST_H
#define TB_PLUGIN_HOST_H

#include "plugin/background.h"

#include <tickbox/plugin.h>

struct tb_host {
    tickbox_host table;
    tickbox_scheduler *scheduler;
};

void tb_host_init(struct tb_host *host, tickbox_scheduler *scheduler);
void tb_executor_host_init(struct tb_host *host, tickbox_scheduler *scheduler);

/* The scheduler's table for a kind of plugin. */
const tickbox_host *tb_plugins_host(tickbox_scheduler *scheduler, tickbox_plugin_kind kind);

/* The scheduler's reader of what runs have left in the background. */
struct tb_background *tb_plugins_background(tickbox_scheduler *scheduler);

#endif
