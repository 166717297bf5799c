/* A job's status in words. */
#include "render/job_status.h"

#include "time/duration.h"
#include "util/basics.h"

#include <inttypes.h>

enum tb_colour tb_status_colour(const tickbox_job_status *status)
{
    static const enum tb_colour colours[] = {
        [TICKBOX_STATE_RUNNING] = TB_GREEN,   [TICKBOX_STATE_STUCK] = TB_RED,
        [TICKBOX_STATE_RETRYING] = TB_YELLOW, [TICKBOX_STATE_PAUSED] = TB_YELLOW,
        [TICKBOX_STATE_DISABLED] = TB_DIM,    [TICKBOX_STATE_ORPHANED] = TB_YELLOW,
    };

    if (status->overdue)
        return TB_RED;
    return (size_t)status->state < TB_COUNT(colours) ? colours[status->state] : TB_PLAIN;
}

void tb_render_state(struct tb_text *text, const tickbox_job_status *status)
{
    tb_text_add(text, tickbox_state_name(status->state));
    if (status->running > 1)
        tb_text_format(text, " (%" PRIu64 ")", status->running);
    if (status->paused && status->state != TICKBOX_STATE_PAUSED)
        tb_text_add(text, ", paused");
    if (status->overdue)
        tb_text_add(text, ", overdue");
}

void tb_render_last_run(struct tb_text *text, const tickbox_record *last, tickbox_instant now)
{
    if (last)
        tb_text_format(text, "%s, %s ago", tickbox_outcome_name(last->outcome),
                       tb_duration_format_roughly(TB_MAX(now - last->ended, 0)).text);
}

void tb_render_schedule(struct tb_text *text, const tickbox_job_status *status)
{
    const char *const otherwise =
        status->state == TICKBOX_STATE_ORPHANED ? "not in the configuration" : "on demand";

    tb_text_add(text, status->schedule ? status->schedule : otherwise);
    if (status->one_shots > 0)
        tb_text_format(text, "; %" PRIu64 " key%s pending", status->one_shots,
                       status->one_shots == 1 ? "" : "s");
}
