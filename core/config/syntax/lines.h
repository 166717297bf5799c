/* Reading a text file by lines, as any editor saves it, in bounded memory. */
#ifndef TB_CONFIG_SYNTAX_LINES_H
#define TB_CONFIG_SYNTAX_LINES_H

#include "util/text.h"

#include <stdio.h>

enum { TB_MAX_LINE_BYTES = 512 * 1024, TB_MAX_LINES = 10 * 1000 * 1000 };

/* Set `file` and leave the rest zero. */
struct tb_lines {
    FILE *file;
    struct tb_text text; /* the line last read, with its indentation */
    unsigned number;     /* of the line last read, from 1 */
};

/*
 * Gives the next line, without its byte order mark, indentation and end, for the caller to change
 * at will. Returns 1, or 0 at the end of the file. After a failure, the rest cannot be read.
 */
int tb_lines_next(struct tb_lines *lines, char **line, tickbox_error *error);

/* Leaves the file open. */
void tb_lines_free(struct tb_lines *lines);

#define TB_BLANKS " \t\f\v"

/* Cuts the blanks from both ends of `text`, in place. */
char *tb_trim(char *text);

#endif
