/* Colour on a terminal. */
#include "render/style.h"

#include "render/escape.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const sequences[] = {
    [TB_PLAIN] = "",        [TB_BOLD] = "\033[1m",   [TB_DIM] = "\033[2m",
    [TB_RED] = "\033[31m",  [TB_GREEN] = "\033[32m", [TB_YELLOW] = "\033[33m",
    [TB_CYAN] = "\033[36m",
};

bool tb_wants_colour(int fd)
{
    const char *const refusal = getenv("NO_COLOR");
    const char *const terminal = getenv("TERM");

    if ((refusal && *refusal) || (terminal && strcmp(terminal, "dumb") == 0))
        return false;
    return isatty(fd) == 1;
}

void tb_colour_begin(struct tb_text *text, bool enabled, enum tb_colour colour)
{
    if (enabled)
        tb_text_add(text, sequences[colour]);
}

void tb_colour_end(struct tb_text *text, bool enabled, enum tb_colour colour)
{
    if (enabled && colour != TB_PLAIN)
        tb_text_add(text, "\033[0m");
}

void tb_paint(struct tb_text *text, bool enabled, enum tb_colour colour, const char *string,
              size_t width)
{
    tb_colour_begin(text, enabled, colour);

    const size_t used = tb_escape(text, string);

    tb_colour_end(text, enabled, colour);
    tb_pad(text, used, width);
}
