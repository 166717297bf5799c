/* Replacing ${NAME} and ${NAME:-DEFAULT} in a value of a file from the environment. */
#ifndef TB_CONFIG_SYNTAX_VARIABLES_H
#define TB_CONFIG_SYNTAX_VARIABLES_H

#include "util/text.h"

enum { TB_MAX_VARIABLE_DEPTH = 16 }; /* of defaults within defaults */

/*
 * Adds `text` to `result`, with its variables replaced and "$${" as "${". What a variable holds is
 * not looked into. Fails with -EINVAL, and a message that quotes nothing but a variable's name.
 */
int tb_variables_expand(const char *text, struct tb_text *result, tickbox_error *error);

/* The length of the variable's name that `text` begins with; 0 if there is none. */
size_t tb_variable_name_length(const char *text);

/* The value of the variable whose name is the first `length` bytes of `name`, or NULL. */
const char *tb_variable_find(const char *name, size_t length);

#endif
