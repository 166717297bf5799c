/*
 * Runs that go on after their function has returned, until tickbox_run_complete(). The lock is held
 * for all of this.
 */
#ifndef TB_ENGINE_DETACH_H
#define TB_ENGINE_DETACH_H

#include "engine/run.h"

/* In the place of tb_run_end(), for a function that detached its run. May drop the lock. */
void tb_detached_run_returned(tickbox_scheduler *scheduler, struct tb_execution *on_stack);

/* For a run that has just been asked to stop: has the loop call its stop function. */
void tb_detached_run_stop(tickbox_scheduler *scheduler, struct tb_execution *execution);

/* For the loop: calls the stop functions that are due. Drops the lock for each. */
void tb_detached_runs_tell(tickbox_scheduler *scheduler);

/*
 * For a thread that is about to wait for any run in progress. If the run's stop function is due and
 * this is the thread that would have to call it, it does, which drops the lock, and returns true.
 */
bool tb_detached_run_tell_here(tickbox_scheduler *scheduler, struct tb_execution *execution);

/*
 * The hook and an executor with threads of its own take a run for over when its function returns,
 * so they cannot keep the next run of its job from overlapping it. The engine does that for them: a
 * detached run takes its job's turn, and the runs that arrive meanwhile get it one after another.
 */

/* Returns true if it has taken the run, to hold it back or to skip it. */
bool tb_turn_holds_back(tickbox_scheduler *scheduler, tickbox_run *run);

/* For a run that has the turn, and is about to be gone. */
void tb_turn_pass_on(tickbox_scheduler *scheduler, const struct tb_named_run *run);

#endif
