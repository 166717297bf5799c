/* Handing a message to the sendmail program. */
#ifndef TB_JOBS_MAIL_SENDMAIL_H
#define TB_JOBS_MAIL_SENDMAIL_H

#include "util/text.h"

#include <tickbox/plugin.h>

/* Returns the run's result. `sender` is a bare address for the envelope, or NULL. */
int sendmail_deliver(const tickbox_host *host, tickbox_run *run, const char *program,
                     const char *sender, const struct tb_text *message);

#endif
