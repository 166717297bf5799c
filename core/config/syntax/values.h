/* From what follows "=" to a value: quotes, comments, names and numbers. */
#ifndef TB_CONFIG_SYNTAX_VALUES_H
#define TB_CONFIG_SYNTAX_VALUES_H

#include "config/syntax/keys.h"

#include <tickbox/tickbox.h>

enum { TB_MAX_NAME_BYTES = 1024 };

/* These two work in place, on text without blanks at its ends. */

/* A typed value: without its comment, and without the quotes around it. */
char *tb_value_typed(char *text);

/*
 * Free text: whole, or from inside one pair of quotes. `doubtful`: it
 * keeps what may be a comment.
 */
char *tb_value_free_text(char *text, bool *doubtful);

/* Checks the name of a section, group or node. */
int tb_name_check(const char *name, tickbox_error *error);

/* Checks a value against its key, and gives the number that it stands for, if any. */
int tb_value_parse(enum tb_key key, const char *text, int64_t *number, tickbox_error *error);

#endif
