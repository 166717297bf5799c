/* The message that a run sends. */
#ifndef TB_JOBS_MAIL_MESSAGE_H
#define TB_JOBS_MAIL_MESSAGE_H

#include "util/text.h"

#include <tickbox/plugin.h>

/* Adds it, as sendmail reads it. `to` and `from`, which may be NULL, are fit for a header. */
void message_write(const tickbox_host *host, tickbox_run *run, const char *to, const char *from,
                   struct tb_text *message);

#endif
