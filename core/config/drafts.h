/* The next spec of a job, which may be changed until the scheduler has it. */
#ifndef TB_CONFIG_DRAFTS_H
#define TB_CONFIG_DRAFTS_H

#include "config/change.h"

/* Gives the job's draft, which begins as a copy of its spec, or empty. NULL without memory. */
struct tb_job_spec *tb_draft(struct tb_change *change, struct tb_definition *job);

/* Stores a copy of `text`, which may be NULL, in a string of a draft. */
void tb_draft_set_text(struct tb_change *change, char **field, const char *text);

void tb_draft_add_follower(struct tb_change *change, struct tb_job_spec *draft,
                           enum tb_occasion occasion, const char *name);

/* Adds a copy of a trigger to a job that has a draft. */
void tb_draft_add_trigger(struct tb_change *change, struct tb_definition *job,
                          const struct tb_trigger_spec *trigger);

/* Removes a trigger, if the draft has it. */
void tb_draft_remove_trigger(struct tb_job_spec *draft, const char *name);

/* Frees what a trigger points to; any of it may be NULL. */
void tb_draft_clear_trigger(struct tb_trigger_spec *trigger);

#endif
