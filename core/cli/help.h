/* What --help says, made from the table of commands. */
#ifndef TB_CLI_HELP_H
#define TB_CLI_HELP_H

#include "cli/command.h"

/* `commands` ends with NULL. */
void tb_help_overview(struct tb_text *text, const struct tb_command *const *commands);
void tb_help_command(struct tb_text *text, const struct tb_command *command);

#endif
