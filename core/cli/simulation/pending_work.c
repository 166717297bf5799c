/* Copying pending work out of one scheduler, and submitting it to another. */
#include "cli/simulation/pending_work.h"

#include "job/live_state.h"
#include "util/error.h"

#include <string.h>

/* Of one schedule; the rest are taken to come as fast as these. */
enum { MOST_COUNTED = 32 };

struct taking {
    struct tb_pending_work *work;
    tickbox_scheduler *model;
    tickbox_instant until;
    size_t seen;
};

static uint64_t count_firings(const struct taking *taking, const char *const *settings)
{
    const tickbox_instant now = tickbox_scheduler_now(taking->model);
    tickbox_instant last = now;
    tickbox_schedule *schedule;
    uint64_t count = 0;

    if (!settings || tickbox_schedule_preview(taking->model, settings, &schedule, NULL) < 0)
        return 1;
    for (; count < MOST_COUNTED && last < taking->until; count++)
        last = tickbox_schedule_next(schedule, last);
    tickbox_schedule_free(schedule);
    return last < taking->until ? count * (uint64_t)((taking->until - now) / (last - now)) : count;
}

static void take_piece(const tickbox_pending *pending, void *argument)
{
    struct taking *const taking = argument;
    struct tb_pending_work *const work = taking->work;

    work->is_cut_short = ++taking->seen > TB_PENDING_WORK_MOST;
    if (pending->next >= taking->until || strcmp(pending->kind, "trigger") == 0 ||
        strcmp(pending->state, "unreadable") == 0)
        return;

    tickbox_pending *const piece = tb_array_add(&work->pieces, sizeof *piece);

    work->strings.failed |= !piece;
    work->firings += count_firings(taking, pending->settings);
    if (piece)
        *piece = (tickbox_pending){
            .job = tb_arena_string(&work->strings, pending->job),
            .name = tb_arena_string(&work->strings, pending->name),
            .data = tb_arena_strings(&work->strings, pending->data),
            .settings = tb_arena_strings(&work->strings, pending->settings),
            .next = pending->next,
        };
}

int tb_pending_work_take(struct tb_pending_work *work, tickbox_scheduler *scheduler,
                         tickbox_scheduler *model, tickbox_instant until, tickbox_error *error)
{
    const tickbox_selector selector = {.limit = TB_PENDING_WORK_MOST + 1};
    struct taking taking = {work, model, until, 0};
    const int result = tickbox_get_pending(scheduler, &selector, take_piece, &taking, error);

    return work->strings.failed ? tb_fail_memory(error) : result;
}

int tb_pending_work_submit(const struct tb_pending_work *work, tickbox_scheduler *scheduler)
{
    for (size_t i = 0; i < work->pieces.count; i++) {
        const tickbox_pending *const piece = (const tickbox_pending *)work->pieces.elements + i;
        const tickbox_one_shot one_shot = {
            .key = piece->name, .at = piece->next, .data = piece->data};
        const int result =
            piece->settings
                ? tickbox_job_schedule(scheduler, piece->job, piece->name, piece->settings, NULL)
                : tickbox_job_submit(scheduler, piece->job, &one_shot, 1, NULL);

        if (result == -ENOMEM)
            return result;
        if (result == 0 && piece->settings)
            tb_live_state_set_phase(scheduler, piece->job, piece->name, piece->next);
    }
    return 0;
}

void tb_pending_work_free(struct tb_pending_work *work)
{
    tb_array_free(&work->pieces);
    tb_arena_free(&work->strings);
}
