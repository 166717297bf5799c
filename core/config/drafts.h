/*
 * A spec in the making. The draft of a job that is in force already holds only the triggers that it
 * gains, so that adding one costs the same however many it has.
 */
#ifndef TB_CONFIG_DRAFTS_H
#define TB_CONFIG_DRAFTS_H

#include "config/change.h"

/* Gives the job's draft, which begins with only its name. NULL without memory. */
struct tb_job_spec *tb_draft(struct tb_change *change, struct tb_definition *job);

/* Stores a copy of `text`, which may be NULL, in a string of a draft. */
void tb_draft_set_text(struct tb_change *change, char **field, const char *text);

/* Appends a copy of `name` to a list of a draft, such as its locks. */
void tb_draft_add_name(struct tb_change *change, char ***list, const char *name);

/* Adds a copy of a trigger to a job that has a draft. */
void tb_draft_add_trigger(struct tb_change *change, struct tb_definition *job,
                          const struct tb_trigger_spec *trigger);

/* Frees what a trigger points to; any of it may be NULL. */
void tb_draft_clear_trigger(struct tb_trigger_spec *trigger);

#endif
