/* Applying a batch of edits to the wheel. */
#include "engine/edits.h"

#include "engine/timer.h"

static void apply(tickbox_scheduler *scheduler, const struct tb_edit *edit)
{
    struct tb_node *const node = &edit->timer->run.node;

    switch (edit->kind) {
    case TB_EDIT_ADD:
        tb_wheel_add(&scheduler->wheel, node);
        break;
    case TB_EDIT_MOVE:
        tb_wheel_remove(&scheduler->wheel, node);
        node->deadline = edit->deadline;
        node->follows_clock = edit->follows_clock;
        tb_wheel_add(&scheduler->wheel, node);
        break;
    case TB_EDIT_CANCEL:
        tb_wheel_unlink(&scheduler->wheel, node);

        /* The caller has planned the trim. */
        (void)tb_slab_give_back(&scheduler->slab, edit->timer);
        break;
    }
}

__attribute__((flatten)) void tb_edits_apply(tickbox_scheduler *scheduler)
{
    struct tb_edits *const edits = &scheduler->edits;
    const struct tb_edit *const end = &edits->noted[edits->count];

    for (const struct tb_edit *edit = edits->noted; edit < end; edit++) {
        if (edit->kind != TB_EDIT_ADD)
            tb_wheel_prefetch(&edit->timer->run.node);
    }
    for (const struct tb_edit *edit = edits->noted; edit < end; edit++)
        apply(scheduler, edit);
    edits->count = 0;
    edits->earliest = TICKBOX_NEVER;
}
