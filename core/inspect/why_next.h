/* The part of `why` that tells what happens next. */
#ifndef TB_INSPECT_WHY_NEXT_H
#define TB_INSPECT_WHY_NEXT_H

#include "inspect/sentence.h"
#include "inspect/survey.h"

/* `down` says that no scheduler is running. */
void tb_why_next(const struct tb_job_view *view, bool down, struct tb_sentences *sentences);

#endif
