/* The part of `why` that tells what happens next. */
#ifndef TB_INSPECT_WHY_NEXT_H
#define TB_INSPECT_WHY_NEXT_H

#include "inspect/sentence.h"
#include "job/spec.h"

/* `spec` is NULL for an orphan, and `down` says that no scheduler is running. */
void tb_why_next(const tickbox_job_status *status, const struct tb_job_spec *spec, bool down,
                 struct tb_sentences *sentences);

#endif
