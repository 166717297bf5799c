/* A message for standard error. */
#ifndef TB_RENDER_DIAGNOSTIC_H
#define TB_RENDER_DIAGNOSTIC_H

#include "util/text.h"

/* Adds "tickbox: MESSAGE". Further lines are indented, so that none passes for a new message. */
void tb_render_diagnostic(struct tb_text *text, tickbox_log_level level, const char *message);

#endif
