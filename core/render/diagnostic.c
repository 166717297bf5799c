/* A message for standard error. */
#include "render/diagnostic.h"

#include "render/escape.h"

void tb_render_diagnostic(struct tb_text *text, tickbox_log_level level, const char *message)
{
    tb_text_add(text, level == TICKBOX_LOG_WARNING ? "tickbox: warning: " : "tickbox: ");
    tb_escape_lines(text, message, "\n         ");
    tb_text_add(text, "\n");
}
