/* The part of `why` that tells of a job's last firings. */
#ifndef TB_INSPECT_WHY_PAST_H
#define TB_INSPECT_WHY_PAST_H

#include "inspect/sentence.h"
#include "inspect/survey.h"

/* Fails if the history cannot be read. */
int tb_why_past(tickbox_scheduler *scheduler, const struct tb_job_view *view,
                struct tb_sentences *sentences, tickbox_error *error);
int tb_why_past_of_key(tickbox_scheduler *scheduler, const char *job, const char *key,
                       struct tb_sentences *sentences, tickbox_error *error);

#endif
