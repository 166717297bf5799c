/* The error for a key that does not belong where it is, with what was probably meant. */
#ifndef TB_CONFIG_SYNTAX_UNKNOWN_KEY_H
#define TB_CONFIG_SYNTAX_UNKNOWN_KEY_H

#include "config/syntax/keys.h"
#include "config/syntax/report.h"

struct tickbox_plugin;

/* Reports a key that does not belong in `kind`. `plugin` is the one that was asked, or NULL. */
void tb_report_unknown_key(struct tb_report *report, enum tb_section_kind kind, const char *name,
                           struct tb_place place, const struct tickbox_plugin *plugin);

/* If `name` is another scheduler's key, reports it with ours for it, and returns true. */
bool tb_report_foreign_key(struct tb_report *report, const char *name, struct tb_place place);

#endif
