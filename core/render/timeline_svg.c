/* The SVG that a timeline is made of: its style sheet, its symbols, and text that stays text. */
#include "render/timeline_svg.h"

#include "render/character.h"
#include "util/basics.h"

#include <string.h>

/*
 * The picture brings its own paper, so it is readable on any page even where the dark rules are
 * not understood. Successes are blue, which stays apart from red for those who cannot see green.
 */
const char tb_svg_style_sheet[] =
    "svg{font:12px sans-serif;color:#24292f}\n"
    "text,.bar{fill:currentColor}\n"
    "path{fill:none;stroke:currentColor}\n"
    ".paper{fill:#fff}.stripe{fill:#8c959f;opacity:.1}.grid{stroke:#8c959f;opacity:.35}\n"
    ".bold{font-weight:bold}.tick{font-size:11px;text-anchor:middle}.count{font-size:10px}\n"
    ".many{fill:currentColor;opacity:.5}.down{fill:url(#hatch)}.reach{fill:none;"
    "pointer-events:all}\n"
    ".wait{stroke:#8c959f}.dots{stroke-width:2;stroke-dasharray:2 3}\n"
    ".open{stroke-width:1.7}.solid{fill:currentColor;stroke:none}\n"
    ".ok{color:#2f7ed8}.failed,.crashed{color:#cf222e}.timed-out{color:#bf3989}\n"
    ".cancelled{color:#57606a}.skipped{color:#9a6700}.missed{color:#d1570a}.lost{color:#8250df}\n"
    "@media(prefers-color-scheme:dark){\n"
    "svg{color:#e6edf3}.paper{fill:#0d1117}\n"
    ".ok{color:#4493f8}.failed,.crashed{color:#ff6a69}.timed-out{color:#ff80c8}\n"
    ".cancelled{color:#afb8c1}.skipped{color:#e3b341}.missed{color:#fb8f44}.lost{color:#c297ff}}\n";

static const char hatch[] =
    "<defs><pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><rect width=\"1.5\" height=\"6\" fill=\"#8c959f\" "
    "opacity=\".6\"/></pattern></defs>\n";

static const struct {
    const char *look;
    const char *path; /* from its centre */
} symbols[] = {
    [TICKBOX_OUTCOME_FAILED] = {"open", "m-3.5-3.5 7 7m0-7-7 7"},              /* a cross */
    [TICKBOX_OUTCOME_TIMED_OUT] = {"solid", "m-4-4h8l-8 8h8z"},                /* an hourglass */
    [TICKBOX_OUTCOME_CRASHED] = {"solid", "m2-5-6 6h3l-1 4 6-6h-3z"},          /* a flash */
    [TICKBOX_OUTCOME_CANCELLED] = {"solid", "m-3-3h6v6h-6z"},                  /* a stop button */
    [TICKBOX_OUTCOME_SKIPPED] = {"open", "m-3 0a3 3 0 0 0 6 0a3 3 0 0 0-6 0"}, /* a ring */
    [TICKBOX_OUTCOME_MISSED] = {"solid", "m-4.5 3.5h9l-4.5-8z"},               /* a triangle */
    [TICKBOX_OUTCOME_LOST] = {"solid", "m0-4.5 4.5 4.5-4.5 4.5-4.5-4.5z"},     /* a diamond */
};

void tb_svg_begin(struct tb_text *svg, int width, int height)
{
    tb_text_format(svg,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                   "viewBox=\"0 0 %d %d\">\n<style>\n%s</style>\n%s",
                   width, height, width, height, tb_svg_style_sheet, hatch);
    tb_svg_box(svg, "paper", 0, 0, width, height);
}

void tb_svg_begin_embedded(struct tb_text *svg, int top, int width, int height)
{
    tb_text_format(svg, "<svg viewBox=\"0 %d %d %d\">\n", top, width, height - top);
}

void tb_svg_end(struct tb_text *svg)
{
    tb_text_add(svg, "</svg>\n");
}

static void add_character(struct tb_text *svg, const char *bytes, struct tb_character character)
{
    /* XML has no way to write these two, or most control characters. */
    const bool forbidden = character.code == 0xfffe || character.code == 0xffff;

    if (!character.valid || forbidden || (character.control && character.code != '\n'))
        tb_text_add(svg, "&#xfffd;");
    else if (character.length == 1 && strchr("<>&", *bytes))
        tb_text_format(svg, "&#%d;", *bytes);
    else
        tb_text_add_bytes(svg, bytes, character.length);
}

void tb_svg_text(struct tb_text *svg, const char *string, size_t max_columns)
{
    for (size_t columns = 0; *string;) {
        const struct tb_character character = tb_character_read(string);

        columns += character.width;
        if (columns > max_columns) {
            tb_text_add(svg, "&#x2026;");
            return;
        }
        add_character(svg, string, character);
        string += character.length;
    }
}

void tb_svg_symbol(struct tb_text *svg, tickbox_outcome outcome, double x, double y)
{
    if ((size_t)outcome < TB_COUNT(symbols) && symbols[outcome].path)
        tb_text_format(svg, "<path class=\"%s\" d=\"M%.1f %.1f%s\"/>", symbols[outcome].look, x, y,
                       symbols[outcome].path);
}

void tb_svg_box(struct tb_text *svg, const char *look, double x, double y, double width,
                double height)
{
    tb_text_format(svg, "<rect class=\"%s\" x=\"%.1f\" y=\"%g\" width=\"%.1f\" height=\"%g\"/>",
                   look, x, y, width, height);
}

void tb_svg_line(struct tb_text *svg, const char *look, double x, double y, double width,
                 double height)
{
    tb_text_format(svg, "<path class=\"%s\" d=\"M%.1f %gl%.1f %g\"/>", look, x, y, width, height);
}

void tb_svg_label(struct tb_text *svg, const char *look, double x, double y, const char *string)
{
    tb_text_format(svg, "<text class=\"%s\" x=\"%.1f\" y=\"%g\">", look, x, y);
    tb_svg_text(svg, string, SIZE_MAX);
    tb_text_add(svg, "</text>");
}
