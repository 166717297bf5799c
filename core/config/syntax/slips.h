/* Warnings about values that are valid, but that seldom mean what their writer thinks. */
#ifndef TB_CONFIG_SYNTAX_SLIPS_H
#define TB_CONFIG_SYNTAX_SLIPS_H

#include "config/syntax/setting.h"

/* `text` is the setting's, from a file: without quotes and comment, and with its variables. */
void tb_warn_of_slips(const struct tb_setting *setting, enum tb_value_type type, const char *text,
                      struct tb_report *report);

#endif
