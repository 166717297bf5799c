/* Items as tickbox_get_pending() shows them. */
#ifndef TB_JOB_PENDING_H
#define TB_JOB_PENDING_H

#include "job/item.h"

/* What decides an item's state, beyond the item itself. */
struct tb_pending_context {
    const struct tb_job *job; /* so the lock is held */
    tickbox_instant now;
    bool is_running;
    struct tb_arena *memory; /* for all that the result points to */
};

tickbox_pending tb_pending_of(const struct tb_item *item, const struct tb_pending_context *context);

/* The state of something of the job that is due at `due`. */
const char *tb_pending_state(const struct tb_pending_context *context, bool is_paused,
                             bool is_retrying, tickbox_instant due);

/* Whether tickbox_get_pending() shows an item that is no trigger's. Needs no lock. */
bool tb_pending_is_selected(const struct tb_item *item, const tickbox_selector *selector);

#endif
