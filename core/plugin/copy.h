/* Private copies of plugins' files, which are loaded in place of what a deployment overwrites. */
#ifndef TB_PLUGIN_COPY_H
#define TB_PLUGIN_COPY_H

#include "plugin/file.h"

#include <limits.h>

/*
 * Sees to it that there is a copy which this process and its children can load, and gives its
 * path. Returns false if no place will take one. Any thread may call it, any number of times.
 */
bool tb_plugin_copy(const struct tb_plugin_file *file, char path[static PATH_MAX]);

/* Lets the copy at `path` back the file's bytes, so that keeping them costs no memory. */
void tb_plugin_copy_share(const struct tb_plugin_file *file, const char *path);

#endif
