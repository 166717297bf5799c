/* A job's status in the words that `status` and the web page share. They are not yet escaped. */
#ifndef TB_RENDER_JOB_STATUS_H
#define TB_RENDER_JOB_STATUS_H

#include "render/style.h"

/* Adds such as "running (2), overdue". */
void tb_render_state(struct tb_text *text, const tickbox_job_status *status);
enum tb_colour tb_status_colour(const tickbox_job_status *status);

/* Adds such as "failed, 3h ago", or nothing for NULL. */
void tb_render_last_run(struct tb_text *text, const tickbox_record *last, tickbox_instant now);

/* Adds when the job runs, and how many one-shots it has pending. */
void tb_render_schedule(struct tb_text *text, const tickbox_job_status *status);

#endif
