/*
 * Adding, moving and cancelling pending timers, in batches. With a million of them, each timer and
 * each of its neighbours in the wheel is a cache miss, and misses overlap only if neither a lock
 * nor a reading of the clock comes between them. So a call only notes its edit, and the wheel gets
 * the edits in order: when there is a batch of them, and before anything else enters it or comes
 * due.
 */
#ifndef TB_ENGINE_EDITS_H
#define TB_ENGINE_EDITS_H

#include "engine/node.h"

enum { TB_EDIT_BATCH = 64 };

enum tb_edit_kind { TB_EDIT_ADD, TB_EDIT_MOVE, TB_EDIT_CANCEL };

struct tb_edit {
    struct tb_timer *timer;
    tb_elapsed deadline; /* TICKBOX_NEVER for a cancellation */
    enum tb_edit_kind kind;
    bool follows_clock; /* for a move */
};

struct tb_edits {
    struct tb_edit noted[TB_EDIT_BATCH];
    size_t count;
    tb_elapsed earliest; /* of their deadlines, or TICKBOX_NEVER */
};

/* Brings the wheel up to date, and with it the `deadline` and `follows_clock` of each timer. */
void tb_edits_apply(tickbox_scheduler *scheduler);

#endif
