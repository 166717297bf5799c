/* The part of `why` that tells what became of a job's last firings. */
#ifndef TB_INSPECT_WHY_PAST_H
#define TB_INSPECT_WHY_PAST_H

#include "inspect/sentence.h"
#include "job/spec.h"

/* `spec` is NULL for an orphan. Fails like tickbox_job_get_history(). */
int tb_why_past(tickbox_scheduler *scheduler, const tickbox_job_status *status,
                const struct tb_job_spec *spec, struct tb_sentences *sentences,
                tickbox_error *error);

#endif
