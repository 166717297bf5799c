/* The SVG that a timeline is made of: its style sheet, its symbols, and text that stays text. */
#ifndef TB_RENDER_TIMELINE_SVG_H
#define TB_RENDER_TIMELINE_SVG_H

#include "util/text.h"

/* Opens the document. Each outcome's name is a class that gives it its colour. */
void tb_svg_begin(struct tb_text *svg, int width, int height);
void tb_svg_end(struct tb_text *svg);

/*
 * Opens a picture inside a web page, with all above `top` cut off. The page brings the style sheet,
 * and the classes "running", "planned" and "now".
 */
void tb_svg_begin_embedded(struct tb_text *svg, int top, int width, int height);
extern const char tb_svg_style_sheet[];

/* Adds any bytes as character data, cut short with an ellipsis past `max_columns`. */
void tb_svg_text(struct tb_text *svg, const char *string, size_t max_columns);

/* Adds the shape that tells an outcome without its colour, around a point. A success has none. */
void tb_svg_symbol(struct tb_text *svg, tickbox_outcome outcome, double x, double y);

/* These take their look from the class `look`. */
void tb_svg_box(struct tb_text *svg, const char *look, double x, double y, double width,
                double height);
void tb_svg_line(struct tb_text *svg, const char *look, double x, double y, double width,
                 double height);
void tb_svg_label(struct tb_text *svg, const char *look, double x, double y, const char *string);

#endif
