/* One configured use of a plugin, in the scheduler or in a worker. */
#ifndef TB_PLUGIN_INSTANCE_H
#define TB_PLUGIN_INSTANCE_H

#include "plugin/options.h"

struct tb_plugin_instance {
    const tickbox_plugin *descriptor;
    const tickbox_host *host;
    void *state; /* what the plugin's functions get as `instance` */
    struct tb_option_storage options;
    char name[];
};

/* Fills in the options and calls init. An error does not name the plugin. */
int tb_plugin_instance_new(const tickbox_plugin *descriptor, const tickbox_host *host,
                           const char *name, const char *const *settings,
                           struct tb_plugin_instance **instance, tickbox_error *error);

/* These two take a tb_plugin_instance, so as to be a tickbox_destructor and a tickbox_function. */
void tb_plugin_instance_free(void *argument);
int tb_plugin_instance_run(tickbox_run *run, void *argument);

#endif
