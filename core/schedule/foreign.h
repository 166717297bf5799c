/* Recognising the ways in which other programs, and people, say when to run. */
#ifndef TB_SCHEDULE_FOREIGN_H
#define TB_SCHEDULE_FOREIGN_H

#include <tickbox/tickbox.h>

/*
 * `text` was refused as the value of `key`, such as "cron" or "at". If it is in a form that is
 * known, this replaces the message with one that names the form, and ours for it.
 */
void tb_explain_foreign(const char *key, const char *text, tickbox_error *error);

#endif
