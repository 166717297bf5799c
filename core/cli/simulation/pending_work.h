/* The one-shots, retries and stored schedules of a scheduler, for a simulation to play too. */
#ifndef TB_CLI_SIMULATION_PENDING_WORK_H
#define TB_CLI_SIMULATION_PENDING_WORK_H

#include "util/arena.h"

#include <tickbox/tickbox.h>

enum { TB_PENDING_WORK_MOST = 100000 };

/* All zero is an empty one. */
struct tb_pending_work {
    struct tb_array pieces; /* of tickbox_pending */
    struct tb_arena strings;
    uint64_t firings; /* roughly, of them all */
    bool is_cut_short;
};

/*
 * Copies what `scheduler` has due before `until`. `model` has the same configuration, and is used
 * to read schedules. Free the work in any case.
 */
int tb_pending_work_take(struct tb_pending_work *work, tickbox_scheduler *scheduler,
                         tickbox_scheduler *model, tickbox_instant until, tickbox_error *error);

/* Leaves out what the scheduler refuses, such as the work of a job that it lacks. */
int tb_pending_work_submit(const struct tb_pending_work *work, tickbox_scheduler *scheduler);

void tb_pending_work_free(struct tb_pending_work *work);

#endif
