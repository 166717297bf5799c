/*
 * How output is to look. Everything in this folder writes into a struct tb_text, which remembers
 * a lack of memory, and does no I/O.
 */
#ifndef TB_RENDER_STYLE_H
#define TB_RENDER_STYLE_H

#include "time/zone.h"
#include "util/text.h"

struct tb_style {
    bool json;
    bool colour;
    const struct tb_zone *zone;
};

enum tb_colour { TB_PLAIN, TB_BOLD, TB_DIM, TB_RED, TB_GREEN, TB_YELLOW, TB_CYAN };

/* Whether `fd` is a terminal, and neither NO_COLOR nor TERM=dumb forbids colour. */
bool tb_wants_colour(int fd);

/* What is added between these two has the colour, if `enabled`. */
void tb_colour_begin(struct tb_text *text, bool enabled, enum tb_colour colour);
void tb_colour_end(struct tb_text *text, bool enabled, enum tb_colour colour);

/* Adds a string, escaped and in colour, and then spaces up to `width` columns. */
void tb_paint(struct tb_text *text, bool enabled, enum tb_colour colour, const char *string,
              size_t width);

#endif
