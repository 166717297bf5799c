/* Making any bytes safe to show to people, so that no text can forge a line or steer a terminal. */
#ifndef TB_RENDER_ESCAPE_H
#define TB_RENDER_ESCAPE_H

#include "util/text.h"

/*
 * Adds a string with its control characters and invalid bytes spelled out, as in \n, \x1b and
 * \u202e. Returns the columns that it takes on a terminal. With a NULL `text` it only measures.
 */
size_t tb_escape(struct tb_text *text, const char *string);

/* The same for the end of a line, where tabs do no harm and are kept. */
void tb_escape_keeping_tabs(struct tb_text *text, const char *string);

/* The same for several lines; `line_break` is added between them. */
void tb_escape_lines(struct tb_text *text, const char *string, const char *line_break);

/* Adds the spaces that make `used` columns into `width`, if that is more. */
void tb_pad(struct tb_text *text, size_t used, size_t width);

#endif
