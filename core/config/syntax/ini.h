/* The syntax of one INI file. */
#ifndef TB_CONFIG_SYNTAX_INI_H
#define TB_CONFIG_SYNTAX_INI_H

#include "config/syntax/section.h"

#include <stdio.h>

/* Is shown each complete section, and takes a reference if it keeps it. */
typedef void tb_section_visitor(struct tb_section *section, void *argument);

/* Reads to the end of the file, or until the report is full. */
void tb_ini_read(FILE *file, struct tb_source *source, tb_section_visitor *visit, void *argument,
                 struct tb_report *report);

#endif
