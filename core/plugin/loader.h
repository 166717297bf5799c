/* Loading one plugin file, in the scheduler or in a worker. */
#ifndef TB_PLUGIN_LOADER_H
#define TB_PLUGIN_LOADER_H

#include <tickbox/plugin.h>

/* A pointer that the descriptor has gained since the first ABI; NULL in an older plugin. */
#define TB_DESCRIPTOR_FIELD(descriptor, field)                                                     \
    ((descriptor)->size > offsetof(tickbox_plugin, field) ? (descriptor)->field : NULL)

/* Maps for ever a file that tb_plugin_file_read() has accepted. An error does not name it. */
int tb_plugin_map(const char *path, const tickbox_plugin **descriptor, tickbox_error *error);

/* For a worker: reads and maps the file at an absolute path, unless it is of another version. */
int tb_plugin_load(const char *path, uint64_t version, const tickbox_plugin **descriptor,
                   tickbox_error *error);

/* Checks all that the host relies on in a descriptor, which may be NULL. */
int tb_descriptor_check(const tickbox_plugin *descriptor, tickbox_error *error);

/* Checks that a valid descriptor is of `kind`, unless that is 0. */
int tb_descriptor_check_kind(const tickbox_plugin *descriptor, tickbox_plugin_kind kind,
                             tickbox_error *error);

#endif
