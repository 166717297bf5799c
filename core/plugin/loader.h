/* Loading one plugin file, in the scheduler or in a worker. */
#ifndef TB_PLUGIN_LOADER_H
#define TB_PLUGIN_LOADER_H

#include <tickbox/plugin.h>

/* Maps the file at an absolute path for ever. An error begins with the path. */
int tb_plugin_load(const char *path, const tickbox_plugin **descriptor, tickbox_error *error);

/* Checks all that the host relies on in a descriptor, which may be NULL. */
int tb_descriptor_check(const tickbox_plugin *descriptor, tickbox_error *error);

/* Checks that a valid descriptor is of `kind`, unless that is 0. */
int tb_descriptor_check_kind(const tickbox_plugin *descriptor, tickbox_plugin_kind kind,
                             tickbox_error *error);

#endif
