/* Warnings about a job of the `command` plugin whose runs would fail, or not do what was meant. */
#ifndef TB_CONFIG_SECTIONS_COMMANDS_H
#define TB_CONFIG_SECTIONS_COMMANDS_H

#include "config/change.h"

/* The job has its options. `defaults` may be NULL. */
void tb_change_check_command(struct tb_change *change, const struct tb_definition *job,
                             const struct tb_section *defaults);

#endif
