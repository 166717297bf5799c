/* The `plugin_path` of a command's configuration, for commands that need nothing else from it. */
#ifndef TB_CLI_PLUGIN_PATH_H
#define TB_CLI_PLUGIN_PATH_H

#include "cli/command.h"

/*
 * Adds it to `path`. A fault in a file that -c names is reported; the
 * installed one may have any.
 */
enum tb_exit tb_read_plugin_path(const struct tb_invocation *invocation, struct tb_text *path);

#endif
