/* Reading a configuration file and those that it includes. */
#ifndef TB_CONFIG_SYNTAX_FILES_H
#define TB_CONFIG_SYNTAX_FILES_H

#include "config/syntax/ini.h"

enum { TB_MAX_INCLUDE_DEPTH = 16 };

/*
 * Shows the sections of the file that `source` stands for, and then those of its includes. Returns
 * whether that file could be opened, whatever was wrong inside it.
 */
bool tb_files_read(struct tb_source *source, tb_section_visitor *visit, void *argument,
                   struct tb_report *report);

#endif
